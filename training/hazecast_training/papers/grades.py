"""The LSTM paper's experiment: from 24 hours of one pollutant's grades, its grade one to six hours later."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hazecast.air.hours import Hours
from hazecast.air.quantities import DISPLAY_NAMES, POLLUTANTS
from hazecast.aqi.standards import Bands, load_standard
from hazecast.arrays import Ints
from hazecast.forecasting.distribution import LEADS, Forecasts, grade_probabilities
from hazecast_training.papers.grades_network import Cases, Network
from hazecast_training.search.history import History
from hazecast_training.search.space import SPACE, Settings, Space
from hazecast_training.search.study import Search, run_search
from hazecast_training.search.trial import Weights
from hazecast_training.search.workers import Workers

WINDOW = 24
MIN_OBSERVED = 18  # of a window's hours
MIN_CASES = 24  # in each of the three spans
VALIDATION_SHARE = 0.25  # of the hours before the test span

# The paper gives the layers and a state of 3, and leaves the dense widths and the batch size open.
PLAIN = Settings(3, 3, 3, 16, batch_size=128, dropout=0.0, recurrent_dropout=0.0, learning_rate=0.02)
START = Settings(1, 24, 2, 6, 128, 0.1, 0.1, 0.02)  # iteration 0 of the paper's Tables 11-13
PAPER_SPACE: Space = {name: values for name, values in SPACE.items() if name != "learning_rate"}


@dataclass(frozen=True)
class Method:
    first: Settings
    cell: str = "lstm"
    sampler: str | None = None  # None: the settings are not searched
    leads: int = 1


METHODS = {
    "BP": Method(replace(PLAIN, lstm_layers=0, dense_layers=5)),  # the softmax layer is the sixth
    "RNN": Method(PLAIN, cell="rnn"),
    "LSTM": Method(PLAIN),
    "LSTM-WOA": Method(START, sampler="woa"),
    "LSTM-HPO": Method(START, sampler="hpo", leads=LEADS),
}


@dataclass(frozen=True, eq=False)
class Graded:
    """One pollutant's hourly grades (-1 where missing), cut into training, validation and test spans."""

    grades: Ints
    count: int  # of possible grades
    test_from: int  # a row

    def origins(self, span: str, lead: int) -> Ints:
        """Return the rows where the origin and the target are both observed and both lie in the span."""
        cut = round(self.test_from * (1 - VALIDATION_SHARE))
        first, stop = {
            "training": (0, cut),
            "validation": (cut, self.test_from),
            "before test": (0, self.test_from),
            "test": (self.test_from, len(self.grades)),
        }[span]
        rows, seen = np.arange(max(first, WINDOW - 1), stop - lead), self.grades >= 0
        observed = np.convolve(seen, np.ones(WINDOW))
        return rows[seen[rows] & seen[rows + lead] & (observed[rows] >= MIN_OBSERVED)]

    def cases(self, span: str, lead: int) -> Cases:
        """Return a span's windows and targets. A gap in a window repeats the last grade; no target is filled in."""
        seen = self.grades >= 0
        latest = np.maximum.accumulate(np.where(seen, np.arange(len(seen)), seen.argmax()))
        rows = self.origins(span, lead)
        return Cases(sliding_window_view(self.grades[latest], WINDOW)[rows - WINDOW + 1], self.grades[rows + lead])

    @property
    def is_enough(self) -> bool:
        spans = ("training", "validation", "test")
        return all(len(self.origins(span, lead)) >= MIN_CASES for span in spans for lead in range(1, LEADS + 1))


def table_4(pollutant: str) -> Bands:
    bands = load_standard("fine").bands(pollutant)
    assert bands is not None
    return bands


def grade_station(hours: Hours, test_from: int) -> dict[str, Graded]:
    bands = {pollutant: table_4(pollutant) for pollutant in hours.pollutants()}
    return {name: Graded(each.grade(hours[name]), len(each.edges) + 1, test_from) for name, each in bands.items()}


def fit(
    data: dict[str, Graded], settings: Settings, seed: int, *, pollutant: str, epochs: int, cell: str = "lstm"
) -> Iterator[tuple[float, Weights]]:
    """Yield the objective of a search: the next hour's cross-entropy in the validation span."""
    graded = data[pollutant]
    network, validation = Network(settings, graded.count, cell), graded.cases("validation", 1)
    for weights in network.train(graded.cases("training", 1), epochs, seed):
        yield network.loss(weights, validation), weights


@dataclass(frozen=True)
class Budget:
    trials: int  # of each search
    epochs: int
    seed: int


@dataclass
class Findings:
    """One pollutant's results on the test span."""

    cases: int  # at lead 1
    accuracy: dict[str, list[float]] = field(default_factory=dict)  # by method, in percent, from lead 1 on
    searches: dict[str, History] = field(default_factory=dict)


def _accuracy(graded: Graded, lead: int, predicted: Ints) -> float:
    return float(100 * np.mean(predicted == graded.grades[graded.origins("test", lead) + lead]))


def score_references(pollutant: str, graded: Graded, forecasts: Forecasts, origins: Ints) -> Findings:
    """Score persistence, and the likeliest grade of `forecasts`, whose `origins` are the test span's observed rows."""
    quantiles = forecasts.quantiles[:, POLLUTANTS.index(pollutant)]
    likeliest = grade_probabilities(quantiles, table_4(pollutant).edges).argmax(axis=-1)
    findings = Findings(len(graded.origins("test", 1)), {"Persistence": [], "Hazecast": []})
    for lead in range(1, LEADS + 1):
        rows = graded.origins("test", lead)
        places = origins.searchsorted(rows)
        findings.accuracy["Persistence"].append(_accuracy(graded, lead, graded.grades[rows]))
        findings.accuracy["Hazecast"].append(_accuracy(graded, lead, likeliest[places, lead - 1]))
    return findings


def score_networks(findings: Findings, pollutant: str, workers: Workers, budget: Budget, folder: Path | None) -> None:
    """Add the paper's five methods.

    Validation chooses the settings and the number of epochs. As in the paper, the chosen network is then
    trained on all the hours before the test span.
    """
    graded: Graded = workers.data[pollutant]
    for name, method in METHODS.items():
        search = Search(
            partial(fit, pollutant=pollutant, epochs=budget.epochs, cell=method.cell),
            PAPER_SPACE,
            method.first,
            method=method.sampler or "random",
            trials=budget.trials if method.sampler else 1,
            seed=budget.seed,
            name=f"{DISPLAY_NAMES[pollutant]} {name}",
        )
        history = run_search(search, workers, folder)
        if method.sampler:
            findings.searches[name] = history
        network = Network(history.best.settings, graded.count, method.cell)
        epochs = history.best.outcome.scores.index(history.score) + 1
        findings.accuracy[name] = []
        for lead in range(1, method.leads + 1):
            *_, weights = network.train(graded.cases("before test", lead), epochs, budget.seed)
            chances = network.probabilities(weights, graded.cases("test", lead).windows)
            findings.accuracy[name].append(_accuracy(graded, lead, chances.argmax(axis=1)))
