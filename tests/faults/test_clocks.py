from datetime import UTC, datetime

import pytest

from hazecast.air.hours import DAY, HOUR, load_zone, rfc3339
from hazecast.inputs.simulated import simulate
from hazecast.inputs.station_file import station_csv
from support import harness
from support.harness import NOON, hourly, wait_for


def step(agent, moment):
    steps = agent.log.count("the clock was set")
    agent.set_clock(moment)
    wait_for(lambda: agent.log.count("the clock was set") > steps, "the agent to notice the step")


def forecast_from(listener, hour, zone=UTC):
    return listener.expect("yard/forecast", lambda message: message["origin"] == rfc3339(hour, zone))


def test_wrong_clocks_hang_nothing_double_no_hour_and_purge_no_history(tmp_path, start_agent, listener, hazecast):
    agent = start_agent(top="keep_days = 60", clock=100)
    history = simulate(59 * 24, until=NOON)
    history.values[:, 1:] = float("nan")  # PM2.5 alone
    (tmp_path / "simulated.csv").write_text(station_csv(history))
    assert hazecast("import", tmp_path / "simulated.csv", "--config", agent.config, "--station", "yard").returncode == 0

    listener.send(hourly(NOON, pm25=11))
    wait_for(lambda: "held back" in agent.log)
    step(agent, NOON + HOUR + 1600)  # from 1970 to the present
    forecast_from(listener, NOON)

    step(agent, NOON + 1600)  # back an hour
    listener.send(hourly(NOON, pm25=11))
    step(agent, NOON + 2 * HOUR + 1600)
    listener.send(hourly(NOON + HOUR, pm25=12))
    forecast_from(listener, NOON + HOUR)

    step(agent, NOON + 30 * DAY)  # ahead a month, and back
    listener.send(hourly(NOON + 2 * HOUR, pm25=13))
    listener.expect("yard/health", lambda message: message["status"] == "stale")
    step(agent, NOON + 4 * HOUR + 1600)
    listener.send(hourly(NOON + 3 * HOUR, pm25=14))
    forecast_from(listener, NOON + 3 * HOUR)

    agent.settle()
    with agent.store() as store:
        assert store.hours.everything("yard", UTC)["pm25"].tolist() == [*history["pm25"], 11, 12, 13, 14]
    assert listener.messages("yard/health")[-1]["status"] != "stale"
    assert [message["state"] for message in listener.messages("yard/alert/sensor")][-1:] in ([], ["clear"])


@pytest.mark.parametrize("night", ["2026-03-29T00:00+01:00", "2026-10-25T00:00+02:00"])
def test_a_device_on_local_time_gets_through_a_change_of_summer_time(start_agent, listener, night):
    zone, start = load_zone("Europe/Berlin"), int(datetime.fromisoformat(night).timestamp())
    source = '[[station.source]]\ntopic = "tele/yard/SENSOR"\nformat = "tasmota"'
    agent = start_agent(harness.ONE_STATION.replace("UTC", zone.key) + source, clock=start)
    for moment in range(start + 5, start + 5 * HOUR + 300, 300):
        hour = moment - moment % HOUR
        agent.set_clock(moment)
        stamp = f"{datetime.fromtimestamp(moment, zone):%Y-%m-%dT%H:%M:%S}"
        listener.publish("tele/yard/SENSOR", {"Time": stamp, "PMS5003": {"PM2.5": 10 + (hour - start) // HOUR}})
        listener.publish("tele/yard/SENSOR", "{")  # a rejection has the waiting sample saved at once
        with agent.store() as store:
            wait_for(lambda: store.readings.last_time("yard", moment + 1) == moment)  # noqa: B023
    agent.set_clock(start + 5 * HOUR + 90)
    forecast_from(listener, start + 4 * HOUR, zone)
    with agent.store() as store:
        assert store.hours.everything("yard", zone)["pm25"].tolist() == [10, 11, 12, 13, 14]
