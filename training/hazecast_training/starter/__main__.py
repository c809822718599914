"""Trains the starter: python -m hazecast_training.starter DATA... --out DIR

DATA are station files and network folders. It takes some hours and 8 GB of memory, and resumes if it is run again.
"""

import shutil
from pathlib import Path
from typing import Annotated, Any

from typer import Option, run

from hazecast.forecasting.bundle import KNOWN, MANIFEST, MODEL_FILES, NEIGHBOURS, OUTLOOK, Bundle, load_bundle
from hazecast_training.daily.fit import train_outlook
from hazecast_training.hourly.export import write_bundle
from hazecast_training.neighbours.fit import train_neighbour_network
from hazecast_training.search.study import to_stderr
from hazecast_training.starter.data import StarterData, read_data
from hazecast_training.starter.lstms import train_lstms

WORK_FOLDER = ".unfinished"
OUTLOOK_SECONDS = 1200
_NOT_FACTS = {"format", "name", "created", "hazecast", "checksums", NEIGHBOURS}


def main(
    data: list[Path],
    out: Annotated[Path, Option(help="Where to write the bundle.")],
    trials: Annotated[int, Option(help="Of the hunter-prey search for the LSTM.")] = 20,
    examples: Annotated[int, Option(help="For the LSTM to learn from.")] = 60_000_000,
    neighbour_examples: Annotated[int, Option(help="For the neighbour network to learn from.")] = 40_000_000,
    keep: Annotated[Path | None, Option(help="Take the LSTMs and the outlook from this bundle.")] = None,
) -> None:
    """Search, train and write the starter."""
    stations, work = read_data(data), out / WORK_FOLDER
    work.mkdir(parents=True, exist_ok=True)
    alone = load_bundle(keep) if keep else _station_models(stations, examples, trials, work)
    files, facts = _contents(alone)
    if stations.networks:
        files[MODEL_FILES[NEIGHBOURS]], facts[NEIGHBOURS] = train_neighbour_network(
            stations.networks, alone.networks, neighbour_examples, work / f"neighbours-{alone.name}.npz", to_stderr
        )
    bundle = write_bundle(out, "starter", files, facts)
    shutil.rmtree(work)
    to_stderr(f"wrote {bundle.name} to {out}")


def _station_models(data: StarterData, examples: int, trials: int, work: Path) -> Bundle:
    """Return a bundle of the LSTMs and the outlook. Each is trained unless `work` has it."""
    lstms, alone = work / "lstms", work / "alone"
    if not (lstms / MANIFEST).exists():
        write_bundle(lstms, "starter", *train_lstms(data, examples, trials, work))
    if not (alone / MANIFEST).exists():
        files, facts = _contents(load_bundle(lstms))
        facts["outlook"] = train_outlook(data.varied, work / OUTLOOK, start=None, seconds=OUTLOOK_SECONDS, seed=0)
        write_bundle(alone, "starter", files | {OUTLOOK: (work / OUTLOOK).read_bytes()}, facts)
    return load_bundle(alone)


def _contents(bundle: Bundle) -> tuple[dict[str, bytes], dict[str, Any]]:
    """Return a bundle's files and the facts in its manifest, to write it again with more."""
    files = {name: (bundle.folder / name).read_bytes() for name in bundle.manifest["checksums"] if name != KNOWN}
    return files, {key: value for key, value in bundle.manifest.items() if key not in _NOT_FACTS}


if __name__ == "__main__":
    run(main)
