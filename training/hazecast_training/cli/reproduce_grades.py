"""`hazecast reproduce grades`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hazecast.cli.options.common import ModelOption
from hazecast.cli.options.files import reads_files
from hazecast.errors import InputError
from hazecast_training.cli.extra import ClusterOption, WorkersOption, make_out_folder, require_train_extra

if TYPE_CHECKING:
    from hazecast.air.hours import Hours
    from hazecast.api.arguments import ReadOptions
    from hazecast_training.papers.grades import Graded
    from hazecast_training.search.history import History


@reads_files
def grades(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Hourly history; one experiment each.")],
    file_options: "ReadOptions",
    trials: Annotated[
        int,
        Option(min=0, metavar="N", help="Trials of each search; 0 scores persistence and the model only."),
    ] = 15,
    epochs: Annotated[int, Option(min=1, metavar="N", help="The most epochs that a network trains.")] = 30,
    test_from: Annotated[
        str | None, Option(metavar="DATE", help="Where the test span begins; by default, halfway.")
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Seeds the searches and the networks.")] = 0,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the searches here, to resume, and write search.html.")
    ] = None,
    workers: WorkersOption = None,
    cluster: ClusterOption = None,
    model: ModelOption = None,
) -> None:
    """Grade accuracy of the LSTM paper's five networks, of persistence, and of Hazecast's model.

    \b
    Examples:
      hazecast reproduce grades station.csv
      hazecast reproduce grades station.csv --trials 500 --epochs 100 --out run   the paper's budget
    """
    require_train_extra()
    from hazecast.air.quality import check
    from hazecast.api.arguments import to_time
    from hazecast.aqi.standards import load_standard
    from hazecast.cli.reading import read_file
    from hazecast.forecasting.bundle import load_bundle
    from hazecast.pipeline.run import Pipeline
    from hazecast_training.papers.grades import Budget, score_networks, score_references
    from hazecast_training.papers.grades_tables import accuracy_tables
    from hazecast_training.search.launch import start_workers
    from hazecast_training.search.report import write_report

    pipeline, budget = Pipeline(load_standard("fine"), load_bundle(model)), Budget(trials, epochs, seed)
    searches: dict[str, History] = {}
    stations = {path: check(read_file(path, file_options).hours).hours for path in files}
    cuts = {
        path: hours.row(to_time(test_from, hours.zone, "test_from")) if test_from else len(hours) // 2
        for path, hours in stations.items()
    }
    graded = {path: _grade(path, hours, cuts[path]) for path, hours in stations.items()}
    if out:
        make_out_folder(out)
    for path, hours in stations.items():
        result = pipeline.run_one(hours, range(cuts[path], len(hours)))
        findings = {
            name: score_references(name, each, result.forecasts, result.origins) for name, each in graded[path].items()
        }
        if trials:
            with start_workers(graded[path], count=workers, cluster=cluster) as pool:
                for pollutant, found in findings.items():
                    score_networks(found, pollutant, pool, budget, out)
                    searches |= {f"{path}: {pollutant}, {name}": each for name, each in found.searches.items()}
        print(f"# {path.name}\n\n{_describe(hours, cuts[path], result.forecasts.model)}")
        if trials:
            print(f"Each search: {trials} trials of at most {epochs} epochs, seed {seed}.")
        print(f"\n{accuracy_tables(findings)}\n", flush=True)
    if out and searches:
        write_report(out / "search.html", searches, "validation cross-entropy")
        print(f"wrote {out / 'search.html'}", file=sys.stderr)


def _describe(hours: "Hours", cut: int, model: str) -> str:
    from hazecast.air.hours import rfc3339

    first, last = rfc3339(hours.time(cut), hours.zone), rfc3339(hours.last, hours.zone)
    return f"Percent of `fine` grades right, from {first} to {last}. Hazecast is the model {model}."


def _grade(path: Path, hours: "Hours", cut: int) -> "dict[str, Graded]":
    """Return the pollutants that have enough hours in each span."""
    from hazecast_training.papers.grades import grade_station

    graded = grade_station(hours, cut) if 0 < cut < len(hours) else {}
    usable = {pollutant: each for pollutant, each in graded.items() if each.is_enough}
    if not usable:
        raise InputError(
            f"{path} has too few hours on one side of the split; the experiment needs a pollutant with about "
            "a week of values before --test-from (by default the file's middle) and two days after it"
        )
    for pollutant in graded:
        if pollutant not in usable:
            print(f"{path}: {pollutant} is left out: too few hours on one side of the split", file=sys.stderr)
    return usable
