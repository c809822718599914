"""A real agent, and real Apprise, against services on loopback."""

import json
import shutil
import subprocess
from contextlib import ExitStack
from email import message_from_bytes, policy
from types import SimpleNamespace
from urllib.request import urlopen

import psutil
import pytest
from aiosmtpd.controller import Controller

from hazecast.air.hours import DAY, HOUR
from hazecast.mqtt.embedded import free_port
from support.harness import ONE_STATION, SMOG_RULE, Agent, hourly, last_full_hour, stations, wait_for
from support.services import SECRET, Webhook, route

SCHOOL = ONE_STATION + 'name = "École <Mill> & Co"\npollutants = ["pm25"]\n' + SMOG_RULE + "probability = 1\n"
WARNING, ENDED = "Air-quality warning: École <Mill> & Co", "Air-quality alert ended: École <Mill> & Co"
NOON = last_full_hour() // DAY * DAY + 36 * HOUR  # tomorrow, so that `doctor` takes the agent's status for current
NTFY = shutil.which("ntfy")


def report(agent, listener, hour, pm25, state):
    agent.set_clock(NOON + (hour + 1) * HOUR + 30)
    listener.send(hourly(NOON + hour * HOUR, pm25=pm25))
    return listener.expect("yard/alert/smog", lambda alert: (alert["state"], alert["value"]) == (state, pm25))


def problem(listener, label, words):
    listener.expect("_agent/gateway", lambda status: words in status["problems"].get(label, ""))


def recorded(agent):
    with agent.store() as store:
        wait_for(lambda: not store.deliveries.waiting(), "the deliveries to be recorded")


def test_services_that_hang_or_refuse_hold_up_nothing_and_get_the_present_state(start_agent, listener, hazecast):
    with Webhook() as hung, Webhook(503) as refusing, Webhook() as good:
        hung.awake.clear()
        agent = start_agent(SCHOOL + route(hung.url) + route(refusing.url) + route(good.url), clock=NOON)
        warning = report(agent, listener, 0, 90, "warning")
        assert good.titles(1) == [WARNING]
        assert good.taken[0]["message"] == warning["text"]
        problem(listener, "notify[2] (json)", "HTTP status 503")
        worse = report(agent, listener, 1, 130, "warning")
        good.titles(2)
        problem(listener, "notify[1] (json)", "slow")
        doctor = hazecast("doctor", "--config", agent.config, "--seconds", 0.1)
        assert "HTTP status 503" in doctor.stdout

        refusing.status = 200
        hung.awake.set()
        hung.titles(2)
        refusing.titles(1)
        recorded(agent)
        assert [body["message"] for body in refusing.taken] == [worse["text"]]
        assert [body["message"] for body in hung.asked] == [warning["text"], worse["text"]]
        wait_for(lambda: not listener.messages("_agent/gateway")[-1]["problems"], "the problems to clear")
        wait_for(lambda: not psutil.Process(agent.process.pid).children(), "Apprise's process to end")
    stored = b"".join(path.read_bytes() for path in agent.state_dir.glob("hazecast.db*")).decode("latin-1")
    assert SECRET not in agent.log + json.dumps(listener.heard) + doctor.stdout + doctor.stderr + stored


def test_a_delivery_survives_kills_and_is_not_repeated(start_agent, listener):
    hook = Webhook(500)
    agent = start_agent(SCHOOL + route(hook.url), clock=NOON)
    report(agent, listener, 0, 90, "warning")
    problem(listener, "notify[1] (json)", "could not be reached")
    agent.kill()

    with hook:
        hook.awake.clear()
        agent.start()
        wait_for(lambda: hook.asked, "a delivery that hangs")
        (child,) = psutil.Process(agent.process.pid).children()
        assert SECRET not in " ".join(child.cmdline())
        agent.kill()
        wait_for(lambda: not child.is_running() or child.status() == "zombie", "Apprise to stop with the agent")

        hook.status = 200
        hook.awake.set()
        agent.start()
        hook.titles(1)
        recorded(agent)
        agent.kill()
        agent.start()
        report(agent, listener, 1, 50, "clear")
        assert hook.titles(2) == [WARNING, ENDED]


