"""How much sooner a rule would have warned from a file's samples, and at what cost in messages."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hazecast.air.flags import INVALID, REPEATING
from hazecast.air.hours import HOUR
from hazecast.air.quality import Checked
from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.air.samples import MAX_GAP, Samples
from hazecast.alerts.early import EarlyAssessment, Minutes
from hazecast.alerts.episodes import Episode, Evidence, RecentEvidence
from hazecast.alerts.rules import Threshold
from hazecast.aqi.standards import Standard
from hazecast.arrays import Floats, Ints
from hazecast.verification.watches import onset_rows, replay

STRONG = 1.5  # an onset is strong if its hour reaches this multiple of the level


@dataclass(frozen=True, eq=False)
class EarlyScore:
    """One rule with early alerts, beside the same rule on closed hours alone."""

    gains: Floats  # for each strong onset, the minutes by which its warning came sooner
    early_warnings: int
    unconfirmed: int  # those of them whose episode had no hour above the level
    messages: int  # those that notify
    hourly_messages: int

    @property
    def median_gain(self) -> float:
        return float(np.median(self.gains)) if len(self.gains) else np.nan

    @property
    def extra_messages(self) -> float:
        """The share by which early alerts add to the messages."""
        return self.messages / self.hourly_messages - 1 if self.hourly_messages else np.nan


def minutes_of(samples: Mapping[str, Samples], checked: Checked) -> Minutes | None:
    """Return the last minutes as the agent would have seen them, at the end of each minute that has a sample."""
    series = {pollutant: own.by_minute() for pollutant, own in samples.items()}
    times = np.unique(np.concatenate([[], *(60 * np.ceil(own.ends / 60) for own in series.values())]))
    times = times[(times > checked.hours.start) & (times <= checked.hours.last + HOUR)]
    if not len(times):
        return None
    last_closed = ((times - 1 - checked.hours.start) // HOUR).astype(np.int64) - 1
    live = np.full((len(times), len(POLLUTANTS)), np.nan)
    sources: dict[str, list[tuple[Samples, Ints]]] = {}
    for pollutant, own in series.items():
        newest, column = own.ends.searchsorted(times, "right") - 1, COLUMN[pollutant]
        means = own.live()[newest]
        faulty = checked.flags[last_closed, column] & (INVALID | REPEATING) > 0
        stuck = faulty & np.isclose(means, checked.raw.values[last_closed, column])
        live[:, column] = np.where((newest >= 0) & (times - own.ends[newest] <= MAX_GAP) & ~stuck, means, np.nan)
        sources[pollutant] = [(own, newest)]
    return Minutes.of(times, live, np.zeros(live.shape, bool), sources)


def score_early(
    threshold: Threshold, standard: Standard, probability: float, seen: Sequence[Evidence], minutes: Minutes
) -> EarlyScore:
    """Return how a rule would have done over the evidence of consecutive hours, and their minutes."""
    assessment = EarlyAssessment(threshold, standard, minutes)
    times, sustained = minutes.times, assessment.sustained

    def during(hour: int) -> Iterator[tuple[float, RecentEvidence | None]]:
        first, stop = times.searchsorted([hour, hour + HOUR], "right").tolist()
        for moment in first + np.flatnonzero(sustained[first:stop]):
            if times[moment] < hour + HOUR:
                yield float(times[moment]), assessment.at(moment, hour)
        heard = stop > 0 and hour + HOUR - times[stop - 1] <= MAX_GAP
        yield hour + HOUR, assessment.at(stop - 1, hour + HOUR) if heard else None

    early, hourly = (
        [(time, episode) for time, changes in replay(seen, probability, each) for episode in changes]
        for each in (during, None)
    )
    strong = [seen[row].hour for row in onset_rows(seen) if (seen[row].value or 0) >= STRONG * threshold.above]
    ends = np.array(strong, float) + HOUR
    # Closed hours alone may warn an hour later still, or never. That is not counted as a gain.
    gains = np.maximum(ends - np.maximum(_warned_since(early, ends), ends - HOUR), 0) / 60
    raised = {episode.id for _, episode in early if episode.early and episode.warned}
    borne_out = {episode.id for _, episode in early if episode.evidence.above and not episode.evidence.minutes}
    counts = (sum(episode.notify for _, episode in updates) for updates in (early, hourly))
    return EarlyScore(gains, len(raised), len(raised - borne_out), *counts)


def _warned_since(updates: Sequence[tuple[float, Episode]], times: Floats) -> Floats:
    """Return when the warning in force at each time was issued; infinity where there is none."""
    since = [np.inf]
    for time, episode in updates:
        since.append(min(since[-1], time) if episode.state == "warning" else np.inf)
    return np.array(since)[np.searchsorted([time for time, _ in updates], times, "right")]
