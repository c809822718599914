"""A model bundle: a folder with an LSTM per pollutant, the neighbour network, the outlook model, and a manifest."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from io import BufferedReader
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Float32Array
from hazecast.errors import InputError
from hazecast.forecasting.daily.outlook import OutlookModel, load_outlook
from hazecast.forecasting.hourly.formats import FORMATS, ModelFormat
from hazecast.forecasting.hourly.network import TfliteNetwork

STARTER = Path(__file__).with_name("starter")
MANIFEST, KNOWN, OUTLOOK, WEIGHTS = "manifest.json", "known.npz", "outlook.npz", "weights.npz"
NEIGHBOURS = "neighbours"  # the name of the network that all pollutants share
MODEL_FILES = {name: f"{name}.tflite" for name in (*POLLUTANTS, NEIGHBOURS)}
FILES = (*MODEL_FILES.values(), KNOWN, OUTLOOK, WEIGHTS)
MAX_FILE_BYTES = 16_000_000
TOLERANCE = 0.02  # of a case's disagreement: processors round differently


@dataclass(frozen=True, eq=False)
class Bundle:
    """A bundle that has been loaded and verified."""

    folder: Path
    manifest: dict[str, Any]
    networks: dict[str, TfliteNetwork]  # by pollutant, and NEIGHBOURS
    outlook: OutlookModel | None

    @property
    def name(self) -> str:
        """Differs whenever a file does."""
        return str(self.manifest["name"])

    @property
    def site_span(self) -> tuple[float, float] | None:
        """The first and the last hour that `hazecast train` was given. None for a starter."""
        if "against" not in self.manifest:
            return None
        first, last = (datetime.fromisoformat(self.manifest["data"][key]).timestamp() for key in ("first", "last"))
        return first, last

    @property
    def format(self) -> ModelFormat:
        return FORMATS[self.manifest["format"]]


def load_bundle(folder: Path | None = None, *, neighbours: bool = True) -> Bundle:
    """Load the bundle in `folder`, or the starter, and prove that it computes what it did when exported.

    An agent whose stations have no `neighbours` leaves that network out, to save its memory.
    """
    folder = folder or STARTER
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} has no {MANIFEST}; name a folder that `hazecast train --out` wrote")
    try:
        bundle = _load(folder, {*FILES} - {WEIGHTS} - (set() if neighbours else {MODEL_FILES[NEIGHBOURS]}))
        if neighbours and NEIGHBOURS not in bundle.networks:  # it adjusts any LSTMs' forecasts, so the starter's serves
            bundle.networks.update(_load(STARTER, (MODEL_FILES[NEIGHBOURS],)).networks)
        return bundle
    except (OSError, ValueError, RuntimeError, LookupError, TypeError, EOFError, BadZipFile) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"the model in {folder} cannot be used: {cause}; copy or train it again") from None


def checksum(content: bytes) -> str:
    """Return the SHA-256 of a file's content."""
    return hashlib.sha256(content).hexdigest()


def known_inputs(network: str) -> str:
    """Return the key, in KNOWN, of the inputs whose answers a network must repeat."""
    return "neighbour_inputs" if network == NEIGHBOURS else "inputs"


def disagreement(moves: Float32Array, expected: Float32Array) -> Float32Array:
    """Return for each case how far a network's answer is from the expected one."""
    return np.asarray((np.abs(moves - expected) / (1 + np.abs(expected))).mean(axis=(1, 2)))


def _load(folder: Path, wanted: Collection[str]) -> Bundle:
    manifest = json.loads(_read(folder / MANIFEST))
    if manifest["format"] not in FORMATS:
        raise ValueError(f"its format is {manifest['format']!r}, and this Hazecast reads up to format {max(FORMATS)}")
    checksums = dict(manifest["checksums"])
    if not isinstance(manifest["name"], str) or not {KNOWN} <= set(checksums) <= set(FILES):
        raise ValueError(f"its {MANIFEST} does not describe a bundle")
    for name, expected in checksums.items():
        with _open(folder / name) as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != expected:
                raise ValueError(f"{name} does not match its checksum")
    contents = {name: _read(folder / name) for name in checksums if name in wanted}
    networks = {p: TfliteNetwork(contents[name]) for p, name in MODEL_FILES.items() if name in contents}
    with np.load(folder / KNOWN) as known:
        for name, network in networks.items():
            inputs = known[known_inputs(name)]
            # The first case runs again after the others, which shows state kept between calls.
            order = [*range(len(inputs)), 0]
            if not disagreement(network(inputs[order]), known[name][order]).max() <= TOLERANCE:
                raise ValueError(f"{MODEL_FILES[name]} does not give its known output")
    return Bundle(folder, manifest, networks, load_outlook(folder / OUTLOOK) if OUTLOOK in contents else None)


def _read(path: Path) -> bytes:
    with _open(path) as file:
        return file.read()


def _open(path: Path) -> BufferedReader:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path.name} is over {MAX_FILE_BYTES // 10**6} MB")
    return path.open("rb")
