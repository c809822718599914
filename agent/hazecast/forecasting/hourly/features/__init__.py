"""Builds the hourly networks' inputs, by one causal function that training, backtests and the agent share.

Each pollutant at each origin is one case. Concentrations are square-rooted, then told as moves from the last
value in units of the series' own recent volatility, so that a case reads alike at any site. The constants that
inputs are shifted and scaled by only bring them near 1. Stored models depend on all of this: add, never change.
"""

from dataclasses import dataclass

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Float32Array, Ints, Stacked, present, zero_filled
from hazecast.forecasting.hourly.features import diurnal
from hazecast.forecasting.hourly.features.baseline_errors import baseline_error_blocks
from hazecast.forecasting.hourly.features.layout import CHANNELS, COLUMNS, WIDTH
from hazecast.forecasting.hourly.features.recent import LAGS, recent_blocks
from hazecast.forecasting.hourly.features.series import MAX_AGE, Blocks, RootSeries
from hazecast.forecasting.hourly.features.weather import calendar_block, weather_block

HISTORY_HOURS = diurnal.HISTORY_HOURS + MAX_AGE  # before the origin, that can matter
LIMIT = 200.0  # no input is further from zero

_IDENTITY = np.eye(len(POLLUTANTS), dtype=np.float32)[:, None]


@dataclass(frozen=True, eq=False)
class FeatureBatch(Stacked):
    """The cases of some origins, as arrays [pollutant, origin, ...]."""

    inputs: Float32Array  # [..., WIDTH], as `layout` names them
    last: Float32Array  # the root of the last value; NaN where there is nothing to forecast from
    scale: Float32Array  # the usual size of a move in that root


@np.errstate(invalid="ignore", divide="ignore")
def build_features(hours: Hours, rows: Ints) -> FeatureBatch:
    """Return the cases at rising `rows`. Work grows with their count times their span, so pass a few weeks at most."""
    if not hours.is_batch:
        return build_features(hours.stations(None), rows)[0]
    first = int(rows[0]) - HISTORY_HOURS
    values = hours.rows(first, int(rows[-1]) + 1).values.mT.astype(np.float32, order="C")
    series = RootSeries.of(values[:, : len(POLLUTANTS)], rows - first)
    scale, blocks = baseline_error_blocks(series)
    recent = series.moves(series.filled, LAGS, scale)
    blocks |= recent_blocks(series, scale, recent) | diurnal.diurnal_blocks(series, scale, recent)
    blocks["all_pollutants"] = _all_pollutants(blocks, series)
    blocks["weather"] = weather_block(values[:, len(POLLUTANTS) :], series.rows)
    blocks["calendar"] = calendar_block(hours.rows(int(rows[0]), int(rows[-1]) + 1).local_times[rows - rows[0]])
    blocks["pollutant"] = _IDENTITY

    inputs = np.empty((*scale.shape[:-1], WIDTH), np.float32)
    for name, columns in COLUMNS.items():
        inputs[..., columns] = blocks[name][..., ::-1] if name in CHANNELS else blocks[name]
    return FeatureBatch(zero_filled(inputs.clip(-LIMIT, LIMIT, out=inputs)), series.last[..., 0], scale[..., 0])


def _all_pollutants(blocks: Blocks, series: RootSeries) -> Float32Array:
    """Return ten key inputs of each of the six pollutants, which every pollutant's network reads."""
    key_inputs = [
        blocks["last_moves"][..., :3],
        blocks["mean_moves"][..., 1::2],  # over 6 and 24 hours
        blocks["last_diurnal"][..., :1],
        blocks["size"],
        present(series.last),
        blocks["mean_change_month"][..., 2::3],  # at leads 3 and 6
    ]
    return np.concatenate(key_inputs, axis=-1).swapaxes(1, 2).reshape(len(series.last), 1, len(series.rows), -1)
