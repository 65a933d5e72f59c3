"""Decides how to divide a batch among chunks and threads, and runs the training kernel."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from netc.embedded.aligned import CACHE_LINE, aligned_zeros
from netc.embedded.columns import Array
from netc.embedded.network.examples import EncodedExamples
from netc.embedded.network.in_vectors.descent import descent_kernel
from netc.embedded.network.in_vectors.inference import CHUNK_CACHE, WORTH_A_THREAD, VectorInference
from netc.embedded.network.in_vectors.passes import KernelPass, as_kernel_data
from netc.embedded.network.in_vectors.update import GRADIENT_LINE, UpdatePlan, update_settings
from netc.embedded.network.learning import NetworkLearning
from netc.embedded.vector.team import SIGNAL_SPACING, Team, usable_cores

# Past this many examples, keeping them all for the products costs more than storing the gradient.
LARGEST_KEPT_BATCH = 512
# Chunks of one to five of the widest vectors. Rows make a chunk of any size, but are slower for large ones.
LANE_COUNTS, MOST_ROWS = (16, 32, 48, 64, 80), 48
# In vector instructions, for each vector of weights: going through them in a chunk, and updating them.
READING_COST, UPDATING_COST = 4, 16
# Threads meet twice in each step, and pass each vector of weights and gradients between their caches.
MEETING_COST, PASSING_COST = 25_000, 25
# A chunk that leaves a core's own cache is this much slower.
SPILL_FACTOR = 1.1


def divide_batch(
    passes: Any, weights: int, itemsize: int, batch: int, threads: int
) -> tuple[KernelPass, int, int]:
    """The pass, the chunk size and the number of threads that should finish a batch soonest."""
    vectors = weights * itemsize / CACHE_LINE

    def divisions() -> Iterator[tuple[KernelPass, int, int]]:
        for parts in range(1, threads + 1):
            yield passes["gradient_one"], 1, parts
            yield from ((passes["gradient"], count, parts) for count in LANE_COUNTS)
            if 1 < (count := -(-batch // parts)) <= MOST_ROWS:
                yield passes["gradient_few"], count, parts

    def instructions(division: tuple[KernelPass, int, int]) -> float:
        which, count, parts = division
        spills = which.per_row * count * itemsize > CHUNK_CACHE
        chunk = which.instructions(count) * (SPILL_FACTOR if spills else 1) + READING_COST * vectors
        exchange = MEETING_COST + PASSING_COST * vectors if parts > 1 else 0
        return -(-batch // (count * parts)) * chunk + UPDATING_COST * vectors / parts + exchange

    return min(divisions(), key=instructions)


class Descent:
    """A training kernel for one kind of batch, and its memory. The gradients are zero between calls."""

    def __init__(self, model: VectorLearning, batch: int, needs_gradient: bool, threads: int) -> None:
        self.kind, size, dtype = (batch, needs_gradient, threads), model._trainable_size, model._dtype
        which, count, self.parts = divide_batch(model._passes, size, model._weights.itemsize, batch, threads)
        is_kept_whole = batch <= LARGEST_KEPT_BATCH if count > 1 else batch == self.parts == 1
        in_place = is_kept_whole and not needs_gradient
        plan = UpdatePlan(model._optimizer, size, self.parts, model._embeddings, which.matrices * in_place)
        self.kernel, self.cost = descent_kernel(which, plan, count), which.instructions(count) / count
        self.team = Team(self.parts)
        self.gradients = aligned_zeros(self.parts * (size + GRADIENT_LINE), dtype)
        self.work = [aligned_zeros(which.room_for(count), dtype) for _ in range(self.parts)]
        self.kept = aligned_zeros(which.kept * count * max(self.parts, -(-batch // count) * in_place), dtype)

    def run(self, examples: int, batches: int, *arguments: Any) -> tuple[int, Array]:
        """The new count of updates, and each batch's summed loss."""
        losses, signals = np.zeros((self.parts, batches)), np.zeros(SIGNAL_SPACING * self.parts, np.int64)

        def work(member: int, members: int) -> Any:
            return self.kernel(self.work[member], (signals, member, members), *arguments, (self.kept, losses))

        updates = self.team.run(work) if self.cost * examples >= 2 * WORTH_A_THREAD else work(0, 1)
        return updates, losses[0] if self.parts == 1 else losses.sum(axis=0)


class VectorLearning(VectorInference, NetworkLearning):
    _embeddings: ClassVar[tuple[tuple[int, int, int, int], ...]] = ()

    def _losses(self, data: EncodedExamples, order: Array) -> Array:
        return self._infer("losses", data, order)[0].reshape(-1)

    def _gradient(self, data: EncodedExamples, order: Array, shares: Array) -> tuple[float, Array]:
        settings = {**self.settings, "batch": len(order), "steps": 0}
        losses, descent = self._run_descent(data, order, shares, np.zeros(1), settings)
        gradient = descent.gradients.reshape(descent.parts, -1)[:, : self._trainable_size].sum(axis=0)
        descent.gradients.fill(0)
        self._descent = descent
        return float(losses[0]), gradient

    def _descend(
        self, data: EncodedExamples, order: Array, weights: Array | None, rates: Array, settings: Any
    ) -> Array:
        weights = np.ones(len(order), self._dtype) if weights is None else weights
        losses, self._descent = self._run_descent(data, order, weights, rates, settings)
        return losses

    def _run_descent(
        self, data: EncodedExamples, order: Array, weights: Array, rates: Array, settings: Any
    ) -> tuple[Array, Descent]:
        """Takes the last call's `Descent` away while it is in use, so that no other call can get it."""
        batch, steps = settings["batch"], settings["steps"]
        # `step` may be given any number of examples, so other sizes share the kernel of a power of two.
        is_usual = batch == self.settings["batch"] or batch < data.count
        room = batch if is_usual else 1 << (batch - 1).bit_length()
        needs_gradient = bool(not steps or settings["clip"] or settings["tolerance"])
        kind = min(room, 2 * LARGEST_KEPT_BATCH), needs_gradient, self.threads or usable_cores()
        descent = self.__dict__.pop("_descent", None)
        descent = descent if descent and descent.kind == kind else Descent(self, *kind)
        # A gradient alone needs no moments, but stand-ins let it share a kernel that trains.
        moments = self._moments if steps else (descent.gradients,) * self._optimizer.moments(settings)
        *arrays, order, ids, weights = as_kernel_data(*data.arrays, order, data.ids(order), weights)
        self._updates, losses = descent.run(
            len(order),
            len(rates),
            (self._weights, moments, () if self._free is None else (self._free,), descent.gradients),
            update_settings(self._optimizer, settings),
            tuple(arrays),
            ((order, ids, weights), rates, batch, steps, self._updates, self._noise_seed),
        )
        return losses, descent
