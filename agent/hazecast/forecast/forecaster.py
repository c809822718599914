"""From a station's hours to its forecasts, by one path for the live agent and for a backtest of years."""

import logging
from collections.abc import Callable

import numpy as np

from hazecast import __version__
from hazecast.air.hours import DAY, HOUR, Hours
from hazecast.air.quantities import POLLUTANTS, Floats, Ints
from hazecast.forecast import adaptation
from hazecast.forecast.adaptation import LEARNING_DAYS, SKILL_DAYS, Skill
from hazecast.forecast.bundle import Bundle
from hazecast.forecast.checks import CHECKED_DAYS, HISTORY_DAYS, Cache, checks_of
from hazecast.forecast.distribution import LEADS, LEVELS, METHODS, Forecasts
from hazecast.forecast.features import describe
from hazecast.forecast.features.series import Singles
from hazecast.forecast.outputs import FALLBACK_MOVES, last_values, resolution, to_quantiles

FORECAST_WINDOW = 24 * (HISTORY_DAYS + LEARNING_DAYS + 2)  # hours of history that can matter to a forecast
WINDOW = FORECAST_WINDOW + 24 * (SKILL_DAYS + 1)  # and to the recent skill

_DAYS_AT_ONCE = 6  # whole days, so that no rounding depends on where a window happens to start
_LSTM, _PERSISTENCE = METHODS.index("lstm"), METHODS.index("persistence")

log = logging.getLogger(__name__)


class Forecaster:
    """Without a bundle, or for a pollutant whose model is absent or fails, it gives labelled persistence.

    Hours are those that passed quality control. A cache belongs to one station, and only ever saves time.
    """

    def __init__(self, bundle: Bundle | None) -> None:
        self.model = bundle.name if bundle else "persistence"
        self._networks = dict(bundle.networks) if bundle else {}

    def forecast(self, hours: Hours, rows: Ints, cache: Cache | None = None) -> Forecasts:
        """Forecasts from each of `rows`, which rise, corrected by the checks of the weeks before."""
        origins = hours.start + HOUR * rows
        last, ages = last_values(hours, rows)
        raw, methods = self._unadapted(hours, rows, last)

        def forecast_day(day_rows: Ints) -> Floats:
            place = int(np.searchsorted(rows, day_rows[0]))
            made = slice(place, place + len(day_rows))
            return raw[made] if np.array_equal(rows[made], day_rows) else self._quantiles(hours, day_rows)

        days = origins // DAY
        checks = self._checks(hours, range(days[0] - LEARNING_DAYS - 1, days[-1] - 1), forecast_day, cache)
        leans, stretches = (choice[days - days[0]] for choice in adaptation.choose(checks))
        quantiles = adaptation.corrected(raw, last, adaptation.LEANS[leans], adaptation.STRETCHES[stretches])
        methods[adaptation.LEANS[leans] == 1] = _PERSISTENCE
        return Forecasts(origins, quantiles, origins[:, None] - HOUR * ages, methods, self.model)

    def recent_skill(self, hours: Hours, cache: Cache | None = None) -> dict[str, Skill]:
        """How the forecasts of the last 30 fully observed days did, for each pollutant that had any."""
        unfinished = (hours.last - (LEADS - 1) * HOUR) // DAY
        days = range(unfinished - CHECKED_DAYS, unfinished)
        skills = adaptation.published_skill(self._checks(hours, days, lambda rows: self._quantiles(hours, rows), cache))
        return {pollutant: skill for pollutant, skill in zip(POLLUTANTS, skills, strict=True) if skill}

    def _checks(self, hours: Hours, days: range, forecast: Callable[[Ints], Floats], cache: Cache | None) -> Floats:
        identity = f"{__version__} {self.model} {list(self._networks)}"
        return checks_of(hours, days, forecast, identity, {} if cache is None else cache)

    def _quantiles(self, hours: Hours, rows: Ints) -> Floats:
        return self._unadapted(hours, rows, last_values(hours, rows)[0])[0]

    def _unadapted(self, hours: Hours, rows: Ints, last: Floats) -> tuple[Floats, Ints]:
        """Quantiles and methods as in `Forecasts`, before any correction for the site."""
        quantiles = np.full((*last.shape, LEADS + 1, len(LEVELS)), np.nan)
        methods = np.full(last.shape, _PERSISTENCE)
        alive = np.flatnonzero(~np.isnan(last).all(axis=1))
        spans = (hours.start + HOUR * rows[alive]) // (DAY * _DAYS_AT_ONCE)
        for span in set(spans.tolist()):
            chunk = alive[slice(*spans.searchsorted([span, span + 1]))]
            cases = describe(hours, rows[chunk])
            moves = np.full((len(POLLUTANTS), len(chunk), *quantiles.shape[2:]), np.nan)
            for column, fresh in enumerate(~np.isnan(cases.level)):
                moves[column, fresh] = self._run(POLLUTANTS[column], cases.inputs[column, fresh])
            usable = np.isfinite(moves).all(axis=(2, 3))
            moves[~usable] = FALLBACK_MOVES
            quantiles[chunk] = to_quantiles(moves, cases, last[chunk], resolution(hours, rows[chunk]))
            methods[chunk] = np.where(usable.T, _LSTM, _PERSISTENCE)
        return quantiles, methods

    def _run(self, pollutant: str, inputs: Singles) -> Singles | float:
        try:
            return self._networks[pollutant](inputs) if pollutant in self._networks else np.nan
        except (RuntimeError, ValueError) as error:
            log.error("the %s model failed, so its forecasts are now persistence: %s", pollutant, error)
            del self._networks[pollutant]
            return np.nan
