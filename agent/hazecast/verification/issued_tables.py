"""The verification of a record as text, as tables, and as plain values for JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any

import numpy as np

from hazecast.air.hours import rfc3339
from hazecast.air.quantities import DISPLAY_NAMES
from hazecast.forecasting.distribution import LEADS
from hazecast.messages.envelope import Message
from hazecast.verification.issued import IssuedEpisode, Verification
from hazecast.verification.tables import SCORES, Table, rule_columns, score_cells, score_columns


def summary(record: Verification) -> str:
    """Return a paragraph on what was issued."""
    if not len(record.origins):
        return "No forecast was issued in this span."
    zone = record.raw.zone
    first, last = (datetime.fromtimestamp(time, zone) for time in record.origins[[0, -1]])
    return (
        f"Standard {record.standard.name}, model {', '.join(record.models)}: forecasts were issued from "
        f"{len(record.origins):,} hours between {first:%Y-%m-%d %H:%M} and {last:%Y-%m-%d %H:%M} ({zone}). "
        f"{record.rows['persistence'].mean():.1%} fell back to persistence."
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


def station_table(records: Mapping[str, Verification]) -> Table:
    """Return each station's scores over all leads."""
    rows = [
        (f"{station} {DISPLAY_NAMES[cases.pollutant]}", *score_cells(cases, cases.score(cases.scored)))
        for station, record in records.items()
        for cases in record.scored
    ]
    return Table("Issued forecasts, all leads", ("", "cases", *SCORES), rows)


def as_values(record: Verification) -> dict[str, Any]:
    """Return the scores under the keys of a backtest's JSON, and the episodes. NaN is an undefined score."""
    ends = [rfc3339(time, record.raw.zone) for time in record.origins.tolist()[:1] + record.origins.tolist()[-1:]]
    return {
        "standard": record.standard.name,
        "models": record.models,
        "origins": len(record.origins),
        **dict(zip(("first", "last"), ends or (None, None), strict=True)),
        "summary": [{"pollutant": one.pollutant, **score_columns(one.score(one.scored))} for one in record.scored],
        "scores": [
            {"pollutant": cases.pollutant, "lead": lead, **score_columns(cases.score(which))}
            for cases in record.scored
            for lead in range(1, LEADS + 1)
            if (which := cases.at_lead(lead)).any()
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
