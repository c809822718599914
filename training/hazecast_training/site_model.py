"""Trains a bundle on a site's own history, and keeps for each pollutant whichever model is better there."""

import shutil
import tempfile
import time
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.forecasting.bundle import MODEL_FILES, OUTLOOK, Bundle
from hazecast_training.daily.fit import train_outlook
from hazecast_training.hourly import plan
from hazecast_training.hourly.comparison import Comparison, compare
from hazecast_training.hourly.examples import Span
from hazecast_training.hourly.export import (
    data_facts,
    search_facts,
    starter_weights,
    to_tflite,
    unsaved_bundle,
    write_bundle,
)
from hazecast_training.hourly.network import fits_gateway
from hazecast_training.hourly.plan import TrainingPlan
from hazecast_training.search.history import History, load_history
from hazecast_training.search.launch import start_workers
from hazecast_training.search.report import write_report
from hazecast_training.search.space import Settings, Space
from hazecast_training.search.study import Search, run_search

HELD_OUT_SHARE, HELD_OUT_HOURS = 0.15, 60 * 24  # of each of the two later spans: at most both
MAX_JUDGED_STATIONS = 5  # each takes a few seconds
SCRATCH_PASSES = 30  # most of these examples are variations, so a case seldom comes twice
PACE = 12_000  # examples a second on a slow computer: planning by it gives the same model on any faster one
SEARCH_FOLDER, REPORT = ".unfinished-search", "search.html"

# Shares of the time limit.
TRIAL, FINAL = 0.06, 0.17
SEARCH_ENDS, JUDGED_ENDS, REFIT_ENDS = 0.45, 0.68, 0.92
SHARED_PART = 0.75  # of a final run's time; the rest is for each pollutant's copy
CLOSING_SECONDS = 15  # to export, compare and write

Tell = Callable[[float, str], None]  # the share of the work done, and a line worth keeping or ""


@dataclass(frozen=True)
class Job:
    """The options of one `hazecast train`."""

    out: Path
    against: Bundle
    seconds: float
    began: float  # by the monotonic clock
    method: str  # a sampler, or "none"
    trials: int
    from_scratch: bool
    seed: int
    workers: int | None
    cluster: str | None

    def left_until(self, share: float) -> float:
        return max(self.began + share * (self.seconds - CLOSING_SECONDS) - time.monotonic(), 0.5)


