"""Runs a search: asks Optuna for points, hands the new ones to workers, and keeps the best network."""

import math
import sys
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass
from pathlib import Path

import optuna
from optuna.trial import TrialState, create_trial

from hazecast.errors import HazecastError
from hazecast_training.search.history import FORMAT, History, Record, load_history
from hazecast_training.search.identity import digest
from hazecast_training.search.samplers import COORDINATE, make_sampler
from hazecast_training.search.space import Position, Settings, Space, position_of, settings_at
from hazecast_training.search.trial import Objective, Outcome, State, Trial, Weights, median_bar
from hazecast_training.search.workers import Running, Workers

HORIZON = 40  # the trials that a swarm plans for when only time bounds the search
SKIPS_IN_A_ROW = 200  # after this many repeated or oversized points, the space is used up
FAILURES_IN_A_ROW = 10  # after this many, the settings are not the cause
ROUNDING = 1e-3  # of a score, from one processor to another
LAST_CALL_SECONDS = 2.0  # for results that are on their way at the deadline


@dataclass(frozen=True)
class Search:
    """What to search, by which method, and for how long."""

    objective: Objective  # importable by the workers: a module's function, or a partial of one
    space: Space
    first: Settings  # trial zero; it also gives the hyperparameters that `space` leaves out
    method: str = "hpo"
    seconds: float = math.inf  # in all, with the time spent before an interruption
    trials: int | None = None
    seed: int = 0
    eligible: Callable[[Settings], bool] = lambda _: True  # whether the network fits the size budget
    name: str = "search"
    inherited: History | None = None  # to go on from, if nothing is saved under this search's own identity


def to_stderr(line: str) -> None:
    """Print a line of progress."""
    print(line, file=sys.stderr, flush=True)


def run_search(
    search: Search, workers: Workers, folder: Path | None = None, progress: Callable[[str], None] = to_stderr
) -> History:
    """Return the finished search, whose `best` has a score. Trial zero gets an epoch even if time is short.

    With a `folder`, the search is saved after each trial, and the same search on the same data resumes.
    """
    identity = digest(workers.digest, search.objective, dict(search.space), search.first, search.method, search.seed)
    path = folder / f"search-v{FORMAT}-{identity[:16]}.npz" if folder else None
    if (
        path
        and not path.exists()
        and not search.inherited
        and (old := _saved_without_identity(search, workers, path.parent))
    ):
        old.replace(path)
    history = load_history(path) if path and path.exists() else search.inherited or History()
    history.identity = identity
    if path and history.trials:
        history.save(path)  # so that it now has its identity
        progress(f"{search.name}: resuming after {len(history.trials)} trials ({path})")
    _Run(search, workers, history, path, progress).finish()
    if history.score == math.inf:
        cause = history.trials[-1].outcome.note if history.trials else "no settings fit the size budget"
        raise HazecastError(f"{search.name}: no trial succeeded: {cause}")
    return history


def _saved_without_identity(search: Search, workers: Workers, folder: Path) -> Path | None:
    """Return the file in which release 0.1.0 saved this search, if there is one.

    Its name came from a library and changes with that library's version. So it is known by its first trial, whose
    first epoch is run again. Searches that begin alike were saved in the order in which they are now asked for.
    """
    first_scores = {}
    for path in sorted(folder.glob("search-v1-????????????????.npz"), key=lambda path: path.stat().st_mtime):
        if not (saved := load_history(path)).identity and saved.trials:
            first = saved.trials[0]
            if first.settings == search.first and first.position.keys() == search.space.keys() and first.outcome.scores:
                first_scores[path] = first.outcome.scores[0]
    if not first_scores:
        return None
    score, _ = next(iter(search.objective(workers.data, search.first, search.seed)))
    return next((path for path, saved in first_scores.items() if math.isclose(saved, score, rel_tol=ROUNDING)), None)


def _told(outcome: Outcome) -> tuple[TrialState, float | None]:
    """Return what Optuna is told of an outcome: a repeat is ignored, and a failure has an infinite score."""
    return (TrialState.FAIL, None) if outcome.state == State.REPEAT else (TrialState.COMPLETE, outcome.score)


