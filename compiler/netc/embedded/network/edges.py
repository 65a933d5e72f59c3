"""Weighted sums over the edges of a large neuron graph."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from netc.embedded.columns import Array


class EdgeTable:
    """`result[result_at[e]] += a[left_at[e]] * b[right_at[e]]` for every edge `e`."""

    def __init__(self, left_at: Array, right_at: Array, result_at: Array, size: int) -> None:
        order = np.argsort(result_at, kind="stable")
        self.left_at, self.right_at, self.size = left_at[order], right_at[order], size
        self.result_at = result_at[order]
        self.reached, self.firsts = np.unique(self.result_at, return_index=True)

    def by_level(self, bounds: tuple[int, ...]) -> list[EdgeTable]:
        """A table for each run of results between `bounds`."""
        cuts = np.searchsorted(self.result_at, bounds).tolist()
        return [
            EdgeTable(self.left_at[a:b], self.right_at[a:b], self.result_at[a:b] - start, stop - start)
            for a, b, start, stop in zip(cuts, cuts[1:], bounds, bounds[1:], strict=False)
        ]

    @cached_property
    def padded(self) -> tuple[Array, Array, Array] | None:
        """Both tables with a row for each result, and their unused cells. None if those would be most."""
        counts = np.bincount(self.result_at, minlength=self.size)
        if not 0 < self.size * counts.max(initial=0) <= 4 * len(self.result_at):
            return None
        used = np.arange(counts.max()) < counts[:, None]
        edges = np.maximum(used.cumsum() - 1, 0).reshape(used.shape)
        return self.left_at[edges].astype(np.intp), self.right_at[edges].astype(np.intp), ~used

    def products(self, a: Array, b: Array, sum_rows: bool = False) -> Array:
        # With edges on the first axis, each operation runs along the whole batch.
        if a.ndim != b.ndim and not sum_rows and (padded := self.padded):
            sides = (a, padded[0]), (b, padded[1])
            (weights, weights_at), (values, values_at) = sides if a.ndim == 1 else sides[::-1]
            sources = values.T[values_at] if values.flags.c_contiguous else values.T.take(values_at, 0)
            sources[padded[2]] = 0
            sums: Array = weights.take(weights_at)[:, None] @ sources
            return sums[:, 0].T
        left, right = np.atleast_2d(a).T[self.left_at], np.atleast_2d(b).T[self.right_at]
        terms = np.einsum("en,en->e", left, right)[:, None] if sum_rows else left * right
        result = np.zeros((self.size, terms.shape[1]), terms.dtype)
        if len(self.reached) == len(terms):
            result[self.reached] = terms
        else:
            result[self.reached] = np.add.reduceat(terms, self.firsts)
        return result[:, 0] if sum_rows or a.ndim == b.ndim == 1 else result.T


def named_edges(names: tuple[str, ...], ends: Array) -> tuple[tuple[str, str], ...]:
    return tuple((names[source], names[target]) for source, target in ends.tolist())


def level_slices(bounds: tuple[int, ...], reverse: bool = False) -> list[tuple[int, slice]]:
    return list(enumerate(map(slice, bounds, bounds[1:])))[:: -1 if reverse else 1]
