"""Runs networks over sequences. Python lays out each batch, and kernels work on all of its steps at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from netc.embedded.aligned import aligned_zeros
from netc.embedded.columns import Array
from netc.embedded.functions import noise_key
from netc.embedded.network.examples import EncodedExamples
from netc.embedded.network.in_vectors.passes import PooledWork, Workspace, as_kernel_data
from netc.embedded.network.in_vectors.update import GRADIENT_LINE, UpdatePlan, Updater, update_settings
from netc.embedded.network.learning import NetworkLearning
from netc.embedded.network.timeline import Timeline, TimeWindow
from netc.embedded.vector.control import loop
from netc.embedded.vector.jit import compiled
from netc.embedded.vector.memory import Buffer
from netc.embedded.vector.team import subnormals_flushed

# A pass takes about this many steps at a time: enough to hide Python, and few enough to stay in cache.
STEPS_AT_ONCE = 2048


def time_steps(starts: Buffer, reverse: bool) -> Iterator[tuple[Any, Any]]:
    """The first row and the number of rows of each step in turn."""
    for visited in loop(starts.size - 1):
        step = starts.size - 2 - visited if reverse else visited
        yield starts[step], starts[step + 1] - starts[step]


@cache
def stage_kernel(body: Callable[..., None]) -> Any:
    def run(
        weights: Buffer, results: Any, work: Buffer, fixed: Any, rows: Any, data: Any, batch: Any
    ) -> None:
        with subnormals_flushed():
            body(weights, results, Workspace(work, fixed, rows), data, batch)

    return compiled(run, body.__name__)


@cache
def update_kernel(plan: UpdatePlan) -> Any:
    def run(weights: Buffer, state: Any, settings: Any, number: Any, rate: Any, picked: Any) -> Any:
        rows = dict(zip((source for *_, source in plan.embeddings), picked, strict=True))
        with subnormals_flushed():
            updater = Updater(plan, state, settings, (None, 0, 1))
            return updater.step(
                updater.descending(number, rate),
                lambda source: (rows[source][n] for n in loop(rows[source].size)),
            )

    return compiled(run, f"update_{plan.name}")


class SequenceBatch:
    """What a generated pass asks about its examples, and the means to run its kernels on them."""

    def __init__(self, model: SequenceInference, data: EncodedExamples, order: Array, seed: int = 0) -> None:
        self.model, self.data, self.rows, self.count, self.seed = model, data, order, len(order), seed
        self.shares: Any = None
        self.results: Any = ()
        self._timelines: dict[tuple[Any, ...], Timeline] = {}
        self._result_steps: list[Timeline | None] = []

    def steps(self, root: int, *windows: TimeWindow) -> Timeline:
        if (root, *windows) not in self._timelines:
            lengths: Any = self.data.lengths[root]
            fresh = (
                self.steps(root, *windows[:-1]).slid(windows[-1]) if windows else Timeline(lengths[self.rows])
            )
            self._timelines[root, *windows] = fresh
        return self._timelines[root, *windows]

    def step_rows(self, steps: Timeline, source: int) -> Array:
        firsts: Any = self.data.firsts[source]
        return steps.rows(firsts[self.rows])

    def picks(self, source: int) -> Array:
        """The batch's values of a category."""
        is_sequence = self.data.lengths[source] is not None
        rows = self.step_rows(self.steps(source), source) if is_sequence else self.rows
        return self.data.arrays[source][rows]

    @property
    def keys(self) -> Array:
        return self.step_keys(None)

    def step_keys(self, steps: Timeline | None) -> Array:
        ids = self.data.ids(self.rows)
        keys: Array = noise_key(np.array([self.seed % 2**32], np.uint32), steps.ids(ids) if steps else ids)
        return keys

    def expect(self, steps: Timeline | None, shape: tuple[int, ...]) -> None:
        """Makes room for the next result."""
        self.results += (np.empty((steps.size if steps else self.count, *shape), self.model._dtype),)
        self._result_steps.append(steps)

    def reserve(self, fixed: int, per_row: int, given: tuple[Any, ...]) -> None:
        """Finds a workspace for the longest time axis. `given` is what the kernels get as their batch."""
        longest = max([self.count, *(each.size for each in self._timelines.values())])
        # Whole cache lines keep every buffer aligned, and a step that is missing reads row 0 even of none.
        self._fixed, self._capacity = fixed, longest // 16 * 16 + 16
        self._work = self.model._take_work(fixed + per_row * self._capacity)
        self._given = tuple(each if isinstance(each, int) else as_kernel_data(each)[0] for each in given)

    def run(self, stage: Callable[..., None]) -> None:
        where, data = (self._work, self._fixed, self._capacity), as_kernel_data(*self.data.arrays)
        stage_kernel(stage)(self.model._weights, self.results, *where, data, self._given)

    def part(self, offset: int, size: int) -> Array:
        return self._work[offset : offset + size]

    def by_rows(self, offset: int, pitch: int, size: int) -> Array:
        padded = self.part(self._fixed + offset * self._capacity, self._capacity * pitch)
        return padded.reshape(-1, pitch)[:, :size]

    def chain(
        self, recursion: Callable[..., Any], steps: Timeline, *given: Array, **into: Array | None
    ) -> None:
        """Runs an HMM's recursion, which takes whole sequences, between two kernels."""
        scores, *others = (steps.unpacked(each[: steps.size]) if each.ndim == 2 else each for each in given)
        found = recursion(scores, steps.lengths, *others)
        for (name, place), values in zip(into.items(), found if len(into) > 1 else [found], strict=True):
            if place is not None:
                rows = values[steps.rows()] if name in ("posterior", "path") else values
                place[: len(rows)] = rows.reshape(len(rows), place.shape[1])

    def finish(self) -> list[Array]:
        self.model._spare_work.append(self._work)
        return [
            steps.unpacked(each) if steps else each
            for each, steps in zip(self.results, self._result_steps, strict=False)
        ]


