"""The model bundles installed in a state folder, and which of them each station uses.

A bundle is copied in and verified first. Only then is one small file, `active.json`, replaced to point
at it, so a crash at any step leaves either the old model or the new one.
"""

import os
import shutil
from pathlib import Path
from secrets import token_hex
from typing import Literal

from pydantic import BaseModel, ValidationError

from hazecast.errors import InputError
from hazecast.forecast.bundle import Bundle, load_bundle
from hazecast.service.database import exclusive

EVERY_STATION = "#"  # no station can have this id
STEPS_KEPT = 5


class Active(BaseModel):
    """For a station or EVERY_STATION, the folders that it has used; the last is the one in use."""

    format: Literal[1] = 1
    history: dict[str, list[str]] = {}


class Shelf:
    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir / "models"
        self.pointer = self.folder / "active.json"

    def active(self) -> Active:
        try:
            return Active.model_validate_json(self.pointer.read_bytes())
        except FileNotFoundError:
            return Active()
        except ValidationError:
            raise InputError(
                f"{self.pointer} is damaged or from a newer Hazecast; remove it and install again"
            ) from None

    def install(self, source: Path, station: str) -> Bundle:
        with exclusive(self.folder / "install.lock", "another model is being installed; wait for it"):
            active = self.active()
            target = self.folder / f"bundle-{token_hex(4)}"
            try:
                _copy(source, target)
                bundle = load_bundle(target)
            except (InputError, OSError) as error:
                shutil.rmtree(target, ignore_errors=True)
                cause = str(error).replace(str(target), str(source))
                raise InputError(f"{source} was not installed, and the model in use stays: {cause}") from None
            active.history[station] = [*active.history.get(station, []), target.name][-STEPS_KEPT:]
            self._switch(active)
            return bundle

    def roll_back(self, station: str) -> None:
        with exclusive(self.folder / "install.lock", "a model is being installed; wait for it"):
            active = self.active()
            if not active.history.get(station):
                whom = "all stations" if station == EVERY_STATION else f"station {station} alone"
                raise InputError(f"no model was installed for {whom}, so there is nothing to roll back")
            active.history[station].pop()
            self._switch(active)

    def _switch(self, active: Active) -> None:
        draft = self.pointer.with_suffix(".new")
        _write(draft, active.model_dump_json(indent=2).encode())
        draft.replace(self.pointer)
        _sync(self.folder)
        in_use = {name for names in active.history.values() for name in names}
        for folder in self.folder.glob("bundle-*"):
            if folder.name not in in_use:
                shutil.rmtree(folder, ignore_errors=True)


def _copy(source: Path, target: Path) -> None:
    from hazecast.service.unpack import unpack  # the agent never needs tarfile

    target.mkdir()
    for name, content in unpack(source):
        _write(target / name, content)
    _sync(target)


def _write(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _sync(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
