"""A column of text that holds each distinct cell once, so that each is interpreted once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from hazecast.arrays import Bools, Ints

Texts = NDArray[np.object_]


@dataclass(frozen=True, eq=False)
class Cells:
    """A column of text in which row `i` holds `texts[codes[i]]`."""

    codes: Ints
    texts: list[str]

    @classmethod
    def of(cls, texts: Texts | Sequence[str]) -> "Cells":
        codes, distinct = pd.factorize(np.asarray(texts, object))
        return cls(codes.astype(np.int64), distinct.tolist())

    def __getitem__(self, row: int) -> str:
        return self.texts[int(self.codes[row])]

    @property
    def filled(self) -> Bools:
        return self.each(bool, bool)

    def each(self, meaning: Callable[[str], Any], dtype: DTypeLike) -> NDArray[Any]:
        """Return the meaning of every row."""
        return np.array([meaning(text) for text in self.texts], dtype)[self.codes]

    def rewritten(self, rewrite: Callable[[str], str]) -> "Cells":
        texts = [rewrite(text) for text in self.texts]
        if texts == self.texts:
            return self
        merged = Cells.of(texts)
        return Cells(merged.codes[self.codes], merged.texts)

    def take(self, rows: Ints | Bools) -> "Cells":
        taken = self.codes[rows]
        if np.array_equal(taken, self.codes):
            return self
        codes, present = pd.factorize(taken)
        return Cells(codes.astype(np.int64), [self.texts[code] for code in present.tolist()])

    def joined(self, glue: str, other: "Cells") -> "Cells":
        size = len(other.texts)
        codes, pairs = pd.factorize(self.codes * size + other.codes)
        texts = [self.texts[pair // size] + glue + other.texts[pair % size] for pair in pairs.tolist()]
        return Cells(codes.astype(np.int64), texts)

    def carried_down(self) -> "Cells":
        """Return the cells with each empty one repeating the one above, as merged cells mean to."""
        filled = self.filled
        first = filled.argmax() if len(filled) else 0
        return self.take(np.maximum.accumulate(np.where(filled, np.arange(len(filled)), first)))
