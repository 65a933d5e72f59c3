"""Finds each input's values in whatever the caller passed: arrays, mappings, records or data frames."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from netc.embedded.columns import DataColumn, DataError, as_cells


def loose_name(name: Any) -> str:
    return "".join(filter(str.isalnum, str(name))).casefold()


def field_names(given: Any, columns: Sequence[DataColumn]) -> list[Any] | None:
    """The names in a mapping, a data frame or a list of records; None for anything else."""
    if isinstance(given, Mapping):
        return list(given)
    if isinstance(given, np.ndarray):
        return list(given.dtype.names) if given.dtype.names else None
    if isinstance(given, list | tuple):
        return list(given[0]) if given and isinstance(given[0], Mapping) else None
    if hasattr(given, "columns"):
        return list(given.columns)
    if hasattr(given, "keys"):  # A pandas series is a row if it is indexed by our names, else a column.
        wanted = (columns[0].columns or (columns[0].column,))[0]
        index = given.keys()
        if index.dtype.kind == "O" and any(loose_name(name) == loose_name(wanted) for name in index):
            return list(index)
    return None


def field_called(names: list[Any], *wanted: str) -> Any:
    """An exact match wins; otherwise case, spaces and punctuation are ignored. None if there is no match."""
    for name in wanted:
        if name in names:
            return name
    loose = {loose_name(name) for name in wanted}
    close = [name for name in names if loose_name(name) in loose]
    if len(close) > 1:
        raise ValueError(f"{close[0]!r} and {close[1]!r} could both be {wanted[0]!r}")
    return close[0] if close else None


def fields_called(names: list[Any], wanted: list[tuple[str, ...]]) -> list[Any]:
    """As `field_called` for each, but a loose match never takes a field that another has too."""
    found = [field_called(names, *each) for each in wanted]
    uses = Counter(found)
    return [
        name if name in each or uses[name] == 1 else None for name, each in zip(found, wanted, strict=True)
    ]


def field_values(given: Any, name: Any) -> Any:
    if not isinstance(given, list | tuple):
        return given[name]
    for row, record in enumerate(given):
        if not isinstance(record, Mapping) or name not in record:
            raise DataError(str(name), row, None, record, "has no such field")
    return [record[name] for record in given]


def spread_fields(given: Any, names: list[Any], column: DataColumn) -> Any:
    """A tensor whose elements are these fields."""
    parts = [np.asarray(field_values(given, name)) for name in names]
    if len({part.shape for part in parts}) > 1:
        raise ValueError(f"the columns of {column.name!r} have different lengths")
    if any(part.dtype.kind not in "fiub" for part in parts):
        parts = [as_cells(field_values(given, name)).astype(object) for name in names]
    return np.stack(parts, axis=-1).reshape(parts[0].shape + column.shape)


def find_values(
    given: Any, columns: Sequence[DataColumn], others: Sequence[DataColumn]
) -> tuple[list[Any], tuple[str, ...] | None]:
    """The values of each column, and the fields that a lone tensor was made of. `others` are not its."""
    names = field_names(given, columns)
    if names is None:
        return [given] if len(columns) == 1 else matrix_columns(given, columns), None
    found = fields_called(names, [(column.column, column.name) for column in columns])
    if None not in found:
        return [field_values(given, name) for name in found], None
    absent = columns[found.index(None)]
    if len(columns) == 1 and (absent.shape or not isinstance(given, Mapping)):
        if absent.columns:
            spread = fields_called(names, [(name,) for name in absent.columns])
            if None in spread:
                raise ValueError(f"{absent.name!r} needs the column {absent.columns[spread.index(None)]!r}")
        else:
            taken = [field_called(names, other.column, other.name) for other in others]
            spread = [name for name in names if name not in taken]
        if len(spread) == math.prod(absent.shape):
            return [spread_fields(given, spread, absent)], tuple(map(str, spread))
    wanted = f", or {math.prod(absent.shape)} columns to make it of" * (absent.shape != ())
    raise ValueError(f"expected {absent.column!r}{wanted}, but the data has {names[:30]}")


def matrix_columns(given: Any, columns: Sequence[DataColumn]) -> list[Any]:
    names = [column.name for column in columns]
    if any(column.is_sequence or math.prod(column.shape) > 1 for column in columns):
        raise ValueError(f"expected a mapping with the keys {names}")
    matrix = given if hasattr(given, "shape") and hasattr(given, "T") else as_cells(given)
    if matrix.ndim not in (1, 2) or matrix.shape[-1] != len(columns):
        raise ValueError(f"expected a mapping or a matrix with the columns {names}, not shape {matrix.shape}")
    return [matrix[..., at] for at in range(len(columns))]
