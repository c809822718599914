"""The models that the running agent has loaded, and which one serves each station."""

import logging
from pathlib import Path

from hazecast.errors import HazecastError
from hazecast.forecast.bundle import Bundle, load_bundle
from hazecast.forecast.forecaster import Forecaster
from hazecast.service.config import Config
from hazecast.service.shelf import EVERY_STATION, Active, Shelf
from hazecast.service.vitals import Vitals

log = logging.getLogger(__name__)


def candidates(config: Config, active: Active, station: str) -> list[Path | None]:
    """A station's bundles, best first. None is the starter."""
    names = [*active.history.get(EVERY_STATION, []), *active.history.get(station, [])]
    installed = [Shelf(config.state_dir).folder / name for name in reversed(names)]
    return [*installed, *([config.model] if config.model else []), None]


class Models:
    def __init__(self, config: Config, vitals: Vitals) -> None:
        self._config, self._vitals, self._shelf = config, vitals, Shelf(config.state_dir)
        self._seen: tuple[int, int] | None = (0, 0)
        self._loaded: dict[Path | None, tuple[Bundle, Forecaster]] = {}
        self._chosen: dict[str, tuple[Bundle | None, Forecaster]] = {}

    def bundle(self, station: str) -> Bundle | None:
        return self._chosen.get(station, self._chosen[EVERY_STATION])[0]

    def forecaster(self, station: str) -> Forecaster:
        return self._chosen.get(station, self._chosen[EVERY_STATION])[1]

    def refresh(self) -> bool:
        """Follows installs and rollbacks, and says whether there was one."""
        try:
            stat = self._shelf.pointer.stat()
            version = (stat.st_ino, stat.st_mtime_ns)
        except OSError:
            version = None
        if version == self._seen:
            return False
        self._seen = version
        problems: list[str] = []
        try:
            active = self._shelf.active()
        except (HazecastError, OSError) as error:
            active, problems = Active(), [str(error)]
        earlier, self._loaded = self._loaded, {}
        self._chosen = {
            station: self._first_that_loads(candidates(self._config, active, station), earlier, problems)
            for station in (EVERY_STATION, *active.history)
        }
        self._vitals.report("model", problems[0] if problems else None)
        return True

    def _first_that_loads(
        self,
        folders: list[Path | None],
        earlier: dict[Path | None, tuple[Bundle, Forecaster]],
        problems: list[str],
    ) -> tuple[Bundle | None, Forecaster]:
        for folder in folders:
            if folder in earlier:
                self._loaded[folder] = earlier[folder]
            try:
                if folder not in self._loaded:
                    bundle = load_bundle(folder)
                    self._loaded[folder] = (bundle, Forecaster(bundle))
                    log.info("loaded the model %s", bundle.name)
                return self._loaded[folder]
            except (HazecastError, OSError) as error:
                problems.append(f"{error}; the model before it is used, or else the fallback")
        return None, Forecaster(None)
