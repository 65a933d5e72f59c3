"""Runs of a table's rows, and where sequences start among them."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from netc_runtime.data.request import Array

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rows:
    """Every array has one entry per row."""

    values: dict[str, Array]
    kept: dict[str, Array]
    numbers: Array
    """Each row's number in the file."""
    starts: Array
    """Whether a sequence starts at this row."""
    groups: Array | None

    def __getitem__(self, part: slice) -> Rows:
        return self._combined([self], lambda arrays: arrays[0][part])

    @classmethod
    def joined(cls, parts: list[Rows]) -> Rows:
        return parts[0] if len(parts) == 1 else cls._combined(parts, np.concatenate)

    @classmethod
    def _combined(cls, parts: list[Rows], combine: Callable[[list[Array]], Array]) -> Rows:
        groups = [part.groups for part in parts if part.groups is not None]
        return cls(
            {name: combine([part.values[name] for part in parts]) for name in parts[0].values},
            {name: combine([part.kept[name] for part in parts]) for name in parts[0].kept},
            combine([part.numbers for part in parts]),
            combine([part.starts for part in parts]),
            combine(groups) if groups else None,
        )


def with_group_starts(blocks: Iterable[Rows], label: str) -> Iterator[Rows]:
    """Marks the first row, and each change of group, as the start of a sequence."""
    seen: set[str] | None = set()
    previous = None
    for index, rows in enumerate(blocks):
        starts = rows.starts.copy()
        starts[0] |= index == 0
        if rows.groups is not None:
            changes = rows.groups != np.append(np.array([previous], object), rows.groups[:-1])
            starts |= changes
            previous = rows.groups[-1]
            for group, number in zip(rows.groups[changes], rows.numbers[changes], strict=True):
                if seen is not None and group in seen:
                    log.warning(
                        "%s, row %d: group %r comes again, as a sequence of its own", label, number, group
                    )
                    seen = None
                if seen is not None:
                    seen.add(group)
        yield replace(rows, starts=starts)


def whole_sequences(blocks: Iterable[Rows]) -> Iterator[Rows]:
    """The same rows, cut only where a sequence starts."""
    pending: list[Rows] = []
    for rows in blocks:
        if pending and rows.starts.any():
            cut = int(np.argmax(rows.starts))
            yield Rows.joined([*pending, rows[:cut]])
            pending, rows = [], rows[cut:]
        pending.append(rows)
    if pending:
        yield Rows.joined(pending)