class _Run:
    def __init__(
        self,
        search: Search,
        workers: Workers,
        history: History,
        path: Path | None,
        progress: Callable[[str], None],
    ) -> None:
        self.search, self.workers, self.history = search, workers, history
        self.path, self.progress = path, progress
        self.began = time.time() - history.seconds
        self.deadline = self.began + search.seconds
        self.running: dict[Running, tuple[int, Position, Settings]] = {}
        self.skips = self.failures = 0
        # What an earlier run cut short or lost deserves another try.
        settled = (record for record in history.trials if record.outcome.state in (State.TRAINED, State.WEAK))
        self.seen = {record.settings for record in settled}
        self.box: dict[str, optuna.distributions.BaseDistribution] = dict.fromkeys(search.space, COORDINATE)
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.study = optuna.create_study()
        for _, record in sorted(history.records.items()):
            state, value = _told(record.outcome)
            self.study.add_trial(create_trial(state=state, value=value, params=record.position, distributions=self.box))

    def finish(self) -> None:
        while True:
            while self._wants_more() and len(self.running) < self.workers.count():
                self._begin_trial()
            if not self.running or self._overdue():
                break
            # The timeout lets workers that join a cluster be noticed.
            for future in wait(self.running, timeout=1, return_when=FIRST_COMPLETED).done:
                self._end_trial(future)
            if self.running and not self._wants_more():
                self.workers.count()  # raises if a cluster has lost its last worker
        for future in self.running:
            future.cancel()

    def _wants_more(self) -> bool:
        trials = self.history.trials
        if self.skips >= SKIPS_IN_A_ROW or self.failures >= FAILURES_IN_A_ROW:
            return False
        if self.history.score == math.inf and not self.running and self.search.first not in self.seen:
            return True
        if len(trials) + len(self.running) >= (self.search.trials or math.inf):
            return False
        quickest = min((record.outcome.seconds for record in trials if record.outcome.scores), default=0)
        return time.time() + quickest < self.deadline

    def _overdue(self) -> bool:
        awaited = any(settings == self.search.first for _, _, settings in self.running.values())
        late = time.time() > self.deadline + LAST_CALL_SECONDS
        return late and not awaited and self.history.score < math.inf

    def _begin_trial(self) -> None:
        search, number = self.search, len(self.history.records) + len(self.running)
        horizon = search.trials or HORIZON
        self.study.sampler = make_sampler(search.method, horizon=horizon, seed=search.seed, number=number)
        is_first = search.first not in self.seen
        if is_first:
            self.study.enqueue_trial(position_of(search.first, search.space))
        position = self.study.ask(self.box).params
        settings = search.first if is_first else settings_at(position, search.space, search.first)
        if settings in self.seen or not search.eligible(settings):
            self.skips += 1
            state = State.REPEAT if settings in self.seen else State.TOO_LARGE
            self._record(number, Record(position, settings, Outcome(state)), [])
        else:
            self.skips = 0
            bar = [] if is_first else median_bar([record.outcome for record in self.history.trials])
            trial = Trial(search.objective, settings, search.seed, self.deadline, bar)
            self.running[self.workers.submit(trial)] = (number, position, settings)
        self.seen.add(settings)

    def _end_trial(self, future: Running) -> None:
        number, position, settings = self.running.pop(future)
        try:
            outcome, weights = future.result()
        except Exception as error:  # out of memory, a dead worker: the other trials go on
            outcome, weights = Outcome(State.FAILED, note=f"{type(error).__name__}: {error}"[:300]), []
        self.failures = self.failures + 1 if outcome.state == State.FAILED else 0
        self._record(number, Record(position, settings, outcome), weights)
        self.history.seconds = time.time() - self.began
        if self.path:
            self.history.save(self.path)
        self.progress(self._describe(outcome))

    def _record(self, number: int, record: Record, weights: Weights) -> None:
        state, value = _told(record.outcome)
        self.study.tell(number, value, state)
        self.history.add(number, record, weights)

    def _describe(self, outcome: Outcome) -> str:
        search, done = self.search, len(self.history.trials)
        count = f"{done}/{search.trials}" if search.trials else f"{done}"
        result = f"{outcome.score:.4f} in {len(outcome.scores)} epochs" if outcome.scores else outcome.note
        left = f", {max(0, self.deadline - time.time()):.0f} s left" if search.seconds < math.inf else ""
        return f"{search.name}: trial {count} {outcome.state}, {result}; best {self.history.score:.4f}{left}"
