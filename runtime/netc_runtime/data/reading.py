"""Picks the reader for a file by what it holds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from netc_runtime.data import arrays, header, records
from netc_runtime.data.request import Examples, Request
from netc_runtime.data.source import TABLE_SUFFIXES, Source, Text, opened
from netc_runtime.files import FilePath


def read_batches(path: FilePath, request: Request, *, whole: bool = False) -> Iterator[Examples]:
    """A file's examples in order, a few megabytes at a time. A sequence is never cut."""
    with opened(path) as source:
        found = False
        for examples in _read(source, request, whole):
            found = True
            yield examples
        if not found:
            raise ValueError(f"{source.label} holds no data")


def read_all(path: FilePath, request: Request, labels: FilePath | None = None) -> Examples:
    """All of a file's examples, with their targets from `labels` if that is given."""
    if labels is None:
        (examples,) = read_batches(path, request, whole=True)
        return examples
    targets = tuple(each for each in request.fields if each.is_target)
    if not targets:
        raise ValueError(f"the model's loss needs no targets, so it has no use for {labels}")
    inputs = tuple(each for each in request.fields if not each.is_target)
    unread = tuple(name for each in targets for name in each.columns)
    x = read_all(path, replace(request, fields=inputs, ignore=request.ignore + unread, keeps_first=True))
    y = read_all(
        labels, Request(targets, decimal=request.decimal, encoding=request.encoding, keeps_first=True)
    )
    if x.count != y.count and len(targets) == 1 and targets[0].is_sequence:
        y = _cut_like(y, x.values[next(each.name for each in inputs if each.is_sequence)])
    if x.count != y.count:
        raise ValueError(f"{path} holds {x.count:,} examples, and {labels} has targets for {y.count:,}")
    ours, theirs = _ids(x), _ids(y)
    if ours != theirs and set(ours) == set(theirs) and len(set(ours)) == x.count:
        row = next(row for row in range(x.count) if ours[row] != theirs[row])
        raise ValueError(
            f"{y.place(targets[0].name, row, None)}: this is for {theirs[row]!r}, where {path} has"
            f" {ours[row]!r}. Targets go to the examples in order: sort both files alike"
        )
    return replace(
        x,
        values=x.values | y.values,
        place=lambda name, row, position: (y if name in y.values else x).place(name, row, position),
    )


def _ids(examples: Examples) -> list[str]:
    """What a file calls its examples, in a first column or as the names of sequences."""
    columns = [cells for cells in examples.kept.values() if len(cells) == examples.count]
    return [each for each in (columns[0] if columns else examples.ids) if isinstance(each, str)]


def _cut_like(targets: Examples, sequences: list[Any]) -> Examples:
    """Targets with one for each step, however their file parts them, as a run for each of these sequences."""
    ((name, runs),) = targets.values.items()
    given, wanted = (np.cumsum([0, *map(len, each)]) for each in (runs, sequences))
    if given[-1] != wanted[-1]:
        return targets

    def place(name: str, row: int, position: int | None) -> str:
        step = wanted[row] + (position or 0)
        run = int(np.searchsorted(given, step, side="right")) - 1
        return targets.place(name, run, int(step - given[run]))

    steps = np.concatenate([list(run) if isinstance(run, str) else run for run in runs])
    return Examples({name: np.split(steps, wanted[1:-1])}, len(sequences), place)


def _read(source: Source, request: Request, whole: bool) -> Iterator[Examples]:
    # The readers of tables are imported by need: Polars takes longer to import than a small job to run.
    if source.starts_with(b"PAR1\x15") or source.suffix == ".parquet":
        from netc_runtime.data.parquet import read_parquet

        return read_parquet(source, request, whole)
    if any(map(source.starts_with, arrays.MAGICS)):
        return arrays.read_arrays(source, _for_no_table(request, source), whole)
    text = Text(source, request.encoding)
    if records.is_fasta(text, request):
        return records.read_fasta(text, _for_no_table(request, source), whole)
    is_table = request.columns or text.suffix in TABLE_SUFFIXES or not _fits_lines(request)
    if layout := (header.find_layout if is_table else header.named_header)(text, request):
        from netc_runtime.data.text_tables import read_text_table

        return read_text_table(text, layout, request, whole)
    return records.read_lines(text, _for_no_table(request, source), whole)


def _fits_lines(request: Request) -> bool:
    """Whether a line of plain text could hold an example's input."""
    first, *others = request.fields
    return first.is_sequence and first.size == 1 and all(each.is_target for each in others)


def _for_no_table(request: Request, source: Source) -> Request:
    for option in ("columns", "group", "keep"):
        if getattr(request, option):
            raise ValueError(f"--{option} is for tables, and {source.label} is not read as one")
    return request