def test_stations_that_raise_a_rule_together_make_one_notification(start_agent, listener):
    with Webhook() as hook:
        agent = start_agent(stations(5) + SMOG_RULE + route(hook.url, "wait = 2"), clock=NOON + HOUR)
        for number in range(5):
            listener.send(hourly(NOON, pm25=90 + number), f"s{number}")
            listener.expect(f"s{number}/alert/smog")
        agent.set_clock(NOON + HOUR + 300)
        assert hook.titles(1) == ["Air-quality warning: 5 stations"]
        assert hook.taken[0]["message"].startswith("Air-quality warning at s4:")
        assert hook.taken[0]["message"].endswith("Also at s1, s0.")


def test_people_hear_that_a_station_under_a_warning_is_no_longer_watched(start_agent, listener):
    with Webhook() as hook:
        agent = start_agent(SCHOOL + route(hook.url), clock=NOON)
        report(agent, listener, 0, 90, "warning")
        hook.titles(1)
        agent.stop()
        agent.config.write_text(agent.config.read_text("utf-8").replace('"yard"', '"roof"'), "utf-8")
        agent.start()
        hook.titles(2)
    assert "This is not an all-clear" in hook.taken[1]["message"]


def test_a_school_hears_in_the_morning_what_still_holds(start_agent, listener):
    with Webhook() as school, Webhook() as always:
        agent = start_agent(SCHOOL + route(school.url, 'hours = "14:30-18:00"') + route(always.url), clock=NOON)
        report(agent, listener, 0, 120, "warning")
        always.titles(1)
        latest = report(agent, listener, 1, 100, "warning")
        assert not school.asked
        agent.set_clock(NOON + 2.6 * HOUR)
        school.titles(1)
        assert [body["message"] for body in school.taken] == [latest["text"]]


def test_mail_is_sent_again_after_a_refusal(start_agent, listener):
    answers, mails = ["451 try again later", "250 OK"], []

    async def receive(server, session, envelope):
        mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return answers.pop(0)

    with ExitStack() as stack:
        server = Controller(SimpleNamespace(handle_DATA=receive), hostname="127.0.0.1", port=free_port())
        server.start()
        stack.callback(server.stop)
        url = f"mailto://127.0.0.1:{server.port}?from=air@example.org&to=head@example.org"
        agent = start_agent(SCHOOL + route(url), clock=NOON)
        warning = report(agent, listener, 0, 90, "warning")
        recorded(agent)
    assert [mail["Subject"] for mail in mails] == [WARNING] * 2
    assert mails[1].get_content().strip() == warning["text"]


@pytest.mark.skipif(not NTFY, reason="needs the ntfy server")
def test_a_warning_reaches_a_real_ntfy_server_that_starts_late(start_agent, listener, tmp_path):
    port = free_port()
    agent = start_agent(SCHOOL + route(f"ntfy://127.0.0.1:{port}/mill-lane?mode=private"), clock=NOON)
    warning = report(agent, listener, 0, 90, "warning")
    problem(listener, "notify[1] (ntfy)", "not delivered")
    (tmp_path / "ntfy.yml").write_text(f'listen-http: "127.0.0.1:{port}"\n')
    with subprocess.Popen([NTFY, "serve", "--config", tmp_path / "ntfy.yml"], stderr=subprocess.DEVNULL) as server:
        try:
            recorded(agent)
            with urlopen(f"http://127.0.0.1:{port}/mill-lane/json?poll=1") as answer:
                (shown,) = map(json.loads, answer)
        finally:
            server.terminate()
    assert (shown["title"], shown["message"], shown.get("icon")) == (WARNING, warning["text"], None)


def test_a_test_alert_goes_through_every_route_and_reports_each(broker, hazecast, tmp_path):
    with Webhook() as good, Webhook(401) as refusing:
        routes = (
            route(good.url, 'name = "parents"', 'states = "clear"') + route(refusing.url) + route(f"nosuch://{SECRET}")
        )
        agent = Agent(tmp_path, broker.port, SCHOOL + routes + '[cap]\nsender = "air@example.org"\n')
        done = hazecast("test-alert", "--config", agent.config)
    assert good.titles(1) == ["Test alert: École <Mill> & Co"]
    assert done.returncode == 1
    for words in ("notify[1] (parents) took", "on hazecast/yard/test-alert", "on hazecast-cap/yard/test"):
        assert words in done.stdout
    assert "notify[2] (json) failed: the service answered with HTTP status 401" in done.stderr
    assert "notify[3] (nosuch) failed: Apprise cannot use its URL" in done.stderr
    assert SECRET not in done.stdout + done.stderr
