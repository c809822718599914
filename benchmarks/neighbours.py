"""Scores forecasts and watches with neighbours, beside the same model alone.

    python benchmarks/neighbours.py DATA/network/STATION@2019-07-01 ... [--model DIR] [--forecasts DIR] [--above 75]

Each argument is a station in a network folder, and its first origin. Watches are for PM2.5 above --above, or else for
the default rule of us-epa. Their baseline watches whenever the last hour is above some share of the rule's level.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from accuracy import by_lead, skill, table
from alerts import pooled
from hazecast.alerts.episodes import Evidence, ExceedanceForecast
from hazecast.alerts.rules import Rule, default_rules, threshold_of
from hazecast.api.arguments import to_time
from hazecast.api.frames import forecasts_frame
from hazecast.aqi.standards import load_standard
from hazecast.cli.views.csv import csv_parts
from hazecast.forecasting.bundle import load_bundle
from hazecast.forecasting.neighbours.selection import Neighbours
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.network_folder import NetworkFolder
from hazecast.pipeline.batch import StationInfo
from hazecast.pipeline.run import Pipeline
from hazecast.verification.backtest import Backtest, run_backtest
from hazecast.verification.watches import RuleScore, score_rule, share

STANDARD = load_standard("us-epa")
BASELINE_SHARES = np.arange(0.5, 1.001, 0.025)


def variants(neighbours: Neighbours, *, hardships: bool) -> dict[str, Neighbours | None]:
    """Return the neighbours as they are and, with `hardships`, all an hour late and with every second one silent."""
    found = {"alone": None, "with neighbours": neighbours}
    if hardships:
        values = neighbours.hours.values.copy()
        values[::2] = np.nan
        found["an hour late"] = replace(neighbours, late=np.ones(len(values), bool))
        found["half silent"] = replace(neighbours, hours=replace(neighbours.hours, values=values))
    return found


def pm25_skill(backtest: Backtest) -> float:
    return skill(cases for cases in backtest.scored if cases.pollutant == "pm25")


def by_level(seen: list[Evidence], level: float) -> list[Evidence]:
    return [
        replace(hour, exceedance=ExceedanceForecast(float(hour.value > level), hour.worst, None, hour.value))
        if hour.value
        else hour
        for hour in seen
    ]


def show_watches(seen: dict[str, list[list[Evidence]]], rule: Rule, probabilities: list[float]) -> None:
    def row(name: str, score: RuleScore) -> list[str]:
        return [
            name,
            str(score.onsets),
            f"{score.warned:.1%}",
            f"{share(score.false_watches):.1%}",
            f"{score.median_notice:g} h",
        ]

    levels = (BASELINE_SHARES * threshold_of(rule, STANDARD).above).round(1).tolist()
    plain = {level: pooled([score_rule(by_level(one, level), 1) for one in seen["alone"]]) for level in levels}
    rows = []
    for name, probability in ((name, probability) for name in seen for probability in probabilities):
        score = pooled([score_rule(one, probability) for one in seen[name]])
        level = min(plain, key=lambda level: abs(share(plain[level].false_watches) - share(score.false_watches)))
        rows += [row(f"{name}, at {probability:.0%}", score), row(f"last hour above {level:g}", plain[level])]
    table(["watches", "onsets", "warned", "false", "notice"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stations", nargs="+", metavar="FOLDER/STATION@DATE")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--forecasts", type=Path, help="write each station's forecasts with neighbours here")
    parser.add_argument("--hardships", action="store_true", help="also with late and with silent neighbours")
    parser.add_argument("--above", type=float)
    parser.add_argument("--probability", type=float, nargs="+")
    arguments = parser.parse_args()
    rule = Rule(id="smog", pollutant="pm25", above=arguments.above) if arguments.above else default_rules(STANDARD)[0]
    pipeline, rows, seen = Pipeline(STANDARD, load_bundle(arguments.model)), {}, {}
    for argument in arguments.stations:
        path, _, date = argument.partition("@")
        folder, station = NetworkFolder(Path(path).parent, FileOptions()), Path(path).name
        raw, name = folder.read(station).hours, f"{folder.folder.name}-{station}"
        since = to_time(date, raw.zone, "since")
        tried = variants(folder.neighbours(station, raw, since, lambda _: None), hardships=arguments.hardships)
        runs = {key: run_backtest(pipeline, raw, (), since, StationInfo(neighbours=one)) for key, one in tried.items()}
        pm25 = by_lead(next(cases for cases in runs["with neighbours"].scored if cases.pollutant == "pm25"))
        coverage = 100 * np.mean([score.coverage for score in pm25])
        rows[name] = [
            *map(pm25_skill, runs.values()),
            coverage,
            *(skill(run.scored) for run in list(runs.values())[:2]),
        ]
        for key, run in list(runs.items())[:2]:
            seen.setdefault(key, []).append(run.result.evidence(rule, range(run.result.origins[0], len(raw))))
        if arguments.forecasts:
            arguments.forecasts.mkdir(parents=True, exist_ok=True)
            frame = forecasts_frame(runs["with neighbours"].result)[
                ["origin", "pollutant", "lead", "q10", "q50", "q90"]
            ]
            (arguments.forecasts / f"{name}.csv").write_text("".join(csv_parts(frame)))
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    header = ["skill", *(f"PM2.5 {key}" for key in tried), "coverage", "all alone", "all with neighbours"]
    table(header, ([name, *(f"{value:.1f}" for value in row)] for name, row in rows.items()))
    show_watches(seen, rule, arguments.probability or [rule.probability])


if __name__ == "__main__":
    main()
