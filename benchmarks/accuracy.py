"""Scores the hourly forecasts at several stations, beside persistence.

    python benchmarks/accuracy.py DATA/station.csv@2019-07-01 ... [--models DIR] [--forecasts DIR] [--hardships]

The date after a station file is its first origin; earlier hours are only history.
"""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.quality import check
from hazecast.air.quantities import COLUMN, DISPLAY_NAMES, POLLUTANTS
from hazecast.air.standards import load_standard
from hazecast.cli.files import parse_moment
from hazecast.forecast.bundle import Bundle, load_bundle
from hazecast.forecast.distribution import LEADS
from hazecast.inputs.files import FileOptions, read_hours
from hazecast.verification.backtest import forecast_all, run_backtest
from hazecast.verification.scores import Cases, Score, cases_of

STANDARD = load_standard("fine")
NEW_STATION_EVERY = 151  # hours; not whole days, so that first days begin at every time of day


def station_of(argument: str) -> tuple[str, Hours, float | None]:
    """The name, hours and first origin of FILE[@DATE]."""
    path, _, date = argument.partition("@")
    hours = read_hours(Path(path), FileOptions()).hours
    return Path(path).stem, hours, parse_moment(date, hours.zone) if date else None


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    header = list(header)
    print(*(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)), "", sep="\n", flush=True)


def by_lead(cases: Cases) -> list[Score]:
    return [cases.score(cases.at_lead(lead)) for lead in range(1, LEADS + 1)]


def skill(station: Iterable[Cases]) -> float:
    """In percent, with equal weight for each pollutant and lead."""
    return 100 * np.nanmean([score.skill for cases in station if cases.scored.any() for score in by_lead(cases)])


def forecast_cases(raw: Hours, bundle: Bundle, since: float | None) -> list[Cases]:
    checked = check(raw)
    forecasts = forecast_all(checked, bundle, since)
    return [cases_of(name, checked.hours, forecasts, None) for name in checked.hours.pollutants()]


def only_pm25(raw: Hours) -> Hours:
    return replace(raw, values=np.where(np.arange(raw.values.shape[1]) == COLUMN["pm25"], raw.values, np.nan))


def with_gaps(raw: Hours) -> Hours:
    return replace(raw, values=np.where(np.random.default_rng(0).random((len(raw), 1)) < 0.2, np.nan, raw.values))


def first_days(raw: Hours, bundle: Bundle, since: float | None) -> list[Cases]:
    """As if the station were installed anew again and again: the origins of its first 24 hours."""
    days: dict[str, list[Cases]] = {}
    for first in range(raw.row(since or raw.start), len(raw) - 24 - LEADS, NEW_STATION_EVERY):
        checked = check(raw.rows(first, first + 24 + LEADS))
        if (day := check(checked.raw.rows(0, 24))).hours.pollutants():
            forecasts = forecast_all(day, bundle, None)
            for name in day.hours.pollutants():
                days.setdefault(name, []).append(cases_of(name, checked.hours, forecasts, None))
    arrays = ("ranges", "chances", "observed", "last")
    return [
        replace(parts[0], **{name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays})
        for parts in days.values()
    ]


def show_stations(stations: dict[str, list[Cases]]) -> None:
    def row(station: list[Cases]) -> list[str]:
        scores = {cases.pollutant: cases.score(cases.scored) for cases in station}
        skills = [f"{100 * scores[name].skill:.1f}" if name in scores else "" for name in POLLUTANTS]
        return [*skills, f"{skill(station):.1f}", f"{np.mean([score.coverage for score in scores.values()]):.1%}"]

    header = ["skill", *(DISPLAY_NAMES[name] for name in POLLUTANTS), "mean", "coverage"]
    table(header, ([name, *row(station)] for name, station in stations.items()))


def show_leads(everything: list[Cases]) -> None:
    """Each station and pollutant has equal weight. Persistence is in brackets."""

    def row(scores: Iterable[Score]) -> list[str]:
        each = [(s.skill, *vars(s.accuracy).values(), *vars(s.rps).values(), s.coverage) for s in scores]
        gain, right, naive_right, rps, naive_rps, inside = np.nanmean(each, axis=0)
        return [
            f"{100 * gain:.1f}",
            f"{right:.1%} ({naive_right:.1%})",
            f"{rps:.3f} ({naive_rps:.3f})",
            f"{inside:.0%}",
        ]

    leads = zip(*map(by_lead, everything), strict=True)
    rows = [[f"{lead} h", *row(scores)] for lead, scores in enumerate(leads, 1)]
    rows.append(["worst 5% of hours", *row(cases.score(cases.worst()) for cases in everything)])
    table(["lead", "skill", "grade right", "RPS", "coverage"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stations", nargs="+", metavar="FILE[@DATE]")
    parser.add_argument("--models", type=Path, help="holds a bundle for each station, named as its file")
    parser.add_argument("--forecasts", type=Path, help="write each station's forecasts here")
    parser.add_argument("--hardships", action="store_true", help="also with PM2.5 alone, with gaps, and on a first day")
    arguments = parser.parse_args()
    stations, hardships = {}, []
    for name, raw, since in map(station_of, arguments.stations):
        bundle = load_bundle(arguments.models / name if arguments.models else None)
        backtest = run_backtest(raw, bundle, STANDARD, (), since)
        stations[name] = backtest.scored
        if arguments.forecasts:
            arguments.forecasts.mkdir(parents=True, exist_ok=True)
            (arguments.forecasts / f"{name}.csv").write_text("".join(backtest.forecast_lines()))
        if arguments.hardships:
            poorer = [forecast_cases(spoil(raw), bundle, since) for spoil in (only_pm25, with_gaps)]
            hardships.append([name, *(f"{skill(each):.1f}" for each in (*poorer, first_days(raw, bundle, since)))])
    show_stations(stations)
    show_leads([cases for station in stations.values() for cases in station])
    if hardships:
        table(["skill", "PM2.5 alone", "20% of hours missing", "first 24 hours"], hardships)


if __name__ == "__main__":
    main()
