"""What is loaded at run time. The layers themselves are checked by `lint-imports`."""

import subprocess
import sys

import pytest

TRAINING = {"hazecast_training", "tensorflow", "keras", "optuna", "dask", "distributed"}


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        (
            "import hazecast.cli.commands.run, hazecast.app, hazecast.web.server",
            {"pandas", "rich", "amqtt", "chardet", *TRAINING},
        ),
        ("import hazecast", {"numpy", "pandas", "pydantic"}),
        (
            "from hazecast.cli.parser import app; app(['--help'], standalone_mode=False)",
            {"numpy", "pydantic", "keras"},
        ),
    ],
)
def test_heavy_libraries_stay_unloaded(code, unwanted):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert unwanted & set(loaded.splitlines()[-1].split()) == set()
