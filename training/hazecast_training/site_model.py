"""Trains a bundle on a site's own history, and keeps for each pollutant whichever model is better there."""

import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.forecast.bundle import MODEL_FILES, OUTLOOK, Bundle
from hazecast.forecast.network import Network
from hazecast_training.fractional.fit import train_outlook
from hazecast_training.lstm import course
from hazecast_training.lstm.comparison import FEWEST_CASES, Comparison, compare
from hazecast_training.lstm.course import Course
from hazecast_training.lstm.examples import Span, measured
from hazecast_training.lstm.export import data_facts, search_facts, starter_weights, to_tflite, write_bundle
from hazecast_training.lstm.network import fits_gateway
from hazecast_training.search.history import History
from hazecast_training.search.report import write_report
from hazecast_training.search.space import Settings
from hazecast_training.search.study import Search, run_search
from hazecast_training.search.workers import start_workers

HELD_OUT_SHARE, HELD_OUT_HOURS = 0.15, 60 * 24  # of each of the two later spans: at most both
JUDGED_CASES = 20_000
SCRATCH_PASSES = 30  # most of these examples are variations, so a case seldom comes twice
PACE = 12_000  # examples a second on a slow computer: planning by it gives the same model on any faster one
SEARCH_FOLDER, REPORT = ".unfinished-search", "search.html"

# Shares of the time limit.
TRIAL, FINAL = 0.06, 0.25
SEARCH_ENDS, FINAL_ENDS, SPECIALISING_ENDS = 0.55, 0.82, 0.9
CLOSING_SECONDS = 15  # to export, compare and write

Tell = Callable[[float, str], None]  # the share of the work done, and a line worth keeping or ""


@dataclass(frozen=True)
class Job:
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
    """Each station's hours are split in time: to learn from, to score trials, and to judge the final networks."""
    settings, weights = starter_weights()
    start = None if job.from_scratch else weights
    settings = settings if job.from_scratch else replace(settings, **course.TUNING_START)

    def course_of(known: list[Hours], later: list[Span], share: float) -> Course:
        passes = SCRATCH_PASSES if job.from_scratch else course.TUNING_PASSES
        wanted = passes * sum(Span(hours).cases for hours in known)
        return Course(known, later, min(wanted, int(PACE * share * job.seconds) + 1000), job.seed, start)

    before_judging, judging = _split(stations)
    tried, final = course_of(*_split(before_judging), TRIAL), course_of(before_judging, judging, FINAL)
    history = None if job.method == "none" else _search(tried, settings, job, tell)
    settings = course.lengthened(history.best.settings if history else settings, tried, final)
    files = _train(final, settings, job, tell)
    comparisons = _compare(files, judging, job.against)
    kept = {MODEL_FILES[pollutant]: files[pollutant] for pollutant, each in comparisons.items() if each.new_is_better}
    outlook, outlook_facts = _outlook(stations, job)
    facts = {
        "training": "from scratch" if job.from_scratch else "fine-tuned",
        "data": data_facts(stations),
        "hyperparameters": asdict(settings),
        "search": search_facts(job.method, history),
        "against": job.against.name,
        "new_networks": [pollutant for pollutant in POLLUTANTS if MODEL_FILES[pollutant] in kept],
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
    """The earlier hours of each station, and the later ones. Hours without a pollutant do not count."""
    cuts = []
    for hours in stations:
        rows = np.flatnonzero(~np.isnan(hours.values[:, : len(POLLUTANTS)]).all(axis=1))
        cuts.append(int(rows[-min(int(HELD_OUT_SHARE * len(rows)), HELD_OUT_HOURS)]))
    return [hours.rows(0, cut) for hours, cut in zip(stations, cuts, strict=True)], list(map(Span, stations, cuts))


def _search(tried: Course, first: Settings, job: Job, tell: Tell) -> History:
    space, seconds = course.SCRATCH_SPACE if job.from_scratch else course.TUNING_SPACE, job.left_until(SEARCH_ENDS)
    search = Search(course.trial, space, first, job.method, seconds, job.trials, job.seed, fits_gateway)
    lines = count(1)

    def progress(line: str) -> None:
        done = max(next(lines) / job.trials, 1 - job.left_until(SEARCH_ENDS) / seconds)
        tell(SEARCH_ENDS * min(done, 1), line)

    with start_workers(tried, count=job.workers, cluster=job.cluster) as workers:
        return run_search(search, workers, job.out / SEARCH_FOLDER, progress)


def _train(final: Course, settings: Settings, job: Job, tell: Tell) -> dict[str, bytes]:
    """A TFLite file for each pollutant that the site measures."""
    tell(SEARCH_ENDS, f"training the final network on {final.count:,} examples")
    learner, examples = final.learner(settings, job.seed), final.examples
    batches = final.batches(settings.batch_size)
    for share in learner.learn(batches, final.count, stops=20, seconds=job.left_until(FINAL_ENDS)):
        tell(SEARCH_ENDS + share * (FINAL_ENDS - SEARCH_ENDS), "")
    networks = dict(course.specialised(learner, examples, job.left_until(SPECIALISING_ENDS)))
    tell(SPECIALISING_ENDS, "exporting, and comparing on the held-out hours")
    return {pollutant: to_tflite(settings, final.tempered(weights)) for pollutant, weights in networks.items()}


def _compare(files: dict[str, bytes], judging: list[Span], against: Bundle) -> dict[str, Comparison]:
    examples = measured(judging, JUDGED_CASES)
    return {
        pollutant: compare(Network(content), against.networks.get(pollutant), own)
        for pollutant, content in files.items()
        if len(own := examples.of(pollutant)) >= FEWEST_CASES
    }


def _outlook(stations: list[Hours], job: Job) -> tuple[bytes, dict[str, Any]]:
    """Always onward from the one in use: a single site has too few days to train it from scratch."""
    with tempfile.TemporaryDirectory() as folder:
        path, seconds = Path(folder, OUTLOOK), min(0.05 * job.seconds, job.left_until(1) + 2)
        facts = train_outlook(stations, path, start=job.against.outlook, seconds=seconds, seed=job.seed)
        return path.read_bytes(), facts
