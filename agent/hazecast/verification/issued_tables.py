"""The verification of a record as text, as tables, and as plain values for JSON."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, astuple
from datetime import datetime
from typing import Any

import numpy as np

from hazecast.air.hours import rfc3339
from hazecast.air.quantities import DISPLAY_NAMES, POLLUTANTS
from hazecast.arrays import Ints
from hazecast.messages.envelope import Message
from hazecast.verification.issued import IssuedEpisode, Verification
from hazecast.verification.scores import ForecastCases, Pair, Score
from hazecast.verification.tables import ALL_LEADS, SCORES, Table, lead_scores, rule_columns, score_cells, score_columns


def summary(record: Verification) -> str:
    """Return a paragraph on what was issued."""
    if not len(record.origins):
        return "No forecast was issued in this span."
    count, fallback = f"{len(record.origins):,} hours", record.rows["persistence"].mean()
    return (
        _issued(record, record.models, count, record.origins, fallback)
        + ("" if record.scored else " None of their hours has been observed yet.")
        + ("" if record.one_standard else " Some were under another standard, so grades are not scored.")
    )


def episode_table(records: Mapping[str, Verification]) -> Table:
    """Return the episodes of some stations. With one station, its id is left out."""
    rows = [
        (
            episode.messages[0]["rule"] + (f" at {station}" if len(records) > 1 else ""),
            *map(_clock, (episode.watch, episode.first("warning"), episode.first("clear"))),
            episode.outcome,
            "-" if episode.notice is None else f"{episode.notice:.1f} h",
        )
        for station, record in records.items()
        for episode in record.episodes
    ]
    note = "Times are those of the messages. Notice runs from the watch to the start of the hour that was above."
    return Table("Episodes", ("rule", "watch", "warning", "ended", "outcome", "notice"), rows, note)


def network_summary(records: Mapping[str, Verification]) -> str:
    """Return a paragraph on what was issued at several stations."""
    issued = {name: record for name, record in records.items() if len(record.origins)}
    if not issued:
        return "No forecast was issued in this span."
    silent = [name for name in records if name not in issued]
    regraded = [name for name, record in issued.items() if not record.one_standard]
    first = next(iter(issued.values()))
    origins = np.concatenate([record.origins for record in issued.values()])
    models = dict.fromkeys(model for record in issued.values() for model in record.models)
    fallback = np.concatenate([record.rows["persistence"] for record in issued.values()]).mean()
    return (
        _issued(first, models, f"{len(origins):,} hours at {len(issued):,} station(s)", origins, fallback)
        + ("" if any(record.scored for record in issued.values()) else " None of their hours has been observed yet.")
        + (f" None was issued at {', '.join(silent)}." if silent else "")
        + (f" Grades are not scored at {', '.join(regraded)}, which had another standard." if regraded else "")
    )


def _issued(record: Verification, models: Iterable[str], count: str, origins: Ints, fallback: float) -> str:
    zone = record.raw.zone
    first, last = (datetime.fromtimestamp(time, zone) for time in (origins.min(), origins.max()))
    return (
        f"Standard {record.standard.name}, model {', '.join(models)}: forecasts were issued from {count} "
        f"between {first:%Y-%m-%d %H:%M} and {last:%Y-%m-%d %H:%M} ({zone}). {fallback:.1%} fell back to persistence."
    )


def station_table(records: Mapping[str, Verification]) -> Table:
    """Return each station's scores over all leads, and then those of all stations' cases together."""
    rows: list[tuple[str, ...]] = []
    by_pollutant: dict[str, list[tuple[ForecastCases, Score]]] = {name: [] for name in POLLUTANTS}
    for station, record in records.items():
        for cases in record.scored:
            score = cases.score(cases.scored)
            rows.append((f"{station} {DISPLAY_NAMES[cases.pollutant]}", *score_cells(cases, score)))
            by_pollutant[cases.pollutant].append((cases, score))
    for name, own in by_pollutant.items():
        if len(own) > 1:
            together = _pooled([score for _, score in own])
            rows.append((f"all stations {DISPLAY_NAMES[name]}", *score_cells(own[0][0], together)))
    return Table("Issued forecasts, all leads", ("", "cases", *SCORES), rows)


def _pooled(scores: list[Score]) -> Score:
    """Return the score of all the cases behind some scores."""
    counts = [score.cases for score in scores]

    def mean(name: str, power: int = 1) -> Pair:
        pairs = np.array([astuple(getattr(score, name)) for score in scores])
        return Pair(*(np.average(pairs**power, 0, counts) ** (1 / power)).tolist())

    coverage = float(np.average([score.coverage for score in scores], weights=counts))
    return Score(sum(counts), mean("mae"), mean("rmse", 2), mean("bias"), mean("accuracy"), mean("rps"), coverage)


def as_values(record: Verification) -> dict[str, Any]:
    """Return the scores under the keys of a backtest's JSON, and the episodes. NaN is an undefined score."""
    ends = [rfc3339(time, record.raw.zone) for time in record.origins.tolist()[:1] + record.origins.tolist()[-1:]]
    return {
        "standard": record.standard.name,
        "models": record.models,
        "origins": len(record.origins),
        **dict(zip(("first", "last"), ends or (None, None), strict=True)),
        "summary": [
            {"pollutant": one.pollutant, **score_columns(lead_scores(one)[ALL_LEADS])} for one in record.scored
        ],
        "scores": [
            {"pollutant": cases.pollutant, "lead": lead, **score_columns(score)}
            for cases in record.scored
            for lead, score in lead_scores(cases).items()
            if lead != ALL_LEADS
        ],
        "outlook_scores": list(map(asdict, record.outlooks.scores() if record.outlooks else [])),
        "alerts": [rule_columns(*scored) for scored in record.rules],
        "episodes": list(map(_episode_values, record.episodes)),
    }


def forecast_lines(record: Verification) -> Iterator[str]:
    """Yield the issued forecasts as lines of CSV, with what was then observed."""
    yield "origin,pollutant,lead,q10,q50,q90,observed\n"
    for place, origin in enumerate(record.origins.tolist()):
        time = rfc3339(origin, record.raw.zone)
        for cases in (cases for cases in record.cases if not np.isnan(cases.ranges[place, 0, 1])):
            for lead, numbers in enumerate(np.column_stack([cases.ranges[place], cases.observed[place]]).tolist(), 1):
                cells = ("" if np.isnan(number) else f"{number:.10g}" for number in numbers)
                yield f"{time},{cases.pollutant},{lead},{','.join(cells)}\n"


def _episode_values(episode: IssuedEpisode) -> dict[str, Any]:
    return {
        **{key: episode.messages[0][key] for key in ("rule", "kind", "episode")},
        "outcome": episode.outcome,
        "notice": episode.notice,
        "messages": [{key: one[key] for key in ("issued", "state", "value", "text")} for one in episode.messages],
    }


def _clock(message: Message | None) -> str:
    return f"{datetime.fromisoformat(message['issued']):%Y-%m-%d %H:%M}" if message else "-"
