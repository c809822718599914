"""The public functions. Each raises `hazecast.InputError`, with the cause and the fix, on input that it cannot use.

`hours` is a DataFrame with a time-zone-aware index, the path of a file, a file opened in binary mode, or a
network folder, in which `site` picks the station and the others are its neighbours.
`standard` is a built-in one's name or the path of your own table. `model` is a bundle's folder, or what
`load_model` returned; by default it is the starter. The other keywords are those of `read`.
"""

import os
from collections.abc import Iterable
from functools import partial
from typing import Unpack

import pandas as pd

from hazecast.api.arguments import (
    HoursLike,
    ModelLike,
    ReadOptions,
    StandardLike,
    TimeLike,
    to_bundle,
    to_options,
    to_standard,
)
from hazecast.api.backtest_result import BacktestResult
from hazecast.api.details import attach_details
from hazecast.api.frames import forecasts_frame, hours_frame, outlook_frame
from hazecast.api.networks import by_station, each_station
from hazecast.api.runs import RuleLike, grade_all, run_latest, score_history
from hazecast.api.sites import Site, is_network, to_site
from hazecast.aqi import DEFAULT_STANDARD
from hazecast.errors import InputError
from hazecast.forecasting.bundle import Bundle
from hazecast.inputs.files.read import ReadResult
from hazecast.pipeline.run import Pipeline


def read(
    source: HoursLike, *, standard: StandardLike = DEFAULT_STANDARD, **options: Unpack[ReadOptions]
) -> pd.DataFrame:
    """Return a file's hourly means: a row for each hour, named by its start, and a column for each quantity.

    CO is in mg/m3 and the other pollutants in ug/m3; `standard` sets the temperature at which ppb is converted.
    Nothing has been through quality control yet. `attrs["notes"]` says how the file was read.
    """
    hours, notes, *_ = _read(source, standard, options)
    return _with_notes(attach_details(hours_frame(hours), hours), notes)


def grade(
    hours: HoursLike, *, standard: StandardLike = DEFAULT_STANDARD, **options: Unpack[ReadOptions]
) -> pd.DataFrame:
    """Return a row for each hour, with the standard's index and each pollutant's grade, counted from 0."""
    given = _read(hours, standard, options)
    frame, notes = grade_all(given.hours, to_standard(standard))
    return _with_notes(frame, given.notes + notes)


def forecast(
    hours: HoursLike,
    *,
    standard: StandardLike = DEFAULT_STANDARD,
    model: ModelLike = None,
    **options: Unpack[ReadOptions],
) -> pd.DataFrame:
    """Return the six hours after the last one with a valid pollutant, a row for each pollutant and lead.

    `q10`, `q50` and `q90` are quantiles of the hour's mean, `grade` is the likeliest grade, and `p0`, `p1` and so
    on are the probabilities of the grades. `attrs["neighbours"]` names the neighbours that were used. A network
    folder with no `site` gives every station's rows, after a column `station`.
    """
    pipeline = _pipeline(standard, model)
    checked = to_options(options, pipeline.standard.celsius)
    if is_network(hours) and not checked.site:
        notes: list[str] = []
        frames = each_station(hours, checked, lambda site: forecasts_frame(run_latest(pipeline, site)), notes)
        return _with_notes(by_station(dict(frames)), notes)
    site = to_site(hours, checked)
    result = run_latest(pipeline, site)
    frame = _with_notes(forecasts_frame(result), site.read.notes)
    frame.attrs["neighbours"] = result.neighbours_used
    return frame


def outlook(
    hours: HoursLike,
    *,
    standard: StandardLike = DEFAULT_STANDARD,
    model: ModelLike = None,
    **options: Unpack[ReadOptions],
) -> pd.DataFrame:
    """Return the three local days after the last complete one: the daily index, and each pollutant's quantiles."""
    given = _read(hours, standard, options)
    result = run_latest(_pipeline(standard, model), Site(given))
    if pd.isna(result.outlooks.values).all():
        raise InputError(
            "an outlook needs a complete local day in the last four weeks, and values in the last two days"
        )
    return _with_notes(outlook_frame(result), given.notes)


def backtest(
    hours: HoursLike,
    *,
    since: TimeLike = None,
    until: TimeLike = None,
    standard: StandardLike = DEFAULT_STANDARD,
    model: ModelLike = None,
    rules: Iterable[RuleLike] | None = None,
    compare: HoursLike | None = None,
    **options: Unpack[ReadOptions],
) -> BacktestResult:
    """Score the forecasts, outlooks and alerts that each hour from `since` on would have had.

    Earlier hours are only history, and hours from `until` on are not used. `rules` are dictionaries with the keys
    of an `[[alert]]` table. `compare` holds forecasts of your own to score beside these, in the columns `origin`,
    `pollutant`, `lead`, `q50` and, if you have them, `q10` and `q90`.
    """
    pipeline = _pipeline(standard, model)
    checked = to_options(options, pipeline.standard.celsius)
    site = to_site(hours, checked)
    return score_history(pipeline, site, checked, since=since, until=until, rules=rules, compare=compare)


def backtest_network(
    folder: str | os.PathLike[str],
    *,
    since: TimeLike = None,
    until: TimeLike = None,
    standard: StandardLike = DEFAULT_STANDARD,
    model: ModelLike = None,
    **options: Unpack[ReadOptions],
) -> pd.DataFrame:
    """Return `backtest`'s summary for every station of a network folder, a row for each station and pollutant."""
    pipeline, notes = _pipeline(standard, model), list[str]()
    checked = to_options(options, pipeline.standard.celsius)
    results = each_station(
        folder, checked, partial(score_history, pipeline, options=checked, since=since, until=until), notes
    )
    return _with_notes(by_station({station: result.summary for station, result in results}), notes)


def load_model(folder: str | os.PathLike[str] | None = None) -> Bundle:
    """Load and verify a model bundle once, to pass as `model` to many calls. With no folder, the starter."""
    return to_bundle(folder)


def _read(source: HoursLike, standard: StandardLike, options: ReadOptions) -> ReadResult:
    return to_site(source, to_options(options, to_standard(standard).celsius)).read


def _pipeline(standard: StandardLike, model: ModelLike) -> Pipeline:
    return Pipeline(to_standard(standard), to_bundle(model))


def _with_notes(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    frame.attrs["notes"] = notes
    return frame
