"""Simulated sensors on loopback: an HTTP server, and an analyser on a real pymodbus server."""

import asyncio
import json
import struct
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from hazecast.mqtt.embedded import free_port
from support.harness import Running

# Each takes PM2.5 and the time of the measurement, and gives the device's path and its answer.
HTTP_DEVICES = {
    "purpleair": (
        "/json",
        lambda pm25, stamp, age: {
            "SensorId": "a:b",
            "DateTime": stamp.strftime("%Y/%m/%dT%H:%M:%Sz"),
            "lat": 42.73,
            "lon": -73.69,
            "current_temp_f": 50,
            "pm2_5_atm": pm25 - 1,
            "pm2_5_atm_b": pm25 + 1,
        },
    ),
    "airrohr": (
        "/data.json",
        lambda pm25, stamp, age: {
            "age": f"{age:.0f}",
            "sensordatavalues": [{"value_type": "SDS_P2", "value": f"{pm25}"}],
        },
    ),
    "airgradient": ("/measures/current", lambda pm25, stamp, age: {"serialno": "ec", "pm02": pm25, "atmp": 10}),
    "airlink": (
        "/v1/current_conditions",
        lambda pm25, stamp, age: {
            "data": {
                "did": "1D",
                "conditions": [{"data_structure_type": 6, "pm_2p5": pm25, "last_report_time": stamp.timestamp()}],
            }
        },
    ),
    "json": ("/api?key=made-up-secret", lambda pm25, stamp, age: {"time": stamp.isoformat(), "pm25": pm25}),
}


class WebDevice(Running):
    """Serves `pages`: by path, a document, or a function that takes the request and may return one."""

    def __init__(self, pages, tls=None):
        self.pages, self.requests, self.tls, self.port, self.stopped = pages, [], tls, free_port(), Event()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def start(self):
        device = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                device.requests.append(self)
                page = device.pages.get(self.path, lambda request: request.send_error(404))
                with suppress(OSError):
                    if (document := page(self) if callable(page) else page) is not None:
                        self.send_response(200)
                        self.end_headers()
                        self.wfile.write(json.dumps(document).encode())

            def log_message(self, *arguments):
                pass

        self.stopped.clear()
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self.tls:
            self._server.socket = self.tls.wrap_socket(self._server.socket, server_side=True)
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()

    def hang(self, request):
        self.stopped.wait()


def words(code, value):
    """A value's registers, the high word first."""
    data = struct.pack(f">{code}", value)
    return list(struct.unpack(f">{len(data) // 2}H", data))


class Analyser(Running):
    """Unit 1 of a Modbus TCP server, whose tables start at address 0. `functions` are those that it was sent."""

    def __init__(self, inputs=(0,), holding=(0,), coils=(False,), discrete=(False,)):
        bits = [[SimData(0, values=list(values), datatype=DataType.BITS)] for values in (coils, discrete)]
        registers = [[SimData(0, values=list(values), datatype=DataType.REGISTERS)] for values in (holding, inputs)]
        self._device, self.functions, self.port = SimDevice(1, (*bits, *registers)), set(), free_port()
        self.url = f"modbus://127.0.0.1:{self.port}/1"

    def start(self):
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._serve(), self._loop).result()

    def stop(self):
        if not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _serve(self):
        self._server = ModbusTcpServer(self._device, address=("127.0.0.1", self.port), trace_pdu=self._trace)
        await self._server.serve_forever(background=True)

    def _trace(self, sending, pdu):
        if not sending:
            self.functions.add(pdu.function_code)
        return pdu
