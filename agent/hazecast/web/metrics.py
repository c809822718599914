"""`/metrics`. A value that is missing or no longer current is left out, never exported as zero.

The text is written here, since importing prometheus-client would cost the agent 1.5 MB.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, product

from hazecast import __version__
from hazecast.air.quantities import POLLUTANTS
from hazecast.field.status.summary import URGENCY, Messages, Summary
from hazecast.messages.envelope import Message, if_current, parse_time
from hazecast.messages.live import measured_now
from hazecast.service.health import AgentHealth

Sample = tuple[str, str, float | None]  # a metric's name, its labels as they are written, and its value

KIND = "text/plain; version=0.0.4"
MICROGRAMS = {"ug/m3": 1, "mg/m3": 1000}
MAX_FORECAST_STATIONS = 100  # each has over a hundred series
ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})

# A name that ends in _total is a counter, and any other a gauge.
METRICS = {
    "build_info": "The release that is running.",
    "working": "1 while readings would be heard and saved.",
    "broker_connected": "1 while connected to the broker.",
    "problems": "Parts of the agent that report a problem.",
    "outbox_messages": "Messages that the broker has not yet acknowledged.",
    "messages_received_total": "MQTT messages heard.",
    "messages_rejected_total": "Messages or fields that were not used.",
    "messages_published_total": "Messages that the broker has acknowledged.",
    "readings_stored_total": "Readings stored.",
    "hours_closed_total": "Hours closed or revised.",
    "outbox_dropped_total": "Messages dropped from a full outbox.",
    "unsaved_dropped_total": "QoS 0 messages dropped while the disk took no writes.",
    "announce_failures_total": "Times that a station's messages could not be made.",
    "notifications_sent_total": "Notifications that a service took.",
    "notifications_failed_total": "Attempts to send a notification that failed.",
    "station_current": "1 while the station's last hour has not expired.",
    "last_reading_timestamp_seconds": "When the station's newest reading ended.",
    "sensor_faults": "Quantities that were missing, invalid or suspect in the last hour.",
    "index": "The standard's index for the last hour.",
    "concentration_micrograms_per_cubic_metre": "The last hour's mean; CO too is in ug/m3.",
    "live_concentration_micrograms_per_cubic_metre": "The mean of the last 10 minutes of samples.",
    "silent_pollutants": "Pollutants whose samples have stopped.",
    "forecast_skill_ratio": "1 - MAE / MAE of persistence, over 30 days.",
    "forecast_skill_issued": "1 if that skill is of the forecasts that were issued, 0 if it is a backtest.",
    "forecast_origin_timestamp_seconds": "The start of the last hour observed; lead 1 begins an hour later.",
    "forecast_index": "The index along the median forecasts, so many hours ahead.",
    "forecast_concentration_micrograms_per_cubic_metre": "A percentile of an hour's mean, so many hours ahead.",
    "alerts": "Alert rules in this state.",
}
TOTALS = {
    "messages": "messages_received_total",
    "published": "messages_published_total",
    "readings": "readings_stored_total",
    "hours": "hours_closed_total",
    "outbox_dropped": "outbox_dropped_total",
    "unsaved_dropped": "unsaved_dropped_total",
    "notifications": "notifications_sent_total",
    "notifications_failed": "notifications_failed_total",
    "failures": "announce_failures_total",
}


def exposition(
    agent_health: AgentHealth, outbox: int | None, stations: Iterable[tuple[Summary, Messages]], now: float
) -> str:
    """Return all metrics in Prometheus' text format."""
    lines = {
        name: [
            f"# HELP hazecast_{name} {text}\n",
            f"# TYPE hazecast_{name} {'counter' if name.endswith('_total') else 'gauge'}\n",
        ]
        for name, text in METRICS.items()
    }
    of_stations = chain.from_iterable(_station_samples(summary, messages, now) for summary, messages in stations)
    for name, labels, value in chain(_agent_samples(agent_health, outbox), of_stations):
        if value is not None:
            series = f"{name}{{{labels}}}" if labels else name
            lines[name].append(f"hazecast_{series} {value:.13g}\n")
    return "".join(chain.from_iterable(lines.values()))


def _agent_samples(agent_health: AgentHealth, outbox: int | None) -> Iterator[Sample]:
    yield "build_info", f'version="{__version__}"', 1
    yield "working", "", agent_health.working
    yield "broker_connected", "", agent_health.connected
    yield "problems", "", len(agent_health.problems)
    yield "outbox_messages", "", outbox
    for key, name in TOTALS.items():
        yield name, "", agent_health.totals[key]
    for reason, count in dict(agent_health.rejected).items():
        yield "messages_rejected_total", f'reason="{reason}"', count


def _station_samples(summary: Summary, messages: Messages, now: float) -> Iterator[Sample]:
    hour, station = if_current(messages.get("now"), now), f'station="{summary.station.translate(ESCAPES)}"'
    yield "station_current", station, hour is not None
    yield "last_reading_timestamp_seconds", station, summary.last_reading
    yield "sensor_faults", station, len(summary.faults) if hour else None
    yield "index", station, hour["index"]["value"] if hour and hour["index"] else None
    yield "silent_pollutants", station, len(summary.silent) if "live" in messages or summary.silent else None
    yield from _concentrations("concentration", station, hour["pollutants"] if hour else {})
    yield from _concentrations("live_concentration", station, measured_now(messages.get("live"), now))
    for pollutant, recent in messages.get("health", {}).get("skill", {}).items():
        yield "forecast_skill_ratio", f'{station},pollutant="{pollutant}"', recent["skill"]
    if health := messages.get("health"):
        yield "forecast_skill_issued", station, health.get("skill_source") == "issued"
    if forecast := if_current(messages.get("forecast"), now):
        yield from _forecast_samples(station, forecast)
    for state in URGENCY:
        yield "alerts", f'{station},state="{state}"', sum(alert.state == state for alert in summary.alerts)


def _concentrations(name: str, station: str, quantities: Message) -> Iterator[Sample]:
    for pollutant, measured in quantities.items():
        if pollutant in POLLUTANTS and measured["value"] is not None:
            micrograms = measured["value"] * MICROGRAMS[measured["unit"]]
            yield f"{name}_micrograms_per_cubic_metre", f'{station},pollutant="{pollutant}"', micrograms


def _forecast_samples(station: str, forecast: Message) -> Iterator[Sample]:
    yield "forecast_origin_timestamp_seconds", station, parse_time(forecast["origin"])
    for hour in forecast["index"] or ():
        yield "forecast_index", f'{station},lead="{hour["lead"]}"', hour["value"]
    for pollutant, ahead in forecast["pollutants"].items():
        for hour, percentile in product(ahead["hours"], (10, 50, 90)):
            labels = f'{station},pollutant="{pollutant}",lead="{hour["lead"]}",percentile="{percentile}"'
            micrograms = hour[f"q{percentile}"] * MICROGRAMS[ahead["unit"]]
            yield "forecast_concentration_micrograms_per_cubic_metre", labels, micrograms
