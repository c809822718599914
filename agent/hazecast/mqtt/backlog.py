"""Tells whether the broker may still have old messages queued for the agent.

A broker hands a client its messages in order. So when the agent's own heartbeat comes back, everything that was
published before it has arrived, and what follows is no older than the heartbeat.
"""

import time

QUIET_SECONDS = 2
PATIENCE_SECONDS = 20
BACKLOG_SECONDS = 300
HEARTBEATS_AWAITED = 5


class BacklogTracker:
    """Follows the heartbeats that went out and came back, and the silences between messages."""

    def __init__(self) -> None:
        self.caught_up = 0.0  # the last time at which the broker is known to have had no backlog
        self.connecting = True  # until the backlog of the newest connection is in
        self._heartbeats: dict[bytes, float] = {}
        self._quiet_since = self._waiting_since = time.monotonic()

    @property
    def catching_up(self) -> bool:
        """Whether readings may be on their way, so that it is too early to close an hour or call a sensor silent."""
        return self.connecting and time.monotonic() - self._waiting_since < PATIENCE_SECONDS

    def is_behind(self, now: float) -> bool:
        """Return whether a message that arrives now may have been published long ago."""
        return now - self.caught_up > BACKLOG_SECONDS

    def on_connect(self, now: float, *, session_kept: bool) -> None:
        if not self.connecting:
            self.connecting, self._waiting_since = True, time.monotonic()
        self._heartbeats = {}
        self.on_traffic()
        if not session_kept:
            self.caught_up = now

    def on_heartbeat_sent(self, payload: bytes, now: float) -> None:
        self._heartbeats = dict([*self._heartbeats.items(), (payload, now)][-HEARTBEATS_AWAITED:])

    def on_heartbeat_received(self, payload: bytes) -> bool:
        """Note that a heartbeat has come back, and return whether it was awaited."""
        if awaited := payload in self._heartbeats:
            self.on_drained(self._heartbeats.pop(payload))
        return awaited

    def on_drained(self, moment: float) -> None:
        """Note that all that was published before a moment has arrived."""
        self.caught_up, self.connecting = moment, False

    def on_traffic(self) -> None:
        """Count silence from now: a message came, or acknowledgements went that the broker may have waited for."""
        self._quiet_since = time.monotonic()

    def on_idle(self, now: float) -> None:
        """Take a long silence for the end of the backlog, since a full queue or an ACL may hold a heartbeat back."""
        if time.monotonic() - self._quiet_since > QUIET_SECONDS:
            self.on_drained(now)

    def on_clock_step(self, step: float) -> None:
        self.caught_up += step
        self._heartbeats = {payload: sent + step for payload, sent in self._heartbeats.items()}
