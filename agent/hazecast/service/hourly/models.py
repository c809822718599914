"""The models that the running agent has loaded, and the pipeline that serves each station."""

import logging
from pathlib import Path

from hazecast.config.schema import Config
from hazecast.errors import HazecastError
from hazecast.forecasting.bundle import load_bundle
from hazecast.pipeline.run import Pipeline
from hazecast.service.health import AgentHealth
from hazecast.storage.model_registry import EVERY_STATION, InstallHistory, ModelRegistry

log = logging.getLogger(__name__)

Pipelines = dict[Path | None, Pipeline]  # by the bundle's folder


class LoadedModels:
    """Follows the model registry. A bundle that fails to load gives way to the one before it."""

    def __init__(self, config: Config, health: AgentHealth) -> None:
        self._standard, self._health = config.standard, health
        self._registry = ModelRegistry(config.state_dir, config.model)
        self._with_neighbours = any(station.uses_neighbours for station in config.stations)
        self._version: tuple[int, int] | None = (0, 0)
        self._loaded: Pipelines = {}
        self._by_station: dict[str, Pipeline] = {}

    def pipeline(self, station: str) -> Pipeline:
        return self._by_station.get(station, self._by_station[EVERY_STATION])

    def refresh(self) -> bool:
        """Load what has been installed or rolled back since the last call, and return whether anything was."""
        if (version := self._registry.version()) == self._version:
            return False
        self._version = version

        problems: list[str] = []
        try:
            installs = self._registry.installs()
        except (HazecastError, OSError) as error:
            installs, problems = InstallHistory(), [str(error)]
        earlier, self._loaded = self._loaded, {}
        self._by_station = {
            station: self._first_that_loads(self._registry.candidates(station, installs), earlier, problems)
            for station in (EVERY_STATION, *installs.history)
        }
        self._health.report("model", problems[0] if problems else None)
        return True

    def _first_that_loads(self, folders: list[Path | None], earlier: Pipelines, problems: list[str]) -> Pipeline:
        for folder in folders:
            if folder in earlier:
                self._loaded[folder] = earlier[folder]
            try:
                if folder not in self._loaded:
                    bundle = load_bundle(folder, neighbours=self._with_neighbours)
                    self._loaded[folder] = Pipeline(self._standard, bundle)
                    log.info("loaded the model %s", bundle.name)
                return self._loaded[folder]
            except (HazecastError, OSError) as error:
                problems.append(f"{error}; the model before it is used, or else the fallback")
        return Pipeline(self._standard, None)
