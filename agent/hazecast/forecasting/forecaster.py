"""Makes hourly forecasts: builds the features, runs each pollutant's network, and calibrates the result."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from hazecast import __version__
from hazecast.air.hours import DAY, HOUR, Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Float32Array, Floats, Ints
from hazecast.forecasting.bundle import Bundle
from hazecast.forecasting.distribution import LEADS, LEVELS, METHODS, Forecasts
from hazecast.forecasting.hourly.calibration import (
    CALIBRATION_DAYS,
    PERSISTENCE_WEIGHTS,
    SKILL_DAYS,
    SPREAD_FACTORS,
    Skill,
    calibrate,
    calibrated_skill,
    choose_calibration,
)
from hazecast.forecasting.hourly.formats import FORMATS
from hazecast.forecasting.hourly.outputs import FALLBACK_MOVES, last_values, resolution
from hazecast.forecasting.hourly.score_cache import SCORED_DAYS, ScoreCache

_DAYS_AT_ONCE = 6  # whole days, so that no rounding depends on where a window happens to start
_LSTM, _PERSISTENCE = METHODS.index("lstm"), METHODS.index("persistence")

log = logging.getLogger(__name__)


class Forecaster:
    """Forecasts from hours that have passed quality control, with one bundle's networks.

    Without a bundle, or for a pollutant whose network is absent or fails, it gives persistence, labelled as such.
    """

    def __init__(self, bundle: Bundle | None) -> None:
        self.model = bundle.name if bundle else "persistence"
        self._networks = bundle.networks if bundle else {}
        self._format = bundle.format if bundle else FORMATS[1]
        self._history_days = -(-self._format.history_hours // 24)
        self._failed: set[str] = set()

    def history_hours(self, *, with_skill: bool) -> int:
        """Return how many hours before the origin can matter to a forecast, or to the recent skill too."""
        return 24 * (self._history_days + CALIBRATION_DAYS + 2 + (SKILL_DAYS + 1) * with_skill)

    def forecast(self, hours: Hours, rows: Ints, caches: Sequence[ScoreCache] = ()) -> Forecasts:
        """Return the calibrated forecasts from each of rising `rows`. `caches` has one for each station, or none."""
        if not hours.is_batch:
            return self.forecast(hours.stations(None), rows, caches)[0]
        origins = hours.start + HOUR * rows
        last, ages = last_values(hours, rows)
        raw, methods = self._uncalibrated(hours, rows, last)

        def forecast_day(station: int, day_rows: Ints) -> Floats:
            place = int(np.searchsorted(rows, day_rows[0]))
            made = slice(place, place + len(day_rows))
            if np.array_equal(rows[made], day_rows):
                return np.asarray(raw[station, made])
            return self._quantiles(hours.stations(station), day_rows)

        days = origins // DAY
        scored = range(days[0] - CALIBRATION_DAYS - 1, days[-1] - 1)
        scores = [
            self._daily_scores(hours.stations(station), scored, partial(forecast_day, station), cache)
            for station, cache in enumerate(caches or [ScoreCache() for _ in raw])
        ]
        weights, spreads = (places[days - days[0]].swapaxes(0, 1) for places in choose_calibration(np.stack(scores, 1)))
        quantiles = calibrate(raw, last, PERSISTENCE_WEIGHTS[weights], SPREAD_FACTORS[spreads])
        methods[PERSISTENCE_WEIGHTS[weights] == 1] = _PERSISTENCE
        last_observed = origins[:, None] - HOUR * ages
        return Forecasts(np.tile(origins, (len(raw), 1)), quantiles, last_observed, methods, self.model)

    def recent_skill(self, hours: Hours, cache: ScoreCache | None = None) -> dict[str, Skill]:
        """Return how one station's forecasts of the last 30 fully observed days did, for each pollutant with any."""
        unfinished = (hours.last - (LEADS - 1) * HOUR) // DAY
        days = range(unfinished - SCORED_DAYS, unfinished)
        scores = self._daily_scores(hours, days, partial(self._quantiles, hours), cache or ScoreCache())
        return {pollutant: one for pollutant, one in zip(POLLUTANTS, calibrated_skill(scores), strict=True) if one}

    def _daily_scores(self, hours: Hours, days: range, forecast: Callable[[Ints], Floats], cache: ScoreCache) -> Floats:
        working = [pollutant for pollutant in self._networks if pollutant not in self._failed]
        return cache.daily_scores(hours, days, forecast, f"{__version__} {self.model} {working}", self._history_days)

    def _quantiles(self, station: Hours, rows: Ints) -> Floats:
        batch = station.stations(None)
        return np.asarray(self._uncalibrated(batch, rows, last_values(batch, rows)[0])[0][0])

    def _uncalibrated(self, hours: Hours, rows: Ints, last: Floats) -> tuple[Floats, Ints]:
        """Return a batch's quantiles and methods, as in `Forecasts`, before calibration."""
        quantiles = np.full((*last.shape, LEADS + 1, len(LEVELS)), np.nan)
        methods = np.full(last.shape, _PERSISTENCE)
        alive = np.flatnonzero(~np.isnan(last).all(axis=(0, 2)))
        spans = (hours.start + HOUR * rows[alive]) // (DAY * _DAYS_AT_ONCE)
        for span in set(spans.tolist()):
            chunk = alive[slice(*spans.searchsorted([span, span + 1]))]
            features = self._format.build_features(hours, rows[chunk])
            moves = np.full((*features.last.shape, *quantiles.shape[-2:]), np.nan)
            for column, fresh in enumerate(~np.isnan(features.last).swapaxes(0, 1)):
                moves[:, column][fresh] = self._run(POLLUTANTS[column], features.inputs[:, column][fresh])
            usable = np.isfinite(moves).all(axis=(-2, -1))
            moves[~usable] = FALLBACK_MOVES
            quantiles[:, chunk] = self._format.decode(moves, features, last[:, chunk], resolution(hours, rows[chunk]))
            methods[:, chunk] = np.where(usable.mT, _LSTM, _PERSISTENCE)
        return quantiles, methods

    def _run(self, pollutant: str, inputs: Float32Array) -> Float32Array | float:
        if pollutant not in self._networks or pollutant in self._failed:
            return np.nan
        try:
            return self._networks[pollutant](inputs)
        except (RuntimeError, ValueError) as error:
            log.error("the %s model failed, so its forecasts are now persistence: %s", pollutant, error)
            self._failed.add(pollutant)
            return np.nan
