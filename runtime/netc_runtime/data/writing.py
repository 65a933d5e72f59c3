"""Writes results as CSV or BED, a batch at a time."""

from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
import polars as pl

Columns = list[tuple[str, Any]]
"""Named arrays or lists of equal length. Names may repeat."""

ROWS_PER_WRITE = 100_000

FORMULA = r"^(?:\s*[-+=@].|[\t\r])"
_NUMBER = r"^\s*[-+](?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?\s*$"


def _series(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    array = np.asarray(values, object) if isinstance(values, list) else np.asarray(values)
    if array.dtype.kind in "OU":
        return pl.Series([None if each is None else str(each) for each in array.tolist()], dtype=pl.String)
    return pl.Series(array)


def _as_text(cells: pl.Series) -> pl.Series:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    if cells.dtype != pl.String:
        return cells
    risky = cells.str.contains("(?s)" + FORMULA).fill_null(False)
    return ("'" + cells).zip_with(risky & ~cells.str.contains(_NUMBER), cells) if risky.any() else cells


def _write(file: BinaryIO, columns: Iterable[pl.Series], **style: Any) -> None:
    frame = pl.DataFrame({str(index): cells for index, cells in enumerate(columns)})
    # Through Python's own file, so that a closed pipe or a full disk raises what it usually does.
    for rows in frame.iter_slices(ROWS_PER_WRITE):
        file.write(rows.write_csv(include_header=False, **style).encode())


def write_csv(file: BinaryIO, batches: Iterable[Columns]) -> None:
    for index, columns in enumerate(batches):
        if index == 0:
            _write(file, (_as_text(pl.Series([name])) for name, _ in columns))
        # A row that is one empty cell would be a blank line, which readers skip.
        _write(
            file, (_as_text(_series(values)) for _, values in columns), null_value="NA" * (len(columns) == 1)
        )


def write_bed(file: BinaryIO, batches: Iterable[Columns]) -> None:
    """Its columns are a sequence's id, a start, an end and a name. A field cannot hold white space."""
    for columns in batches:
        cells = (_series(values).cast(pl.String).str.replace_all(r"\s", "_") for _, values in columns)
        _write(file, cells, separator="\t", quote_style="never")


def named(indices: Any, names: Iterable[Any]) -> pl.Series:
    """The name at each index, without a Python object for each."""
    return pl.Series(list(map(str, names)), dtype=pl.String).gather(np.asarray(indices))
