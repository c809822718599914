"""Searches for the starter's LSTM, trains the winner, and fine-tunes a copy for each pollutant."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import default_rng

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.errors import InputError
from hazecast.forecasting.bundle import MODEL_FILES, WEIGHTS
from hazecast_training.checkpoints import fit_resumably
from hazecast_training.hourly import export, plan
from hazecast_training.hourly.comparison import score
from hazecast_training.hourly.examples import Span
from hazecast_training.hourly.network import fits_gateway
from hazecast_training.hourly.plan import TrainingPlan
from hazecast_training.neighbours.fit import HELD_OUT as HELD_OUT_NETWORKS
from hazecast_training.search.launch import start_workers
from hazecast_training.search.space import Settings
from hazecast_training.search.study import Search, run_search, to_stderr
from hazecast_training.starter.data import StarterData

FIRST = Settings(1, 24, 3, 128, batch_size=512, dropout=0.0, recurrent_dropout=0.0, learning_rate=0.003)
# A second LSTM layer would cost each of the gateway's six interpreters time and memory.
SPACE = {name: values for name, values in plan.SCRATCH_SPACE.items() if name != "lstm_layers"}
HELD_OUT = slice(6, None, 13)  # of the files in order of name: these stations only ever validate
LATER_SHARE = 0.15  # of the other stations' hours also validate the trials
WEATHER_SHARE = 3  # few stations have weather, so they count for more
PER_POLLUTANT_PASSES = 2
TRIAL_SHARE, PER_POLLUTANT_SHARE = 1 / 60, 1 / 12  # of the final run's examples
SCORED_STATIONS = 12


def train_lstms(data: StarterData, examples: int, trials: int, work: Path) -> tuple[dict[str, bytes], dict[str, Any]]:
    """Return the LSTMs' files, and what the manifest says of them. What is done is saved in `work`."""
    tried, final = plans(data, examples)
    with start_workers(tried, count=1) as workers:  # with more, the order of their results would steer the search
        search = Search(plan.trial, SPACE, FIRST, trials=trials, eligible=fits_gateway)
        history = run_search(search, workers, work)
    settings = plan.scale_hyperparameters(history.best.settings, tried, final)
    trainer, checkpoint = final.trainer(settings, final.seed), work / "lstm.npz"
    for share in fit_resumably(
        trainer, lambda seed: replace(final, seed=seed).batches(settings.batch_size), examples, checkpoint
    ):
        to_stderr(f"LSTM: {share:.0%}, validation loss {trainer.loss(final.validation):.4f}")
    files = {WEIGHTS: export.pack_weights(settings, trainer.weights)}
    tuned = plan.fine_tune_per_pollutant(
        trainer, final.sample(int(PER_POLLUTANT_SHARE * examples), default_rng(1)), passes=PER_POLLUTANT_PASSES
    )
    networks = {pollutant: export.to_tflite(settings, weights) for pollutant, weights in tuned}
    scores = score(export.unsaved_bundle(networks), final.later[:SCORED_STATIONS])
    return files | {MODEL_FILES[pollutant]: content for pollutant, content in networks.items()}, {
        "training": "from scratch",
        "data": export.data_facts(data.everything),
        "examples": examples,
        "hyperparameters": asdict(settings),
        "search": export.search_facts("hpo", history),
        "validation": {name: asdict(one) for name, one in scores.items()},
    }


def _share(hours: Hours, stations_of_its_network: int) -> float:
    """Return how much a station counts. A network's are much alike, and one with few pollutants has few cases."""
    has_weather = not np.isnan(hours["wind_speed"]).all()
    few = (len(POLLUTANTS) / max(len(hours.pollutants()), 1)) ** 0.75
    return float(stations_of_its_network**-0.5 * few * (WEATHER_SHARE if has_weather else 1))


def plans(data: StarterData, examples: int) -> tuple[TrainingPlan, TrainingPlan]:
    """Return the plans of the trials and of the final run."""
    places = [[hours] for hours in data.stations], [list(network.hours.values()) for network in data.networks]
    unseen: list[Hours] = []
    for some, held_out in zip(places, (HELD_OUT, HELD_OUT_NETWORKS), strict=True):
        unseen += [hours for place in some[held_out] for hours in place[:: round(len(place) ** 0.5)]]
        del some[held_out]
    if not unseen:
        raise InputError(f"a starter needs more than {HELD_OUT.start} station files, or several networks")
    seen = [hours for some in places for place in some for hours in place]
    shares = [_share(hours, len(place)) for some in places for place in some for hours in place]
    later = [Span(hours, int((1 - LATER_SHARE) * len(hours))) for hours in seen]
    earlier, held = [span.hours.rows(0, span.first) for span in later], list(map(Span, unseen))
    some_later = [
        span for span, share, draw in zip(later, shares, default_rng(0).random(len(later)), strict=True) if draw < share
    ]
    tried = TrainingPlan(earlier, held + some_later, int(TRIAL_SHARE * examples), 0, shares=shares)
    return tried, TrainingPlan(seen, held, examples, 0, shares=shares)
