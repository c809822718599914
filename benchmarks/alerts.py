"""Scores watches for PM2.5 above 75 ug/m3, beside a rule that needs no forecast.

    python benchmarks/alerts.py DATA/station.csv@2019-07-01 ... [--probability 0.4 0.5] [--model DIR]

The date after a station file is its first origin; earlier hours are only history.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from accuracy import station_of
from hazecast.air.hours import Hours
from hazecast.alerts.episodes import Evidence, ExceedanceForecast
from hazecast.alerts.rules import WATCH_PROBABILITY, Rule
from hazecast.aqi.standards import load_standard
from hazecast.forecasting.bundle import Bundle, load_bundle
from hazecast.pipeline.run import Pipeline
from hazecast.verification.backtest import run_backtest
from hazecast.verification.scores import reliability
from hazecast.verification.watches import RuleScore, score_rule, share

RULE = Rule(id="smog", pollutant="pm25", above=75)
NEAR = 60  # the baseline watches whenever the last hour is above this
HEADER = "station", "watch at", "onsets", "warned", "notice", "false", "false hours", "messages a week"


def evidence_of(raw: Hours, since: float | None, bundle: Bundle) -> list[Evidence]:
    result = run_backtest(Pipeline(load_standard("cn-2012"), bundle), raw, since=since).result
    return result.evidence(RULE, range(result.origins[0], len(raw)))


def without_forecast(seen: list[Evidence]) -> list[Evidence]:
    return [
        replace(hour, exceedance=ExceedanceForecast(float(hour.value > NEAR), "pm25", None, hour.value))
        if hour.value
        else hour
        for hour in seen
    ]


def pooled(scores: list[RuleScore]) -> RuleScore:
    fields = zip(*(vars(score).values() for score in scores), strict=True)
    return RuleScore(*(np.concatenate(each) if np.ndim(each[0]) else sum(each) for each in fields))


def show(station: str, trigger: str, score: RuleScore) -> None:
    print(
        f"| {station} | {trigger} | {score.onsets} | {score.warned:.1%} | {score.median_notice:g} h "
        f"| {share(score.false_watches):.1%} | {share(score.false_hours):.1%} | {score.messages_a_week:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stations", nargs="+", metavar="FILE[@DATE]")
    parser.add_argument("--probability", type=float, nargs="+", default=[WATCH_PROBABILITY])
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    bundle = load_bundle(arguments.model)
    seen = {name: evidence_of(raw, since, bundle) for name, raw, since in map(station_of, arguments.stations)}

    print(f"model {bundle.name}\n\n| {' | '.join(HEADER)} |\n|{' --- |' * len(HEADER)}")
    for probability in arguments.probability:
        scores = {station: score_rule(hours, probability) for station, hours in seen.items()}
        for station, score in scores.items() if len(arguments.probability) == 1 else ():
            show(station, f"{probability:.0%}", score)
        show("all", f"{probability:.0%}", together := pooled(list(scores.values())))
    baseline = pooled([score_rule(without_forecast(hours), 1) for hours in seen.values()])
    show("all, no forecast", f"last hour above {NEAR}", baseline)

    bins = reliability(together.stated, together.happened)
    print("\n| stated |", *(f"{stated:.0%} |" for stated in bins.stated))
    print("|" + " --- |" * (len(bins.cases) + 1))
    print("| happened |", *(f"{happened:.0%} |" for happened in bins.happened))
    print("| hours |", *(f"{cases:,} |" for cases in bins.cases))


if __name__ == "__main__":
    main()
