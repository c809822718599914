"""Past outlooks beside the daily index that was then observed."""

from dataclasses import dataclass

import numpy as np

from hazecast.air.daily import daily_index, daily_values
from hazecast.air.hours import DAY, Hours, utc_offset
from hazecast.air.quantities import Floats, Ints
from hazecast.air.standards import Standard
from hazecast.forecast.outlook import DAYS_AHEAD, OutlookModel, outlooks
from hazecast.forecast.outlook_inputs import on_dates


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
    origins: Ints  # [origin]: days since 1970
    forecast: Floats  # [origin, lead, quantile]
    observed: Floats  # [origin, lead]
    persistence: Floats  # [origin]: the origin's own index, as it stood at midnight

    def csv(self) -> str:
        """A row for each forecast index. `observed` is empty where that day has none."""
        lines = ["origin,lead,forecast,observed\n"]
        for origin, lead in np.argwhere(~np.isnan(self.forecast[..., 1])):
            date, observed = np.datetime64(int(self.origins[origin]), "D"), self.observed[origin, lead]
            cell = "" if np.isnan(observed) else f"{observed:.0f}"
            lines.append(f"{date},{lead + 1},{self.forecast[origin, lead, 1]:.0f},{cell}\n")
        return "".join(lines)

    def scores(self) -> list[LeadScore]:
        """On days with a forecast, persistence and an observed index. A lead with none is left out."""
        scores = []
        for lead in range(DAYS_AHEAD):
            table = np.column_stack([self.forecast[:, lead], self.observed[:, lead], self.persistence])
            low, median, high, observed, last = table[~np.isnan(table).any(axis=1)].T
            if len(observed):
                mae, naive = float(np.abs(median - observed).mean()), float(np.abs(last - observed).mean())
                coverage = float(((low <= observed) & (observed <= high)).mean())
                skill = 1 - mae / naive if naive else np.nan
                scores.append(LeadScore(lead + 1, len(observed), mae, naive, skill, coverage))
        return scores


def backtest_outlooks(
    model: OutlookModel | None,
    hours: Hours,
    standard: Standard,
    expected: tuple[str, ...],
    since: float | None = None,
) -> OutlookCases:
    """The outlook from each closed day, from the one that holds `since` on. Earlier days serve as history."""
    start = hours.start if since is None else max(int(since), hours.start)
    first = (start + utc_offset(start, hours.zone)) // DAY
    made = outlooks(model, hours, standard, expected, first)
    wanted = made.origins >= first
    origins = made.origins[wanted]

    def index_on(dates: Ints, *, at_midnight: bool) -> Floats:
        days = daily_values(standard, hours, at_midnight=at_midnight)
        return on_dates(daily_index(standard, days.values, expected).value, days.dates, dates)

    observed = index_on(origins[:, None] + np.arange(1, DAYS_AHEAD + 1), at_midnight=False)
    return OutlookCases(origins, made.index[wanted], observed, index_on(origins, at_midnight=True))
