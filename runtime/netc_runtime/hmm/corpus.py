"""Sequences to learn from, wherever they lie. Training sees them only through a few sums."""

from __future__ import annotations

import copy
import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def open_corpus(model: Any, sequences: Any, labels: Any) -> Corpus | DaskCorpus:
    """Checks and encodes the data. A model that lacks its vocabularies learns them."""
    if hasattr(sequences, "to_delayed"):
        return DaskCorpus(model, sequences, labels)
    return Corpus(model, *model._listed(sequences, labels))


class Corpus:
    """A list of sequences in this process."""

    def __init__(self, model: Any, sequences: Any, labels: Any) -> None:
        self.model, self.data = model, model._training_data(sequences, labels)
        self.steps = int(self.data.lengths.sum())

    def expect(self, values: Array) -> Any:
        return self.model._expect(self.data, values)

    def score(self, values: Array) -> float:
        return float(self.model._score(self.data, values))

    def sample(self, values: Array, picks: Array) -> Any:
        return self.model._sample(self.data, values, picks)

    def judge(self, values: Array) -> Array:
        """The log-likelihood without the labels, the steps that decode to their label, and those with one."""
        labels, unlabelled = self.data.labels, replace(self.data, labels=None)
        total = self.model._score(unlabelled, values)
        if labels is None:
            return np.array([total, 0, 0])
        _, path = self.model._trellis(unlabelled).best_paths()
        return np.array([total, (path == labels).sum(), (labels >= 0).sum()])


class DaskCorpus:
    """A bag of sequences. Each partition is encoded once and stays where it is: only values and sums travel.

    If a worker is lost, Dask makes its partitions again from the bag's own graph.
    """

    def __init__(self, model: Any, sequences: Any, labels: Any) -> None:
        import dask.bag

        if not isinstance(sequences, dask.bag.Bag):
            kind = type(sequences).__name__
            raise ValueError(f"expected a dask.bag of whole sequences, not a Dask {kind}")
        self.dask = dask
        parts = dask.persist(*map(dask.delayed(list), sequences.to_delayed()))
        if labels is not None and getattr(labels, "npartitions", None) != len(parts):
            raise ValueError("the labels must be a bag with the same partitions as the sequences")
        known = [None] * len(parts) if labels is None else map(dask.delayed(list), labels.to_delayed())
        self.first_rows = np.cumsum([0, *dask.compute(*map(dask.delayed(len), parts))])[:-1].tolist()
        if any(column.vocabulary and column.symbols is None for column in model.inputs):
            counts = dask.compute(*self._each(_count_symbols, [self._sent(model)] * len(parts), parts))
            model._learn_vocabularies(lambda at: reduce(operator.add, (each[at] for each in counts)))
        self.corpora = dask.persist(*self._each(Corpus, [self._sent(model)] * len(parts), parts, known))
        self.starts = np.cumsum([0, *dask.compute(*self._each(operator.attrgetter("steps"), self.corpora))])
        self.steps = int(self.starts[-1])

    def expect(self, values: Array) -> Any:
        return self._sum(Corpus.expect, values)

    def score(self, values: Array) -> float:
        return float(self._sum(Corpus.score, values))

    def judge(self, values: Array) -> Array:
        return np.asarray(self._sum(Corpus.judge, values))

    def sample(self, values: Array, picks: Array) -> Any:
        own = map(np.subtract, np.split(picks, picks.searchsorted(self.starts[1:-1])), self.starts)
        samples = self.dask.compute(
            *self._each(Corpus.sample, self.corpora, [values] * len(self.corpora), own)
        )
        inputs, labels, positions, edges = zip(*samples, strict=True)
        return type(samples[0])(
            tuple(map(np.concatenate, zip(*inputs, strict=True))),
            np.concatenate(labels),
            *((None, None) if edges[0] is None else (np.concatenate(positions), sum(edges))),
        )

    def _sent(self, model: Any) -> Any:
        model = copy.copy(model)
        model.threads = 1  # Dask already runs a task on each core.
        return self.dask.delayed(model, traverse=False)

    def _each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        task = self.dask.delayed(_on_partition)
        return [task(function, *each) for each in zip(self.first_rows, *arguments, strict=True)]

    def _sum(self, function: Callable[..., Any], values: Array) -> Any:
        """In the order of the partitions, so that it does not depend on the workers."""
        tasks = self._each(function, self.corpora, [values] * len(self.corpora))
        return reduce(operator.add, self.dask.compute(*tasks))


def _on_partition(function: Callable[..., Any], first_row: int, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except ValueError as error:
        if not hasattr(error, "row"):
            raise
        name, row, *rest = error.args
        raise type(error)(name, first_row + row, *rest) from None


def _count_symbols(model: Any, sequences: list[Any]) -> list[Counter[Any]]:
    values, _, _ = model._read(sequences, None)
    return [
        Counter((each.tolist() if isinstance(each, np.ndarray) else each) if column.vocabulary else ())
        for column, each in zip(model.inputs, values, strict=True)
    ]
