"""The child process that runs Apprise: a request on each line of its input, an answer on each line of its output.

Apprise's own log may quote a URL, so an answer is only ever made of the words in this file.
"""

import json
import os
import re
import signal
import sys
from threading import Lock, Thread
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

READ_SECONDS = 15.0  # after Apprise's own 4, a slow service that did take the message would get it again
UNUSABLE = "Apprise cannot use its URL; compare it with Apprise's manual for the service"
TYPES = {"warning": NotifyType.WARNING, "unknown": NotifyType.WARNING, "clear": NotifyType.SUCCESS}


def deliver(url: str, notification: dict[str, str] | None) -> str | None:
    """Send a notification or, without one, only check the URL. Return what went wrong, if anything."""
    # By default a notification has an icon, which each phone would fetch from Apprise's repository.
    asset = AppriseAsset(app_id="Hazecast", app_desc="Hazecast", image_url_mask="", image_url_logo="", async_mode=False)
    if (service := Apprise.instantiate(url, asset)) is None:
        return UNUSABLE
    if notification is None:
        return None
    if not re.search(r"[?&]rto=", url):
        service.socket_read_timeout = max(service.socket_read_timeout, READ_SECONDS)
    result = Apprise(service, asset).notify(
        notification["body"],
        notification["title"],
        TYPES.get(notification["state"], NotifyType.INFO),
        body_format=NotifyFormat.TEXT,
    )
    return None if result else _cause(" ".join(entry.message for entry in result.logs()))


def _cause(log: str) -> str:
    if status := re.search(r"\berror=([45]\d\d)\b", log):
        return f"the service answered with HTTP status {status[1]}"
    if "connection error" in log.lower():
        return "the service could not be reached, did not answer, or refused the login"
    return "the service did not take the notification"


def main() -> None:
    """Serve each request on a thread of its own, and stop the moment that the parent is gone."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd signals both, and the agent waits for the answers
    answers, lock = sys.stdout, Lock()
    sys.stdout = sys.stderr  # whatever a service's library prints is no answer

    def serve(request: dict[str, Any]) -> None:
        try:
            problem = deliver(request["url"], request["notification"])
        except Exception as error:
            problem = f"Apprise failed with {type(error).__name__}"
        with lock:
            print(json.dumps([request["number"], problem]), file=answers, flush=True)

    for line in sys.stdin:
        Thread(target=serve, args=[json.loads(line)], daemon=True).start()
    os._exit(0)  # nobody would record a delivery made now, so it would be made twice


if __name__ == "__main__":
    main()
