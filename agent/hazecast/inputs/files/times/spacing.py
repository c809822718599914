"""What the spacing of a series' stamps shows: how long its rows last, and which times are mistakes."""

import numpy as np
import pandas as pd

from hazecast.air.hours import DAY, HOUR
from hazecast.arrays import Bools, Floats

YEAR = 365.25 * DAY
NEARLY_AN_HOUR = 50 * 60
SHORTEST_ROUNDED_STEP = 300  # devices that report more often than this keep no timetable
ISOLATED = 300 * DAY
MAX_STRAY_HOURS = 24
UNSET_CLOCK = YEAR  # a logger that has lost the time counts from 1970


def usual_step(times: Floats) -> float:
    """Return the lower quartile of the gaps, since missing rows only lengthen them; an hour for a single row."""
    gaps = np.diff(np.unique(times))
    return float(np.quantile(gaps, 0.25, method="lower")) if len(gaps) else HOUR


def periods_of(times: Floats) -> Floats:
    """Return how long each row lasts: its step, up to an hour, if rows keep to one; 0 for loose samples.

    A day with enough rows is judged by itself, since loggers get reprogrammed.
    """
    if (np.diff(np.unique(times)) >= NEARLY_AN_HOUR).all():
        return np.full(len(times), float(HOUR))
    distinct, which = np.unique(times, return_inverse=True)
    gaps = np.diff(distinct)
    gaps = np.append(gaps, gaps[-1])
    gaps = np.where(gaps >= SHORTEST_ROUNDED_STEP - 30, np.round(gaps / 60) * 60, gaps)
    days = pd.Series(gaps).groupby(distinct // DAY)
    low, middle = (days.transform("quantile", q, interpolation="lower").to_numpy() for q in (0.25, 0.5))
    usual = float(np.quantile(gaps, 0.25, method="lower"))
    steady = (days.transform("size").to_numpy() >= 12) & (low == middle)
    regular = steady | (np.mean(gaps % usual == 0) >= 0.75)
    steps = np.where(steady, low, usual)
    periods = np.where(regular & (HOUR % steps == 0), steps, 0)
    return np.asarray(np.where(steps >= NEARLY_AN_HOUR, HOUR, periods)[which], float)


def mistyped_years(wall: Floats) -> Bools:
    """Return which of a series' stamps, in file order, have the wrong year."""
    new = np.diff(wall, prepend=np.nan) != 0  # a long table repeats each stamp
    wrong = _out_of_line(wall[new])[np.cumsum(new) - 1] | (wall < UNSET_CLOCK)
    hours = np.unique(wall[~wrong] // HOUR)
    groups = np.split(hours, np.flatnonzero(np.diff(hours) > ISOLATED / HOUR) + 1)
    small = min(MAX_STRAY_HOURS, max(map(len, groups)) / 2)
    lonely = [hour for group in groups if len(group) <= small for hour in group.tolist()]
    return np.asarray(wrong | np.isin(wall // HOUR, lonely))


def _out_of_line(wall: Floats) -> Bools:
    """Return which stamps of an ordered file lie whole years from two neighbours that are close together."""
    if len(wall) < 4 or np.median(np.abs(np.diff(wall))) > DAY:
        return np.zeros(len(wall), bool)
    before, after = np.append(wall[2], wall[:-1]), np.append(wall[1:], wall[-3])
    years = (wall - before) / YEAR
    whole = (np.abs(years - years.round()) < 2 * DAY / YEAR) & (years.round() != 0)
    return np.asarray(whole & (np.abs(after - before) <= DAY))
