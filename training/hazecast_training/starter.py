"""Trains the starter bundle: python -m hazecast_training.starter FILE... --out DIR

The files are station files. It takes about 50 minutes on one core, and 6 GB of memory.
"""

import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer
from numpy.random import default_rng

from hazecast.air.hours import Hours
from hazecast.air.quality import check
from hazecast.forecast.bundle import MODEL_FILES, OUTLOOK, WEIGHTS
from hazecast.forecast.network import Network
from hazecast.inputs.files import FileOptions, read_hours
from hazecast_training.fractional.fit import train_outlook
from hazecast_training.lstm import course, export
from hazecast_training.lstm.comparison import FEWEST_CASES, score
from hazecast_training.lstm.course import Course
from hazecast_training.lstm.examples import Span, drawn
from hazecast_training.lstm.learner import Learner
from hazecast_training.lstm.network import fits_gateway
from hazecast_training.search.history import History
from hazecast_training.search.space import Settings
from hazecast_training.search.study import Search, run_search, to_stderr
from hazecast_training.search.workers import start_workers

FIRST = Settings(1, 24, 3, 128, batch_size=1024, dropout=0.0, recurrent_dropout=0.0, learning_rate=0.003)
ROUNDS = (1, 0.5)  # of the final run, as shares of the learning rate; each has fresh examples
DROPOUT = 0.15  # of the final run; a trial sees no example twice, so it never asks for any
HELD_OUT = slice(6, None, 13)  # of the files in order of name: these stations only ever validate
LATER_SHARE = 0.15  # of the other stations' hours also validate the trials
TRIAL_SHARE, SPECIAL_SHARE = 1 / 20, 1 / 10  # of a round's examples


def main(files: list[Path], out: Annotated[Path, typer.Option()], examples: int = 20_000_000, trials: int = 15) -> None:
    stations = [check(read_hours(path, FileOptions()).hours).hours for path in sorted(files)]
    tried, final = courses(stations, examples)
    with start_workers(tried, count=1) as workers:  # with more, the order of their results would steer the search
        history = run_search(
            Search(course.trial, course.SCRATCH_SPACE, FIRST, trials=trials, eligible=fits_gateway), workers
        )
    # Trials that differ only in a second LSTM layer score alike, and it would slow every forecast.
    settings = replace(course.lengthened(history.best.settings, tried, final), lstm_layers=1, dropout=DROPOUT)
    learner = final.learner(settings, final.seed)
    for seed, damping in enumerate(ROUNDS):
        batches = replace(final, seed=seed).batches(settings.batch_size)
        learner.restart(learner.weights)
        for share in learner.learn(batches, final.count, damping=damping, stops=10):
            to_stderr(f"round {seed + 1}: {share:.0%}, validation loss {learner.loss(final.validation):.4f}")
    write_starter(out, stations, final, history, learner)


def courses(stations: list[Hours], examples: int) -> tuple[Course, Course]:
    """Those of the trials and of the final run."""
    unseen = [Span(hours) for hours in stations[HELD_OUT]]
    if not unseen:
        raise typer.BadParameter(f"a starter needs more than {HELD_OUT.start} stations")
    seen = list(stations)
    del seen[HELD_OUT]
    later = [Span(hours, int((1 - LATER_SHARE) * len(hours))) for hours in seen]
    earlier = [span.hours.rows(0, span.first) for span in later]
    return Course(earlier, unseen + later, int(TRIAL_SHARE * examples), 0), Course(seen, unseen, examples, 0)


def write_starter(out: Path, stations: list[Hours], final: Course, history: History, learner: Learner) -> None:
    settings = learner.settings
    files = {WEIGHTS: export.pack_weights(settings, learner.weights)}
    examples = drawn(final.stations, int(SPECIAL_SHARE * final.count), course.ROUGH_SHARE, default_rng(1))
    validation: dict[str, Any] = {}
    for pollutant, weights in course.specialised(learner, examples):
        files[MODEL_FILES[pollutant]] = content = export.to_tflite(settings, weights)
        if len(own := final.validation.of(pollutant)) >= FEWEST_CASES:
            validation[pollutant] = {"hours": len(own), **asdict(score(Network(content), own))}
    with tempfile.TemporaryDirectory() as folder:
        outlook = train_outlook(stations, Path(folder, OUTLOOK), start=None, seconds=600, seed=0)
        files[OUTLOOK] = Path(folder, OUTLOOK).read_bytes()
    facts = {
        "training": "from scratch",
        "data": export.data_facts(stations),
        "examples": final.count * len(ROUNDS),
        "hyperparameters": asdict(settings),
        "search": export.search_facts("hpo", history),
        "validation": validation,
        "outlook": outlook,
    }
    to_stderr(f"wrote {export.write_bundle(out, 'starter', files, facts).name} to {out}")


if __name__ == "__main__":
    typer.run(main)
