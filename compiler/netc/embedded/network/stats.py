"""Sets a network's stats from its training data."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import ClassVar

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.network.base import NetworkBase
from netc.embedded.network.examples import EncodedExamples
from netc.embedded.network.in_numpy import NumpyProgram, minibatches


def mean_without_nan(parts: Iterable[Array]) -> Array:
    """The mean over rows, or 0 where all are NaN. Rows that are all equal give exactly that value."""
    shift, total, count = np.array(np.nan), np.array(0.0), np.array(0)
    for rows in parts:
        shift = np.where(np.isnan(shift), np.fmax.reduce(rows[:64], initial=np.nan), shift)
        if np.isnan(shift).any():
            shift = np.where(np.isnan(shift), np.fmax.reduce(rows, initial=np.nan), shift)
        total = total + np.nansum(rows - shift, axis=0)
        count = count + np.count_nonzero(~np.isnan(rows), axis=0)
    return np.where(count > 0, shift + total / np.maximum(count, 1), 0)


class NetworkStats(NetworkBase):
    _stat_programs: ClassVar[dict[str, NumpyProgram]]
    _stat_chunk: ClassVar[int]
    _averaged: ClassVar[tuple[str, ...]] = ()  # The inputs and targets that reach a stat unchanged.

    @np.errstate(all="ignore")
    def _learn_stats(self, blocks: Callable[[], Iterable[tuple[EncodedExamples, Array]]]) -> None:
        """Takes one pass over `blocks()` for each stat that is not set, since one may read another."""
        for name, program in self._stat_programs.items():
            if name in self._unset_stats:
                batches = (
                    each for data, order in blocks() for each in minibatches(data, order, self._stat_chunk)
                )
                mean = mean_without_nan(program(self._views, batch)[name] for batch in batches)
                if not np.isfinite(mean.astype(self._dtype)).all():
                    raise ValueError(f"the stat {name!r} is not finite: large data needs `precision float64`")
                self.assign({name: mean.reshape(self._views[name].shape)})
