"""What a search has found so far, and the file from which it resumes."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from hazecast.errors import InputError
from hazecast_training.search.space import Position, Settings
from hazecast_training.search.trial import Outcome, State, Weights

FORMAT = 1


@dataclass(frozen=True)
class Record:
    """One trial's position, settings and outcome."""

    position: Position
    settings: Settings
    outcome: Outcome


@dataclass
class History:
    """All of a search's trials, and the best one's weights."""

    records: dict[int, Record] = field(default_factory=dict)  # by Optuna's number, in the order they ended
    weights: Weights = field(default_factory=list)  # of the best trial
    seconds: float = 0.0
    identity: str | None = None  # of the search and its data; release 0.1.0 kept it only in the file's name

    @property
    def trials(self) -> list[Record]:
        """Those given to a worker, in the order they began: no repeats, no networks that were too large."""
        records = (self.records[number] for number in sorted(self.records))
        return [record for record in records if record.outcome.state not in (State.REPEAT, State.TOO_LARGE)]

    @property
    def best(self) -> Record:
        return min(self.records.values(), key=lambda record: record.outcome.score)

    @property
    def score(self) -> float:
        return self.best.outcome.score if self.records else math.inf

    @property
    def curve(self) -> list[float]:
        """The best score after each trial."""
        return list(np.minimum.accumulate([record.outcome.score for record in self.trials]).tolist())

    def add(self, number: int, record: Record, weights: Weights) -> None:
        if record.outcome.score < self.score:
            self.weights = weights
        self.records[number] = record

    def save(self, path: Path) -> None:
        """Replace the saved search. Table and weights share one file, so no interruption can set them at odds."""
        rank = {number: place for place, number in enumerate(sorted(self.records))}  # closes running gaps
        records = [(rank[number], record) for number, record in self.records.items()]
        table = json.dumps(
            {"seconds": self.seconds, "identity": self.identity, "records": records}, default=vars
        ).encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft.npz")
        np.savez(draft, *self.weights, table=np.frombuffer(table, np.uint8))
        draft.replace(path)


def load_history(path: Path) -> History:
    """Load a saved search."""
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            table = json.loads(arrays["table"].tobytes())
            weights = [arrays[name] for name in arrays.files if name != "table"]
    except (BadZipFile, EOFError, KeyError, ValueError):
        raise InputError(f"{path} is damaged; delete it to begin that search again") from None
    records = {
        number: Record(
            row["position"],
            Settings(**row["settings"]),
            Outcome(**row["outcome"] | {"state": State(row["outcome"]["state"])}),
        )
        for number, row in table["records"]
    }
    return History(records, weights, table["seconds"], table.get("identity"))
