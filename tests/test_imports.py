"""The rules of the layout: who may import what."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

AGENT = Path(__file__).parents[1] / "agent/hazecast"
CORE = ("air", "alerts", "forecast", "messages", "verification")
TRAINING = {"hazecast_training", "tensorflow", "keras", "optuna", "dask", "distributed"}
EDGE = {"socket", "ssl", "sqlite3", "paho", "amqtt", "apscheduler", "waitress", "typer", "rich", "pandas"}
EDGE |= {"time", "subprocess", "threading", "hazecast.service", "hazecast.cli", "hazecast.field"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def breaches(folder, forbidden):
    files = list(folder.rglob("*.py"))
    assert files
    return [
        f"{path.relative_to(AGENT)} imports {name}"
        for path in files
        for name in imports(path)
        if any(f"{name}.".startswith(f"{module}.") for module in forbidden)
    ]


def test_the_agent_never_imports_training():
    assert breaches(AGENT, TRAINING | {"pickle"}) == []


@pytest.mark.parametrize("package", CORE)
def test_the_core_imports_no_sockets_database_or_clock(package):
    assert breaches(AGENT / package, EDGE) == []


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import hazecast.service.serve, hazecast.web.server", {"pandas", "rich", "amqtt", *TRAINING}),
        (
            "from hazecast.cli.main import app; app(['--help'], standalone_mode=False)",
            {"numpy", "pydantic", "keras"},
        ),
    ],
)
def test_heavy_libraries_stay_unloaded(code, unwanted):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert unwanted & set(loaded.splitlines()[-1].split()) == set()
