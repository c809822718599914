"""Messages on their way to the broker, and the newest one of each topic."""

import sqlite3
from collections.abc import Collection, Mapping
from hashlib import blake2b
from typing import Any

from pydantic_core import from_json

from hazecast.messages.envelope import encode, parse_time
from hazecast.messages.topics import ROOT, is_alert_topic, split_topic

ALERTS = f"{ROOT}/*/alert/*"
OURS = f"{ROOT}/*"
DIGESTS_KEPT = 24


class Outbox:
    """The queue of messages that the broker has yet to acknowledge."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, station: str, topic: str, message: Mapping[str, Any]) -> None:
        """Queue a message, unless it says what the topic's last one said."""
        digest = message.get("id") or blake2b(encode(message), digest_size=10).hexdigest()
        row = self._db.execute("SELECT digests FROM retained WHERE topic = ?", (topic,)).fetchone()
        digests = row[0].split() if row else []
        if digests[-1:] == [digest]:
            return
        if digest in digests and "id" in message:
            # A correction was taken back. Under its first id, subscribers would skip this as a redelivery.
            message = {**message, "id": f"{digest}-{digests.count(digest)}"}
        payload = encode(message)
        self._db.execute(
            "INSERT INTO retained VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET digests = ?3, payload = ?4",
            (topic, station, " ".join([*digests, digest][-DIGESTS_KEPT:]), payload),
        )
        self.add_payload(topic, payload)

    def add_payload(self, topic: str, payload: bytes) -> None:
        """Queue a payload as it is. It is not kept as its topic's last, so it is never restored."""
        self._db.execute("INSERT INTO outbox VALUES (NULL, ?, ?)", (topic, payload))

    def waiting(self, after: int, most: int) -> list[tuple[int, str, bytes]]:
        """Return the number, topic and payload of the next messages, in order."""
        query = "SELECT number, topic, payload FROM outbox WHERE number > ? ORDER BY number LIMIT ?"
        return self._db.execute(query, (after, most)).fetchall()

    def alerts(self, after: int, most: int) -> list[tuple[int, str, bytes]]:
        """Return the next alerts, as `waiting` does."""
        query = "SELECT number, topic, payload FROM outbox WHERE number > ? AND topic GLOB ? ORDER BY number LIMIT ?"
        return self._db.execute(query, (after, ALERTS, most)).fetchall()

    def others(self, after: int, most: int) -> list[tuple[int, str, bytes]]:
        """Return the next messages that are not alerts, as `waiting` does."""
        query = "SELECT number, topic, payload FROM outbox WHERE number > ? AND topic NOT GLOB ? ORDER BY 1 LIMIT ?"
        return self._db.execute(query, (after, ALERTS, most)).fetchall()

    def of_topics(self, topics: Collection[str]) -> list[tuple[int, str, bytes]]:
        """Return all the messages that wait for some topics, as `waiting` does."""
        query = "SELECT number, topic, payload FROM outbox WHERE topic IN (SELECT value FROM json_each(?)) ORDER BY 1"
        return self._db.execute(query, (encode(list(topics)).decode(),)).fetchall()

    def last_number(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(number), 0) FROM outbox").fetchone()[0])

    def can_restore(self, topic: str) -> bool:
        """Return whether the topic's last message is kept outside the queue too."""
        return self._db.execute("SELECT 1 FROM retained WHERE topic = ?", (topic,)).fetchone() is not None

    def clear(self, topic: str) -> None:
        """Queue the empty message that makes the broker drop a retained topic, and forget the topic."""
        if self.can_restore(topic) and not is_alert_topic(topic):
            self._db.execute("DELETE FROM outbox WHERE topic = ?", (topic,))
        self._db.execute("DELETE FROM retained WHERE topic = ?", (topic,))
        self.add_payload(topic, b"")

    def clear_foreign(self) -> None:
        """Clear the topics outside our own tree, which makes Home Assistant remove its devices."""
        for (topic,) in self._db.execute("SELECT topic FROM retained WHERE topic NOT GLOB ?", (OURS,)).fetchall():
            self.clear(topic)

    def delete(self, numbers: Collection[int]) -> None:
        self._db.executemany("DELETE FROM outbox WHERE number = ?", [(number,) for number in numbers])

    def restore(self, stations: Collection[str], at_broker: Mapping[str, bytes], sent: Collection[str]) -> None:
        """Queue each topic's last message again, unless the broker has it, or is about to."""
        query = "SELECT topic, station FROM retained WHERE topic NOT IN (SELECT topic FROM outbox)"
        for topic, station in self._db.execute(query).fetchall():
            if station in stations and topic not in sent:
                (payload,) = self._db.execute("SELECT payload FROM retained WHERE topic = ?", (topic,)).fetchone()
                if topic not in at_broker or not _stands_for(at_broker[topic], payload):
                    self.add_payload(topic, payload)

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM outbox").fetchone()[0])

    def trim(self, most: int) -> int:
        """Drop the oldest beyond `most`, alerts and those that clear a topic last of all, and return how many."""
        excess = len(self) - most
        if excess <= 0:
            return 0
        oldest = "SELECT number FROM outbox ORDER BY topic GLOB ? OR payload = x'', number LIMIT ?"
        return self._db.execute(f"DELETE FROM outbox WHERE number IN ({oldest})", (ALERTS, excess)).rowcount  # noqa: S608


class RetainedMessages:
    """The newest message on each topic, as a subscriber would find it. `Outbox.add` writes them."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def last(self, topic: str) -> dict[str, Any] | None:
        row = self._db.execute("SELECT payload FROM retained WHERE topic = ?", (topic,)).fetchone()
        return _parse(row[0]) if row else None

    def of_station(self, station: str) -> dict[str, dict[str, Any]]:
        """Return a station's messages by their kind, such as now or alert/smog."""
        rows = self._db.execute("SELECT topic, payload FROM retained WHERE station = ?", (station,))
        return {split_topic(topic)[1]: _parse(payload) for topic, payload in rows if topic.startswith(f"{ROOT}/")}

    def stations(self) -> list[str]:
        return [station for (station,) in self._db.execute("SELECT DISTINCT station FROM retained")]

    def payloads(self, station: str) -> dict[str, bytes]:
        """Return the payloads of all of a station's topics, also those outside our own tree."""
        return dict(self._db.execute("SELECT topic, payload FROM retained WHERE station = ?", (station,)))

    def has_said(self, topic: str, message_id: str) -> bool:
        """Return whether a message is among the topic's recent ones."""
        row = self._db.execute("SELECT digests FROM retained WHERE topic = ?", (topic,)).fetchone()
        return bool(row) and message_id.partition("-")[0] in row[0].split()

    def forget(self, station: str) -> None:
        """Stop restoring a station's topics, and leave them at the broker."""
        self._db.execute("DELETE FROM retained WHERE station = ?", (station,))


def _stands_for(at_broker: bytes, ours: bytes) -> bool:
    """Return whether the broker's alert is ours, or an open one that a restored backup does not know of."""
    try:
        theirs, last = _parse(at_broker), _parse(ours)
        is_later = parse_time(theirs["issued"]) > parse_time(last["issued"])
        return at_broker == ours or (is_later and theirs["state"] != "clear" and last["state"] == "clear")
    except (ValueError, TypeError, KeyError):
        return False


def _parse(payload: bytes) -> Any:
    """Parse a message, caching only its keys: by default ids and times would be kept too, a megabyte of them."""
    return from_json(payload, cache_strings="keys")
