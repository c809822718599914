"""Features from the last three days: the LSTM's sequence, short-range baselines, and a summary."""

import numpy as np

from hazecast.air.quantities import COLUMN
from hazecast.arrays import Float32Array, present
from hazecast.forecasting.distribution import LEADS
from hazecast.forecasting.hourly.features.baseline_errors import TYPICAL
from hazecast.forecasting.hourly.features.layout import COMPANIONS, STEPS
from hazecast.forecasting.hourly.features.series import Blocks, RootSeries, medians, values_before, weighted_means

LAGS = np.arange(72)

_SPANS = (LAGS[:, None] < np.array([3, 6, 12, 24, 72])).astype(np.float32)
_WEEK_BEFORE = 24 * np.arange(1, 8) - np.arange(1, LEADS + 1)[:, None]
_EXTREME_SPANS = [5, 23, 71]


def recent_blocks(series: RootSeries, scale: Float32Array, recent: Float32Array) -> Blocks:
    """Return the blocks that come from `recent`, the moves at each of LAGS. Sequences have the newest hour first."""
    day, lags = recent[..., :STEPS], LAGS[:STEPS]
    change = day - recent[..., 1 : STEPS + 1]
    observed = present(values_before(series.roots, series.rows, lags))
    diurnal = series.moves(series.diurnal, lags, scale)
    anomalies = weighted_means(day - diurnal, _SPANS[:STEPS, :4])
    week = weighted_means(series.moves(series.roots, _WEEK_BEFORE, scale), np.ones((7, 1), np.float32))[..., 0]
    median_3, median_7, median_24 = (median[..., None] for median in medians(recent, 3, 7, 24))
    return {
        "move": day,
        "change": change,
        "observed": observed,
        "diurnal": diurnal,
        **{f"{name}_change": change[:, COLUMN[name], None].clip(-3, 3) for name in COMPANIONS},
        "week_with_3_hour_anomaly": week + anomalies[..., :1],
        "week_with_24_hour_anomaly": week + anomalies[..., 3:],
        "previous_hour": recent[..., 1:2],
        "median_3_hours": median_3,
        "median_7_hours": median_7,
        "median_24_hours": median_24,
        "last_moves": recent[..., 1:13],
        "last_observed": observed[..., :3],
        "last_unchanged": change[..., :4] == 0,
        "last_diurnal": diurnal[..., :4],
        "mean_moves": weighted_means(recent, _SPANS),
        "anomalies": anomalies,
        "minima": np.fmin.accumulate(recent, axis=-1)[..., _EXTREME_SPANS],
        "maxima": np.fmax.accumulate(recent, axis=-1)[..., _EXTREME_SPANS],
        "volatility": np.log(weighted_means(np.abs(change), _SPANS[:STEPS, :3]) + 0.05),
        "size": np.log(series.last / TYPICAL + 0.05),
        "size_in_scales": np.log(series.last / scale + 0.5) - 2,
    }
