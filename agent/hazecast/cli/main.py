"""The `hazecast` command: runs a subcommand, and turns failures into exit codes."""

import os
import sys
from io import TextIOWrapper
from pathlib import Path

from hazecast.cli.options.spelling import with_options
from hazecast.errors import HazecastError, InputError


def main() -> None:
    """Run the command line, and turn a known failure into a message and an exit code."""
    # Our matrices are tiny: a BLAS thread pool would only cost memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Windows gives a pipe an old code page, which may lack a letter of a station's name.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _dispatch(sys.argv[1:])
    except (HazecastError, OSError) as error:
        print(f"error: {with_options(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _dispatch(arguments: list[str]) -> None:
    match arguments:
        case ["run", "--config" | "-c", path] if not path.startswith("-"):  # the parser would cost the agent 1.5 MB
            from hazecast.cli.run_agent import run_agent

            run_agent(Path(path))
        case ["run"]:
            _dispatch(["run", "--config", "hazecast.toml"])
        case _:
            from hazecast.cli.parser import app

            app(prog_name="hazecast")
