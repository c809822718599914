"""How the agent is doing: its counters and present problems, and a log that cannot be flooded."""

import logging
import time
from collections import Counter
from dataclasses import dataclass, field

from hazecast.text import one_line

log = logging.getLogger(__name__)

STALLED_SECONDS = 60
LOG_PAUSE_SECONDS = 60
REASONS = ("unreadable", "field", "value", "retained", "backlog", "clock", "flood", "device_limit", "replay", "poll")


@dataclass
class AgentHealth:
    """The agent's counters and problems. Only its loop writes them; other threads copy a mapping to walk it."""

    connected: bool = False
    last_tick: float = field(default_factory=time.monotonic)
    totals: Counter[str] = field(default_factory=Counter)  # messages, readings, hours, published, outbox_dropped...
    rejected: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys(REASONS, 0)))
    station_rejected: dict[str, Counter[str]] = field(default_factory=dict)
    last_rejection: dict[str, str] = field(default_factory=dict)
    live: dict[str, bytes] = field(default_factory=dict)  # each station's newest `live` message, which is never stored
    delays: dict[str, float] = field(default_factory=dict)  # each station's `LiveAir.delay`
    problems: dict[str, str] = field(default_factory=dict)  # by part: broker, storage, database, model, agent
    _logged: dict[str, tuple[float, int]] = field(default_factory=dict)

    @property
    def loop_alive(self) -> bool:
        return time.monotonic() - self.last_tick < STALLED_SECONDS

    @property
    def working(self) -> bool:
        """Readings that are sent now would be heard and saved, and their alerts delivered."""
        return self.loop_alive and self.connected and not ("storage" in self.problems or "delivery" in self.problems)

    def reject(self, station: str, reason: str, detail: str, count: int = 1) -> None:
        self.rejected[reason] += count
        self.station_rejected.setdefault(station, Counter())[reason] += count
        self.last_rejection[station] = detail = one_line(detail)
        self.warn(reason, f"{station}: rejected ({reason}): {detail}")

    def warn(self, kind: str, text: str, *, error: Exception | None = None) -> None:
        """Log one line a minute of each kind, and count the rest into the next."""
        last, skipped = self._logged.get(kind, (-LOG_PAUSE_SECONDS, 0))
        if time.monotonic() - last < LOG_PAUSE_SECONDS:
            self._logged[kind] = (last, skipped + 1)
        else:
            self._logged[kind] = (time.monotonic(), 0)
            more = f" ({skipped} more like it since the last report)" if skipped else ""
            log.warning("%s%s", text, more, exc_info=error)

    def report(self, part: str, problem: str | None) -> None:
        """Set or clear a part's problem, and log the change."""
        if problem is None:
            if self.problems.pop(part, None):
                log.info("%s: working again", part)
        elif self.problems.get(part) != problem:
            self.problems[part] = problem
            log.error("%s: %s", part, problem)
