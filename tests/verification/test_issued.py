"""The record of a simulated station, against the messages that it was sent and a backtest of the same hours."""

import csv
import json
from datetime import UTC
from statistics import fmean

import pytest

from hazecast.air.hours import DAY, HOUR, rfc3339
from hazecast.inputs.simulated import simulate
from hazecast.inputs.station_file import station_csv
from hazecast.service.history import import_hours
from support.harness import NOON, ONE_STATION, SMOG_RULE, hourly
from support.offline import OfflineAgent

IMPORTED, LIVED = 30 * 24, 4 * 24
SMOG = [30, 31, 33, 32, 35, 40, 50, 60, 68, 74, 85, 100, 110, 90, 60, 40, 30, 25]


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    hours = simulate(IMPORTED + LIVED, until=NOON, zone=UTC)
    hours["pm25"][-40 : -40 + len(SMOG)] = SMOG
    tables = ONE_STATION + ONE_STATION.replace("yard", "new") + SMOG_RULE + "probability = 0.3\n"
    with OfflineAgent(tmp_path_factory.mktemp("lived"), tables, now=hours.time(IMPORTED)) as agent:
        import_hours(
            agent.store, agent.registry.station("yard"), hours.rows(0, IMPORTED), hours.time(IMPORTED), replace=False
        )
        agent.run_at(hours.time(IMPORTED))
        agent.after_import = agent.last("health")
        for row in range(IMPORTED, len(hours)):
            agent.send(hourly(hours.time(row), **hours.at(row)), hours.time(row + 1))
        agent.hours, agent.file = hours, agent.config.state_dir.parent / "hazecast.toml"
        yield agent


def verified(hazecast, agent, *options):
    done = hazecast("verify", "--config", agent.file, "--json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["stations"]


def test_the_scores_are_those_of_the_messages_that_were_sent(lived, hazecast, tmp_path):
    yard, new = verified(hazecast, lived, "--report", tmp_path / "report.html")
    observed = {rfc3339(time, UTC): value for time, value in zip(lived.hours.times, lived.hours["pm25"], strict=True)}
    sent = {message["origin"]: message["pollutants"]["pm25"]["hours"] for message in lived.posted("forecast")[::-1]}
    errors = [
        abs(hour["q50"] - observed[hour["time"]])
        for hours in sent.values()
        for hour in hours
        if hour["time"] in observed
    ]
    assert (yard["origins"], yard["summary"][0]["cases"]) == (LIVED + 1, len(errors))
    assert yard["summary"][0]["mae"] == pytest.approx(fmean(errors))
    assert (new["origins"], new["summary"], new["first"]) == (0, [], None)
    told = [message["text"] for message in lived.posted("alert/smog") if message["notify"]]
    assert [
        one["text"] for episode in yard["episodes"] if episode["rule"] == "smog" for one in episode["messages"]
    ] == told
    assert any(episode["notice"] is not None for episode in yard["episodes"])
    page = (tmp_path / "report.html").read_text()
    assert all(words in page for words in ("Skill by lead", "Episodes", "No forecast was issued"))


def test_an_undisturbed_agent_scores_as_the_backtest_does(lived, hazecast, tmp_path):
    (tmp_path / "yard.csv").write_text(station_csv(lived.hours))
    since = rfc3339(lived.hours.time(IMPORTED - 1), UTC)
    options = ("--config", lived.file, "--station", "yard", "--from", since, "--json")
    backtest = json.loads(hazecast("backtest", tmp_path / "yard.csv", *options).stdout)
    (yard,) = verified(hazecast, lived, *options[2:-1])
    for ours, theirs in zip(yard["scores"] + yard["alerts"], backtest["scores"] + backtest["alerts"], strict=True):
        for key, value in theirs.items():  # quantiles have 3 decimals, and rounded chances can tip a grade
            close = (
                pytest.approx(value, abs=0.025 if key == "accuracy" else 0.001) if isinstance(value, float) else value
            )
            assert ours[key] == close, (key, ours)
    assert [row["lead"] for row in yard["outlook_scores"]] == [1, 2, 3]


def test_a_span_gives_its_own_forecasts(lived, hazecast, tmp_path):
    options = ("--station", "yard", "--from", "2025-12-30", "--until", "2025-12-31", "--forecasts", tmp_path / "f.csv")
    done = hazecast("verify", "--config", lived.file, *options)
    assert "from 24 hours between 2025-12-30 00:00 and 2025-12-30 23:00" in done.stdout
    first = next(csv.DictReader((tmp_path / "f.csv").read_text().splitlines()))
    sent = next(message for message in lived.posted("forecast") if message["origin"] == first["origin"])
    assert float(first["q90"]) == sent["pollutants"]["pm25"]["hours"][0]["q90"]


def test_health_calls_a_backtest_a_backtest_until_there_is_a_record(lived):
    assert (lived.after_import["skill_source"], lived.after_import["skill"]["pm25"]["cases"] > 1000) == (
        "backtest",
        True,
    )
    health = lived.last("health")
    assert health["skill_source"] == "issued"
    assert 6 * 24 < health["skill"]["pm25"]["cases"] <= 6 * LIVED


def test_the_record_is_not_rewritten_with_hindsight_and_goes_with_its_hours(tmp_path):
    with OfflineAgent(tmp_path, ONE_STATION + 'pollutants = ["pm25"]\n' + SMOG_RULE, now=NOON) as agent:
        record = agent.store.record
        agent.send(hourly(NOON, pm25=90), NOON + HOUR)
        first = record.forecasts("yard", 0, NOON + DAY)
        agent.send(hourly(NOON, pm25=20), NOON + 2 * HOUR + 60)
        agent.run_at(NOON + 2 * HOUR + 120)
        assert len(agent.posted("forecast")) == 2
        assert record.forecasts("yard", 0, NOON + DAY) == first
        assert [alert["state"] for alert in record.alerts("yard")] == ["warning", "clear"]

        later = simulate(200, until=NOON + 300 * HOUR, zone=UTC)
        import_hours(agent.store, agent.registry.station("yard"), later, NOON + 300 * HOUR, replace=False)
        agent.store.apply_retention("yard", 180)
        assert (record.forecasts("yard", 0, NOON + DAY), record.alerts("yard")) == ([], [])
