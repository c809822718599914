"""`hazecast watch` in a terminal: a line for each piece of news, and for each silence."""

import json
from datetime import datetime

from rich.console import Console
from rich.text import Text

from hazecast.cli.views.live import live_line
from hazecast.cli.views.messages import badge, index_line, measured_line, plain
from hazecast.cli.views.status import alert_line
from hazecast.field.status.published import read_message
from hazecast.field.status.summary import agent_trouble, alert_as_it_stands
from hazecast.field.words import ago, faults_text, number, quantity_name
from hazecast.messages.envelope import Message, if_current, parse_time
from hazecast.messages.topics import AGENTS, split_topic

AGENT_PATIENCE = 2  # seconds for the retained heartbeats to arrive
ALARM = "bold red"


class Follower:
    """Prints each new message, and each silence. With `as_json` the silences go to standard error."""

    def __init__(self, started: float, *, as_json: bool) -> None:
        self._as_json, self._console = as_json, Console(stderr=as_json, soft_wrap=True)
        self._agent_due: float | None = started + AGENT_PATIENCE
        self._connected = True
        self._said: dict[str, str] = {}  # the last line of each topic, so that a renewal adds none
        self._expiring: dict[str, tuple[float, Message]] = {}

    def hear(self, topic: str, payload: bytes, now: float) -> None:
        self._expiring.pop(topic, None)
        message = read_message(topic, payload)
        if message is None:
            self._say(topic, plain("not a message of ours" if payload else "removed", "dim"), now)
            return
        if split_topic(topic)[0] == AGENTS:
            self._agent_due = None
        expired = message["expires"] is not None and not if_current(message, now)
        if message["expires"] and not expired and not topic.endswith("/test-alert"):
            self._expiring[topic] = (parse_time(message["expires"]), message)
        if self._as_json:
            print(json.dumps({"topic": topic, "expired": expired, "message": message}), flush=True)
        else:
            self._say(topic, describe(topic, message, now), now)

    def tick(self, now: float, *, connected: bool) -> None:
        if connected != self._connected:
            self._connected = connected
            news = plain("connected again", "green") if connected else plain("LOST; trying again", ALARM)
            self._say("broker", news, now)
        if self._agent_due and now >= self._agent_due:
            self._agent_due = None
            self._say("agent", plain("none is at this broker, or this login may not read it", ALARM), now)
        for topic in [topic for topic, (expires, _) in self._expiring.items() if expires <= now]:
            self._say(topic, describe(topic, self._expiring.pop(topic)[1], now), now)

    def _say(self, topic: str, line: Text, now: float) -> None:
        if self._said.get(topic) != line.plain or topic.endswith("/test-alert"):
            self._said[topic] = line.plain
            subject = " ".join(split_topic(topic)).strip().removeprefix("_")
            clock = f"{datetime.fromtimestamp(now).astimezone():%H:%M:%S} "
            self._console.print(Text.assemble((clock, "dim"), plain(f"{subject}: ", "bold"), line))


def describe(topic: str, message: Message, now: float) -> Text:
    """Return one line on what a message says, or that it has expired."""
    owner, kind = split_topic(topic)
    if owner == AGENTS:
        trouble = agent_trouble(message, now)
        return plain(trouble, ALARM) if trouble else plain("is online", "green")
    if kind == "test-alert":
        return plain(message["text"], "cyan")
    if kind.startswith("alert/") and (message["state"] != "clear" or if_current(message, now)):
        return alert_line(alert_as_it_stands(message, now))
    if kind == "live":
        return live_line(message, now)
    if not if_current(message, now):
        style = "dim" if kind.startswith("alert/") else ALARM
        return plain(f"EXPIRED {ago(parse_time(message['expires']), now)}, and says nothing about now", style)
    return {"now": _hour, "forecast": _forecast, "outlook": _outlook, "health": _health}[kind](message)


def _hour(message: Message) -> Text:
    parts = [measured_line(name, seen, graded=not message["index"]) for name, seen in message["pollutants"].items()]
    index = [index_line(message["index"])] if message["index"] else []
    return plain(f"hour from {_clock(message['time'])}, ") + Text("; ").join([*index, *parts])


def _forecast(message: Message) -> Text:
    parts = [
        plain(f"{quantity_name(pollutant)} ")
        + Text(" ").join(badge(number(hour["q50"]), hour["colour"]) for hour in ahead["hours"])
        for pollutant, ahead in message["pollutants"].items()
    ]
    if indices := [hour for hour in message["index"] or () if hour["value"] is not None]:
        worst = max(indices, key=lambda hour: hour["value"])
        values = Text(" ").join(badge(hour["value"], hour["colour"]) for hour in indices)
        parts = [plain("index ") + values + plain(f", at worst {worst['name']} at {_clock(worst['time'])}")]
    revised = f"revised at {_clock(message['revised'])}, " if "revised" in message else ""
    return plain(f"after {_clock(message['origin'])}, {revised}") + Text("; ").join(parts or [plain("none")])


def _outlook(message: Message) -> Text:
    days = []
    for day in message["days"]:
        index = day["index"]
        medians = ", ".join(f"{quantity_name(name)} {number(v['q50'])}" for name, v in day["pollutants"].items())
        rated = index and index["value"] is not None
        outlook = badge(f"{index['value']} {index['name']}", index["colour"]) if rated else plain(medians)
        days.append(plain(f"{datetime.fromisoformat(day['date']):%a} ") + outlook)
    return Text("; ").join(days)


def _health(message: Message) -> Text:
    notes = [message["status"].replace("_", " "), faults_text(message["faults"])]
    if "first_hour_due" in message:
        notes.append(f"the first full hour is due at {_clock(message['first_hour_due'])}")
    if message["last_rejection"]:
        notes.append(f"last rejected: {message['last_rejection']}")
    return plain("; ".join(filter(None, notes)), "" if message["status"] == "ok" else "bold yellow")


def _clock(time: str) -> str:
    return f"{datetime.fromisoformat(time):%H:%M}"
