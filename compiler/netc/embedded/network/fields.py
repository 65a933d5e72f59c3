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


def as_record(given: Any, columns: Sequence[DataColumn]) -> Any:
    """A row that names its fields, as a mapping, so that it is never read by position. Else `given`."""
    if isinstance(given, tuple) and hasattr(given, "_asdict"):
        return given._asdict()
    if isinstance(given, np.void) and given.dtype.names:
        return {name: given[name] for name in given.dtype.names}
    if hasattr(given, "iloc") and given.ndim == 1 and given.index.dtype.kind == "O":
        # A pandas series is a row if it is indexed by our names, else a column.
        wanted = {loose_name(name) for c in columns for name in c.columns or (c.column, c.name)}
        if not wanted.isdisjoint(map(loose_name, given.index)):
            return given.to_dict()
    return given


def with_records(given: Any, columns: Sequence[DataColumn]) -> Any:
    given = as_record(given, columns)
    if isinstance(given, list | tuple) and given and as_record(given[0], columns) is not given[0]:
        return [as_record(each, columns) for each in given]
    return given


def field_names(given: Any, columns: Sequence[DataColumn]) -> list[Any] | None:
    """The names in a record, a data frame or a list of records; None for anything else."""
    given = as_record(given, columns)
    if isinstance(given, list | tuple):
        given = as_record(given[0], columns) if given else None
        return list(given) if isinstance(given, Mapping) else None
    if isinstance(given, Mapping):
        return list(given)
    if isinstance(given, np.ndarray):
        return list(given.dtype.names) if given.dtype.names else None
    return list(given.columns) if hasattr(given, "columns") and hasattr(given, "shape") else None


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
    given = with_records(given, columns)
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
        if len(set(spread)) < len(spread):
            raise ValueError(f"two columns are called {Counter(spread).most_common(1)[0][0]!r}")
        if len(spread) == math.prod(absent.shape):
            return [spread_fields(given, spread, absent)], tuple(map(str, spread))
    wanted = f", or {math.prod(absent.shape)} columns to make it of" * (absent.shape != ())
    raise ValueError(f"expected {absent.column!r}{wanted}, but the data has {names[:30]}")


def matrix_columns(given: Any, columns: Sequence[DataColumn]) -> list[Any]:
    names = [column.name for column in columns]
    if any(column.is_sequence or math.prod(column.shape) > 1 for column in columns):
        raise ValueError(f"expected a mapping with the keys {names}")
    matrix = given if hasattr(given, "shape") and hasattr(given, "T") else as_cells(given)
    if matrix.shape == (0,):
        matrix = matrix.reshape(0, len(columns))
    if matrix.ndim not in (1, 2) or matrix.shape[-1] != len(columns):
        raise ValueError(f"expected a mapping or a matrix with the columns {names}, not shape {matrix.shape}")
    return [matrix[..., at] for at in range(len(columns))]
