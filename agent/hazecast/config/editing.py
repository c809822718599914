"""Renames or removes a station in the text of a configuration, and leaves its comments and layout alone."""

from collections.abc import Iterator, MutableMapping, MutableSequence
from difflib import SequenceMatcher
from typing import Any

import tomlkit

from hazecast.errors import InputError


def with_station_renamed(text: str, old: str, new: str) -> str:
    """Return the text with the new id in the station's table, and in every list of `stations`."""
    document: Any = tomlkit.parse(text)
    for station in document["station"]:
        if station["id"] == old:
            station["id"] = new
    for _, _, table in _tables_naming(document, old):
        table["stations"][table["stations"].index(old)] = new
    return tomlkit.dumps(document)


def without_station(text: str, name: str) -> str:
    """Return the text with the station commented out, and so the rules and routes that were for it alone."""
    document: Any = tomlkit.parse(text)
    for place in reversed([place for place, station in enumerate(document["station"]) if station["id"] == name]):
        del document["station"][place]
    for key, place, table in reversed(_tables_naming(document, name)):
        if set(table["stations"]) != {name}:
            table["stations"].remove(name)
        elif key == "alert" and len(document[key]) == 1:
            raise InputError(
                f"the only [[alert]] is for {name} alone, and without it the standard's own rule would apply to "
                "every station; remove or change it first"
            )
        else:
            del document[key][place]
    return "".join(_with_deletions_as_comments(text.splitlines(True), tomlkit.dumps(document).splitlines(True)))


def _with_deletions_as_comments(old: list[str], new: list[str]) -> Iterator[str]:
    for change, first, end, new_first, new_end in SequenceMatcher(None, old, new).get_opcodes():
        for line in old[first:end] if change != "equal" else ():
            comment = line if line.lstrip()[:1] in ("", "#") else f"# {line}"
            yield comment if comment.endswith("\n") else f"{comment}\n"
        yield from new[new_first:new_end]


def _tables_naming(document: Any, station: str) -> list[tuple[str, int, Any]]:
    """Return the key, place and content of each table whose `stations` has this one."""
    return [
        (key, place, table)
        for key, tables in document.items()
        if isinstance(tables, MutableSequence)
        for place, table in enumerate(tables)
        if isinstance(table, MutableMapping) and station in table.get("stations", ())
    ]
