"""The parts of the agent that work on an open database. They are made anew after a storage failure."""

from hazecast.config.schema import Config
from hazecast.config.stations import StationRegistry
from hazecast.service.clock_steps import ClockRepair
from hazecast.service.health import AgentHealth
from hazecast.service.hourly.models import LoadedModels
from hazecast.service.hourly.worker import Worker
from hazecast.service.ingest.recorder import Recorder
from hazecast.service.live.monitor import LiveMonitor
from hazecast.service.timing import EARLIEST
from hazecast.storage.store import Store


class StoreSession:
    """An open store, the recorder that fills it, and the worker that turns it into messages."""

    def __init__(
        self, config: Config, registry: StationRegistry, models: LoadedModels, health: AgentHealth, now: float
    ) -> None:
        self.store = store = Store(config.state_dir)
        try:
            registry.restore_device_stations(store.stations.of_devices())
            self._clock_repair = ClockRepair(store, registry)
            with store.transaction():  # also shows that the disk takes writes again
                self._clock_repair.after_step(0, now)
                store.set_meta("opened", now)
                if not config.home_assistant:
                    store.outbox.clear_foreign()
        except BaseException:
            store.close()
            raise
        self.recorder = Recorder(store, registry, health)
        self.worker = Worker(config, store, registry, models, health)
        self.live = LiveMonitor(config, store, registry, self.worker, health)

    def work(self, now: float, *, clock_step: float, periodic: bool) -> None:
        """Do one slice of the work that is due, inside the caller's transaction."""
        if clock_step:
            self._clock_repair.after_step(clock_step, now)
            self.worker.neighbours.reload(now)
            self.live.on_clock_step()
        if now < EARLIEST:
            return
        if periodic:
            self._clock_repair.as_time_passes(now)
            self.worker.run_periodic_tasks(now)
        self.worker.work(now)
