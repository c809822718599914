"""`/metrics`. A value that is missing or no longer current is left out, never exported as zero."""

from collections.abc import Iterable, Iterator

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from hazecast import __version__
from hazecast.field.summary import URGENCY, Messages, Summary, current
from hazecast.service.vitals import Vitals

KIND = "text/plain; version=0.0.4"
MICROGRAMS = {"ug/m3": 1, "mg/m3": 1000}

COUNTERS = {
    "messages": ("messages_received", "MQTT messages heard."),
    "readings": ("readings_stored", "Readings stored."),
    "hours": ("hours_closed", "Hours closed or revised."),
    "published": ("messages_published", "Messages that the broker has acknowledged."),
    "outbox_dropped": ("outbox_dropped", "Messages dropped from a full outbox."),
    "unsaved_dropped": ("unsaved_dropped", "QoS 0 messages dropped while the disk took no writes."),
    "failures": ("announce_failures", "Times that a station's messages could not be made."),
}
# Each has the label `station`, and then the one named here.
STATION_GAUGES = {
    "station_current": ("1 while the station's last hour has not expired.", None),
    "last_reading_timestamp_seconds": ("When the station's newest reading ended.", None),
    "sensor_faults": ("Quantities that were missing, invalid or suspect in the last hour.", None),
    "index": ("The standard's index for the last hour.", None),
    "concentration_micrograms_per_cubic_metre": ("The last hour's mean; CO too is in ug/m3.", "pollutant"),
    "forecast_skill_ratio": ("1 - MAE / MAE of persistence, over 30 days.", "pollutant"),
    "alerts": ("Rules in this state.", "state"),
}


class Scrape(Collector):
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> list[Metric]:
        return self._families


def exposition(vitals: Vitals, outbox: int | None, stations: Iterable[tuple[Summary, Messages]], now: float) -> str:
    gauges = {
        name: GaugeMetricFamily(f"hazecast_{name}", text, labels=["station", label] if label else ["station"])
        for name, (text, label) in STATION_GAUGES.items()
    }
    for summary, messages in stations:
        for name, value, *labels in _station_samples(summary, messages, now):
            if value is not None:
                gauges[name].add_metric([summary.station, *labels], value)
    registry = CollectorRegistry()
    registry.register(Scrape([*_agent_families(vitals, outbox), *gauges.values()]))
    return generate_latest(registry).decode()


def _agent_families(vitals: Vitals, outbox: int | None) -> Iterator[Metric]:
    build = GaugeMetricFamily("hazecast_build_info", "The release that is running.", labels=["version"])
    build.add_metric([__version__], 1)
    yield build
    yield GaugeMetricFamily("hazecast_working", "1 while readings would be heard and saved.", vitals.working)
    yield GaugeMetricFamily("hazecast_broker_connected", "1 while connected.", vitals.connected)
    yield GaugeMetricFamily("hazecast_problems", "Parts that report a problem.", len(vitals.problems))
    yield GaugeMetricFamily("hazecast_outbox_messages", "Messages not yet acknowledged.", outbox)
    for key, (name, text) in COUNTERS.items():
        yield CounterMetricFamily(f"hazecast_{name}", text, vitals.totals[key])
    rejected = CounterMetricFamily("hazecast_messages_rejected", "Messages or fields not used.", labels=["reason"])
    for reason, count in dict(vitals.rejected).items():
        rejected.add_metric([reason], count)
    yield rejected


def _station_samples(
    summary: Summary, messages: Messages, now: float
) -> Iterator[tuple[str, float | None] | tuple[str, float | None, str]]:
    hour = current(messages.get("now"), now)
    yield "station_current", hour is not None
    yield "last_reading_timestamp_seconds", summary.last_reading
    yield "sensor_faults", len(summary.faults) if hour else None
    yield "index", summary.headline.value if summary.headline else None
    for pollutant, measured in hour["pollutants"].items() if hour else ():
        if measured["value"] is not None:
            micrograms = measured["value"] * MICROGRAMS[measured["unit"]]
            yield "concentration_micrograms_per_cubic_metre", micrograms, pollutant
    for pollutant, recent in messages.get("health", {}).get("skill", {}).items():
        yield "forecast_skill_ratio", recent["skill"], pollutant
    for state in URGENCY:
        yield "alerts", sum(alert.state == state for alert in summary.alerts), state
