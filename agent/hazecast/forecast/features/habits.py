"""Guesses at the next hours from what the same clock hours held on earlier days."""

import numpy as np

from hazecast.forecast.distribution import LEADS
from hazecast.forecast.features.series import Past, Singles, known, medians, moves, weighted_means, zeroed

DAYS = 28
HOURS = 24 * DAYS + 3

_DAYS_AGO = np.arange(1, DAYS + 1)
_SAME_HOURS = 24 * _DAYS_AGO - np.arange(LEADS + 1)[:, None]  # [the origin and each lead, day]
_FADING = np.stack([0.6**_DAYS_AGO, 0.87**_DAYS_AGO, 0.98**_DAYS_AGO], axis=1, dtype=np.float32)
_SHARES = _FADING / _FADING.sum(axis=0)
_DAY_WEIGHTS = np.column_stack([_FADING, _DAYS_AGO % 7 == 0])  # the last picks the same weekday


def habits(past: Past, scale: Singles, recent: Singles) -> tuple[list[Singles], list[Singles]]:
    """Guesses as [pollutant, origin, lead], the mean change first; and how regular the earlier days were."""
    days = moves(past, past.filled, _SAME_HOURS, scale)
    starts, changes = days[:, :, 0], days[:, :, 1:] - days[:, :, :1]
    mean_changes, (median_changes, recent_changes) = weighted_means(changes, _DAY_WEIGHTS), medians(changes, DAYS, 9)
    mean_levels, (week_levels, long_levels) = weighted_means(days, _FADING), medians(days, 7, 21)
    spread = weighted_means(np.abs(changes - median_changes[..., None]), _FADING[:, 2:])[..., 0]

    # Days count for more if they stood at today's level, and came to it the same way.
    approach = moves(past, past.filled, 24 * _DAYS_AGO + 3, scale) - starts
    distance = np.abs(starts) + 0.5 * np.abs(zeroed(approach - recent[..., 3:4]))
    likeness = zeroed(_FADING[:, 2] / (0.5 + distance) ** 2)[..., None]
    alike = (zeroed(changes) @ likeness / (known(changes) @ likeness))[..., 0]

    guesses = [mean_changes[..., kind] for kind in (2, 1, 0, 3)]
    guesses += [median_changes, recent_changes, alike, changes[..., 0]]
    levels = [days[..., 0], mean_levels[..., 0], mean_levels[..., 2], week_levels, long_levels]
    regularity = [
        np.log(spread + 0.1),
        mean_levels[:, :, 0],
        week_levels[..., :1],
        long_levels[..., :1],
        known(starts) @ _SHARES,
        np.log(likeness.sum(axis=2) + 0.1),
    ]
    return guesses + [level[..., 1:] for level in levels], regularity
