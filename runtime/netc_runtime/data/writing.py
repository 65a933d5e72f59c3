"""Writes results as CSV or BED, a batch at a time."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from netc_runtime.data.request import Array
from netc_runtime.data.spelling import FORMULA, SIGNED_NUMBER, as_text

if TYPE_CHECKING:
    import polars as pl

Columns = list[tuple[str, Any]]
"""Named arrays, lists or `Named` of equal length. Names may repeat."""

ROWS_PER_WRITE = 100_000
# The `csv` module writes this many rows in less time than Polars takes to be imported.
FEW_ROWS = 20_000


@dataclass(frozen=True)
class Named:
    """The name at each index, without a Python object for each."""

    indices: Array
    names: Sequence[Any]

    def __len__(self) -> int:
        return len(self.indices)

    def spelled(self, spell: Callable[[str], str]) -> Named:
        return Named(self.indices, [spell(str(name)) for name in self.names])


def write_csv(file: BinaryIO, batches: Iterable[Columns]) -> None:
    for index, columns in enumerate(batches):
        if index == 0:
            _write_rows(file, [[as_text(name) for name, _ in columns]], ",")
        _write(file, [each.spelled(as_text) if isinstance(each, Named) else each for _, each in columns], ",")


def write_bed(file: BinaryIO, batches: Iterable[Columns]) -> None:
    """Its columns are a sequence's id, a start, an end and a name. A field cannot hold white space."""

    def field(name: str) -> str:
        return re.sub(r"\s", "_", name)

    for columns in batches:
        _write(file, [each.spelled(field) if isinstance(each, Named) else each for _, each in columns], "\t")


def _write(file: BinaryIO, columns: list[Any], separator: str) -> None:
    is_plain = all(isinstance(each, Named) or getattr(each, "dtype", None) == np.int64 for each in columns)
    if is_plain and len(columns[0]) <= FEW_ROWS:
        cells = (
            [each.names[at] for at in each.indices.tolist()] if isinstance(each, Named) else each.tolist()
            for each in columns
        )
        _write_rows(file, zip(*cells, strict=True), separator)
        return
    import polars as pl

    frame = pl.DataFrame({str(index): _series(each) for index, each in enumerate(columns)})
    # Through Python's own file, so that a closed pipe or a full disk raises what it usually does.
    for rows in frame.iter_slices(ROWS_PER_WRITE):
        text = rows.write_csv(
            include_header=False,
            separator=separator,
            quote_style="never" if separator == "\t" else "necessary",
            null_value="NA" * (frame.width == 1),  # One empty cell would be a blank line, which readers skip.
        )
        file.write(text.encode())


def _write_rows(file: BinaryIO, rows: Iterable[Sequence[Any]], separator: str) -> None:
    # Only with its own line end, \r\n, does the module quote both of those characters.
    lines: list[str] = []
    quote = None if separator == "\t" else '"'
    csv.writer(SimpleNamespace(write=lines.append), delimiter=separator, quotechar=quote).writerows(rows)
    file.write("".join(line.removesuffix("\r\n") + "\n" for line in lines).encode())


def _series(values: Any) -> pl.Series:
    import polars as pl

    if isinstance(values, Named):
        return pl.Series(values.names, dtype=pl.String).gather(values.indices)
    array = np.asarray(values, object) if isinstance(values, list) else np.asarray(values)
    if array.dtype.kind not in "OU":
        return pl.Series(array)
    cells = pl.Series([None if each is None else str(each) for each in array.tolist()], dtype=pl.String)
    is_risky = cells.str.contains(FORMULA) & ~cells.str.contains(SIGNED_NUMBER)
    return ("'" + cells).zip_with(is_risky.fill_null(False), cells)
