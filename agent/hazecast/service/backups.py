"""A gateway's backup: one zip file with its database, its installed models and its id, but no password or key."""

import re
import shutil
import socket
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel, ValidationError

from hazecast import __version__
from hazecast.air.hours import rfc3339
from hazecast.config.schema import Config, TopicLevel
from hazecast.errors import HazecastError, InputError
from hazecast.service.identity import keep_id, known_agent_id
from hazecast.storage.damage import find_damage, is_damage, open_file
from hazecast.storage.database import FILE_NAME, open_database
from hazecast.storage.files import move_into_place, sync_file
from hazecast.storage.incoming import drafted, finish_swap, swap_in
from hazecast.storage.locks import exclusive
from hazecast.storage.model_registry import ModelRegistry
from hazecast.storage.snapshot import OWN_BACKUP, DamagedDatabaseError, take_snapshot

MANIFEST = "backup.json"
MAX_MANIFEST_BYTES = 10_000_000
_NAME = r"(?!\.\.?(?:/|$))[^/\\:\0]+"
ENTRY = re.compile(rf"{re.escape(FILE_NAME)}|models/{_NAME}(?:/{_NAME})?")
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, RuntimeError, ValueError)


class Manifest(BaseModel):
    """What a backup says of itself."""

    format: Literal[1] = 1
    release: str
    created: float
    host: str
    agent: TopicLevel | None
    configured_agent: str | None
    files: list[str]
    hours: int


def back_up(config: Config, out: Path, now: float) -> Manifest:
    """Write a backup, and read it back. A failure leaves `out` as it was."""
    state_dir = config.state_dir
    if not (state_dir / FILE_NAME).exists():
        raise InputError(f"{state_dir} holds no data yet, so there is nothing to back up")
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"--out takes the name of a file in a folder that exists, such as backup.zip, and not {out}")
    if out.is_file() and out.stat().st_size and not _is_backup(out):
        raise InputError(f"{out} exists and is not a backup; choose another name")
    if out.exists() and not out.is_file():
        raise InputError(f"{out} is not an ordinary file; choose another name")
    with TemporaryDirectory(prefix=".hazecast-", dir=out.parent) as folder:
        snapshot, draft = Path(folder, FILE_NAME), Path(folder, "backup.zip")
        try:
            take_snapshot(state_dir, snapshot)
        except DamagedDatabaseError as error:
            raise HazecastError(
                f"the database is damaged ({error}); restart the agent, which soon rebuilds it"
            ) from None
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.write(snapshot, FILE_NAME)
            _add_models(archive, state_dir)
            with closing(open_file(snapshot)) as db:
                hours = db.execute("SELECT count(*) FROM hours").fetchone()[0]
            manifest = Manifest(
                release=__version__,
                created=now,
                host=socket.gethostname(),
                agent=known_agent_id(config),
                configured_agent=config.agent_id,
                files=archive.namelist(),
                hours=hours,
            )
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
        with zipfile.ZipFile(draft) as archive:
            if wrong := archive.testzip():
                raise HazecastError(f"{wrong} was not written right; check the disk of {out}")
        move_into_place(draft, out)
    return manifest


def restore(config: Config, source: Path, *, force: bool) -> tuple[Manifest, Path | None]:
    """Check a backup and put it in place. Return its manifest, and the folder that keeps what it replaced."""
    state_dir = config.state_dir
    finish_swap(state_dir)
    with drafted(state_dir) as draft:
        manifest = _unpack(source, draft)
        if damage := find_damage(draft / FILE_NAME):
            raise InputError(f"the database in {source} is damaged ({damage}); nothing was changed")
        try:
            open_database(draft).close()
        except InputError:
            raise InputError(f"{source} is from Hazecast {manifest.release}; upgrade this one first") from None
        if not force and (newer := next(_newer_data(state_dir, draft, manifest), None)):
            raise HazecastError(
                f"{state_dir} has newer data than the backup of {rfc3339(manifest.created, UTC)}: {newer}. "
                "Nothing was changed; --force restores all the same, and keeps the present data in a folder beside"
            )
        (draft / "models").mkdir(exist_ok=True)
        take_snapshot(draft, draft / OWN_BACKUP)
        for leftover in draft.glob(f"{FILE_NAME}-*"):
            leftover.unlink()
        if manifest.agent:
            keep_id(config, manifest.agent, manifest.configured_agent, draft)
        return manifest, swap_in(draft, "replaced")


def _add_models(archive: zipfile.ZipFile, state_dir: Path) -> None:
    registry = ModelRegistry(state_dir)
    if not registry.pointer.exists():
        return
    with exclusive(registry.folder / "install.lock", "a model is being installed; wait for it"):
        bundles = {name for names in registry.installs().history.values() for name in names}
        for path in (
            registry.pointer,
            *(file for name in sorted(bundles) for file in (registry.folder / name).glob("*")),
        ):
            archive.write(path, path.relative_to(state_dir).as_posix())


def _is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except ARCHIVE_ERRORS:
        return False


def _unpack(source: Path, folder: Path) -> Manifest:
    if not source.is_file():
        raise InputError(f"there is no file {source}")
    try:
        with zipfile.ZipFile(source) as archive:
            with archive.open(MANIFEST) as file:
                manifest = Manifest.model_validate_json(file.read(MAX_MANIFEST_BYTES))
            if FILE_NAME not in manifest.files or not all(map(ENTRY.fullmatch, manifest.files)):
                raise ValueError("it lists files that no backup has")
            needed = sum(archive.getinfo(name).file_size for name in (*manifest.files, FILE_NAME))
            if needed > shutil.disk_usage(folder).free:
                raise HazecastError(f"restoring takes {needed / 1e6:.0f} MB, which {folder.parent} does not have free")
            for name in manifest.files:
                sync_file(Path(archive.extract(name, folder)))  # which checks its CRC
    except ValidationError:
        raise InputError(f"{source} is damaged, or from a newer Hazecast; nothing was changed") from None
    except ARCHIVE_ERRORS as error:
        raise InputError(
            f"{source} is damaged, or was not made by `hazecast backup` ({error}); nothing was changed"
        ) from None
    return manifest


def _newer_data(state_dir: Path, draft: Path, manifest: Manifest) -> Iterator[str]:
    """Yield what the state folder has and the backup lacks, apart from what retention had dropped by then."""
    here, there = ModelRegistry(state_dir).pointer, ModelRegistry(draft).pointer
    is_later = here.exists() and here.stat().st_mtime > manifest.created
    if is_later and not (there.exists() and there.read_bytes() == here.read_bytes()):
        yield "a model that was installed since"
    if not (state_dir / FILE_NAME).exists():
        return
    try:
        with closing(open_file(state_dir / FILE_NAME)) as db:
            db.execute("ATTACH ? AS backup", (f"{(draft / FILE_NAME).resolve().as_uri()}?mode=ro",))
            for table, key in (("hours", "station, hour"), ("readings", "station, hour, source, time, period")):
                same = " AND ".join(f"b.{column} = a.{column}" for column in key.split(", "))
                count, station = db.execute(
                    f"SELECT count(*), min(station) FROM main.{table} a "  # noqa: S608
                    f"WHERE NOT EXISTS (SELECT 1 FROM backup.{table} b WHERE {same}) AND hour >= "
                    f"coalesce((SELECT min(hour) FROM backup.{table} WHERE station = a.station), 0)"
                ).fetchone()
                if count:
                    yield f"{count} {table} that the backup lacks, some of them of {station}"
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if not is_damage(error):  # a damaged database is what a backup is for, and it is kept
            raise
