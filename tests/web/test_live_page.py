"""The page of a running agent behind a real broker, as made-up sensors start, stop and meet smoke."""

import json
import re
import time

from hazecast.air.hours import HOUR
from hazecast.mqtt.embedded import free_port
from support.harness import NOON, ONE_STATION, SMOG_RULE, wait_for
from support.page import get, metrics
from support.sampling import clean, sample


class Yard:
    """One station's agent, sensor and page. Minutes count from noon."""

    def __init__(self, start_agent, listener, minute, standard="us-epa", tables=ONE_STATION, top=""):
        port, self.listener = free_port(), listener
        top = f'standard = "{standard}"\n{top}'
        self.agent = start_agent(f"[web]\nport = {port}\n{tables}", top=top, clock=NOON + 60 * minute)
        self.url = f"http://127.0.0.1:{port}/"

    def send(self, minutes, pm25=clean, **more):
        for minute in minutes:
            values = {"pm25": pm25(minute)} if pm25 else {}
            self.listener.send(sample(NOON + 60 * minute, **values, **more))

    def wind_to(self, minute):
        self.agent.set_clock(NOON + 60 * minute)

    def shows(self, text, timeout=30):
        """Waits for the words, and returns the page."""
        return wait_for(lambda: text in words(page := get(self.url)[1]) and page, text, timeout, pause=0.1)


def words(html):
    return " ".join(re.sub(r"<[^>]+>", " ", html).split())


def part(html, start):
    return html[html.index(start) :].partition("</section>")[0]


def test_a_sensor_that_stops_is_silent_within_minutes_and_its_air_loses_its_colour(start_agent, listener):
    yard = Yard(start_agent, listener, 64.1)
    yard.send(range(65))
    listener.expect("yard/now")
    assert "background:#00E400" in part(yard.shows("No alert holds"), "card hero")

    for minute in (68, 125, 235):
        yard.wind_to(minute)
        page = yard.shows(f", {12 + minute // 60}:{minute % 60:02} ")
        assert "PM2.5: silent since 13:04" in words(page)
        assert "background:#" not in page.partition('class="legend"')[0]
        assert "No alert holds" not in page
        assert not re.search(r"\d\d:00", part(page, 'id="ahead"'))
        values = metrics(yard.url)
        assert values["hazecast_last_reading_timestamp_seconds", "yard"] == NOON + 64 * 60
        assert values["hazecast_silent_pollutants", "yard"] == 1
        assert not [key for key in values if "live_" in key[0]]
    health = listener.expect("yard/health", lambda message: message["issued"] >= "2026-01-01T15:55")
    assert (health["status"], health["last_reading"]) == ("stale", "2026-01-01T13:04:00+00:00")


def test_dead_particle_sensors_beside_a_live_thermometer_are_not_good(start_agent, listener):
    yard = Yard(start_agent, listener, 1.5, "in-naqi")
    yard.send(range(-20 * 60, 1, 10), pm10=14, temperature=20)
    listener.expect("yard/now")
    assert "Good" in part(yard.shows("set by"), "card hero")
    yard.wind_to(121.5)
    yard.send(range(10, 121, 10), pm25=None, temperature=21)
    listener.expect("yard/now", lambda hour: hour["time"].startswith("2026-01-01T13"))
    page = yard.shows("PM2.5, PM10: silent since 12:00")
    assert "No current grade" in part(page, "card hero")


def test_a_new_sensor_shows_its_values_and_when_its_first_hour_is_due(start_agent, listener):
    yard = Yard(start_agent, listener, 33.1)
    yard.send(range(30, 34), lambda minute: 17.5)
    assert "17.5" in part(yard.shows("The first is due at 14:00"), 'id="live"')
    yard.wind_to(65.1)
    yard.send(range(34, 66), lambda minute: 17.5)
    health = listener.expect("yard/health", lambda message: message["last_hour"] and not message["faults"])
    assert (health["status"], health["first_hour_due"]) == ("ok", "2026-01-01T14:00:00+00:00")
    page = yard.shows("The first is due at 14:00")
    assert "Sensor fault" not in page
    assert "17.5" in part(page, 'id="live"')
    assert metrics(yard.url)["hazecast_live_concentration_micrograms_per_cubic_metre", "yard", "pm25"] == 17.5


def test_a_new_sensor_and_a_changed_value_do_not_wait_for_the_next_save(start_agent, listener, hazecast):
    tables = '[[station]]\nid = "{device}"\ntimezone = "UTC"\n[[station.source]]\ntopic = "air/+"\n'
    port = free_port()
    agent = start_agent(f"[web]\nport = {port}\n{tables}")
    url, began = f"http://127.0.0.1:{port}/", time.monotonic()
    for device, value in (("one", 11), ("two", 22), ("two", 33)):
        time.sleep(0.7)  # a trickle, which is saved once a minute
        listener.publish(f"air/{device}", {"pm25": value})
        shown = lambda: f"last sample {value}" in get(f"{url}station?id={device}")[1]  # noqa: B023, E731
        wait_for(shown, "the sample", timeout=15, pause=0.1)
    assert len(listener.messages("two/live")) <= 1 + (time.monotonic() - began) // 60
    assert "Live: last 10 minutes, indicative: PM2.5  11 ug/m3" in hazecast("status", "--config", agent.config).stdout
    watched = hazecast("watch", "--config", agent.config, "--seconds", 1, "--json").stdout.splitlines()
    assert "hazecast/one/live" in [json.loads(line)["topic"] for line in watched]


def test_smoke_reaches_the_headline_the_alert_and_the_forecast(start_agent, listener):
    yard = Yard(start_agent, listener, 1.5, tables=ONE_STATION + SMOG_RULE)
    yard.send(range(-180, 2, 2))
    listener.expect("yard/forecast", lambda forecast: forecast["origin"].startswith("2026-01-01T11"))
    yard.wind_to(4.1)
    yard.send((2, 4), lambda minute: 295)
    page = yard.shows("far above this forecast")
    assert "%" not in words(part(page, 'id="pm25"'))
    assert listener.messages("yard/alert/smog") == []

    yard.wind_to(10.1)
    yard.send((6, 8, 10), lambda minute: 295)
    alert = listener.expect("yard/alert/smog")
    assert (alert["state"], alert["minutes"]) == ("warning", 8)
    listener.expect("yard/forecast", lambda forecast: "revised" in forecast)
    page = yard.shows("Revised at 12:")
    assert "Hazardous The last 10 minutes, set by PM2.5. Indicative." in words(part(page, "card hero"))


def test_no_hour_that_is_over_stands_under_the_next_six(start_agent, listener):
    yard = Yard(start_agent, listener, 70)
    listener.send({"time": "2026-01-01T11:00:00Z", "period": HOUR, "pm25": 8})
    ahead = part(yard.shows("Highest at"), 'id="ahead"')
    assert re.findall(r"<small>(\d\d):00", ahead) == ["13", "14", "15", "16", "17"]
