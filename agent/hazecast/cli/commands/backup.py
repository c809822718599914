"""`hazecast backup` and `hazecast restore`."""

import sqlite3
import time
from datetime import UTC
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hazecast.air.hours import rfc3339
from hazecast.cli.options.common import ConfigOption
from hazecast.config.loading import load_config
from hazecast.errors import HazecastError
from hazecast.service import backups
from hazecast.storage.locks import agent_stopped


def backup(
    config: ConfigOption, out: Annotated[Path, Option("--out", metavar="FILE", help="The zip file to write.")]
) -> None:
    """Save the database, the installed models and the agent's id in one file. The agent can keep running.

    \b
    Example:
      hazecast backup --config hazecast.toml --out gateway.zip
    """
    settings = load_config(config)
    try:
        manifest = backups.back_up(settings, out, time.time())
    except sqlite3.Error as error:
        raise HazecastError(f"no backup was made ({error}); check the room beside {out}, and state_dir") from None
    print(f"{out}: {_contents(manifest)}; {out.stat().st_size / 1e6:.1f} MB, checked")
    print("It lacks the configuration and the files that this names, which may hold passwords; keep those yourself.")


def restore(
    file: Annotated[Path, Argument(metavar="FILE", help="A file made by `hazecast backup`.")],
    config: ConfigOption,
    force: Annotated[bool, Option("--force", help="Also when the state folder has newer data.")] = False,
) -> None:
    """Check a backup and put it in place, with the agent stopped. What it replaces is kept.

    \b
    Example:
      hazecast restore gateway.zip --config hazecast.toml
    """
    settings = load_config(config)
    try:
        with agent_stopped(settings.state_dir):
            manifest, replaced = backups.restore(settings, file, force=force)
    except sqlite3.Error as error:
        raise HazecastError(f"nothing was restored ({error}); check the disk of {settings.state_dir}") from None
    print(f"restored the backup of {manifest.host} from {rfc3339(manifest.created, UTC)}: {_contents(manifest)}")
    if settings.agent_id not in (None, manifest.configured_agent, manifest.agent):
        print(f"the agent's id will be {settings.agent_id}, since the configuration says so")
    if replaced:
        print(f"what was there before is kept in {replaced}")


def _contents(manifest: backups.Manifest) -> str:
    models = sum(name.endswith("/manifest.json") for name in manifest.files)
    agent = f", the id {manifest.agent}" if manifest.agent else ""
    return f"{manifest.hours} hours, {models} installed model(s){agent}"