def train_site(stations: list[Hours], job: Job, tell: Tell) -> tuple[Bundle, dict[str, Comparison]]:
    """Train and write a bundle. Each station's hours are split in time: to learn, to score trials, and to judge."""
    settings, weights = starter_weights()
    start = None if job.from_scratch else weights
    settings = settings if job.from_scratch else replace(settings, **plan.TUNING_START)

    def plan_of(known: list[Hours], later: list[Span], share: float) -> TrainingPlan:
        passes = SCRATCH_PASSES if job.from_scratch else plan.TUNING_PASSES
        wanted = passes * sum(Span(hours).cases for hours in known)
        return TrainingPlan(known, later, min(wanted, int(PACE * share * job.seconds) + 1000), job.seed, start)

    before_judging, judging = _split(stations)
    tried, final = plan_of(*_split(before_judging), TRIAL), plan_of(before_judging, judging, FINAL)
    history = None if job.method == "none" else _search(tried, settings, job, tell)
    settings = plan.scale_hyperparameters(history.best.settings if history else settings, tried, final)
    began = time.monotonic()
    files = _train(final, settings, POLLUTANTS, job, (SEARCH_ENDS, JUDGED_ENDS), tell)
    took = time.monotonic() - began
    tell(JUDGED_ENDS, "comparing on the held-out hours")
    comparisons = compare(unsaved_bundle(files), job.against, judging[:: -(-len(judging) // MAX_JUDGED_STATIONS)])
    better = [pollutant for pollutant, each in comparisons.items() if each.new_is_better]
    # The newest hours say most about the instrument as it is now, so what has proved itself learns from them too.
    if refit := bool(better) and job.left_until(1) > 1.3 * took:
        files = _train(plan_of(stations, judging, FINAL), settings, better, job, (JUDGED_ENDS, REFIT_ENDS), tell)
    kept = {MODEL_FILES[pollutant]: files[pollutant] for pollutant in better}
    outlook, outlook_facts = _outlook(stations, job)
    facts = {
        "training": "from scratch" if job.from_scratch else "fine-tuned",
        "data": data_facts(stations),
        "hyperparameters": asdict(settings),
        "search": search_facts(job.method, history),
        "against": job.against.name,
        "new_networks": [pollutant for pollutant in POLLUTANTS if MODEL_FILES[pollutant] in kept],
        "refit": refit,
        "validation": {pollutant: asdict(each) for pollutant, each in comparisons.items()},
        "outlook": outlook_facts,
    }
    old = {MODEL_FILES[p]: (job.against.folder / MODEL_FILES[p]).read_bytes() for p in job.against.networks}
    bundle = write_bundle(job.out, "site", old | kept | {OUTLOOK: outlook}, facts)
    (job.out / REPORT).unlink(missing_ok=True)
    if history:
        write_report(job.out / REPORT, {"All pollutants": history}, "validation quantile loss")
        shutil.rmtree(job.out / SEARCH_FOLDER, ignore_errors=True)
    tell(1, "")
    return bundle, comparisons


def _split(stations: list[Hours]) -> tuple[list[Hours], list[Span]]:
    """Return the earlier hours of each station, and the later ones. Hours without a pollutant do not count."""
    cuts = []
    for hours in stations:
        rows = np.flatnonzero(~np.isnan(hours.pollutant_values).all(axis=1))
        cuts.append(int(rows[-min(int(HELD_OUT_SHARE * len(rows)), HELD_OUT_HOURS)]))
    return [hours.rows(0, cut) for hours, cut in zip(stations, cuts, strict=True)], list(map(Span, stations, cuts))


def _search(tried: TrainingPlan, first: Settings, job: Job, tell: Tell) -> History:
    space, seconds = plan.SCRATCH_SPACE if job.from_scratch else plan.TUNING_SPACE, job.left_until(SEARCH_ENDS)
    search = Search(plan.trial, space, first, job.method, seconds, job.trials, job.seed, fits_gateway)
    search = replace(search, inherited=_search_without_identity(job.out / SEARCH_FOLDER, space))
    lines = count(1)

    def progress(line: str) -> None:
        done = max(next(lines) / job.trials, 1 - job.left_until(SEARCH_ENDS) / seconds)
        tell(SEARCH_ENDS * min(done, 1), line)

    with start_workers(tried, count=job.workers, cluster=job.cluster) as workers:
        return run_search(search, workers, job.out / SEARCH_FOLDER, progress)


def _search_without_identity(folder: Path, space: Space) -> History | None:
    """Return an interrupted search of this space that release 0.1.0 saved, whose identity cannot be checked.

    It lies in this run's own folder. Only its best settings are used, and the final networks must prove themselves.
    """
    saved = (load_history(path) for path in sorted(folder.glob("search-v1-????????????????.npz")))
    return next((one for one in saved if not one.identity and one.best.position.keys() == space.keys()), None)


def _train(
    final: TrainingPlan, settings: Settings, wanted: Collection[str], job: Job, shares: tuple[float, float], tell: Tell
) -> dict[str, bytes]:
    """Return a TFLite file for each wanted pollutant that the site measures, between two shares of the time limit."""
    first, last = shares
    split = first + SHARED_PART * (last - first)
    tell(first, f"training on {final.count:,} examples")
    trainer, examples = final.trainer(settings, job.seed), final.examples
    for share in trainer.fit(final.batches(settings.batch_size), final.count, stops=20, seconds=job.left_until(split)):
        tell(first + share * (split - first), "")
    own = examples[np.isin(examples.pollutant, [POLLUTANTS.index(pollutant) for pollutant in wanted])]
    networks = dict(plan.fine_tune_per_pollutant(trainer, own, job.left_until(last)))
    return {name: to_tflite(settings, final.interpolate_weights(weights)) for name, weights in networks.items()}


def _outlook(stations: list[Hours], job: Job) -> tuple[bytes, dict[str, Any]]:
    """Return the outlook in use, fine-tuned. A single site has too few days to train one from scratch."""
    with tempfile.TemporaryDirectory() as folder:
        path, seconds = Path(folder, OUTLOOK), min(0.05 * job.seconds, job.left_until(1) + 2)
        facts = train_outlook(stations, path, start=job.against.outlook, seconds=seconds, seed=job.seed)
        return path.read_bytes(), facts
