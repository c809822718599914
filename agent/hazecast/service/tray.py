"""Messages that have been heard and are not yet saved, and so not yet acknowledged.

Each commit wears an SD card, so a steady trickle of samples waits here for the agent's next round.
"""

import time
from collections.abc import Callable

from hazecast.service.link import Letter

MOST_BYTES, LETTER_BYTES = 8_000_000, 300
MOST_WAITING = 15  # by default Mosquitto stops sending at 20 unacknowledged
TRICKLE_SECONDS = (0.5, 90)  # since the last save


class Tray:
    def __init__(self) -> None:
        self.letters: list[Letter] = []
        self._bytes = self._judged = 0
        self._emptied_at = float("-inf")

    def add(self, letter: Letter) -> bool:
        """Says whether there was room. The broker itself limits all that it wants acknowledged."""
        if letter.qos == 0 and self._bytes > MOST_BYTES:
            return False
        self.letters.append(letter)
        self._bytes += LETTER_BYTES + len(letter.payload)
        return True

    def may_wait(self, can_wait: Callable[[Letter], bool]) -> bool:
        """Not if they came on the heels of an acknowledgement, which the broker may have been waiting for,
        nor after a silence, when somebody may be watching for them."""
        soonest, latest = TRICKLE_SECONDS
        if len(self.letters) >= MOST_WAITING or not soonest < time.monotonic() - self._emptied_at < latest:
            return False
        if not all(map(can_wait, self.letters[self._judged :])):
            return False
        self._judged = len(self.letters)
        return True

    def empty(self) -> None:
        self.letters, self._bytes, self._judged, self._emptied_at = [], 0, 0, time.monotonic()