class SequenceInference(PooledWork):
    _passes: ClassVar[dict[str, Callable[[SequenceBatch], None]]]

    def _forward(self, data: EncodedExamples, decide: bool) -> tuple[Array, ...]:
        return self._infer(
            "decide" if decide and "decide" in self._passes else "forward", data, np.arange(data.count)
        )

    def _groups(self, data: EncodedExamples, order: Array) -> list[slice]:
        """Runs of examples with about `STEPS_AT_ONCE` steps."""
        steps = sum(each[order] for each in data.lengths if each is not None) + np.ones(len(order), int)
        cuts = [0, *np.flatnonzero(np.diff(steps.cumsum() // STEPS_AT_ONCE)) + 1, len(order)]
        return [slice(*each) for each in pairwise(cuts)]

    def _infer(self, kind: str, data: EncodedExamples, order: Array) -> tuple[Array, ...]:
        parts = []
        for group in self._groups(data, order):
            batch = SequenceBatch(self, data, order[group])
            self._passes[kind](batch)
            parts.append(batch.finish())
        return tuple(np.concatenate(each) for each in zip(*parts, strict=True))


class SequenceLearning(SequenceInference, NetworkLearning):
    _embeddings: ClassVar[tuple[tuple[int, int, int, int], ...]] = ()

    def _losses(self, data: EncodedExamples, order: Array) -> Array:
        return self._infer("losses", data, order)[0].reshape(-1)

    def _add_gradient(self, gradient: Array, data: EncodedExamples, order: Array, shares: Array) -> float:
        for group in self._groups(data, order):
            batch = SequenceBatch(self, data, order[group], self._noise_seed + self._updates)
            batch.shares, batch.results = shares[group], gradient
            self._passes["gradient"](batch)
            batch.finish()
        loss, gradient[self._trainable_size] = float(gradient[self._trainable_size]), 0
        return loss

    def _gradient(self, data: EncodedExamples, order: Array, shares: Array) -> tuple[float, Array]:
        gradient = aligned_zeros(self._trainable_size + GRADIENT_LINE, self._dtype)
        return self._add_gradient(gradient, data, order, shares), gradient[: self._trainable_size]

    def _descend(
        self, data: EncodedExamples, order: Array, weights: Array | None, rates: Array, settings: Any
    ) -> Array:
        plan = UpdatePlan(self._optimizer, self._trainable_size, 1, () if self._moments else self._embeddings)
        kernel, limits = update_kernel(plan), update_settings(self._optimizer, settings)
        gradient = aligned_zeros(plan.size + GRADIENT_LINE, self._dtype)
        state = self._weights, self._moments, () if self._free is None else (self._free,), gradient

        def update(batch: Array, rate: float) -> Any:
            picked = tuple(SequenceBatch(self, data, batch).picks(source) for *_, source in plan.embeddings)
            return kernel(self._weights, state, limits, self._updates + 1, rate, picked)

        differentiate = partial(self._add_gradient, gradient, data)
        return self._batch_by_batch(order, weights, rates, settings, differentiate, update)
