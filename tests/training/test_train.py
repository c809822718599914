"""`hazecast train`, with real TensorFlow and TFLite, on simulated stations."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from hazecast.air.hours import DAY, HOUR, rfc3339
from hazecast.air.quantities import COLUMN
from hazecast.forecasting.bundle import MODEL_FILES, load_bundle
from hazecast.inputs.simulated import simulate
from hazecast.inputs.station_file import station_csv

pytest.importorskip("optuna")
from support.networks import write_network


def write(path, hours):
    path.write_text(station_csv(hours))
    return path


def downwind(count):
    """A made-up site that the starter cannot know: an east wind brings smog two hours later."""
    hours, random = simulate(count), np.random.default_rng(0)
    east = random.random(count) < 0.3
    values = np.full_like(hours.values, np.nan)
    values[:, COLUMN["wind_direction"]] = np.where(east, 90, 270)
    values[:, COLUMN["wind_speed"]] = random.uniform(3, 5, count).round(1)
    values[:, COLUMN["pm25"]] = (20 + 25 * np.roll(east, 2) + random.normal(0, 1, count)).round(1)
    return replace(hours, values=values)


def test_a_site_keeps_what_it_learned_and_the_starter_for_the_rest(hazecast, tmp_path):
    hours, out = downwind(24 * 130), tmp_path / "model"
    until = hours.time(24 * 120)
    file = write(tmp_path / "site.csv", hours)
    done = hazecast("train", file, "--out", out, "--trials", 2, "--workers", 1, "--until", rfc3339(until, hours.zone))
    assert done.returncode == 0, done.stderr
    site, starter = load_bundle(out).manifest, load_bundle().manifest
    changed = [p for p, name in MODEL_FILES.items() if site["checksums"][name] != starter["checksums"][name]]
    assert changed == site["new_networks"] == ["pm25"]
    assert site["validation"]["pm25"]["new"]["skill"] > site["validation"]["pm25"]["old"]["skill"]
    assert site["data"]["last"] == rfc3339(until - HOUR, hours.zone)
    assert site["search"]["best_loss"] <= site["search"]["first_loss"]
    assert "persistence" in done.stdout
    assert "<svg" in (out / "search.html").read_text()
    caveat = "lie in the time that the model learned from"
    for first, said in ((until - DAY, True), (until, False)):
        scored = hazecast("backtest", file, "--model", out, "--from", rfc3339(first, hours.zone))
        assert (caveat in scored.stdout) == said
    forecast = json.loads(hazecast("forecast", file, "--model", out, "--json").stdout)
    assert (forecast["model"], forecast["pollutants"]["pm25"]["method"]) == (site["name"], "lstm")


def test_a_worse_network_is_not_kept(hazecast, tmp_path):
    file, out = write(tmp_path / "fortnight.csv", simulate(14 * 24)), tmp_path / "model"
    done = hazecast("train", file, "--out", out, "--from-scratch", "--search", "none", "--minutes", 0.01)
    assert done.returncode == 0, done.stderr
    site, starter = load_bundle(out).manifest, load_bundle().manifest
    assert site["validation"]["o3"]["new"]["loss"] > site["validation"]["o3"]["old"]["loss"]
    assert site["checksums"]["o3.tflite"] == starter["checksums"]["o3.tflite"]


@pytest.mark.parametrize(
    ("days", "options", "cause"),
    [
        (3, [], "training needs 216"),
        (20, ["--until", "1999-01-01"], "no hour ends by"),
        (20, ["--minutes", "0"], "leaves no time"),
        (20, ["--against", "."], "has no manifest.json"),
    ],
)
def test_bad_input_is_explained(hazecast, tmp_path, days, options, cause):
    file = write(tmp_path / "site.csv", simulate(days * DAY // HOUR))
    done = hazecast("train", file, "--out", tmp_path / "model", *options, cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not (tmp_path / "model").exists()


def test_the_starter_recipe_runs(tmp_path):
    files = [write(tmp_path / f"{seed}.csv", simulate(24 * 20, seed=seed)) for seed in range(7)]
    files += [write_network(tmp_path / name, 24 * 20, seed=seed) for seed, name in enumerate(("north", "south"), 7)]
    command = [sys.executable, "-m", "hazecast_training.starter", *files, "--out", tmp_path / "starter"]
    done = subprocess.run(
        [*command, "--examples", "20000", "--trials", "1", "--neighbour-examples", "5000"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    bundle = load_bundle(tmp_path / "starter")
    assert set(MODEL_FILES.values()) <= set(bundle.manifest["checksums"])
    assert not (tmp_path / "starter" / ".unfinished").exists()
    assert bundle.manifest["validation"]["o3"]["skill"] > 0
