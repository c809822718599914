import math
import re
import socket
import tomllib
from datetime import UTC

import pytest

from hazecast.errors import InputError
from hazecast.inputs.devices import Source, decode
from hazecast.inputs.polling import fetch
from hazecast.inputs.polling.modbus import read_device
from support import harness
from support.devices import Analyser, words

READING_FUNCTIONS = {1, 2, 3, 4}


def polled(analyser, **settings):
    source = Source(**settings | {"url": analyser.url})
    with analyser:
        (reading,) = decode(source, source.name, fetch(source), zone=UTC, arrived=1.8e9).readings
    assert analyser.functions <= READING_FUNCTIONS
    return reading


@pytest.mark.parametrize("order", ["high-first", "low-first"])
@pytest.mark.parametrize(
    ("kind", "code", "sent"),
    [
        ("float32", "f", 123.4),
        ("float64", "d", 123.4),
        ("int16", "h", -12),
        ("uint16", "H", 40000),
        ("int32", "i", -12),
        ("uint32", "I", 70000),
    ],
)
def test_types_word_order_and_scale(kind, code, sent, order):
    content = words(code, sent)[:: 1 if order == "high-first" else -1]
    register = {"address": 1, "table": "holding", "type": kind, "word_order": order, "scale": 0.1}
    assert polled(Analyser(holding=[7, *content]), registers={"pm10": register}).values == {
        "pm10": pytest.approx(sent / 10)
    }


def test_an_error_code_is_not_scaled_into_smog():
    register = {"address": 0, "type": "int16", "scale": 0.01}
    assert polled(Analyser([32767]), registers={"pm25": register}).status == {"pm25": "sentinel"}


def test_a_value_that_is_no_number_is_reported():
    with pytest.raises(InputError, match="not a finite number"):
        polled(Analyser(words("f", math.nan)), registers={"pm25": {"address": 0}})


@pytest.mark.parametrize(
    ("status", "found"),
    [
        ({"address": 0}, {}),
        ({"address": 1}, {"o3": "calibrating", "pm25": "calibrating"}),
        ({"address": 0, "table": "discrete", "good": [1], "means": "invalid", "quantities": ["o3"]}, {"o3": "invalid"}),
        ({"address": 0, "table": "holding", "mask": 0b0011}, {}),
        ({"address": 0, "table": "holding", "mask": 0b0100, "quantities": ["o3"]}, {"o3": "calibrating"}),
    ],
)
def test_zero_and_span_are_withheld(status, found):
    analyser = Analyser(words("f", 400), holding=[0b1100], coils=[False, True])
    registers = {"o3": {"address": 0, "unit": "ppb"}, "pm25": {"address": 0}}
    reading = polled(analyser, registers=registers, status_registers=[status])
    assert (reading.values["o3"], reading.status) == (pytest.approx(785.227), found)


def test_a_wrong_address_is_named():
    with pytest.raises(InputError, match="input address 500: it has no such address"):
        polled(Analyser(), registers={"pm25": {"address": 500}})


def test_a_device_that_never_answers_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = Source(url=f"modbus://127.0.0.1:{silent.getsockname()[1]}/1", registers={"pm25": {"address": 0}})
        with pytest.raises(InputError, match="no Modbus answer"):
            read_device(source, 1)


def test_the_manual_s_example():
    manual = (harness.DEPLOY.parent / "docs" / "devices.md").read_text("utf-8")
    (example,) = re.findall(r"```toml\n([^`]*modbus://[^`]*)```", manual)
    (table,) = tomllib.loads(example)["station"]["source"]
    ((quantity, register),) = table["registers"].items()
    for zeroing in (False, True):
        analyser = Analyser(
            [0] * register["address"] + words("f", 10), discrete=[False] * 20 + [zeroing] + [False] * 15
        )
        assert polled(analyser, **table).status == ({quantity: "calibrating"} if zeroing else {})
