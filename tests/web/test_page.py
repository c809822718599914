"""The page of a real agent, over HTTP and in a real browser. The stations are simulated."""

import csv
import socket
import time
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import quote
from zoneinfo import ZoneInfo

import pytest

from hazecast.air.hours import HOUR, rfc3339
from hazecast.config.loading import load_config
from hazecast.config.schema import Config, StationConfig, WebConfig
from hazecast.config.stations import StationRegistry
from hazecast.errors import HazecastError
from hazecast.inputs.simulated import simulate
from hazecast.mqtt.embedded import free_port
from hazecast.service.health import AgentHealth
from hazecast.service.history import import_hours
from hazecast.storage.store import Store
from hazecast.web import server
from hazecast.web.server import serve_page
from support import harness
from support.page import get, metrics

ZONE = ZoneInfo("Asia/Kolkata")
NOW = 1_767_225_600 + 40 * 60  # 06:10 in India
ODD = '<script>"\\&?'  # an id
STATIONS = {"clean": "Park", "smog": "<script>alert(1)</script>", "dead": "=1+1", "new": "New", ODD: "Odd"}


def history(station):
    hours = simulate(72, until=NOW - 9 * HOUR * (station == "dead"), zone=ZONE)
    hours.values[:, :6] *= 0.2
    hours["pm25"][-5] = 9999
    if station == "smog":
        hours["pm25"][-4:], hours["pm10"][-4:] = [120, 160, 190, 200], [150, 200, 220, 230]
    return hours


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("page"), free_port()
    tables = f"[web]\nport = {port}\n" + "".join(
        f"[[station]]\nid = '{station}'\nname = '{name}'\ntimezone = '{ZONE}'\n" for station, name in STATIONS.items()
    )
    with harness.Broker(folder / "broker") as broker, harness.Listener(broker.config) as listener:
        agent = harness.Agent(folder / "agent", broker.port, tables, clock=NOW)
        config = load_config(agent.config)
        with Store(config.state_dir) as store:
            for station in StationRegistry(config).stations.values():
                if station.id != "new":
                    import_hours(store, station, history(station.id), NOW, replace=False)
        with agent:
            for station in STATIONS:
                listener.expect(f"{station}/health")
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}/", port=port, listener=listener, config=config)


def second_page(site, clock=lambda: NOW, agent_health=None):
    """Another server on the agent's store, whose clock and life the test controls."""
    config = site.config.model_copy(update={"web": WebConfig(port=free_port())})
    return serve_page(config, agent_health or AgentHealth(connected=True), clock)


def test_overview_puts_the_worst_first_and_keeps_names_as_text(site, tab):
    tab.set_viewport_size({"width": 340, "height": 700})
    tab.goto(site.url)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 340
    assert tab.locator(".who b").all_inner_texts() == [STATIONS["smog"], "=1+1", "New", "Odd", "Park"]
    assert tab.locator(".tags").all_inner_texts()[:3] == ["Warning", "Stale", "No data yet"]
    tab.get_by_text("Stale or no data").click()
    assert tab.locator(".who b").all_inner_texts() == ["=1+1", "New"]
    tab.get_by_role("searchbox").fill("e")
    tab.keyboard.press("Enter")
    tab.wait_for_url("**/?q=e&show=stale")
    assert tab.locator(".who b").all_inner_texts() == ["=1+1", "New"]
    tab.goto(f"{site.url}?q=odd")
    tab.locator(".row").click()
    assert tab.locator("h1").inner_text() == "Odd"
    assert tab.get_by_text("No alert holds").is_visible()


def test_station_shows_what_was_published_on_a_dark_phone(site, tab):
    index = site.listener.expect("smog/now")["index"]
    ahead = site.listener.expect("smog/forecast")["pollutants"]["pm25"]["hours"]
    tab.set_viewport_size({"width": 340, "height": 700})
    tab.emulate_media(color_scheme="dark")
    tab.goto(f"{site.url}station?id=smog")
    assert tab.locator(".hero div").inner_text().split("\n") == [str(index["value"]), index["name"]]
    assert f"background:{index['colour']}" in tab.locator(".hero").get_attribute("style")
    assert "06:1" in tab.locator(".heading").inner_text()
    assert tab.locator(".alert").inner_text().endswith(site.listener.expect("smog/alert/index")["text"])
    shown = [float(text) for text in tab.locator("#pm25 .cell b").all_inner_texts()]
    assert shown == pytest.approx([hour["q50"] for hour in ahead], abs=0.5)
    assert tab.locator(".panel svg").count() == 6
    assert tab.evaluate("document.documentElement.scrollWidth") <= 340
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(14, 19, 25)"


