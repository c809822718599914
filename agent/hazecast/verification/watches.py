"""How an alert rule would have done, by the same episode logic that the agent runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hazecast.air.hours import HOUR, LIFETIME, WEEK_HOURS
from hazecast.alerts.episodes import Episode, Evidence, RecentEvidence, advance, is_news
from hazecast.arrays import Bools, Floats, Ints
from hazecast.forecasting.distribution import LEADS

QUIET_HOURS = 6  # at or below the level, before an hour above it is an onset

During = Callable[[int], Iterable[tuple[float, RecentEvidence | None]]]  # moments of an hour; the last is its end


@dataclass(frozen=True, eq=False)
class RuleScore:
    """How one rule did. A watch is false if none of the next six hours, all observed, is above the threshold."""

    hours: int
    messages: int  # those that notify
    onsets: int
    notice: Floats  # for each onset under a watch, the hours from its issue to the start of the onset's hour
    false_watches: Bools  # for each watch that notified
    false_hours: Bools  # for each hour under a watch, renewals included
    stated: Floats  # the probability given at each hour at or below the level
    happened: Bools

    @property
    def warned(self) -> float:
        return len(self.notice) / self.onsets if self.onsets else np.nan

    @property
    def median_notice(self) -> float:
        return float(np.median(self.notice)) if len(self.notice) else np.nan

    @property
    def messages_a_week(self) -> float:
        return self.messages * WEEK_HOURS / self.hours


def share(flags: Bools) -> float:
    """Return the share of flags that are true, or NaN if there are none."""
    return float(flags.mean()) if len(flags) else np.nan


def replay(
    seen: Sequence[Evidence], probability: float, during: During | None = None
) -> Iterator[tuple[float, list[Episode]]]:
    """Yield the time and what is announced: when each hour ends and, with `during`, at moments within it."""
    episode, still_current = None, LIFETIME // HOUR - 1
    for row, evidence in enumerate(seen):
        for time, recent in during(evidence.hour) if during else [(evidence.hour + HOUR, None)]:
            closed = time >= evidence.hour + HOUR
            current = seen[max(row + closed - still_current, 0) : row + closed]
            if closed or (recent and is_news(episode, recent)):
                changes = advance("backtest", episode, current, probability, evidence.hour + HOUR * closed, recent)
                episode = changes[-1] if changes else episode
                yield time, changes


def onset_rows(seen: Sequence[Evidence]) -> Ints:
    """Return the hours above the level that follow QUIET_HOURS observed at or below it."""
    above = np.array([bool(evidence.above) for evidence in seen])
    known = np.array([evidence.value is not None for evidence in seen])
    quiet = sliding_window_view(np.pad(known & ~above, (QUIET_HOURS, 0)), QUIET_HOURS)[:-1].all(axis=1)
    return np.flatnonzero(above & quiet)


def score_rule(seen: Sequence[Evidence], probability: float) -> RuleScore:
    """Return how a rule would have done over the evidence of consecutive hours."""
    issued = np.full(len(seen), -1)  # the row after which the watch in force was issued
    since, messages = -1, 0
    for row, (_, changes) in enumerate(replay(seen, probability)):
        for episode in changes:
            if episode.notify:
                since, messages = row if episode.state == "watch" else -1, messages + 1
        issued[row] = since
    return score_watches(seen, issued, messages)


def score_watches(seen: Sequence[Evidence], issued: Ints, messages: int) -> RuleScore:
    """Return how watches did. `issued` has for each hour the row after which the one in force was issued, or -1."""
    above = np.array([bool(evidence.above) for evidence in seen])
    known = np.array([evidence.value is not None for evidence in seen])
    chances = np.array([evidence.exceedance.chance if evidence.exceedance else np.nan for evidence in seen])
    comes, judged = _count_ahead(above) > 0, _count_ahead(known) == LEADS
    before = onset_rows(seen) - 1
    forecast = judged & ~above & ~np.isnan(chances)
    return RuleScore(
        hours=len(seen),
        messages=messages,
        onsets=len(before),
        notice=(before - issued[before])[issued[before] >= 0].astype(float),
        false_watches=~comes[judged & (issued == np.arange(len(seen)))],
        false_hours=~comes[judged & (issued >= 0)],
        stated=chances[forecast],
        happened=comes[forecast],
    )


def _count_ahead(flags: Bools) -> Ints:
    """Return how many of the six hours after each are flagged."""
    return np.asarray(sliding_window_view(np.pad(flags, (0, LEADS)), LEADS)[1:].sum(axis=1))
