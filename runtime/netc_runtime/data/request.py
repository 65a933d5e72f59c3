"""What a reader is asked for, and what it gives back."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Place = Callable[[str, int, int | None], str]
"""From a field's name, an example and a position in it, to words that find the value in its file."""


@dataclass(frozen=True)
class Field:
    """An input or a target, to be found in a file."""

    name: str
    columns: tuple[str, ...]
    """One name, or one for each element of a tensor."""
    shape: tuple[int, ...] = ()
    is_category: bool = False
    symbols: tuple[Any, ...] = ()
    """The symbols known so far, those that mean "not observed" included."""
    is_sequence: bool = False
    is_target: bool = False
    is_vocabulary: bool = False

    @classmethod
    def of(cls, column: Any, *, is_target: bool = False) -> Field:
        """From one of a model's `inputs` or `outputs`."""
        return cls(
            column.name,
            column.columns or (column.column,),
            column.shape,
            column.is_category,
            (*(column.symbols or ()), *column.missing),
            column.is_sequence,
            is_target,
            column.vocabulary is not None,
        )

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Request:
    """The fields to read, and what the user said about the file."""

    fields: tuple[Field, ...]
    columns: tuple[str, ...] = ()
    """The names of the columns of a file without a header."""
    group: str | None = None
    keep: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    """Columns that a lone tensor does not take, if the file has them."""
    decimal: str | None = None
    encoding: str = "utf-8"
    keeps_first: bool = False
    """Whether to keep a first column that no field takes, as it may hold ids."""

    @property
    def has_sequences(self) -> bool:
        return any(each.is_sequence for each in self.fields)


@dataclass
class Examples:
    """Examples from a file. A field's value is an array of them, or a list where they are sequences."""

    values: dict[str, Any]
    count: int
    place: Place
    ids: Sequence[Any] = ()
    """What the file calls each sequence."""
    kept: dict[str, Any] = field(default_factory=dict)
    """Columns to copy to the output, with a cell for each row of the table."""
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The named columns that each tensor was read from."""


def folded(name: str) -> str:
    """A name without what people vary: letter case, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold())) or name.strip()


def listed(names: Iterable[Any], most: int = 12) -> str:
    names = list(names)
    return ", ".join(map(repr, names[:most])) + ", ..." * (len(names) > most)
