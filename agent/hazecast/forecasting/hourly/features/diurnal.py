"""Features from the daily cycle: what the same clock hours held on earlier days."""

import numpy as np

from hazecast.arrays import Float32Array, present, zero_filled
from hazecast.forecasting.distribution import LEADS
from hazecast.forecasting.hourly.features.series import Blocks, RootSeries, medians, weighted_means

DAYS = 28
HISTORY_HOURS = 24 * DAYS + 3

_DAYS_AGO = np.arange(1, DAYS + 1)
_SAME_HOURS = 24 * _DAYS_AGO - np.arange(LEADS + 1)[:, None]  # [the origin and each lead, day]
_FADING = np.stack([0.6**_DAYS_AGO, 0.87**_DAYS_AGO, 0.98**_DAYS_AGO], axis=1, dtype=np.float32)
_SHARES = _FADING / _FADING.sum(axis=0)
_DAY_WEIGHTS = np.column_stack([_FADING, _DAYS_AGO % 7 == 0])
_DAYS, _WEEK, _MONTH, _WEEKDAY = range(4)  # what each column of the weights remembers


def diurnal_blocks(series: RootSeries, scale: Float32Array, recent: Float32Array) -> Blocks:
    """Return baseline forecasts from the earlier days, and how regular those days were."""
    days = series.moves(series.filled, _SAME_HOURS, scale)
    starts, changes = days[..., 0, :], days[..., 1:, :] - days[..., :1, :]
    mean_changes, (month_changes, recent_changes) = weighted_means(changes, _DAY_WEIGHTS), medians(changes, DAYS, 9)
    mean_values, (week_values, three_week_values) = weighted_means(days, _FADING), medians(days, 7, 21)
    spread = weighted_means(np.abs(changes - month_changes[..., None]), _FADING[:, _MONTH:])[..., 0]

    # Days count for more if they stood at today's value, and came to it the same way.
    approach = series.moves(series.filled, 24 * _DAYS_AGO + 3, scale) - starts
    distance = np.abs(starts) + 0.5 * np.abs(zero_filled(approach - recent[..., 3:4]))
    similarity = zero_filled(_FADING[:, _MONTH] / (0.5 + distance) ** 2)[..., None]
    return {
        "mean_change_month": mean_changes[..., _MONTH],
        "mean_change_week": mean_changes[..., _WEEK],
        "mean_change_days": mean_changes[..., _DAYS],
        "mean_change_weekday": mean_changes[..., _WEEKDAY],
        "median_change_28_days": month_changes,
        "median_change_9_days": recent_changes,
        "change_on_similar_days": (zero_filled(changes) @ similarity / (present(changes) @ similarity))[..., 0],
        "change_yesterday": changes[..., 0],
        "value_yesterday": days[..., 1:, 0],
        "mean_value_days": mean_values[..., 1:, _DAYS],
        "mean_value_month": mean_values[..., 1:, _MONTH],
        "median_value_7_days": week_values[..., 1:],
        "median_value_21_days": three_week_values[..., 1:],
        "spread_of_changes": np.log(spread + 0.1),
        "origin_hour_means": mean_values[..., 0, :],
        "origin_hour_median_7_days": week_values[..., :1],
        "origin_hour_median_21_days": three_week_values[..., :1],
        "days_observed": present(starts) @ _SHARES,
        "similarity_of_days": np.log(similarity.sum(axis=-2) + 0.1),
    }
