"""Notification services on loopback that can refuse, hang and recover."""

import json
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

from hazecast.mqtt.embedded import free_port
from support.harness import Running, wait_for

SECRET = "s3cr3t-t0ken"


class Webhook(Running):
    """Answers with `status` once `awake` is set. `asked` holds every request, and `taken` those that got 200."""

    def __init__(self, status=200):
        self.port, self.status, self.awake, self.asked, self.taken = free_port(), status, Event(), [], []
        self.url = f"json://user:{SECRET}@127.0.0.1:{self.port}/{SECRET}"
        self.awake.set()

    def start(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status = hook.status
                hook.asked.append(body | {"arrived": time.perf_counter()})
                hook.awake.wait(60)
                if status == 200:
                    hook.taken.append(body)
                with suppress(OSError):
                    self.send_response(status)
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.awake.set()
        self._server.shutdown()
        self._server.server_close()

    def titles(self, count):
        """The titles of all that was taken, once there are `count`."""
        wait_for(lambda: len(self.taken) >= count, f"{count} notification(s)", 60)
        return [body["title"] for body in self.taken]


def route(url, *lines):
    return "\n".join(["[[notify]]", f'url = "{url}"', *lines, ""])
