"""A path through the states."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from netc.embedded.columns import Array


class PathSegment(NamedTuple):
    """Steps `start` up to, but not including, `stop`."""

    name: str
    start: int
    stop: int


class StatePath:
    """One emitting state for each step. `log_prob` is that of the path and the observations together."""

    __slots__ = ("_groups", "indices", "log_prob")

    def __init__(self, indices: Array, log_prob: float | None, groups: dict[str, tuple[str, ...]]) -> None:
        self.indices, self.log_prob, self._groups = indices, log_prob, groups

    def __len__(self) -> int:
        return len(self.indices)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.indices, dtype, copy=copy)

    def __repr__(self) -> str:
        names = [self._groups["state"][each] for each in self.indices[:12]] + ["..."] * (len(self) > 12)
        return f"<path of {len(self)} steps: {' '.join(names)}>"

    @property
    def names(self) -> list[str]:
        names: list[str] = np.array(self._groups["state"], object)[self.indices].tolist()
        return names

    def segments(self, by: str = "state") -> list[PathSegment]:
        """The runs of one state, or with `by="family"` of one family's states."""
        if by not in self._groups:
            raise ValueError(f"segments go by 'state' or by 'family', not by {by!r}")
        names, groups = np.unique(self._groups[by], return_inverse=True)
        steps = groups.astype(np.int32)[self.indices]
        starts = [0, *(np.flatnonzero(steps[1:] != steps[:-1]) + 1).tolist()][: len(steps)]
        stops = [*starts[1:], len(steps)]
        return list(map(PathSegment, names[steps[starts]].tolist(), starts, stops))


class StatePaths(Sequence[StatePath]):
    """One path for each sequence. Their `indices` lie end to end, with `lengths` and `log_probs`."""

    def __init__(
        self, indices: Array, lengths: Array, log_probs: Array, groups: dict[str, tuple[str, ...]]
    ) -> None:
        self.indices, self.lengths, self.log_probs, self._groups = indices, lengths, log_probs, groups
        self._ends = lengths.cumsum()

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return [self[each] for each in range(len(self))[row]]
        stop = self._ends.item(row)
        return StatePath(
            self.indices[stop - self.lengths.item(row) : stop], self.log_probs.item(row), self._groups
        )

    def __iter__(self) -> Iterator[StatePath]:
        for (start, stop), log_prob in zip(
            pairwise([0, *self._ends.tolist()]), self.log_probs.tolist(), strict=True
        ):
            yield StatePath(self.indices[start:stop], log_prob, self._groups)

    def __repr__(self) -> str:
        return f"<{len(self)} paths of {len(self.indices)} steps in all>"