def test_charts_and_ranges_can_be_read_at_360_pixels(site, tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto(f"{site.url}station?id=smog")
    size = "text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a"
    assert tab.locator("#pm25 svg text").first.evaluate(size) >= 11.5
    ranges = tab.locator("#ahead .cell small").all()
    assert len(ranges) == 12
    assert max(one.bounding_box()["height"] for one in ranges) < 20


def test_a_refresh_keeps_the_keyboards_focus(site, tab):
    now = [NOW]
    with second_page(site, lambda: now[0]) as url:
        tab.goto(url)
        tab.locator(".row", has_text="Park").focus()
        now[0] += 4 * HOUR  # all turn stale, and change places
        tab.locator(".row", has_text="Park").get_by_text("Stale").wait_for()
        assert "Park" in tab.evaluate("document.activeElement.querySelector('.who').innerText")


def test_open_page_turns_stale_by_itself_and_says_when_the_agent_is_gone(site, tab):
    now = [NOW]
    with second_page(site, lambda: now[0]) as url:
        tab.goto(f"{url}station?id=smog")
        assert tab.locator(".figure").is_visible()
        now[0] += 4 * HOUR
        tab.get_by_text("Stale: the last reading came").wait_for()
        assert tab.locator(".verdict").inner_text() == "No current grade"
        assert tab.locator(".alert .tag").inner_text() == "Unknown"
        assert tab.locator("#lost").is_hidden()
        assert tab.locator(".live").is_hidden()
    tab.locator("#lost").wait_for()
    assert tab.title().startswith("Not answering")


def test_a_lone_station_is_the_front_page_and_shows_its_first_sample(hazecast, start_agent, listener):
    port = free_port()
    agent = start_agent(f"[web]\nport = {port}\n{harness.ONE_STATION}")
    url = f"http://127.0.0.1:{port}/"
    harness.wait_for(lambda: "hazecast/yard/reading" in get(url)[1], "the page")
    listener.send({"temperature": 8})
    harness.wait_for(lambda: "temperature 8 C; no usable pollutant" in get(url)[1], "the weather")
    listener.send({"pm25": 17.5})
    harness.wait_for(lambda: "PM2.5 17.5 ug/m3" in get(url)[1], "the sample")
    assert "Last reading: PM2.5 17.5 ug/m3" in hazecast("status", "--config", agent.config).stdout


def test_csv_holds_the_checked_hours(site):
    hours = history("clean")
    rows = list(csv.DictReader(get(f"{site.url}station.csv?id=clean")[1].splitlines()))
    assert [row["time"] for row in rows] == [rfc3339(hour, ZONE) for hour in hours.times.tolist()]
    assert [row["pm25"] and float(row["pm25"]) for row in rows] == ["" if v == 9999 else v for v in hours["pm25"]]
    assert get(f"{site.url}station.csv?id={quote(ODD)}")[0] == 200


def test_metrics_leave_out_what_is_not_known(site):
    values, hour = metrics(site.url), site.listener.expect("smog/now")
    assert values["hazecast_working",] == 1
    assert values["hazecast_messages_rejected_total", "unreadable"] == 0
    assert values["hazecast_index", "smog"] == hour["index"]["value"]
    assert values["hazecast_alerts", "smog", "warning"] == values["hazecast_station_current", ODD] == 1
    co = values["hazecast_concentration_micrograms_per_cubic_metre", "smog", "co"]
    assert co == pytest.approx(1000 * hour["pollutants"]["co"]["value"])
    assert values["hazecast_last_reading_timestamp_seconds", "dead"] == history("dead").last + HOUR
    assert values["hazecast_station_current", "dead"] == 0
    assert not [key for key in values if "dead" in key and ("concentration" in key[0] or "index" in key[0])]


def test_healthz_and_the_page_follow_the_agent(site):
    assert get(f"{site.url}healthz") == (200, "ok\n")
    with second_page(site, agent_health=AgentHealth(problems={"broker": "refused the login"})) as url:
        assert get(f"{url}healthz") == (503, "broker: refused the login\n")
        assert "The agent is not working" in get(url)[1]
    with second_page(site, agent_health=AgentHealth(connected=True, last_tick=time.monotonic() - 1000)) as url:
        assert get(f"{url}healthz")[0] == 503


@pytest.mark.parametrize(
    ("path", "method", "status"),
    [
        ("", "HEAD", 200),
        ("?page=-1&show=x&q=%ff", "GET", 200),
        ("station", "GET", 404),
        ("station.csv?id=nobody", "GET", 404),
        ("pages.py", "GET", 404),
        ("", "POST", 405),
    ],
)
def test_odd_requests(site, path, method, status):
    assert get(site.url + path, method=method)[0] == status


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:8480", 200), ("[::1]:8480", 200), ("gateway", 200), ("rebound.example:8480", 421)]
)
def test_a_page_on_loopback_answers_to_no_domain_name(site, host, status):
    assert get(site.url, headers={"Host": host})[0] == status


def test_stalled_clients_hold_up_nothing(site):
    with ExitStack() as clients:
        for request in (b"GET / HT", b"", b"GET /station.csv?id=clean HTTP/1.1\r\nHost: x\r\n\r\n" * 20) * 3:
            clients.enter_context(socket.create_connection(("127.0.0.1", site.port))).sendall(request)
        assert get(f"{site.url}healthz")[0] == 200
        site.listener.send(harness.hourly(history(ODD).last, no2=12.5), ODD)
        site.listener.expect(f"{ODD}/now", lambda hour: hour["pollutants"]["no2"]["value"] == 12.5)


def test_an_eager_client_is_made_to_wait(monkeypatch):
    waits, ration = [], server.CpuThrottle()
    clock = SimpleNamespace(monotonic=lambda: 100.0, thread_time=iter(range(99)).__next__, sleep=waits.append)
    monkeypatch.setattr(server, "time", clock)
    for _ in range(5):  # each takes a second
        with ration.request():
            pass
    assert waits == [0, 0, 0, 5, 10]


def test_busy_port_is_explained(site):
    with pytest.raises(HazecastError, match=rf"cannot listen on 127.0.0.1:{site.port}.*change web.port"):
        serve_page(site.config, AgentHealth(), time.time).__enter__()


def test_a_thousand_stations_come_in_pages_once_there_is_a_store(tmp_path):
    stations = [StationConfig(id=f"s{number:04}", timezone="UTC") for number in range(1000)]
    config = Config(state_dir=tmp_path, web=WebConfig(port=free_port()), station=stations)
    with serve_page(config, AgentHealth(), time.time) as url:
        assert get(url)[0] == 503
        assert metrics(url)["hazecast_working",] == 0
        Store(tmp_path).close()
        page = get(f"{url}?page=10")[1]
    assert page.count('class="row"') == 100
    assert "s0999" in page
    assert "Page 10 of 10" in page
