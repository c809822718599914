"""Names every input of the hourly networks. Stored models depend on this order, so it never changes."""

from itertools import accumulate

from hazecast.forecasting.distribution import LEADS

# First the LSTM's sequence: each of CHANNELS for each of the last STEPS hours, the oldest hour first.
STEPS = 24
COMPANIONS = ("pm25", "no2", "co", "o3")
CHANNELS = ("move", "change", "observed", "diurnal", *(f"{name}_change" for name in COMPANIONS))

# Then simple forecasts of the move at each lead, which the network weighs against each other.
BASELINES = (
    "mean_change_month",
    "mean_change_week",
    "mean_change_days",
    "mean_change_weekday",
    "median_change_28_days",
    "median_change_9_days",
    "change_on_similar_days",
    "change_yesterday",
    "value_yesterday",
    "mean_value_days",
    "mean_value_month",
    "median_value_7_days",
    "median_value_21_days",
    "week_with_3_hour_anomaly",
    "week_with_24_hour_anomaly",
    "previous_hour",
    "median_3_hours",
    "median_7_hours",
    "median_24_hours",
)

# Then the context, with the width of each block.
CONTEXT = {
    "last_moves": 12,
    "last_observed": 3,
    "last_unchanged": 4,
    "last_diurnal": 4,
    "mean_moves": 5,
    "anomalies": 4,
    "minima": 3,
    "maxima": 3,
    "volatility": 3,
    "size": 1,
    "size_in_scales": 1,
    "spread_of_changes": LEADS,
    "origin_hour_means": 3,
    "origin_hour_median_7_days": 1,
    "origin_hour_median_21_days": 1,
    "days_observed": 3,
    "similarity_of_days": 1,
    "persistence_errors": 6,
    "errors_against_persistence": 30,
    "diurnal_errors": 4,
    "tails_of_steps": 4,
    "shapes_of_steps": 8,
    "steps_with_others": 6,
    "trust_in_scale": 1,
    "hours_observed": 2,
    "all_pollutants": 60,
    "weather": 48,
    "calendar": 10,
    "pollutant": 6,
}

BASELINES_START = STEPS * len(CHANNELS)
CONTEXT_START = BASELINES_START + len(BASELINES) * LEADS
WIDTH = CONTEXT_START + sum(CONTEXT.values())


def _columns() -> dict[str, slice]:
    sequence = {name: slice(place, BASELINES_START, len(CHANNELS)) for place, name in enumerate(CHANNELS)}
    widths = dict.fromkeys(BASELINES, LEADS) | CONTEXT
    starts = accumulate(widths.values(), initial=BASELINES_START)
    return sequence | {name: slice(start, start + widths[name]) for name, start in zip(widths, starts, strict=False)}


COLUMNS = _columns()  # where each block lies among the inputs
