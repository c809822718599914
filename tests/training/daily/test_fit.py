import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from hazecast.aqi.standards import load_standard
from hazecast.errors import InputError
from hazecast.forecasting.daily.outlook import load_outlook
from hazecast.inputs.simulated import simulate
from hazecast.verification.backtest import Backtest
from hazecast_training.daily.examples import Span, gather
from hazecast_training.daily.fit import train_outlook
from support.factories import made_up_hours, run_pipeline

CHINA = load_standard("cn-2012")


def weekend_smog(weeks):
    """A made-up site with a habit that no starter knows."""
    dates = 20454 + np.arange(7 * weeks).repeat(24)
    noise = np.random.default_rng(0).normal(0, 0.05, len(dates))
    return np.where(np.isin(dates % 7, [2, 3]), 150, 30) * np.exp(noise)


def test_from_scratch_learns_what_holds_at_another_station(tmp_path):
    stations = [simulate(24 * 200, seed=seed) for seed in range(3)]
    facts = train_outlook(stations, tmp_path / "a.npz", start=None, seconds=600, seed=0)
    losses = json.loads(json.dumps(facts, allow_nan=False))["validation_loss"]
    assert "1.0" in losses
    assert losses[str(facts["order"])] == min(losses.values())

    model, elsewhere = load_outlook(tmp_path / "a.npz"), simulate(24 * 300, seed=9)
    result = run_pipeline(elsewhere, CHINA, outlook=model, span=range(len(elsewhere)))
    tomorrow = Backtest(result, {}).outlooks.scores()[0]
    assert tomorrow.skill > 0.1
    assert 0.7 < tomorrow.coverage < 0.9
    together = np.corrcoef(model.ranks.T)[0]  # with PM2.5; simulated ozone falls as smog builds
    assert together[1] > 0.7
    assert together[5] < 0


def test_a_seed_gives_the_same_file(tmp_path):
    for name in "ab":
        train_outlook([simulate(24 * 20)], tmp_path / name, start=None, seconds=600, seed=1)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_site_model_is_kept_when_it_is_better_on_later_days(starter_outlook, tmp_path):
    facts = train_outlook(
        [made_up_hours(pm25=weekend_smog(30))], tmp_path / "o.npz", start=starter_outlook, seconds=600, seed=0
    )
    assert facts["training"] == "fine-tuned"
    assert facts["held_out_loss"]["fine_tuned"] < facts["held_out_loss"]["start"]
    assert not np.array_equal(load_outlook(tmp_path / "o.npz").network.weights, starter_outlook.network.weights)


@pytest.mark.parametrize(("weeks", "reason"), [(30, "no better on later days"), (6, "100 days")])
def test_otherwise_the_start_is_kept(starter_outlook, tmp_path, weeks, reason):
    values = weekend_smog(weeks)
    values[int(0.7 * len(values)) :] = 30  # the habit ends before the days that judge
    facts = train_outlook([made_up_hours(pm25=values)], tmp_path / "o.npz", start=starter_outlook, seconds=600, seed=0)
    assert facts["training"] == "unchanged"
    assert reason in facts["reason"]
    assert np.array_equal(load_outlook(tmp_path / "o.npz").network.weights, starter_outlook.network.weights)


def test_with_no_time_left_it_still_writes_a_model_of_order_one(tmp_path):
    assert train_outlook([simulate(24 * 30)], tmp_path / "o.npz", start=None, seconds=0, seed=0)["order"] == 1
    assert load_outlook(tmp_path / "o.npz").network.shape.units == 16


@pytest.mark.parametrize("count", [1, 30])
def test_too_little_history_is_refused(tmp_path, count):
    with pytest.raises(InputError, match="two complete days"):
        train_outlook([simulate(count)], tmp_path / "o.npz", start=None, seconds=5, seed=0)


def test_targets_are_observed_days_within_the_span():
    hours = made_up_hours(pm25=[40] * 72 + [None] * 24 + [40] * 48)
    span = Span(hours, CHINA)
    assert (gather([span]).weights[-6:] > 0).tolist() == [
        [True, True, False],
        [True, False, True],
        [False, True, True],
        [True, True, False],
        [True, False, False],
        [False, False, False],
    ]
    assert len(gather([replace(span, first=20454 + 4)]).origins) == 1


def test_training_loads_no_tensorflow():
    code = "import sys, hazecast_training.daily.fit; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
