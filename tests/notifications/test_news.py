"""What a route is told of made-up air, through the agent's own store and episodes."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hazecast.air.hours import HOUR
from hazecast.config.loading import load_config
from hazecast.errors import InputError
from hazecast.notifications.active_hours import ActiveHours, parse_days, parse_hours
from hazecast.notifications.gathering import Gathering
from hazecast.notifications.news import Heard, after_telling, follow, is_news
from hazecast.notifications.wording import notification
from hazecast.service.delivery.queue import queue_what_holds, record_delivery, take_news
from support.alert_scenario import AlertScenario
from support.factories import NEW_YEAR
from support.harness import NOON, ONE_STATION, SMOG_RULE, Agent, hourly
from support.offline import OfflineAgent
from support.services import SECRET, route

URL = f"json://127.0.0.1:1/{SECRET}"  # nothing is sent in this file
CLEAN = [50, 51, 52, 50, 51, 52]


def told(air, everything=False):
    """The hour and state of each notification. An hour is a value, or a value and its forecast."""
    yard, heard, said = AlertScenario(), Heard(), []
    for hour, values in enumerate(air):
        pm25, ahead = values if isinstance(values, tuple) else (values, None)
        before = len(yard.sent())
        yard.hour(pm25=pm25, ahead=ahead)
        for message in yard.sent()[before:]:
            heard, now = follow(heard, message), datetime.fromisoformat(message["issued"]).timestamp()
            if is_news(heard, message, now, everything=everything):
                heard = after_telling(heard, message, now)
                said.append((hour, message["state"]))
    return said, yard


@pytest.mark.parametrize(
    ("air", "wanted"),
    [
        pytest.param([80, 60, 80, 60, 81, 61], [(0, "warning"), (1, "clear")], id="flapping"),
        pytest.param([80, 60, 80, 82, 60], [(0, "warning"), (1, "clear"), (3, "warning"), (4, "clear")], id="lasting"),
        pytest.param([80, 60, 110], [(0, "warning"), (1, "clear"), (2, "warning")], id="well above again"),
        pytest.param([80, *CLEAN, 76], [(0, "warning"), (1, "clear"), (7, "warning")], id="an onset"),
        pytest.param([80, (60, 100), 80, (60, 10)], [(0, "warning"), (3, "clear")], id="a lull"),
        pytest.param([80, 120, 90, 125], [(0, "warning"), (1, "warning")], id="worse"),
        pytest.param([(60, 100), (50, 10), (60, 100), 80], [(0, "watch"), (3, "warning")], id="watches"),
    ],
)
def test_by_default_people_hear_what_they_need(air, wanted):
    assert told(air)[0] == wanted


AIR = st.lists(
    st.tuples(st.sampled_from([50, 55, 60, 65, 70, 78, 84, 100, 120]), st.sampled_from([20, 20, 100])), max_size=30
)


@settings(max_examples=40)
@given(AIR)
def test_no_onset_and_no_all_clear_is_left_out(air):
    air = [(pm25 + hour / 100, ahead) for hour, (pm25, ahead) in enumerate(air)]  # or they would count as stuck
    said, yard = told(air)
    notifying = [
        (
            int((datetime.fromisoformat(m["hour"]) - datetime(2026, 1, 1, tzinfo=UTC)).total_seconds() // HOUR),
            m["state"],
        )
        for m in yard.sent()
        if m["notify"]
    ]
    assert told(air, everything=True)[0] == notifying
    for hour, state in notifying:
        if state == "warning" and all(pm25 <= 75 for pm25, _ in air[max(hour - 6, 0) : hour]):
            assert (hour, state) in said
        if state == "clear" and [one for at, one in said if at < hour][-1:] == ["warning"]:
            assert (hour, state) in said


@pytest.mark.parametrize("lull", [60, (60, 100)])
def test_a_warning_from_the_last_minutes_is_never_left_out(lull):
    said, yard = told([80, lull, 81])
    heard, (*before, last) = Heard(), yard.sent()
    for hour, message in enumerate(before):
        heard = after_telling(follow(heard, message), message, NEW_YEAR + hour * HOUR)
    assert (2, "warning") not in said
    assert is_news(follow(heard, last), last | {"minutes": 8}, NEW_YEAR + 3 * HOUR)


class Routed(OfflineAgent):
    def __init__(self, folder, *lines):
        tables = ONE_STATION + 'pollutants = ["pm25"]\n' + SMOG_RULE + "probability = 1\n" + route(URL, *lines)
        super().__init__(folder, tables, now=NOON)
        (self.route,), self.now = self.config.routes, NOON

    def hours(self, *values):
        for pm25 in values:
            self.now += HOUR
            self.send(hourly(self.now - HOUR, pm25=pm25), self.now)
        return self

    def tell(self):
        messages = [one for group in take_news(self.store, self.route, self.now).values() for one in group]
        record_delivery(self.store, self.route, messages, self.now)
        self.last_told = messages
        return [message["state"] for message in messages]


def test_an_episode_that_came_and_went_during_an_outage_is_not_told(tmp_path):
    with Routed(tmp_path) as agent:
        assert agent.hours(90, 120, 50).tell() == []


def test_an_expired_warning_is_given_up_but_not_the_end_of_one_that_was_told(tmp_path):
    with Routed(tmp_path) as agent:
        agent.hours(90).now += 2 * HOUR
        assert (agent.tell(), agent.store.deliveries.waiting()) == ([], {})
        assert agent.hours(95).tell() == ["warning"]
        agent.hours(50).now += 12 * HOUR
        assert agent.tell() == ["clear"]
        assert notification(agent.last_told, {"yard": "Yard"}, agent.now).body.startswith("[2026-01-01 17:00] The air")


def test_an_end_that_comes_while_the_warning_is_under_way_follows_it(tmp_path):
    with Routed(tmp_path) as agent:
        (under_way,) = take_news(agent.hours(90).store, agent.route, agent.now).values()
        record_delivery(agent.hours(50).store, agent.route, under_way, agent.now)
        assert agent.tell() == ["clear"]


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ('states = "warning"', ["warning", "warning"]),
        ('states = ["clear"]', ["clear", "clear"]),
        ('rules = ["sensor"]', []),
    ],
)
def test_a_route_takes_only_its_own_states_and_rules(tmp_path, line, wanted):
    with Routed(tmp_path, line) as agent:
        assert [state for pm25 in (90, 50, 110, 50) for state in agent.hours(pm25).tell()] == wanted


def test_a_warning_that_still_holds_is_told_once_when_the_hours_begin_again(tmp_path):
    with Routed(tmp_path, 'hours = "08:00-14:00"') as agent:
        assert agent.hours(90).tell() == ["warning"]
        agent.hours(*range(91, 110))
        for wanted in (["warning"], []):
            queue_what_holds(agent.store, agent.route, ["yard"], ["smog"], agent.now)
            assert agent.tell() == wanted


def test_the_first_station_is_told_at_once_and_those_that_follow_together():
    gathering, group = Gathering(wait=0, gather=300, several=False), ("smog", "warning")
    first, others = [{"station": "a"}], [{"station": "b"}, {"station": "c"}]
    assert gathering.next_due({group: first}, 1000) == (1000, group)
    gathering.on_sent(group, "a", 1000)
    assert gathering.next_due({group: others}, 1060) == (1300, group)
    assert gathering.next_due({group: first}, 1070) == (1070, group)
    assert gathering.next_due({group: others, ("ozone", "warning"): others}, 1080) == (1080, ("ozone", "warning"))


def test_a_burst_of_stations_is_waited_out_but_not_for_ever():
    gathering, group = Gathering(wait=0, gather=300, several=True), ("smog", "warning")
    due = [gathering.next_due({group: [{"station": "a"}] * (step + 1)}, step / 2)[0] for step in range(21)]
    assert (due[0], due[4], due[20]) == (0.6, 2.6, 10)


@pytest.mark.parametrize(
    ("hours", "days", "now", "since"),
    [
        ("7:30 – 16:00", "Mon-Fri", "2026-03-27T15:59", "2026-03-27T07:30"),
        ("7:30-16:00", "mon to fri", "2026-03-27T16:00", None),
        ("7:30-16:00", ["Monday", "tue-fri"], "2026-03-28T10:00", None),
        ("22:00-06:00", "fri", "2026-03-28T05:00", "2026-03-27T22:00"),
        ("18-24", "sat, sun", "2026-03-29T23:59", "2026-03-29T18:00"),
        (None, "fri-mon", "2026-03-30T12:00", "2026-03-27T00:00"),
    ],
)
def test_active_hours_follow_the_local_clock(hours, days, now, since):
    zone = ZoneInfo("Europe/Berlin")
    moment = lambda text: text and datetime.fromisoformat(text).replace(tzinfo=zone).timestamp()  # noqa: E731
    assert ActiveHours(zone, hours and parse_hours(hours), parse_days(days)).open_since(moment(now)) == moment(since)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("[[notify]]\n", "give one of url"),
        (route(f"ntfy.example.org/{SECRET}"), "must be one Apprise URL"),
        (route(URL, 'stations = ["yrad"]'), "no station 'yrad'"),
        (route(URL, 'rules = "smog"'), "no rule 'smog'; use index, sensor"),
        (route(URL, 'hours = "8-4"'), "afternoon"),
        (route(URL, 'hours = "8am-4pm"'), "24-hour clock"),
        (route(URL, 'days = "weekdays"'), "not a day"),
        (route(URL, "huors = 1"), "did you mean hours"),
        ('[[notify]]\nurl_env = "HAZECAST_UNSET"\n', "HAZECAST_UNSET is not set"),
        ('[[notify]]\nurl_file = "hazecast.toml"\n', "must be one Apprise URL"),
        ('[cap]\nsender = "Air Office"\n', "no space"),
    ],
)
def test_a_table_that_cannot_work_says_why_without_its_url(tmp_path, table, words):
    with pytest.raises(InputError, match=words) as caught:
        _ = load_config(Agent(tmp_path, 1883, ONE_STATION + table).config).routes
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_url_file_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "url").write_text(f"{URL}\r\n", encoding)
    config = load_config(Agent(tmp_path, 1883, ONE_STATION + '[[notify]]\nurl_file = "url"\n').config)
    assert config.routes[0].url == URL
    assert SECRET not in repr(config.routes)
