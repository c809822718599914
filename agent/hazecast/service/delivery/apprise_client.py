"""Sends notifications through Apprise, in a child process that lives only while one is under way.

That keeps Apprise's 30 MB out of the agent, and a service that never finishes can be cut off.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import asdict
from itertools import count
from threading import Lock, Thread

from hazecast.notifications.wording import Notification

GIVE_UP_SECONDS = 45
Answers = dict[int, Future[str | None]]


class AppriseClient:
    """Any number of threads may send at once. They share one child, whose command line holds no URL."""

    def __init__(self) -> None:
        self._lock, self._numbers, self._closed = Lock(), count(), False
        self._child: subprocess.Popen[bytes] | None = None
        self._answers: Answers = {}

    def send(self, url: str, notification: Notification | None) -> str | None:
        """Send a notification or, with None, only check the URL. Return what went wrong, in words without secrets."""
        number, answer = next(self._numbers), Future[str | None]()
        request = {"number": number, "url": url, "notification": asdict(notification) if notification else None}
        try:
            with self._lock:
                if self._closed:
                    return "the agent is stopping"
                child = self._child = self._child or self._start()
                self._answers[number] = answer
                assert child.stdin
                child.stdin.write(json.dumps(request).encode() + b"\n")
                child.stdin.flush()
            return answer.result(GIVE_UP_SECONDS)
        except TimeoutError:
            return f"the service did not finish in {GIVE_UP_SECONDS} s"
        except OSError as error:
            return f"Apprise could not be started ({error.strerror})"
        finally:
            with self._lock:
                self._answers.pop(number, None)
                if not self._answers:
                    self._stop()

    def close(self) -> None:
        """Cut off what is under way, and send no more."""
        with self._lock:
            self._closed = True
            self._stop()

    def _start(self) -> subprocess.Popen[bytes]:
        # -P keeps the working folder off the import path. In a session of its own, Ctrl-C reaches only the agent.
        command, pipe = [sys.executable, "-P", "-m", f"{__package__}.apprise_process"], subprocess.PIPE
        child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True)  # noqa: S603
        self._answers = {}
        Thread(target=self._read, args=[child, self._answers], name="apprise", daemon=True).start()
        return child

    def _stop(self) -> None:
        if self._child:
            self._child.kill()
            self._child = None

    def _read(self, child: subprocess.Popen[bytes], answers: Answers) -> None:
        with suppress(OSError), child:  # a request may be left in the pipe of a child that died
            for line in child.stdout or ():
                number, problem = json.loads(line)
                if answer := answers.get(number):
                    answer.set_result(problem)
            with self._lock:
                if self._child is child:
                    self._child = None
                for answer in answers.values():
                    if not answer.done():
                        answer.set_result("Apprise stopped before it had an answer")


def send_to_all(urls: Sequence[str], notification: Notification | None) -> list[str | None]:
    """Send to all URLs at once, or only check them, and return what went wrong with each."""
    with ThreadPoolExecutor(max(len(urls), 1)) as threads, closing(AppriseClient()) as client:
        return list(threads.map(lambda url: client.send(url, notification), urls))
