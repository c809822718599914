"""Where a Modbus device keeps its values and its status, and what the registers' contents mean."""

import struct
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from hazecast.inputs.devices.settings import Quantity, Settings

Address = Annotated[int, Field(ge=0, le=65535)]  # as sent, so counted from 0

_STRUCT_CODES = {"float32": "f", "float64": "d", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I"}
_NO_VALUE = {"int16": (-32768, 32767), "uint16": (65535,), "int32": (-2147483648,)}


class Register(Settings):
    """One quantity's place and coding."""

    address: Address
    table: Literal["input", "holding"] = "input"
    type: Literal["float32", "float64", "int16", "uint16", "int32", "uint32"] = "float32"
    word_order: Literal["high-first", "low-first"] = "high-first"
    scale: float = Field(default=1, gt=0)
    unit: str | None = None

    @property
    def count(self) -> int:
        """How many 16-bit registers the value takes."""
        return struct.calcsize(f">{_STRUCT_CODES[self.type]}") // 2

    def value(self, words: Sequence[int]) -> float:
        """Return the number that the registers hold, times the scale."""
        data = struct.pack(f">{self.count}H", *(words if self.word_order == "high-first" else words[::-1]))
        (number,) = struct.unpack(f">{_STRUCT_CODES[self.type]}", data)
        if number in _NO_VALUE.get(self.type, ()):  # scaled, an error code could pass for smog
            return float(number)
        return float(f"{number * self.scale:.7g}")  # a float32 holds 999.9 as 999.90002


class StatusRegister(Settings):
    """A coil or register that says when the values are not of real air: whenever it is not one of `good`."""

    address: Address
    table: Literal["coil", "discrete", "input", "holding"] = "coil"
    mask: int = Field(default=0xFFFF, ge=1, le=0xFFFF)
    good: tuple[int, ...] = (0,)
    means: Literal["calibrating", "maintenance", "invalid"] = "calibrating"
    quantities: tuple[Quantity, ...] | None = None

    def withholds(self, quantity: str, content: int) -> bool:
        return content & self.mask not in self.good and (self.quantities is None or quantity in self.quantities)
