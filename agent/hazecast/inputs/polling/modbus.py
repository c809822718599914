"""Reads an analyser's registers over Modbus TCP. It sends the four reading functions and no other."""

import asyncio
import json
import logging
import math

from hazecast.errors import InputError
from hazecast.inputs.devices import Source
from hazecast.inputs.devices.urls import modbus_address

try:
    from pymodbus.client import AsyncModbusTcpClient
    from pymodbus.exceptions import ModbusException
except ModuleNotFoundError:
    raise InputError("a modbus:// source needs pymodbus; install it with: pip install 'hazecast[modbus]'") from None

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it would repeat each failure, with a dump of frames

_REFUSALS = {
    1: "it has no such table",
    2: "it has no such address; addresses count from 0",
    10: "the gateway has no path to this unit",
    11: "this unit does not answer the gateway",
}


def read_device(source: Source, timeout: float) -> bytes:
    """Return the source's values and statuses as a JSON payload."""
    try:
        return json.dumps(asyncio.run(asyncio.wait_for(_read_all(source, timeout), timeout))).encode()
    except (TimeoutError, ModbusException):
        raise InputError("it gives no Modbus answer; check the url's port and unit, and the device") from None


async def _read_all(source: Source, timeout: float) -> dict[str, object]:
    host, port, unit = modbus_address(source.url or "")
    # A connection for each poll, since analysers take few, and the station's logger needs one too.
    async with AsyncModbusTcpClient(host, port=port, timeout=timeout / 2, retries=0, reconnect_delay=0) as client:
        if not client.connected:
            raise InputError("cannot connect; check the url, and the device's power and network")
        # The status is read on both sides of the values, which a span may have begun or ended between.
        payload = await _statuses(client, unit, source)
        for quantity, register in source.registers.items():
            value = register.value(await _read(client, unit, register.table, register.address, register.count))
            payload[quantity] = {"value": value if math.isfinite(value) else str(value), "unit": register.unit}
        return payload | await _statuses(client, unit, source)


async def _statuses(client: AsyncModbusTcpClient, unit: int, source: Source) -> dict[str, object]:
    found: dict[str, object] = {}
    for status in source.status_registers:
        (content,) = await _read(client, unit, status.table, status.address, 1)
        found = {f"{q}_status": status.means for q in source.registers if status.withholds(q, content)} | found
    return found


async def _read(client: AsyncModbusTcpClient, unit: int, table: str, address: int, count: int) -> list[int]:
    read = {
        "coil": client.read_coils,
        "discrete": client.read_discrete_inputs,
        "input": client.read_input_registers,
        "holding": client.read_holding_registers,
    }[table]
    answer = await read(address, count=count, device_id=unit)
    if answer.isError():
        code = getattr(answer, "exception_code", 0)
        cause = _REFUSALS.get(code, f"Modbus exception {code}; check the url's unit")
        raise InputError(f"it refuses {table} address {address}: {cause}")
    contents = list(map(int, answer.bits if table in ("coil", "discrete") else answer.registers))[:count]
    if len(contents) < count:
        raise InputError(f"its answer for {table} address {address} is cut short")
    return contents
