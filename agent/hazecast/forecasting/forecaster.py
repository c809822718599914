"""Makes hourly forecasts: builds the features, runs the LSTMs and the neighbour network, and calibrates the result."""

import logging
import os
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from hazecast import __version__
from hazecast.air.hours import DAY, HOUR, Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Float32Array, Floats, Ints
from hazecast.forecasting.bundle import NEIGHBOURS, Bundle
from hazecast.forecasting.distribution import LEADS, LEVELS, METHODS, Forecasts
from hazecast.forecasting.hourly.bounds import bound_after_leaps
from hazecast.forecasting.hourly.calibration import (
    CALIBRATION_DAYS,
    PERSISTENCE_WEIGHTS,
    SKILL_DAYS,
    SPREAD_FACTORS,
    Skill,
    calibrate,
    calibrated_skill,
    choose_calibration,
    neighbour_weight,
    weigh_neighbours,
)
from hazecast.forecasting.hourly.formats import FORMATS
from hazecast.forecasting.hourly.hour_end import from_hour_end
from hazecast.forecasting.hourly.outputs import FALLBACK_MOVES, last_values, resolution
from hazecast.forecasting.neighbours.adjustment import adjust_moves, neighbour_effect
from hazecast.forecasting.neighbours.selection import Neighbours
from hazecast.forecasting.score_cache import SCORED_DAYS, ScoreCache, Scored

