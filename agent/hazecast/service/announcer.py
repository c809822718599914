"""From a station's stored hours to its messages: grades, forecast, alerts, outlook and health."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from hazecast.air import quality
from hazecast.air.closing import ClosedHour
from hazecast.air.hours import HOUR, Hours
from hazecast.air.quality import Checked
from hazecast.alerts.review import review
from hazecast.alerts.rules import SENSOR_RULE, default_rules
from hazecast.forecast.distribution import Forecasts
from hazecast.forecast.forecaster import FORECAST_WINDOW, WINDOW
from hazecast.forecast.outlook import OUTLOOK_WINDOW
from hazecast.messages.envelope import encode, station_topic
from hazecast.messages.forecast import forecast_message
from hazecast.messages.health import RecentSkill, health_message
from hazecast.messages.home_assistant import home_assistant
from hazecast.messages.now import now_message
from hazecast.messages.outlook import outlook_message
from hazecast.service.config import Config
from hazecast.service.models import Models
from hazecast.service.presence import agent_id
from hazecast.service.roster import Station
from hazecast.service.store import Store
from hazecast.service.timing import is_current
from hazecast.service.vitals import Vitals

# A forecast's origin may lie two hours before the last closed hour.
HOURLY_HISTORY = FORECAST_WINDOW + quality.LOOKBACK + 2
HISTORY = max(WINDOW, OUTLOOK_WINDOW) + quality.LOOKBACK + 2

Faults = dict[str, list[str]]


class Announcer:
    """Announcing twice is harmless: the outbox drops a message that says nothing new."""

    def __init__(self, config: Config, store: Store, models: Models, vitals: Vitals) -> None:
        self._config, self._store, self._models, self._vitals = config, store, models, vitals
        self._agent = agent_id(config)
        self._standard, self._rules = config.standard, config.alerts or default_rules(config.standard)

    def announce(self, station: Station, now: float, *, thorough: bool) -> None:
        """Only a `thorough` announcement works out the outlook and the skill, which change once a day."""
        archive = self._store.archive
        last = archive.last_hour(station.id, now)
        if last is None:
            self._health(station, None, {}, {}, now)
            return
        checked = quality.check(archive.hours(station.id, last, HISTORY if thorough else HOURLY_HISTORY, station.zone))
        closed = archive.get(station.id, last)[0] or ClosedHour()
        expected = _expected(station, checked.raw)
        forecasts = None
        if is_current(last, now):
            message = now_message(station.id, checked, self._standard, expected, closed.rejected, now)
            self._post(station, "now", message)
            forecasts = self._forecast(station, checked, expected, now)
        self._alerts(station, checked, forecasts, expected, now)
        if thorough:
            self._outlook(station, checked.hours, expected, now)
        skill = self._skill(station, checked.hours) if thorough else self._last(station, "health").get("skill", {})
        self._health(station, last, self._faults(station, checked, closed, expected), skill, now)

    def renew_health(self, station: Station, now: float) -> None:
        """All that can change while neither the stored hours nor the hour on the clock do."""
        before, last = self._last(station, "health"), self._store.archive.last_hour(station.id, now)
        self._health(station, last, before.get("faults", {}), before.get("skill", {}), now)

    def show_home_assistant(self, station: Station, now: float) -> tuple[str, bytes]:
        """Posts the station's discovery, and returns its state. That is never queued: late, it would look fresh."""
        latest = self._store.outbox.latest(station.id)
        discovery, (topic, state) = home_assistant(
            station.id, station.name, self._agent, self._standard, self._rules, latest, now
        )
        self._store.outbox.post(station.id, *discovery)
        return topic, encode(state)

    def _forecast(self, station: Station, checked: Checked, expected: tuple[str, ...], now: float) -> Forecasts | None:
        observed = checked.hours.until_last_pollutant()
        fresh = len(observed) > 0 and is_current(observed.last, now)
        if not fresh and not _holds(self._last(station, "forecast"), now):
            return None
        hours = observed if fresh else checked.hours
        forecaster = self._models.forecaster(station.id)
        forecasts = forecaster.forecast(hours, np.array([len(hours) - 1]), self._store.cache(station.id))
        if not fresh:  # the data behind the retained forecast was withdrawn, so an empty one takes its place
            forecasts = replace(forecasts, quantiles=np.full_like(forecasts.quantiles, np.nan))
        if len(hours) < len(checked.raw):
            expected = _expected(station, checked.raw.rows(0, len(hours)))
        self._post(station, "forecast", forecast_message(station.id, hours, forecasts, self._standard, expected, now))
        return forecasts if fresh else None

    def _alerts(
        self,
        station: Station,
        checked: Checked,
        forecasts: Forecasts | None,
        expected: tuple[str, ...],
        now: float,
    ) -> None:
        states = self._store.alert_states(station.id)
        result = review(station.id, self._rules, states, checked, forecasts, self._standard, expected, now)
        self._store.save_alert_states(station.id, result.states)
        for rule, message in result.messages:
            self._post(station, f"alert/{rule}", message)

    def _outlook(self, station: Station, hours: Hours, expected: tuple[str, ...], now: float) -> None:
        bundle = self._models.bundle(station.id)
        message = outlook_message(station.id, hours, bundle.outlook if bundle else None, self._standard, expected, now)
        if _holds(message, now):
            self._post(station, "outlook", message)

    def _skill(self, station: Station, hours: Hours) -> dict[str, RecentSkill]:
        scores = self._models.forecaster(station.id).recent_skill(hours, self._store.cache(station.id))
        return {p: {"skill": s.skill, "coverage": s.coverage, "cases": s.cases} for p, s in scores.items()}

    def _faults(self, station: Station, checked: Checked, closed: ClosedHour, expected: tuple[str, ...]) -> Faults:
        """After a day of silence a pollutant is no longer expected, but the sensor alert still misses it."""
        missed = self._last(station, f"alert/{SENSOR_RULE}").get("faults", ())
        return (
            {pollutant: ["missing"] for pollutant in (*expected, *missed) if pollutant not in closed.values}
            | {quantity: [reason] for quantity, (_, reason) in closed.rejected.items()}
            | checked.reasons(len(checked.raw) - 1)
        )

    def _health(
        self, station: Station, last: int | None, faults: Faults, skill: dict[str, RecentSkill], now: float
    ) -> None:
        last_reading = self._store.inbox.last_time(station.id, now)
        if last is not None:
            last_reading = max(last_reading or 0, min(last + HOUR, now))
        bundle, spans = self._models.bundle(station.id), self._store.archive.maintenance(station.id, now, now)
        message = health_message(
            station.id,
            name=station.name,
            zone=station.zone,
            last_reading=last_reading,
            last_hour=last,
            faults=faults,
            maintenance_until=max((span.stop for span in spans), default=None),
            rejected=self._vitals.station_rejected.get(station.id, {}),
            last_rejection=self._vitals.last_rejection.get(station.id),
            model=bundle.name if bundle else None,
            skill=skill,
            issued=now,
        )
        self._post(station, "health", message)

    def _last(self, station: Station, kind: str) -> dict[str, Any]:
        return self._store.outbox.last(station_topic(station.id, kind)) or {}

    def _post(self, station: Station, kind: str, message: Any) -> None:
        self._store.outbox.post(station.id, station_topic(station.id, kind), message)


def _expected(station: Station, raw: Hours) -> tuple[str, ...]:
    return station.config.pollutants or raw.expected()


def _holds(message: Any, now: float) -> bool:
    return bool(message) and datetime.fromisoformat(message["expires"]).timestamp() > now
