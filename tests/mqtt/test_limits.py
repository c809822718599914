"""What the agent learns from a broker that hangs up, and the limits of hosted ones."""

from hazecast.mqtt import limits
from hazecast.mqtt.refusals import Outbound, Refusals

AWS = limits.limits_of("made-up-ats.iot.eu-west-1.amazonaws.com")
HEARTBEAT = Outbound("hazecast/_agent/gateway", 300)


def hang_up(refusals, message, times=2):
    for _ in range(times):
        refusals.on_connect(None)
        refusals.on_accepted(HEARTBEAT)
        refusals.on_lost([message])


def forecast(station, size=12_000):
    return Outbound(f"hazecast/{station}/forecast", size)


def test_one_lost_connection_blames_nothing():
    hang_up(refusals := Refusals(), forecast("a"), times=1)
    assert refusals.one_at_a_time
    assert refusals.allow(forecast("a"))


def test_it_takes_two_topics_to_blame_the_size_and_alerts_still_go():
    hang_up(refusals := Refusals(), forecast("a"))
    assert [refusals.allow(forecast(station)) for station in "ab"] == [False, True]
    hang_up(refusals, forecast("b"))
    assert [refusals.allow(forecast("c", size)) for size in (12_000, 11_999)] == [False, True]
    assert refusals.allow(Outbound("hazecast/c/alert/smog", 13_000))
    assert refusals.problem(urgent=True) is None


def test_many_stations_share_one_subscription_only_where_they_must():
    topics = [*(f"hazecast/s{number}/reading" for number in range(60)), "tele/yard/SENSOR"]
    assert limits.fit_subscriptions(topics, AWS) == ["hazecast/+/reading", "tele/yard/SENSOR"]
    assert limits.fit_subscriptions(topics[20:], AWS) == topics[20:]
    assert limits.fit_subscriptions(topics, limits.limits_of("127.0.0.1")) == topics


def test_no_second_has_more_publishes_than_the_limit(monkeypatch):
    pace, sent = limits.Pace(AWS), []
    for millisecond in range(1000, 6000, 7):
        monkeypatch.setattr(limits.time, "monotonic", lambda now=millisecond / 1000: now)
        for _ in range(int(pace.room())):
            pace.count()
            sent.append(millisecond)
    assert 60 < max(sum(start <= moment < start + 1000 for moment in sent) for start in set(sent)) <= 100
