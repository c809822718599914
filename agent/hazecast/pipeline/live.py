"""The stages that use a station's last minutes: evidence for early alerts, and the revision of its forecast."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from datetime import tzinfo
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np

from hazecast.air.hours import HOUR, hour_start
from hazecast.air.live import LiveAir
from hazecast.air.quantities import COLUMN, POLLUTANTS, pollutant_mask
from hazecast.alerts.early import EarlyAssessment, Minutes
from hazecast.alerts.episodes import RecentEvidence
from hazecast.alerts.rules import Threshold
from hazecast.aqi.standards import Standard
from hazecast.forecasting.distribution import LEADS, Q50, Forecasts
from hazecast.forecasting.overtaken import RunningHour, revise


@dataclass(frozen=True, eq=False)
class LiveStages:
    """What the pipeline makes of one station's last minutes. Each part is worked out when it is first needed."""

    air: LiveAir
    standard: Standard
    zone: tzinfo

    @cached_property
    def hour(self) -> int:
        """The start of the hour under way."""
        return hour_start(self.air.now, self.zone)

    def evidence(self, threshold: Threshold) -> RecentEvidence:
        return EarlyAssessment(threshold, self.standard, self._minutes).at(0, self.hour)

    def running_hours(self) -> Iterator[tuple[str, RunningHour]]:
        """Yield what is known of the hour under way, for each pollutant whose last minutes can be trusted."""
        minutes, elapsed = self._minutes, (self.air.now - self.hour) / HOUR
        for column, pollutant in enumerate(POLLUTANTS):
            lowest, mean = float(minutes.lowest[0, 0, column]), float(minutes.means[0, 0, column])
            if not isnan(lowest) and not minutes.doubtful[0, column]:
                yield pollutant, RunningHour(elapsed, self._so_far.get(pollutant, lowest), lowest, mean)

    def revised(self, forecasts: Forecasts) -> tuple[Forecasts, dict[str, float]]:
        """Return the forecasts of one origin, revised where they are overtaken, and the levels that did that."""
        lead, quantiles, levels = (self.hour - int(forecasts.origins[0])) // HOUR, forecasts.quantiles.copy(), {}
        for pollutant, running in self.running_hours() if 1 <= lead <= LEADS else ():
            own = quantiles[0, COLUMN[pollutant]]
            if (revised := revise(own, lead, running, self.standard.bands(pollutant))) is not None:
                levels[pollutant] = running.level(float(own[lead - 1, Q50]))
                own[:] = revised
        ungraded: dict[str, Any] = {field.name: getattr(forecasts, field.name) for field in fields(Forecasts)}
        return replace(Forecasts(**ungraded), quantiles=quantiles), levels

    @cached_property
    def _so_far(self) -> dict[str, float]:
        return self.air.mean_since(self.hour)

    @cached_property
    def _minutes(self) -> Minutes:
        usable = {
            name: one
            for name, one in self.air.values.items()
            if name in POLLUTANTS and one.value is not None and "repeating" not in one.flags
        }
        live = np.array([[usable[name].value if name in usable else np.nan for name in POLLUTANTS]])
        doubtful = pollutant_mask([name for name, one in usable.items() if one.doubtful])[None]
        sources = {name: [(own, np.array([-1])) for own in self.air.samples(name)] for name in usable}
        return Minutes.of(np.array([self.air.last_sample]), live, doubtful, {n: s for n, s in sources.items() if s})
