"""The order in which a batch of sequences is worked on."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from netc.embedded.columns import Array

TimeWindow = tuple[int, int, int, int | str]  # Size, stride, dilation and padding.


def slid_lengths(lengths: Array, window: TimeWindow) -> Array:
    """How many positions a window has on sequences of these lengths."""
    size, stride, dilation, padding = window
    if isinstance(padding, str):
        return -(-lengths // stride)
    positions: Array = np.maximum((lengths + 2 * padding - dilation * (size - 1) - 1) // stride + 1, 0)
    return positions * (lengths > 0)


class Timeline:
    """Packs steps time-major, longest sequence first, so that no row is padding.

    Step `t` is the `counts[t]` rows from `starts[t]`, and a sequence keeps its place within each step.
    Values with one row per example stay in the batch's own order.
    """

    def __init__(self, lengths: Array) -> None:
        self.lengths = lengths
        longest_first = np.argsort(-lengths, kind="stable").astype(np.int32)
        self.place = np.empty_like(longest_first)
        self.place[longest_first] = np.arange(len(lengths))
        self.counts = len(lengths) - np.bincount(lengths).cumsum()[:-1]
        self.starts = np.zeros(len(self.counts) + 1, np.int64)
        self.counts.cumsum(out=self.starts[1:])
        self.size = int(self.starts[-1])
        self.step = np.arange(len(self.counts)).repeat(self.counts)
        self.owner = longest_first[np.arange(self.size) - self.starts[self.step]]

    def rows(self, firsts: Array | None = None) -> Array:
        """Each row's index among steps laid end to end, where the sequences begin at `firsts`."""
        firsts = self.lengths.cumsum() - self.lengths if firsts is None else firsts
        rows: Array = firsts[self.owner] + self.step
        return rows

    def unpacked(self, packed: Array) -> Array:
        """The same rows, one whole sequence after another."""
        result = np.empty(packed.shape, packed.dtype)
        result[self.rows()] = packed
        return result

    def ids(self, example_ids: Array) -> Array:
        """A number for each row that does not depend on the rest of the batch. It seeds noise."""
        ids: Array = example_ids[self.owner] + self.step.astype(np.uint32) * 0x9E3779B9
        return ids

    def _row_of(self, examples: Array, steps: Array) -> Array:
        inside = (steps >= 0) & (steps < self.lengths[examples])
        return np.where(inside, self.starts[steps * inside] + self.place[examples], -1).astype(np.int32)

    def last(self) -> Array:
        """The row of each example's last step, or -1."""
        return self._row_of(np.arange(len(self.lengths)), self.lengths - 1)

    def slid(self, window: TimeWindow) -> Timeline:
        return Timeline(slid_lengths(self.lengths, window))

    def tap(self, near: Timeline, window: TimeWindow, cell: int) -> Array:
        """For each position in `near`, the row under one cell of the window, or -1 in the padding."""
        size, stride, dilation, padding = window
        before: Array | int
        if isinstance(padding, str):
            overhang = (near.lengths - 1) * stride + dilation * (size - 1) + 1 - self.lengths
            before = (np.maximum(overhang, 0) // 2)[near.owner]
        else:
            before = padding
        return self._row_of(near.owner, near.step * stride + cell * dilation - before)

    def steps(self, reverse: bool = False) -> Iterator[tuple[slice, slice, slice]]:
        """For each step in turn: its rows, those that carry on from the step just visited, and from where."""
        starts, counts = self.starts.tolist(), self.counts.tolist()
        before = count_before = 0
        for t in range(len(counts))[:: -1 if reverse else 1]:
            start, carried = starts[t], min(counts[t], count_before)
            yield slice(start, starts[t + 1]), slice(start, start + carried), slice(before, before + carried)
            before, count_before = start, counts[t]