_DAYS_AT_ONCE = 6  # work and memory grow with the square of it
_CHUNKS_IN_ONE_THREAD, _MAX_THREADS = 12, 4  # TFLite and NumPy let other threads run, so a backtest uses more cores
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

    def forecast(
        self, hours: Hours, rows: Ints, caches: Sequence[ScoreCache] = (), neighbours: Sequence[Neighbours | None] = ()
    ) -> Forecasts:
        """Return the calibrated forecasts from each of rising `rows`.

        `caches` and `neighbours` have one for each station, or none.
        """
        if not hours.is_batch:
            return self.forecast(hours.stations(None), rows, caches, neighbours)[0]
        origins = hours.start + HOUR * rows
        last, ages = last_values(hours, rows)
        neighbours = neighbours or [None] * len(last)
        stages, methods = self._uncalibrated(hours, rows, last, neighbours)

        def stages_at(station: int, wanted: Ints) -> Floats:
            """Return a station's stages at some rows, making only those that were not made above."""
            places = np.minimum(rows.searchsorted(wanted), len(rows) - 1)
            found, others = stages[:, station, places], rows[places] != wanted
            if others.any():
                found[:, others] = self._stages(hours.stations(station), neighbours[station], wanted[others])
            return found if neighbours[station] else found[:1]

        days = origins // DAY
        scored = range(days[0] - CALIBRATION_DAYS - 1, days[-1] - 1)
        scores = [
            self._daily_scores(hours.stations(station), neighbours[station], scored, partial(stages_at, station), cache)
            for station, cache in enumerate(caches or [ScoreCache() for _ in last])
        ]
        chosen = choose_calibration(np.stack(scores, 1), self._format.scored_every)
        trusts, weights, spreads = (places[days - days[0]].swapaxes(0, 1) for places in chosen)
        trust, weight, spread = neighbour_weight(stages, trusts), PERSISTENCE_WEIGHTS[weights], SPREAD_FACTORS[spreads]

        def calibrated(quantiles: Floats) -> Floats:
            return self._format.reconcile(calibrate(quantiles, last, weight, spread))

        quantiles, effect = calibrated(stages[0]), None
        if len(stages) > 1:
            effect = neighbour_effect(quantiles, (trust > 0) & (weight < 1) & (methods == _LSTM), origins, neighbours)
            quantiles = calibrated(weigh_neighbours(stages, trust))
        methods[weight == 1] = _PERSISTENCE
        times = np.tile(origins, (len(last), 1))
        return Forecasts(times, quantiles, origins[:, None] - HOUR * ages, methods, self.model, neighbour_effect=effect)

    def recent_skill(
        self, hours: Hours, cache: ScoreCache | None = None, neighbours: Neighbours | None = None
    ) -> dict[str, Skill]:
        """Return how one station's forecasts of the last 30 fully observed days did, for each pollutant with any."""
        unfinished = (hours.last - (LEADS - 1) * HOUR) // DAY
        days, forecast = range(unfinished - SCORED_DAYS, unfinished), partial(self._stages, hours, neighbours)
        scores = self._daily_scores(hours, neighbours, days, forecast, cache or ScoreCache())
        skills = calibrated_skill(scores, self._format.scored_every)
        return {pollutant: one for pollutant, one in zip(POLLUTANTS, skills, strict=True) if one}

    def _daily_scores(
        self,
        hours: Hours,
        neighbours: Neighbours | None,
        days: range,
        forecast: Callable[[Ints], Floats],
        cache: ScoreCache,
    ) -> Floats:
        model = f"{__version__} {self.model} {[name for name in self._networks if name not in self._failed]}"
        return cache.daily_scores(
            hours, neighbours, days, forecast, Scored(model, self._history_days, self._format.scored_every)
        )

    def _stages(self, station: Hours, neighbours: Neighbours | None, rows: Ints) -> Floats:
        batch = station.stations(None)
        return np.asarray(self._uncalibrated(batch, rows, last_values(batch, rows)[0], [neighbours])[0][:, 0])

    def _uncalibrated(
        self, hours: Hours, rows: Ints, last: Floats, neighbours: Sequence[Neighbours | None]
    ) -> tuple[Floats, Ints]:
        """Return a batch's quantiles and methods, as in `Forecasts`, before calibration.

        The quantiles gain a first axis of stages: each station alone and, if any has them, with its neighbours.
        """
        with_neighbours = NEIGHBOURS in self._networks and any(neighbours)
        quantiles = np.full((1 + with_neighbours, *last.shape, LEADS + 1, len(LEVELS)), np.nan)
        methods = np.full(last.shape, _PERSISTENCE)
        alive = np.flatnonzero(~np.isnan(last).all(axis=(0, 2)))
        spans = (hours.start + HOUR * rows[alive]) // (DAY * _DAYS_AT_ONCE)

        def fill(chunk: Ints) -> None:
            features = self._format.build_features(hours, rows[chunk])
            moves = np.full((*features.last.shape, *quantiles.shape[-2:]), np.nan)
            for column, fresh in enumerate(~np.isnan(features.last).swapaxes(0, 1)):
                moves[:, column][fresh] = self._run(POLLUTANTS[column], features.inputs[:, column][fresh])
            stages = [moves, moves.copy()] if with_neighbours else [moves]
            for station, around in enumerate(neighbours if with_neighbours else ()):
                if around:
                    run, own = partial(self._run, NEIGHBOURS), hours.stations(station)
                    stages[1][station] = adjust_moves(run, own, around, rows[chunk], features[station], moves[station])
            usable, step = np.isfinite(moves).all(axis=(-2, -1)), resolution(hours, rows[chunk])
            for stage, each in enumerate(stages):
                each[~usable] = FALLBACK_MOVES
                quantiles[stage][:, chunk] = self._format.decode(each, features, last[:, chunk], step)
            adjusted = from_hour_end(quantiles[:, :, chunk], hours, rows[chunk], last[:, chunk], usable.mT)
            quantiles[:, :, chunk] = bound_after_leaps(adjusted, hours, rows[chunk])
            methods[:, chunk] = np.where(usable.mT, _LSTM, _PERSISTENCE)

        chunks = np.split(alive, np.flatnonzero(np.diff(spans)) + 1) if len(alive) else []
        if len(chunks) <= _CHUNKS_IN_ONE_THREAD:
            deque(map(fill, chunks), 0)
        else:
            from concurrent.futures import ThreadPoolExecutor  # the agent never comes here

            with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as threads:
                deque(threads.map(fill, chunks), 0)
        return quantiles, methods

    def _run(self, name: str, inputs: Float32Array) -> Float32Array | float:
        if name not in self._networks or name in self._failed:
            return np.nan
        try:
            return self._networks[name](inputs)
        except (RuntimeError, ValueError) as error:
            log.error("the %s model failed, so forecasts now go without it: %s", name, error)
            self._failed.add(name)
            return np.nan
