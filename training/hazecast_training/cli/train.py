"""`hazecast train`."""

import math
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from hazecast.cli.options.files import reads_files
from hazecast.errors import InputError
from hazecast_training.cli.extra import ClusterOption, WorkersOption, make_out_folder, require_train_extra

if TYPE_CHECKING:
    from hazecast.air.hours import Hours
    from hazecast.api.arguments import ReadOptions
    from hazecast.forecasting.bundle import Bundle
    from hazecast_training.hourly.comparison import Comparison, Score

MIN_HOURS = 9 * 24  # two weeks with gaps


@reads_files
def train(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="Hourly history, two weeks or more: station files or network folders."),
    ],
    file_options: "ReadOptions",
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the bundle.")],
    until: Annotated[str | None, Option(metavar="DATE", help="Use only the hours before this.")] = None,
    search: Annotated[
        Literal["hpo", "woa", "tpe", "random", "none"], Option(help="How to tune: hpo is hunter-prey, woa whale.")
    ] = "hpo",
    minutes: Annotated[float, Option(metavar="N", help="The time limit of the whole run.")] = 10,
    trials: Annotated[int, Option(min=1, metavar="N", help="The most trials that the search runs.")] = 20,
    against: Annotated[
        Path | None, Option(metavar="DIR", help="The bundle to beat, such as the deployed one; by default the starter.")
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Start from random weights, and search the network's shape too.")
    ] = False,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="Seeds the search and the networks.")] = 0,
    workers: WorkersOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Fit the models to your own stations, and write a bundle with the better one for each pollutant.

    An interrupted search resumes when the same command is run again.

    \b
    Examples:
      hazecast train station.csv --out yard-model
      hazecast train station.csv --out new-model --against yard-model --minutes 3
    """
    began = time.monotonic()
    require_train_extra()
    from rich.console import Console
    from rich.progress import Progress

    from hazecast.forecasting.bundle import load_bundle

    if not 0 < minutes < math.inf:
        raise InputError(f"--minutes {minutes:g} leaves no time to train; give a number above 0, such as 10")
    rival = load_bundle(against)
    stations = [hours for path in files for hours in _histories(path, file_options, until)]
    make_out_folder(out)
    from hazecast_training.site_model import Job, train_site

    job = Job(out, rival, 60 * minutes, began, search, trials, from_scratch, seed, workers, cluster)
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("training", total=1)

        def tell(share: float, line: str) -> None:
            bar.update(task, completed=share)
            if line:
                console.print(f"{share:4.0%} {line}")

        bundle, comparisons = train_site(stations, job, tell)
    _show(bundle, rival, comparisons)
    print(f"took {time.monotonic() - began:.0f} s", file=sys.stderr)


def _histories(path: Path, file_options: "ReadOptions", until: str | None) -> "list[Hours]":
    """Return the valid hours of a file's station, or of each station of a network that has enough."""
    from hazecast.api.arguments import to_options
    from hazecast.api.networks import each_station
    from hazecast.cli.reading import print_notes, read_file

    if not path.is_dir() or file_options.get("site"):
        return [_history(str(path), read_file(path, file_options).hours, until)]
    notes: list[str] = []
    found = dict(
        each_station(path, to_options(file_options), lambda site: _history("it", site.read.hours, until), notes)
    )
    print_notes([f"{path}: {len(found)} stations", *notes])
    return list(found.values())


def _history(name: str, hours: "Hours", until: str | None) -> "Hours":
    import numpy as np

    from hazecast.air.quality import check
    from hazecast.api.runs import hours_before

    hours = check(hours_before(hours, until)).hours.until_last_pollutant()
    measured = ~np.isnan(hours.pollutant_values)
    if (found := (measured[1:] & measured[:-1]).sum(axis=0).max()) < MIN_HOURS:
        raise InputError(
            f"{name} has {found} valid hours that follow another{f' before {until}' if until else ''}, "
            f"and training needs {MIN_HOURS}; the starter model works without any"
        )
    return hours


def _show(bundle: "Bundle", rival: "Bundle", comparisons: "dict[str, Comparison]") -> None:
    from hazecast.air.quantities import POLLUTANTS

    def cell(score: "Score | None") -> str:
        return (
            "none"
            if score is None
            else f"{score.loss:.3f} " + ("" if score.skill is None else f"({score.skill:z.1f}%)")
        )

    row = "{:<10}{:>6}  {:<16}{:<18}{:<16}{}".format
    print("On held-out later hours: quantile loss, lower is better (skill: the cut in MAE against persistence)\n")
    print(row("pollutant", "hours", "persistence", rival.name[:17], "new", "kept"))
    for pollutant in POLLUTANTS:
        if each := comparisons.get(pollutant):
            kept = "new" if each.new_is_better else "old"
            print(row(pollutant, each.hours, cell(each.persistence), cell(each.old), cell(each.new), kept))
        else:
            print(row(pollutant, "-", "", "", "", "old: too few hours to compare"))
    outlook = bundle.manifest["outlook"]
    print(f"\nOutlook: {outlook['training']}" + (f"; {outlook['reason']}" if "reason" in outlook else ""))
    print(f"Wrote {bundle.name} to {bundle.folder}. To use it: hazecast model install {bundle.folder} --config FILE")
