"""Lays the pipeline's results out as DataFrames."""

from collections.abc import Sequence
from datetime import tzinfo
from itertools import compress

import numpy as np
import pandas as pd

from hazecast.air.hours import HOUR, Hours
from hazecast.air.quantities import COLUMN, POLLUTANTS, QUANTITIES
from hazecast.aqi.daily import daily_series
from hazecast.arrays import Bools, Floats, Ints
from hazecast.forecasting.distribution import METHODS
from hazecast.pipeline.grading import DECIMALS, PROBABILITY_DECIMALS
from hazecast.pipeline.run import StationResult


def hours_frame(hours: Hours) -> pd.DataFrame:
    """Return a row for each hour, and a column for each quantity that has a value."""
    kept = np.asarray(~np.isnan(hours.values).all(axis=0))
    return pd.DataFrame(hours.values[:, kept], _times(hours.times, hours.zone), list(compress(QUANTITIES, kept)))


def grades_frame(result: StationResult) -> pd.DataFrame:
    """Return a row for each hour: the index, each pollutant's grade and sub-index, and how far the index holds."""
    hours, grades, index = result.checked.hours, result.grades.grades, result.grades.index
    columns = {name: COLUMN[name] for name in result.checked.raw.pollutants()}
    return pd.DataFrame(
        {
            "index": _whole(index.value),
            "label": _labels(result, index.category),
            "primary": _joined(index.primary),
            **{f"{name}_grade": _whole(grades[:, column]) for name, column in columns.items()},
            **{f"{name}_index": _whole(index.sub_indices.values[:, column]) for name, column in columns.items()},
            "missing": _joined(index.missing),
            "indicative": pd.arrays.BooleanArray(index.indicative, np.isnan(index.value)),
            "standard": result.standard.name,
        },
        _times(hours.times[result.rows.start : result.rows.stop], hours.zone),
    )


def forecasts_frame(result: StationResult, *, with_observed: bool = False) -> pd.DataFrame:
    """Return a row for each origin, pollutant and lead. `p0`, `p1` and so on are the probabilities of the grades."""
    forecasts, hours = result.forecasts, result.checked.hours
    made = ~np.isnan(forecasts.ranges[..., 1])
    origin, column, lead = made.nonzero()
    starts, grades = forecasts.origins[origin], forecasts.grades[made]
    chances = np.where(grades[:, None] < 0, np.nan, forecasts.probabilities[made].round(PROBABILITY_DECIMALS))
    table = {
        "origin": _times(starts, hours.zone),
        "pollutant": np.array(POLLUTANTS, object)[column],
        "lead": lead + 1,
        "time": _times(starts + HOUR * (lead + 1), hours.zone),
        **dict(zip(("q10", "q50", "q90"), forecasts.ranges[made].T, strict=True)),
        "grade": _whole(grades),
        "label": _labels(result, grades),
        "method": np.array(METHODS, object)[forecasts.methods[origin, column]],
        **{f"p{grade}": each for grade, each in enumerate(chances.T)},
    }
    if with_observed:
        table["observed"] = hours.rows(0, len(hours) + made.shape[-1]).values[result.origins[origin] + lead + 1, column]
    return pd.DataFrame(table)


def outlook_frame(result: StationResult) -> pd.DataFrame:
    """Return a row for each day of the last outlook: its index, and each pollutant's usual daily statistic."""
    outlook = result.outlooks[-1]
    leads = np.arange(1, len(outlook.index) + 1)
    table = {
        "origin": dates(np.full(len(leads), outlook.origins)),
        "lead": leads,
        "date": dates(outlook.origins + leads),
        **{name: _whole(outlook.index[:, place]) for name, place in (("index", 1), ("low", 0), ("high", 2))},
        "label": _labels(result, outlook.category),
        "primary": _picked(POLLUTANTS, outlook.primary),
        "indicative": outlook.indicative,
        "method": outlook.method,
    }
    for series, quantiles in zip(daily_series(result.standard), outlook.values.round(DECIMALS).T, strict=True):
        if f"{series.pollutant}_q50" not in table and not np.isnan(quantiles).all():
            table |= {f"{series.pollutant}_q{q}": values for q, values in zip((10, 50, 90), quantiles, strict=True)}
    return pd.DataFrame(table)


def dates(days: Ints) -> list[object]:
    """Return days since 1970 as `datetime.date`."""
    return list(days.astype("datetime64[D]").tolist())


def _times(seconds: Ints, zone: tzinfo) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(seconds.astype("datetime64[s]"), name="time", tz="UTC").tz_convert(zone)


def _whole(numbers: Floats | Ints) -> pd.arrays.IntegerArray:
    """Return whole numbers in which both NaN and -1 are missing."""
    absent = ~(numbers >= 0)
    return pd.arrays.IntegerArray(np.where(absent, 0, numbers).astype(np.int64), absent)


def _labels(result: StationResult, places: Ints) -> np.ndarray:
    return _picked([level.label for level in result.standard.levels], places)


def _picked(texts: Sequence[str], places: Ints) -> np.ndarray:
    """Return the text at each place, and None for -1."""
    return np.array([*texts, None], object)[places]


def _joined(pollutants: Bools) -> list[str]:
    return ["+".join(compress(POLLUTANTS, row)) for row in pollutants.tolist()]
