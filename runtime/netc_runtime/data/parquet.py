"""Examples from Parquet."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from netc_runtime.data.cells import NumberReader
from netc_runtime.data.matching import Columns
from netc_runtime.data.request import Examples, Request
from netc_runtime.data.rows import Rows
from netc_runtime.data.source import BLOCK_SIZE, Source
from netc_runtime.data.tables import Table

PANDAS_INDEX = "__index_level_"


def read_parquet(source: Source, request: Request, whole: bool) -> Iterator[Examples]:
    if request.columns:
        raise ValueError(f"--columns is for a table without a header, and {source.label} names its columns")
    # An open file and no path, which Polars would search for wildcards and web addresses.
    file = source.stream if source.path else source.seekable()
    with _reading(source):
        scan = pl.scan_parquet(file)
        schema, count = scan.collect_schema(), scan.select(pl.len()).collect().item()
    names, dtypes = ["" if name.startswith(PANDAS_INDEX) else name for name in schema], schema.dtypes()
    columns = Columns(names, request, source.label)
    table = Table(source.label, columns, request, NumberReader(mark=request.decimal))
    scan = scan.select(_cells(table, position, dtypes[position]) for position in columns.used)
    step = max(1, BLOCK_SIZE // 4 // len(names))

    def block(first: int) -> Rows:
        with _reading(source):
            cells = scan.slice(first, step).collect()
        if cells.height != min(step, count - first):
            raise ValueError(f"{source.label} is damaged: it lacks some of its {count:,} rows")
        return table.rows(cells, np.arange(cells.height) + first + 1)

    return table.examples(map(block, range(0, count, step)), whole)


@contextmanager
def _reading(source: Source) -> Iterator[None]:
    """A damaged file can make Polars panic, which prints a Rust backtrace before it raises."""
    standard_error = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{source.label} cannot be read as Parquet: {cause}") from None
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)


def _cells(table: Table, position: int, dtype: pl.DataType) -> pl.Expr:
    """A column as numbers or text, named by its position."""
    is_field = any(position in positions for positions in table.columns.fields.values())
    if dtype.is_nested() or (dtype.is_temporal() and is_field):
        name = table.columns.names[position]
        raise ValueError(f"{table.label}, column {name!r} holds {dtype}: not numbers or text")
    cells = pl.nth(position).alias(str(position))
    return cells if dtype.is_numeric() else cells.cast(pl.String)
