"""The model bundles installed in a state folder, and which of them each station uses.

A bundle is copied in and verified first. Only then is one small file, `active.json`, replaced to point
at it, so a crash at any step leaves either the old model or the new one.
"""

import shutil
from pathlib import Path
from secrets import token_hex
from typing import Literal

from pydantic import BaseModel, ValidationError

from hazecast.errors import InputError
from hazecast.forecasting.bundle import Bundle, load_bundle
from hazecast.storage.files import replace_file, sync_folder, write_synced
from hazecast.storage.locks import exclusive

EVERY_STATION = "#"  # no station can have this id
STEPS_KEPT = 5


class InstallHistory(BaseModel):
    """The folders that a station, or EVERY_STATION, has used. The last is the one in use."""

    format: Literal[1] = 1
    history: dict[str, list[str]] = {}


class ModelRegistry:
    """The folder `models` of a state folder. `configured` is the bundle that the configuration names, if any."""

    def __init__(self, state_dir: Path, configured: Path | None = None) -> None:
        self.folder, self._configured = state_dir / "models", configured
        self.pointer = self.folder / "active.json"

    def version(self) -> tuple[int, int] | None:
        """Return a value that changes with each install and rollback."""
        try:
            stat = self.pointer.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_mtime_ns

    def candidates(self, station: str, installs: InstallHistory) -> list[Path | None]:
        """Return the folders of the bundles that a station may use, the best first. None is the starter."""
        names = [*installs.history.get(EVERY_STATION, []), *installs.history.get(station, [])]
        return [*(self.folder / name for name in reversed(names)), *filter(None, [self._configured]), None]

    def resolve(self, station: str = EVERY_STATION) -> Path | None:
        """Return the folder of the bundle that applies to a station. None is the starter."""
        return self.candidates(station, self.installs())[0]

    def stations_with_own_model(self) -> list[str]:
        return [station for station, used in self.installs().history.items() if used and station != EVERY_STATION]

    def installs(self) -> InstallHistory:
        try:
            return InstallHistory.model_validate_json(self.pointer.read_bytes())
        except FileNotFoundError:
            return InstallHistory()
        except ValidationError:
            raise InputError(
                f"{self.pointer} is damaged or from a newer Hazecast; remove it and install again"
            ) from None

    def install(self, source: Path, station: str) -> Bundle:
        with exclusive(self.folder / "install.lock", "another model is being installed; wait for it"):
            installs = self.installs()
            target = self.folder / f"bundle-{token_hex(4)}"
            try:
                _copy(source, target)
                bundle = load_bundle(target)
            except (InputError, OSError) as error:
                shutil.rmtree(target, ignore_errors=True)
                cause = str(error).replace(str(target), str(source))
                raise InputError(f"{source} was not installed, and the model in use stays: {cause}") from None
            installs.history[station] = [*installs.history.get(station, []), target.name][-STEPS_KEPT:]
            self._switch(installs)
            return bundle

    def roll_back(self, station: str) -> None:
        with exclusive(self.folder / "install.lock", "a model is being installed; wait for it"):
            installs = self.installs()
            if not installs.history.get(station):
                whom = "all stations" if station == EVERY_STATION else f"station {station} alone"
                raise InputError(f"no model was installed for {whom}, so there is nothing to roll back")
            installs.history[station].pop()
            self._switch(installs)

    def rename_station(self, old: str, new: str) -> None:
        """Hand a station's own models to its new id. Any that the new id already has stay on top."""
        with exclusive(self.folder / "install.lock", "a model is being installed; wait for it"):
            installs = self.installs()
            if old in installs.history:
                installs.history[new] = [*installs.history.pop(old), *installs.history.get(new, [])][-STEPS_KEPT:]
                self._switch(installs)

    def _switch(self, installs: InstallHistory) -> None:
        replace_file(self.pointer, installs.model_dump_json(indent=2).encode())
        in_use = {name for names in installs.history.values() for name in names}
        for folder in self.folder.glob("bundle-*"):
            if folder.name not in in_use:
                shutil.rmtree(folder, ignore_errors=True)


def _copy(source: Path, target: Path) -> None:
    from hazecast.storage.unpack import unpack

    target.mkdir()
    for name, content in unpack(source):
        write_synced(target / name, content)
    sync_folder(target)
