"""What the training commands share, before they import anything heavy."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from hazecast.errors import InputError

TRAIN_MODULES = ("tensorflow", "keras", "optuna", "distributed", "matplotlib")

WorkersOption = Annotated[
    int | None, Option(min=1, max=61, metavar="N", help="Local processes for trials; by default, one a core.")
]
ClusterOption = Annotated[
    str | None, Option(metavar="tcp://HOST:PORT", help="Run the trials through this Dask scheduler.")
]


def require_train_extra() -> None:
    """Say what to install if the `train` extra is missing, and quiet TensorFlow's start-up notices."""
    if missing := [module for module in TRAIN_MODULES if find_spec(module) is None]:
        raise InputError(
            f"this command needs the train extra ({', '.join(missing)} not found); "
            'install it from a checkout with: pip install ".[train]"'
        )
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def make_out_folder(folder: Path) -> None:
    """Make the folder for the results before the work is done, so that none is lost to a wrong name."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}; give another with --out") from None
