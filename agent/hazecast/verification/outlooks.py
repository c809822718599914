"""Past outlooks beside the daily index that was then observed."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hazecast.air.hours import Hours, local_date
from hazecast.air.quantities import pollutant_mask
from hazecast.aqi.daily import daily_index, daily_values
from hazecast.aqi.standards import Standard
from hazecast.arrays import Floats, Ints
from hazecast.forecasting.daily.features import on_dates
from hazecast.forecasting.daily.outlook import DAYS_AHEAD
from hazecast.forecasting.skill import skill
from hazecast.verification.scores import coverage


@dataclass(frozen=True)
class LeadScore:
    """Errors are in points of the index. `skill` and `coverage` (of q10 to q90) are shares of 1."""

    lead: int
    cases: int
    mae: float
    persistence_mae: float
    skill: float
    coverage: float


@dataclass(frozen=True, eq=False)
class OutlookCases:
    """Outlooks of the daily index, beside what was observed."""

    origins: Ints  # [origin]: days since 1970
    forecast: Floats  # [origin, lead, quantile]
    observed: Floats  # [origin, lead]
    persistence: Floats  # [origin]: the origin's own index, as it stood at midnight

    def scores(self) -> list[LeadScore]:
        """Return each lead's scores, on the days with a forecast, persistence and an observed index."""
        scores = []
        for lead in range(DAYS_AHEAD):
            table = np.column_stack([self.forecast[:, lead], self.observed[:, lead], self.persistence])
            low, median, high, observed, last = table[~np.isnan(table).any(axis=1)].T
            if len(observed):
                mae, naive = float(np.abs(median - observed).mean()), float(np.abs(last - observed).mean())
                inside = coverage(low, high, observed)
                scores.append(LeadScore(lead + 1, len(observed), mae, naive, skill(mae, naive), inside))
        return scores


class IndexOutlooks(Protocol):
    """What is scored of outlooks, whether a backtest made them or the agent issued them."""

    @property
    def origins(self) -> Ints: ...
    @property
    def index(self) -> Floats: ...


def outlook_cases(
    made: IndexOutlooks, hours: Hours, standard: Standard, measured: tuple[str, ...], since: int
) -> OutlookCases:
    """Return the outlooks from the day that holds `since` on, beside the daily index of the `measured` pollutants."""
    wanted, expected = made.origins >= local_date(since, hours.zone), pollutant_mask(measured)
    origins = made.origins[wanted]

    def index_on(dates: Ints, *, at_midnight: bool) -> Floats:
        days = daily_values(standard, hours, at_midnight=at_midnight)
        return on_dates(daily_index(standard, days.values, expected).value, days.dates, dates)

    observed = index_on(origins[:, None] + np.arange(1, DAYS_AHEAD + 1), at_midnight=False)
    return OutlookCases(origins, made.index[wanted], observed, index_on(origins, at_midnight=True))
