"""From a station's hours to its forecasts, by one path for the live agent and for a backtest of years."""

import hashlib
import logging
from collections.abc import MutableMapping

import numpy as np

from hazecast import __version__
from hazecast.air.hours import DAY, HOUR, Hours
from hazecast.air.quantities import POLLUTANTS, Floats, Ints
from hazecast.forecast import adaptation
from hazecast.forecast.adaptation import CHECK_SHAPE, LEARNING_DAYS, SKILL_DAYS, Skill
from hazecast.forecast.bundle import Bundle
from hazecast.forecast.distribution import LEADS, LEVELS, METHODS, Forecasts
from hazecast.forecast.features import HISTORY, describe
from hazecast.forecast.outputs import FALLBACK_MOVES, last_values, to_quantiles

_HISTORY_DAYS = -(-HISTORY // 24)
_CHECKED_DAYS = SKILL_DAYS + LEARNING_DAYS + 1
WINDOW = 24 * (_HISTORY_DAYS + _CHECKED_DAYS + 2)  # hours of history that can matter

Cache = MutableMapping[str, bytes]

_CHUNK = 128  # hours whose features are built at once
_RECORD = np.dtype([("digest", "<u8"), ("check", "<f4", (len(POLLUTANTS), *CHECK_SHAPE))])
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
        rows = np.asarray(rows, np.int64)
        origins = hours.start + HOUR * rows
        quantiles, methods = self.unadapted(hours, rows)
        last, ages = last_values(hours, rows)
        if len(rows):
            days = _check_day(origins)
            checked = np.arange(days[0] - LEARNING_DAYS - 1, days[-1] - 1)
            checks = self._checks(hours, checked, cache, rows, quantiles)
            leans, stretches = (choice[days - days[0]] for choice in adaptation.choose(checks))
            leans, stretches = adaptation.LEANS[leans], adaptation.STRETCHES[stretches]
            quantiles = adaptation.corrected(quantiles, last, leans, stretches)
            methods[leans == 1] = _PERSISTENCE
        return Forecasts(origins, quantiles, origins[:, None] - HOUR * ages, methods, self.model)

    def recent_skill(self, hours: Hours, cache: Cache | None = None) -> dict[str, Skill]:
        """How the forecasts of the last 30 fully observed days did, for each pollutant that had any."""
        newest = int(_check_day(np.array(hours.last - LEADS * HOUR + HOUR))) - 1
        checks = self._checks(hours, np.arange(newest - _CHECKED_DAYS, newest) + 1, cache)
        skills = adaptation.published_skill(checks)
        return {pollutant: skill for pollutant, skill in zip(POLLUTANTS, skills, strict=True) if skill}

    def unadapted(self, hours: Hours, rows: Ints) -> tuple[Floats, Ints]:
        """Quantiles and methods as in `Forecasts`, before any correction for the site."""
        quantiles = np.full((len(rows), len(POLLUTANTS), LEADS + 1, len(LEVELS)), np.nan)
        methods = np.full(quantiles.shape[:2], _PERSISTENCE)
        alive = np.flatnonzero(~np.isnan(last_values(hours, rows)[0]).all(axis=1))
        if not len(alive):
            return quantiles, methods
        for chunk in np.split(alive, np.flatnonzero(np.diff(rows[alive] // _CHUNK)) + 1):
            cases = describe(hours, rows[chunk])
            moves = np.full((len(POLLUTANTS), len(chunk), *quantiles.shape[2:]), np.nan)
            for column, pollutant in enumerate(POLLUTANTS):
                fresh = ~np.isnan(cases.level[column])
                moves[column, fresh] = self._run(pollutant, cases.inputs[column, fresh])
            usable = np.isfinite(moves).all(axis=(2, 3))
            moves[~usable] = FALLBACK_MOVES
            quantiles[chunk] = to_quantiles(moves, cases, hours, rows[chunk])
            methods[chunk] = np.where(usable.T, _LSTM, _PERSISTENCE)
        return quantiles, methods

    def _run(self, pollutant: str, inputs: np.ndarray) -> np.ndarray | float:
        try:
            return self._networks[pollutant](inputs) if pollutant in self._networks else np.nan
        except (RuntimeError, ValueError) as error:
            log.error("the %s model failed, so its forecasts are now persistence: %s", pollutant, error)
            del self._networks[pollutant]
            return np.nan

    def _checks(
        self,
        hours: Hours,
        days: Ints,
        cache: Cache | None,
        rows: Ints | None = None,
        known: Floats | None = None,
    ) -> Floats:
        """The checks of consecutive `days`: from the cache, from forecasts `known` at `rows`, or anew."""
        stored = (cache or {}).get("checks", b"") if cache is None else cache.get("checks", b"")
        size = _CHECKED_DAYS + 2
        ring = np.frombuffer(stored, _RECORD) if len(stored) == size * _RECORD.itemsize else np.zeros(size, _RECORD)
        records, digests = ring[days % size], self._digests(hours, days)
        stale = np.flatnonzero(records["digest"] != digests)
        for place in stale:
            origins = _first_row(hours, days[place]) + np.arange(24)
            at = 0 if rows is None else int(np.searchsorted(rows, origins[0]))
            if rows is not None and known is not None and np.array_equal(rows[at : at + 24], origins):
                quantiles = known[at : at + 24]
            else:
                quantiles = self.unadapted(hours, origins)[0]
            later = hours.rows(origins[0] + 1, origins[-1] + LEADS + 1).values[:, : len(POLLUTANTS)]
            observed = np.lib.stride_tricks.sliding_window_view(later, LEADS, axis=0)
            check = adaptation.check_day(quantiles, last_values(hours, origins)[0], observed)
            records[place] = (digests[place], check)
        if cache is not None and len(stale):
            ring = ring.copy()
            ring[days[-size:] % size] = records[-size:]
            cache["checks"] = ring.tobytes()
        return np.asarray(records["check"], np.float64)

    def _digests(self, hours: Hours, days: Ints) -> np.ndarray:
        """For each day, a digest of everything that its check depends on."""
        first = _first_row(hours, days[0] - _HISTORY_DAYS) + LEADS
        span = _HISTORY_DAYS + 1
        values = hours.rows(first - 24, first + 24 * (len(days) + _HISTORY_DAYS)).values
        blocks = b"".join(_digest(block) for block in np.ascontiguousarray(values).reshape(-1, 24 * values.shape[1]))
        common = f"{__version__} {self.model} {list(self._networks)} {hours.zone}".encode()
        whole = (b"%b %d %b" % (common, day, blocks[8 * n : 8 * (n + span + 1)]) for n, day in enumerate(days))
        return np.frombuffer(b"".join(map(_digest, whole)), "<u8")


def _digest(content: bytes | np.ndarray) -> bytes:
    return hashlib.sha256(content).digest()[:8]


def _check_day(times: Ints) -> Ints:
    return times // DAY


def _first_row(hours: Hours, day: int) -> int:
    """The first hour that starts on this day of UTC."""
    return -int((hours.start - day * DAY) // HOUR)
