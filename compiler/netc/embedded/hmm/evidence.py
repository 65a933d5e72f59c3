"""Where the recursions get each step's scores from, and the memory that they work in."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from netc.embedded.aligned import aligned_zeros
from netc.embedded.columns import Array
from netc.embedded.hmm.recursions import HmmBlock, HmmRecursions, HmmRows
from netc.embedded.hmm.semirings import LogSemiring

# A sequence whose record needs more than this is kept as checkpoints, and recomputed a block at a time.
HMM_RECORD_BYTES = 2**26


class HmmWorkspace:
    """One thread's arrays. They are used again by later calls, since fresh memory is slower than the work."""

    def __init__(self, recursions: HmmRecursions) -> None:
        self.rows, self.lanes, self.pitch = recursions.block_rows, recursions.lanes, recursions.pitch
        self.dtype = recursions.dtype

    def _ring(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """Room for the records of as many blocks as fit the budget."""
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        return aligned_zeros((max(HMM_RECORD_BYTES // size, 1), *shape), dtype)

    @cached_property
    def sums(self) -> Array:
        return self._ring((2, self.rows, self.pitch), self.dtype)

    @cached_property
    def pointers(self) -> Array:
        return self._ring((self.rows, self.lanes), np.min_scalar_type(self.lanes - 1))

    @cached_property
    def posterior(self) -> Array:
        return aligned_zeros((self.rows, self.lanes), self.dtype)

    @cached_property
    def scores(self) -> HmmRows:
        table = aligned_zeros((self.rows, self.lanes), self.dtype)
        return HmmRows(table, np.empty(self.rows, self.dtype), np.arange(self.rows, dtype=np.int32))


HmmEvidence = Callable[[LogSemiring, HmmBlock, HmmWorkspace], HmmRows]


def computed_evidence(recursions: HmmRecursions, fill: Callable[[Array, slice], None]) -> HmmEvidence:
    """`fill(scores, steps)` writes the log-scores of those steps, whatever it leaves in the padding."""

    def rows(semiring: LogSemiring, block: HmmBlock, work: HmmWorkspace) -> HmmRows:
        table, tops, index = work.scores
        scores = table[: block.stop - block.start]
        fill(scores, slice(block.start, block.stop))
        recursions.normalise(semiring, scores, tops[: len(scores)])
        return HmmRows(scores, tops, index[: len(scores)])

    return rows


def given_evidence(recursions: HmmRecursions, given: Array) -> HmmEvidence:
    def fill(scores: Array, steps: slice) -> None:
        scores[:, : given.shape[1]] = given[steps]

    return computed_evidence(recursions, fill)
