"""Makes a readable copy of a database whose list of tables is damaged, as SQLite finds no row without that list."""

import mmap
import re
import shutil
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

_HEADER_BYTES = 100
_TABLE_LEAF = 0x0D


def copy_with_schema(damaged: Path, copy: Path, definitions: dict[str, str]) -> None:
    """Copy a database, and list in the copy each of the given tables whose root page can still be found."""
    for suffix in ("", "-wal"):
        if Path(f"{damaged}{suffix}").exists():
            shutil.copyfile(f"{damaged}{suffix}", f"{copy}{suffix}")
    with closing(sqlite3.connect(copy)) as db:
        page_size = db.execute("PRAGMA page_size").fetchone()[0]
        db.execute("PRAGMA user_version")  # reads the log, so that closing moves it into the file
    with copy.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        roots = {name: root for name in definitions if (root := _root_page(content, name))}
        empty_leaf = struct.pack(">BHHHB", _TABLE_LEAF, 0, 0, page_size % 65536, 0)
        content[_HEADER_BYTES : _HEADER_BYTES + len(empty_leaf)] = empty_leaf
    with closing(sqlite3.connect(copy)) as db, db:
        db.execute("PRAGMA writable_schema=ON")
        entries = [(name, name, root, definitions[name]) for name, root in roots.items()]
        db.executemany("INSERT INTO sqlite_schema VALUES ('table', ?, ?, ?, ?)", entries)


def _root_page(content: mmap.mmap, table: str) -> int | None:
    """Return the page that a table's entry names, unless there is no entry or old ones disagree."""
    entry = re.compile(b"table" + 2 * re.escape(table.encode()) + b"(.{1,4}?)CREATE TABLE", re.DOTALL)
    pages = {int.from_bytes(page) for page in entry.findall(content)}
    return pages.pop() if len(pages) == 1 else None
