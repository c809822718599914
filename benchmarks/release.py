"""Measures this checkout beside an earlier release, in one run. It needs what `benchmarks/gateway` needs.

    python benchmarks/release.py [--stations 100]

Each side runs its own gateway benchmark, and then `benchmarks/fleet_cpu.py`. The earlier code is taken from git.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
RELEASE = "5a4ae72"  # 0.1.0


def rows(tree: Path, *command: object) -> dict[str, str]:
    """Return the name and the figure of each row that a benchmark prints, run on a tree's own code."""
    paths = os.pathsep.join(str(tree / part) for part in ("agent", "training", "tests"))
    run = [sys.executable, *map(str, command)]
    printed = subprocess.run(run, env=os.environ | {"PYTHONPATH": paths}, stdout=subprocess.PIPE, text=True, check=True)
    return dict(re.findall(r"^\| ([^|]+) \| (\d[^|]*) \|", printed.stdout, re.MULTILINE))


def measure(tree: Path, stations: int) -> dict[str, str]:
    gateway = rows(tree, tree / "benchmarks/gateway", "--only", "start", "latency", "fleet", "backtest")
    return gateway | rows(tree, ROOT / "benchmarks/fleet_cpu.py", stations)


def number(figure: str) -> float:
    return float(figure.split()[0].replace(",", ""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stations", type=int, default=100, help="for the figures that are given for each station")
    stations = parser.parse_args().stations
    with TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE, check=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        before, now = measure(Path(folder), stations), measure(ROOT, stations)
    print("| what | now | 0.1.0 | ratio |\n| --- | --- | --- | --- |")
    for name, figure in now.items():
        old = before.get(name.removesuffix(", with 20 neighbours"))
        print(f"| {name} | {figure} | {old or ''} | {f'{number(figure) / number(old):.2f}' if old else ''} |")


main()
