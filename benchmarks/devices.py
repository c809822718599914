"""Times the decoders on made-up messages: usual ones, and the most awkward that the limits allow.

python benchmarks/devices.py
"""

import json
import time
from contextlib import suppress
from datetime import UTC
from zoneinfo import ZoneInfo

from hazecast.errors import InputError
from hazecast.inputs.devices import Source, decode

VALUES = {"pm25": 81, "pm10": 95.5, "so2": 6, "no2": 54, "co": 1.1, "o3": 40}
STAMP = "2026-01-02T08:00:00+08:00"
DUST = {f"{kind}{size}": 12 for kind in ("CF", "PM", "PB") for size in ("1", "2.5", "10")}
USUAL = {
    "native sample": ("native", {"time": STAMP} | VALUES),
    "native hourly mean": ("native", {"time": STAMP, "period": 3600} | VALUES),
    "tasmota": ("tasmota", {"Time": STAMP, "PMS5003": DUST, "BME280": {"Temperature": 8, "Humidity": 70}}),
    "esphome": ("esphome", "17"),
    "line protocol": ("telegraf", "air,host=gw pm25=14.2,pm10=27i,no2=8 1767312000000000000"),
}
AWKWARD = {
    "2,000 readings": ("json", [{"time": 1_767_312_000 + 60 * row} | VALUES for row in range(2000)]),
    "2,000 long names": ("json", {f"pm25 {'a ' * 44}{field}": 1 for field in range(2000)}),
    "long names, nested": ("json", {"pm 1 " * 20: {f"{'a ' * 44}{field}": "fault" for field in range(1999)}}),
    "80,000 values": ("json", {"a": [1] * 80_000}),
    "60,000 objects": ("json", [{}] * 60_000),
    "40,000 lines": ("telegraf", "a b=1\n" * 40_000),
    "endless line": ("telegraf", "a" + ',b="' * 60_000),
    "endless nesting": ("json", "[" * 250_000),
}


def seconds(name, payload, repeats, zone):
    source, message = (
        Source(topic="yard/pm25", format=name),
        payload if isinstance(payload, str) else json.dumps(payload),
    )
    message, began = message.encode(), time.process_time()
    for _ in range(repeats):
        with suppress(InputError):
            decode(source, source.topic, message, zone=zone, arrived=1.8e9)
    return (time.process_time() - began) / repeats


if __name__ == "__main__":
    for label, case in USUAL.items():
        print(f"{label:22}{1e6 * seconds(*case, 5000, ZoneInfo('Asia/Shanghai')):8.1f} us")
    for label, case in AWKWARD.items():
        print(f"{label:22}{1e3 * seconds(*case, 1, UTC):8.1f} ms")
