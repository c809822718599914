"""Alerts in the Common Alerting Protocol 1.2, and an Atom feed of those in force."""

import re
from collections.abc import Sequence
from datetime import UTC
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, tostring

from hazecast.air.hours import HOUR, rfc3339
from hazecast.air.positions import Position
from hazecast.aqi.standards import Level, Standard
from hazecast.messages.envelope import Message, parse_time
from hazecast.notifications.cap_types import CapAlert, CapConfig
from hazecast.notifications.wording import title_of

CAP, ATOM = "urn:oasis:names:tc:emergency:cap:1.2", "http://www.w3.org/2005/Atom"
CAP_TYPE, ATOM_TYPE = "application/cap+xml", "application/atom+xml"
STATUS = {"pollution": "Actual", "sensor": "System", "test": "Test"}
PARAMETERS = ("station", "rule", "state", "reason", "pollutant", "value", "unit", "above", "probability", "notify")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def cap_alert(
    message: Message,
    earlier: Sequence[CapAlert],
    sender: CapConfig,
    standard: Standard,
    place: str,
    position: Position | None,
) -> CapAlert:
    """Return an alert message as CAP. `earlier` are those of its episode that it updates or cancels."""
    state, ended = message["state"], message["state"] == "clear"
    identifier = f"{message['episode']}-{message['sequence']}"
    sent, headline = _cap_time(message["issued"]), f"{title_of(message)}: {place}"[:160]
    alert = Element("alert", xmlns=CAP)
    _fill(
        alert,
        identifier=identifier,
        sender=sender.sender,
        sent=sent,
        status=STATUS[message["kind"]],
        msgType="Cancel" if ended else "Update" if earlier else "Alert",
        scope="Public",
        references=" ".join(one.reference for one in earlier),
        incidents=message["episode"],
    )
    info = SubElement(alert, "info")
    _fill(info, language=sender.language, category="Env")
    _fill(
        info,
        category="Health",
        event="Air quality",
        responseType=_response(message),
        urgency=_urgency(message),
        severity=_severity(message, standard),
        certainty=_certainty(message),
        onset=_cap_time(message["onset"] if state == "watch" else message["began"] if state == "warning" else None),
        expires=_cap_time(message["expires"]),
        senderName=sender.name,
        headline=headline,
        description=message["text"],
        instruction=level.advice if state == "warning" and (level := _level(message, standard)) else None,
    )
    for name in PARAMETERS:
        if (value := message[name]) is not None:
            _fill(
                SubElement(info, "parameter"), valueName=name, value=str(value).lower() if name == "notify" else value
            )
    circle = f"{position.latitude:.5f},{position.longitude:.5f} {sender.radius_km:g}" if position else None
    _fill(SubElement(info, "area"), areaDesc=place, circle=circle)
    reference = f"{sender.sender},{identifier},{sent}"
    times = parse_time(message["issued"]), parse_time(message["expires"])
    return CapAlert(identifier, message["episode"], reference, headline, *times, _document(alert))


def atom_feed(alerts: Sequence[CapAlert], sender: CapConfig, base: str, now: float) -> bytes:
    """Return the feed of some alerts. Each entry links to its CAP document under the address `base`."""
    feed, author = Element("feed", xmlns=ATOM), sender.name or sender.sender
    updated = max((alert.sent for alert in alerts), default=now)
    _fill(feed, id=_urn(sender.sender), title=f"Air-quality alerts of {author}", updated=rfc3339(updated, UTC))
    _fill(SubElement(feed, "author"), name=author)
    SubElement(feed, "link", rel="self", href=f"{base}cap.atom")
    for alert in alerts:
        entry = SubElement(feed, "entry")
        _fill(entry, id=_urn(alert.reference), title=alert.headline, updated=rfc3339(alert.sent, UTC))
        SubElement(entry, "link", rel="alternate", type=CAP_TYPE, href=f"{base}cap/{alert.identifier}.xml")
    return _document(feed)


def _fill(parent: Element, **children: object) -> None:
    """Add the children that have a value, in order."""
    for name, value in children.items():
        if value not in (None, ""):
            SubElement(parent, name).text = _NOT_XML.sub(" ", str(value))


def _document(root: Element) -> bytes:
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def _urn(name: str) -> str:
    return uuid5(NAMESPACE_URL, name).urn


def _cap_time(time: str | None) -> str | None:
    return time and time.replace("+00:00", "-00:00")  # as CAP writes UTC


def _response(message: Message) -> str | None:
    if message["kind"] != "pollution":
        return "None"
    if message["state"] == "clear":
        return "AllClear" if message["reason"] in ("improved", "not_reached") else None
    return {"watch": "Prepare", "warning": "Execute"}.get(message["state"], "Monitor")


def _urgency(message: Message) -> str:
    if message["state"] == "watch":
        onset = message["onset"]
        return "Future" if onset and parse_time(onset) - parse_time(message["issued"]) > HOUR else "Expected"
    return {"warning": "Immediate", "clear": "Past"}.get(message["state"], "Unknown")


def _certainty(message: Message) -> str:
    if message["state"] == "watch":
        return "Likely" if (message["probability"] or 0) > 0.5 else "Possible"
    measured = message["state"] == "warning" or message["reason"] in ("improved", "not_reached", "recovered")
    return "Observed" if measured else "Unknown"


def _level(message: Message, standard: Standard) -> Level | None:
    graded = message["grade"] is not None and message["standard"] == standard.name
    return standard.levels[message["grade"]] if graded else None


def _severity(message: Message, standard: Standard) -> str:
    """Return Extreme for the standard's top level, Severe past the first that it alerts on, and otherwise Moderate."""
    if message["kind"] != "pollution" or message["reason"] in ("improved", "not_reached"):
        return "Minor"
    if message["state"] in ("unknown", "clear"):
        return "Unknown"
    level = _level(message, standard)
    if message["state"] == "watch" or level is None or standard.alert_above is None:
        return "Moderate"
    alerting = list(dict.fromkeys(one.label for one in standard.levels if one.low > standard.alert_above))
    return "Extreme" if level.label in alerting[-1:] else "Severe" if level.label in alerting[1:] else "Moderate"
