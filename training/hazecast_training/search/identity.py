"""Gives a search and its data a name that stays the same across machines and versions of the libraries."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import numpy as np


def digest(*parts: object) -> str:
    """Return a digest of arrays, dataclasses, functions and plain values, however they are nested."""
    found = hashlib.blake2b(digest_size=16)
    for piece in _pieces(parts):
        found.update(len(piece).to_bytes(8) + piece)
    return found.hexdigest()


def _pieces(value: Any) -> Iterator[bytes]:
    if isinstance(value, np.ndarray):
        yield from (f"{value.dtype.str} {value.shape}".encode(), value.tobytes())
    elif isinstance(value, list | tuple):
        yield f"{len(value)} parts".encode()
        for part in value:
            yield from _pieces(part)
    elif isinstance(value, Mapping):
        yield from _pieces(sorted(value.items(), key=lambda item: str(item[0])))
    elif is_dataclass(value):
        yield from _pieces({field.name: getattr(value, field.name) for field in fields(value)})
    elif isinstance(value, partial):
        yield from _pieces((value.func, value.args, value.keywords))
    else:
        yield (value.__qualname__ if callable(value) else str(value)).encode()
