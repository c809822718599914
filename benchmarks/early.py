"""Scores early alerts and revised forecasts of PM2.5 on sub-hourly files, beside closed hours alone.

python benchmarks/early.py DATA/minutes/troy-5.csv.gz ...
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hazecast.air.hours import HOUR
from hazecast.air.quantities import COLUMN
from hazecast.alerts.rules import Rule
from hazecast.aqi.standards import load_standard
from hazecast.forecasting.bundle import load_bundle
from hazecast.forecasting.distribution import LEADS, Q10, Q50, Q90
from hazecast.forecasting.overtaken import RunningHour, revise
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import read_hours
from hazecast.pipeline.run import Pipeline
from hazecast.verification.backtest import Backtest, run_backtest
from hazecast.verification.early import EarlyScore, minutes_of

RULES = [Rule(id=f"above-{level}", pollutant="pm25", above=level) for level in (35, 55)]
PM25 = COLUMN["pm25"]


def show(name: str, level: float, scores: list[EarlyScore]) -> None:
    fields = zip(*(vars(score).values() for score in scores), strict=True)
    all_ = EarlyScore(*(np.concatenate(each) if np.ndim(each[0]) else sum(each) for each in fields))
    print(
        f"| {name} | {level:g} | {len(all_.gains)} | {all_.median_gain:.0f} min | {all_.early_warnings} "
        f"| {all_.unconfirmed} | {all_.messages} ({all_.hourly_messages}), {all_.extra_messages:+.0%} |"
    )


def revisions(backtest: Backtest) -> Iterator[np.ndarray]:
    """Yield for each tenth minute with a revision: [lead, (its error, the unrevised, the live value's, covered)]."""
    result, samples = backtest.result, backtest.samples["pm25"]
    hours, minutes = result.checked.hours, minutes_of(backtest.samples, result.checked)
    assert minutes
    origins = {int(row): place for place, row in enumerate(result.origins)}
    for moment in np.flatnonzero((minutes.times % 600 == 0) & np.isfinite(minutes.lowest[0, :, PM25])):
        now = minutes.times[moment]
        row = hours.row(now)
        so_far = samples.values[slice(*samples.ends.searchsorted([hours.time(row), now], "right"))]
        if row - 1 not in origins or not len(so_far):
            continue
        last = (spans[0, moment, PM25] for spans in (minutes.lowest, minutes.means))
        running = RunningHour((now - hours.time(row)) / HOUR, so_far.mean(), *last)
        before = result.forecasts.quantiles[origins[row - 1], PM25]
        if (after := revise(before, 1, running, result.standard.bands("pm25"))) is not None:
            seen, (low, median, high) = hours.rows(row, row + LEADS)["pm25"], after[:LEADS, [Q10, Q50, Q90]].T
            errors = np.abs([median - seen, before[:LEADS, Q50] - seen, minutes.live[moment, PM25] - seen])
            yield np.vstack([errors, np.where(np.isnan(seen), np.nan, (low <= seen) & (seen <= high))]).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    pipeline, backtests = Pipeline(load_standard("us-epa"), load_bundle()), {}
    for file in parser.parse_args().files:
        read = read_hours(file, FileOptions())
        backtests[file.name.split(".")[0]] = run_backtest(pipeline, read.hours, RULES, samples=read.samples)

    print("| file | level | strong onsets | sooner by | early warnings | not confirmed | messages (hours alone) |")
    for place, rule in enumerate(RULES):
        scores = {name: backtest.early_alerts[place][2] for name, backtest in backtests.items()}
        for name, some in [*((name, [score]) for name, score in scores.items()), ("all", list(scores.values()))]:
            show(name, rule.above or 0, some)

    cases = np.array([case for backtest in backtests.values() for case in revisions(backtest)])
    print(f"\n{len(cases)} revisions\n| hours | MAE revised | unrevised | live value again | coverage |")
    for name, leads in (("under way", slice(1)), ("the five after", slice(1, LEADS))):
        *errors, coverage = np.nanmean(cases[:, leads], axis=(0, 1))
        print(f"| {name} |", *(f"{error:.1f} |" for error in errors), f"{coverage:.0%} |")


if __name__ == "__main__":
    main()
