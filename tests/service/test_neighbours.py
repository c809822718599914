"""Neighbours in the agent: its own stations, and those of other agents. The network is simulated."""

import pytest

from hazecast.air.hours import DAY, HOUR
from hazecast.air.quantities import POLLUTANTS
from hazecast.service.neighbours.revisions import PAUSES
from support.harness import hourly, last_full_hour
from support.networks import OTHERS, POSITIONS, network, report, station_tables
from support.offline import OfflineAgent

COUNT = 30
RULE = '[[alert]]\nid = "smoke"\npollutant = "pm25"\nabove = 35\n'


def reading(hours, row):
    return hourly(int(hours.times[row]), **{name: float(hours[name][row]) for name in POLLUTANTS})


def play(agent, stations, rows, order, *, own=("yard",), apart=1):
    """Deliver each hour from the stations in `order`, some seconds apart, and let the revisions fall due."""
    for row in rows:
        now = stations["yard"].time(row) + HOUR
        for name in order:
            now += apart
            if name in own:
                agent.send(reading(stations[name], row), now, name)
            else:
                agent.hear(name, report(name, stations[name], row), now)
        agent.run_at(now + PAUSES[-1], periodic=False)


def test_the_last_forecast_depends_neither_on_order_nor_on_whose_the_neighbours_are_nor_on_a_restart(tmp_path):
    stations, last = network(COUNT, smoke_in=4), []
    for number, (own, order) in enumerate(
        [(["yard"], list(POSITIONS)), (["yard"], list(POSITIONS)[::-1]), (list(POSITIONS), list(POSITIONS))]
    ):
        for rows in (range(20, COUNT - 1), [COUNT - 1]):
            with OfflineAgent(tmp_path / str(number), station_tables(own)) as agent:
                play(agent, stations, rows, order, own=own)
                forecast = agent.last("forecast")
        last.append((forecast["neighbours"], forecast["pollutants"]))
    assert last[0] == last[1] == last[2]
    assert set(last[0][0]) == set(OTHERS)


def test_nothing_waits_for_a_late_neighbour_and_revisions_are_few(tmp_path):
    stations = network(COUNT)
    with OfflineAgent(tmp_path, station_tables(["yard"])) as agent:
        play(agent, stations, range(COUNT - 4, COUNT - 1), POSITIONS)
        before, now = len(agent.posted("forecast")), stations["yard"].last + HOUR
        agent.send(reading(stations["yard"], -1), now)
        assert len(agent.posted("forecast")) == before + 1
        for step in range(600):  # a neighbour that keeps correcting itself
            stations["west"]["pm25"][-1] += 0.1
            agent.hear("west", report("west", stations["west"], -1), now + 5 * step)
        assert len(agent.posted("forecast")) <= before + 10


def test_a_watch_names_the_neighbour_and_does_not_flap(tmp_path):
    stations = network(COUNT, smoke_in=4)
    with OfflineAgent(tmp_path, station_tables(["yard"]) + RULE) as agent:
        play(agent, stations, range(COUNT), POSITIONS, apart=30)
        (watch,) = [message for message in agent.posted("alert/smoke") if message["notify"]]
        assert watch["state"] == "watch"
        assert "PM2.5 is rising" in watch["text"]
        assert "to the west" in watch["text"]
        now = stations["yard"].last + HOUR + 1200
        for name in OTHERS:
            stations[name]["pm25"][-1] = 5
            agent.hear(name, report(name, stations[name], -1), now)
        agent.run_at(now + PAUSES[-1])
        assert agent.last("alert/smoke")["state"] == "watch"


@pytest.mark.parametrize(("setting", "used"), [("[]", []), ('["west", "unheard"]', ["west"])])
def test_neighbours_can_be_listed_or_refused(tmp_path, setting, used):
    with OfflineAgent(tmp_path, station_tables(["yard"], f"neighbours = {setting}")) as agent:
        play(agent, network(COUNT), range(COUNT - 2, COUNT), POSITIONS)
        assert agent.last("forecast")["neighbours"] == used
        assert agent.last("now")["position"] == {"latitude": 48.0, "longitude": 11.0}


def test_what_cannot_serve_is_not_stored(tmp_path):
    stations = network(COUNT)
    good, now = report("west", stations["west"], -1), stations["west"].last + HOUR
    far, wild = {"latitude": 10, "longitude": 11}, {"pm25": {"value": 1e300}}
    with OfflineAgent(tmp_path, station_tables(["yard"])) as agent:
        for junk in (
            b"[",
            b"[" * 60_000,
            good | {"position": far},
            good | {"position": None},
            good | {"pollutants": wild},
        ):
            agent.hear("west", junk, now)
        agent.hear("west", good, now - DAY)
        assert not agent.store.neighbours.all()
        agent.hear("west", good, now)
        assert list(agent.store.neighbours.all()) == ["west"]
        agent.hear("west", b"", now)
        assert not agent.store.neighbours.all()


def test_two_agents_on_one_broker_serve_each_other(start_agent, listener):
    start_agent(station_tables(["yard"]).replace("48.0", "48.001234"), name="first")
    start_agent(station_tables(["west"]), name="second")
    hour = last_full_hour()
    listener.send(hourly(hour, pm25=9), "yard")
    assert listener.expect("yard/forecast")["neighbours"] == []
    assert listener.expect("yard/now")["position"]["latitude"] == 48.0
    listener.send(hourly(hour, pm25=80), "west")
    listener.expect("yard/forecast", lambda message: message["neighbours"] == ["west"])
    listener.expect("west/forecast", lambda message: message["neighbours"] == ["yard"])
