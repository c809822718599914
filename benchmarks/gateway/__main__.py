"""The agent on a gateway, each figure beside its baseline in the same run. Needs Linux, Mosquitto and all extras.

    python benchmarks/gateway [FILE ...] [--only NAME ...]

The stations are simulated unless files are given. A whole run takes about 20 minutes and 4 GB of disk.
"""

import argparse
import compileall
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tests"))  # for the rig
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "TF_CPP_MIN_LOG_LEVEL": "3"}

import footprint  # noqa: E402
import inference  # noqa: E402
import traffic  # noqa: E402
from bench import Bench, load_stations  # noqa: E402

from support import harness  # noqa: E402

JOBS = {
    "start": footprint.start,
    "options": footprint.options,
    "install": footprint.install,
    "latency": traffic.latency,
    "ingest": traffic.ingest,
    "fleet": traffic.fleet,
    "large-fleet": traffic.large_fleet,
    "idle": footprint.idle,
    "backtest": inference.backtest,
    "python": inference.python_api,
    "forecast": inference.forecast,  # last, since it loads TensorFlow into this process
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="a station's hours, a year or more")
    parser.add_argument("--only", nargs="+", choices=JOBS, default=JOBS, metavar="NAME", help=", ".join(JOBS))
    arguments = parser.parse_args()
    if not harness.MOSQUITTO:
        parser.error("Mosquitto is not installed")
    compileall.compile_dir(ROOT / "agent", quiet=1)  # as an install does
    stations = load_stations(arguments.files)
    print("| what | Hazecast | baseline | ratio | target |\n| --- | --- | --- | --- | --- |")
    for name in arguments.only:
        with (
            TemporaryDirectory() as folder,
            harness.Broker(Path(folder, "broker"), harness.shipped_settings()) as broker,
        ):
            for row in JOBS[name](Bench(Path(folder), broker, stations)):
                print(row, flush=True)


main()
