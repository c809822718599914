"""Trains the starter bundle: python -m hazecast_training.starter FILE... --out DIR

The files are station files. It takes about 50 minutes on one core, and 6 GB of memory.
"""

import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer
from numpy.random import default_rng

from hazecast.air.hours import Hours
from hazecast.air.quality import check
from hazecast.forecasting.bundle import MODEL_FILES, OUTLOOK, WEIGHTS
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import read_hours
from hazecast_training.daily.fit import train_outlook
from hazecast_training.hourly import export, plan
from hazecast_training.hourly.comparison import score
from hazecast_training.hourly.examples import Span, sample_examples
from hazecast_training.hourly.network import fits_gateway
from hazecast_training.hourly.plan import TrainingPlan
from hazecast_training.hourly.trainer import Trainer
from hazecast_training.search.history import History
from hazecast_training.search.launch import start_workers
from hazecast_training.search.space import Settings
from hazecast_training.search.study import Search, run_search, to_stderr

FIRST = Settings(1, 24, 3, 128, batch_size=1024, dropout=0.0, recurrent_dropout=0.0, learning_rate=0.003)
ROUNDS = (1, 0.5)  # of the final run, as shares of the learning rate; each has fresh examples
DROPOUT = 0.15  # of the final run; a trial sees no example twice, so it never asks for any
HELD_OUT = slice(6, None, 13)  # of the files in order of name: these stations only ever validate
LATER_SHARE = 0.15  # of the other stations' hours also validate the trials
TRIAL_SHARE, PER_POLLUTANT_SHARE = 1 / 20, 1 / 10  # of a round's examples


def main(files: list[Path], out: Annotated[Path, typer.Option()], examples: int = 20_000_000, trials: int = 15) -> None:
    """Search, train and write the starter."""
    stations = [check(read_hours(path, FileOptions()).hours).hours for path in sorted(files)]
    tried, final = plans(stations, examples)
    with start_workers(tried, count=1) as workers:  # with more, the order of their results would steer the search
        history = run_search(
            Search(plan.trial, plan.SCRATCH_SPACE, FIRST, trials=trials, eligible=fits_gateway), workers
        )
    # Trials that differ only in a second LSTM layer score alike, and it would slow every forecast.
    settings = replace(plan.scale_hyperparameters(history.best.settings, tried, final), lstm_layers=1, dropout=DROPOUT)
    trainer = final.trainer(settings, final.seed)
    for seed, rate_factor in enumerate(ROUNDS):
        batches = replace(final, seed=seed).batches(settings.batch_size)
        trainer.restart(trainer.weights)
        for share in trainer.fit(batches, final.count, rate_factor=rate_factor, stops=10):
            to_stderr(f"round {seed + 1}: {share:.0%}, validation loss {trainer.loss(final.validation):.4f}")
    write_starter(out, stations, final, history, trainer)


def plans(stations: list[Hours], examples: int) -> tuple[TrainingPlan, TrainingPlan]:
    """Return those of the trials and of the final run."""
    unseen = [Span(hours) for hours in stations[HELD_OUT]]
    if not unseen:
        raise typer.BadParameter(f"a starter needs more than {HELD_OUT.start} stations")
    seen = list(stations)
    del seen[HELD_OUT]
    later = [Span(hours, int((1 - LATER_SHARE) * len(hours))) for hours in seen]
    earlier = [span.hours.rows(0, span.first) for span in later]
    return TrainingPlan(earlier, unseen + later, int(TRIAL_SHARE * examples), 0), TrainingPlan(
        seen, unseen, examples, 0
    )


def write_starter(out: Path, stations: list[Hours], final: TrainingPlan, history: History, trainer: Trainer) -> None:
    """Fine-tune a copy for each pollutant, train the outlook, and write the bundle."""
    settings = trainer.settings
    files = {WEIGHTS: export.pack_weights(settings, trainer.weights)}
    examples = sample_examples(
        final.stations, int(PER_POLLUTANT_SHARE * final.count), plan.FAULTY_FRACTION, default_rng(1)
    )
    tuned = plan.fine_tune_per_pollutant(trainer, examples)
    networks = {pollutant: export.to_tflite(settings, weights) for pollutant, weights in tuned}
    files |= {MODEL_FILES[pollutant]: content for pollutant, content in networks.items()}
    validation = {name: asdict(one) for name, one in score(export.unsaved_bundle(networks), final.later).items()}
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
