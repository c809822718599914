"""Loads stations' stored hours, runs the pipeline on them in batches, and puts the results in the outbox."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo

from pydantic_core import from_json

from hazecast.air.closing import ClosedHour
from hazecast.air.hours import HOUR, Hours, is_current
from hazecast.alerts.evaluation import AlertState
from hazecast.config.schema import Config
from hazecast.config.stations import Station
from hazecast.forecasting.hourly.calibration import Skill
from hazecast.messages.alert import alert_message
from hazecast.messages.envelope import Message, encode, if_current
from hazecast.messages.forecast import forecast_message
from hazecast.messages.health import SkillSource, health_message
from hazecast.messages.home_assistant import home_assistant
from hazecast.messages.live import live_message, sample_health
from hazecast.messages.now import now_message
from hazecast.messages.outlook import outlook_message
from hazecast.messages.topics import station_topic
from hazecast.pipeline.batch import StationBatch, StationInfo
from hazecast.pipeline.live import LiveStages
from hazecast.pipeline.run import Pipeline, StationResult
from hazecast.service.announcing import announce_alert
from hazecast.service.health import AgentHealth
from hazecast.service.hourly.models import LoadedModels
from hazecast.service.identity import agent_id
from hazecast.service.neighbours.directory import NeighbourDirectory
from hazecast.storage.live import load_live_air
from hazecast.storage.stations import StationStatus
from hazecast.storage.store import Store
from hazecast.verification.record import SKILL_HOURS, issued_skill


class StationPublisher:
    """Turns stored hours into messages. Doing so twice is harmless: the outbox drops what is no news."""

    def __init__(
        self, config: Config, store: Store, models: LoadedModels, health: AgentHealth, neighbours: NeighbourDirectory
    ) -> None:
        self._neighbours = neighbours
        self._config, self._store, self._models, self._health = config, store, models, health
        self._agent = agent_id(config)

    def publish(self, stations: Sequence[Station], now: float, *, include_daily: bool) -> None:
        """Publish the stations' last hours. The outlook and the skill change once a day, so they are optional."""
        store = self._store
        batches: dict[tuple[Pipeline, tzinfo, int], list[Station]] = {}
        for station in stations:
            if (last := store.hours.last_hour(station.id, now)) is None:
                self._publish_before_first_hour(station, now)
            else:
                batches.setdefault((self._models.pipeline(station.id), station.zone, last), []).append(station)

        for (pipeline, zone, last), members in batches.items():
            count = pipeline.history_hours(daily=include_daily)
            spans = [store.hours.span(one.id, last, count, zone) for one in members]
            infos = [self._info(one, hours, now) for one, hours in zip(members, spans, strict=True)]
            batch = StationBatch(infos, Hours.stack(spans))
            for station, result in zip(members, pipeline.run(batch), strict=True):
                self._publish_result(station, result, now, include_daily=include_daily)

    def renew_health(self, station: Station, now: float) -> None:
        """Publish `health` alone, which is all that can change while the stored hours and the clock's hour do not."""
        last = self._store.hours.last_hour(station.id, now)
        self._publish_health(station, last, self._store.stations.status(station.id), now, self._live(station, now))

    def publish_home_assistant(self, station: Station, now: float) -> tuple[str, bytes]:
        """Queue the station's discovery, and return its state. That is never queued: late, it would look fresh."""
        config, latest = self._config, self._store.retained.of_station(station.id)
        if live := self._health.live.get(station.id):
            latest["live"] = from_json(live, cache_strings="keys")
        discovery, (topic, state) = home_assistant(
            station.id, station.name, self._agent, config.standard, config.rules, latest, now
        )
        self._store.outbox.add(station.id, *discovery)
        return topic, encode(state)

    def _info(self, station: Station, hours: Hours, now: float) -> StationInfo:
        neighbours = self._neighbours.neighbours_of(station, hours, now)
        return StationInfo(
            station.id, station.config.pollutants, self._store.stations.score_cache(station.id), neighbours
        )

    def _live(self, station: Station, now: float) -> LiveStages | None:
        air = load_live_air(self._store, station, now, self._health.delays.get(station.id, 0))
        return LiveStages(air, self._config.standard, station.zone) if air else None

    def _publish_before_first_hour(self, station: Station, now: float) -> None:
        if live := self._live(station, now):
            no_hours = self._store.hours.span(station.id, live.hour - HOUR, 1, station.zone)
            result = self._models.pipeline(station.id).run_one(no_hours, station=StationInfo(station.id))
            self._store.stations.save(station.id, self._publish_alerts(station, result, now, live), StationStatus())
        self._publish_health(station, None, StationStatus(), now, live)

    def _publish_result(self, station: Station, result: StationResult, now: float, *, include_daily: bool) -> None:
        store, last, zone = self._store, result.checked.hours.last, station.zone
        before, closed = store.stations.status(station.id), store.hours.get(station.id, last)[0] or ClosedHour()
        origin, live = before.forecast_origin, self._live(station, now)
        if live:  # the stored faults are those of the run before
            live = replace(live, air=replace(live.air, last_faults=result.checked.reasons(-1)))
        if is_current(last, now):
            message = now_message(
                station.id,
                result.checked,
                result.grades,
                result.standard,
                closed.rejected,
                now,
                station.config.position,
            )
            self._queue(station, "now", message)
            origin = self._publish_forecast(station, result, origin, now, live)
        alerts = self._publish_alerts(station, result, now, live)
        daily = include_daily or before.expected not in (
            (),
            result.expected,
        )  # the outlook says which pollutants it lacks
        if daily and (outlook := outlook_message(station.id, result.outlooks, result.standard, zone, now)):
            self._queue(station, "outlook", if_current(outlook, now))
        skill, source = self._skill(station, result) if include_daily else (before.skill, before.skill_source)
        status = StationStatus(_faults(result, closed, alerts), skill, origin, source, result.expected)
        self._publish_health(station, last, status, now, live)
        store.stations.save(station.id, alerts, status)
        store.stations.save_score_cache(station.id, result.station.scores)

    def _publish_forecast(
        self, station: Station, result: StationResult, before: int | None, now: float, live: LiveStages | None
    ) -> int | None:
        """Publish a current forecast, and return the origin of the newest one published."""
        revised = None
        if len(result.origins) and is_current(result.checked.hours.time(result.origins[0]), now):
            forecasts, index, levels = result.revised_forecast(live)
            neighbours = result.neighbours_used
            revised = (live.air.last_sample, levels) if live and levels else None
        elif before is not None and is_current(before, now):
            forecasts, index, neighbours = *result.empty_forecast(), []
        else:
            return before
        message = forecast_message(
            station.id, forecasts, index, result.standard, station.zone, now, neighbours, revised
        )
        self._queue(station, "forecast", message)
        return int(forecasts.origins[0])

    def _publish_alerts(
        self, station: Station, result: StationResult, now: float, live: LiveStages | None
    ) -> AlertState:
        before, unreadable = self._store.stations.alert_state(station.id)
        if unreadable:  # better to announce an episode twice than never to alert again
            lost = f"the stored state of {', '.join(unreadable)} at {station.id} could not be read"
            self._health.report("alerts", f"{lost}; an episode that was open starts again, and notifies again")
        state, events = result.alerts(self._config.rules, before, now, live)
        for event in events:
            message = alert_message(
                station.id, event, result.standard, station.zone, now, name=station.name, rules=self._config.rules
            )
            announce_alert(self._store, self._config, message, now, station)
        return state

    def _publish_health(
        self, station: Station, last: int | None, status: StationStatus, now: float, live: LiveStages | None
    ) -> None:
        last_reading = self._store.readings.last_time(station.id, now)
        if last is not None and (last_reading or 0) < last:  # the hour was imported
            last_reading = min(last + HOUR, now)
        samples = None
        if live:
            said = self._store.retained.last(station_topic(station.id, "health")) or {}
            seen = live_message(station.id, live.air, live.standard, station.zone)
            samples = sample_health(seen, live.air, live.hour, status.faults, said.get("silent", {}))
        bundle, spans = self._models.pipeline(station.id).bundle, self._store.hours.maintenance(station.id, now, now)
        message = health_message(
            station.id,
            name=station.name,
            zone=station.zone,
            last_reading=last_reading,
            last_hour=last,
            faults=samples.faults if samples else status.faults,
            maintenance_until=max((span.stop for span in spans), default=None),
            rejected=self._health.station_rejected.get(station.id, {}),
            last_rejection=self._health.last_rejection.get(station.id),
            clock_offsets=self._store.devices.clock_offsets(station.id),
            model=bundle.name if bundle else None,
            skill=status.skill,
            skill_source=status.skill_source,
            issued=now,
            maintained={quantity for span in spans for quantity in span.quantities},
            samples=samples,
        )
        self._queue(station, "health", message)

    def _queue(self, station: Station, kind: str, message: Message | None) -> None:
        if message:
            self._store.outbox.add(station.id, station_topic(station.id, kind), message)
            self._store.record.add(kind, message)

    def _skill(self, station: Station, result: StationResult) -> tuple[dict[str, Skill], SkillSource]:
        """Return how the issued forecasts did or, until there are enough, how the model would have done."""
        hours = result.checked.hours
        issued = issued_skill(self._store.record.forecast_rows(station.id, hours.last - SKILL_HOURS * HOUR), hours)
        return (issued, "issued") if issued else (result.skill, "backtest")


def _faults(result: StationResult, closed: ClosedHour, alerts: AlertState) -> dict[str, list[str]]:
    """Return what is wrong with each quantity in the last hour.

    After a day of silence a pollutant is no longer expected, but the sensor alert still misses it.
    """
    missed = alerts.sensors.outage.faults if alerts.sensors.outage else ()
    return (
        {pollutant: ["drift"] for pollutant in result.drifted}
        | {pollutant: ["missing"] for pollutant in (*result.expected, *missed) if pollutant not in closed.values}
        | {quantity: [reason] for quantity, (_, reason) in closed.rejected.items()}
        | result.checked.faults(-1)
    )
