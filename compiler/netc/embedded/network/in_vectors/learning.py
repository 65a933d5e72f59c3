"""Decides how to divide a batch among chunks and threads, and runs the training kernel."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.network.examples import EncodedExamples, aligned_zeros
from netc.embedded.network.in_vectors.descent import descent_kernel
from netc.embedded.network.in_vectors.inference import CHUNK_CACHE, WORTH_A_THREAD, VectorInference
from netc.embedded.network.in_vectors.passes import KernelPass, as_kernel_data
from netc.embedded.network.in_vectors.update import UpdatePlan, update_settings
from netc.embedded.network.learning import NetworkLearning
from netc.embedded.vector.team import SIGNAL_SPACING, in_lockstep, usable_cores


class VectorLearning(VectorInference, NetworkLearning):
    _embeddings: ClassVar[tuple[tuple[int, int, int, int], ...]] = ()

    def _losses(self, data: EncodedExamples, order: Array) -> Array:
        return self._infer("losses", data, order)[0].reshape(-1)

    def _gradient(self, data: EncodedExamples, order: Array, shares: Array) -> tuple[float, Array]:
        settings = {**self.settings, "batch": len(order), "steps": 0}
        loss, parts = self._run_descent(data, order, shares, np.zeros(1), settings)
        return loss, parts[:, : self._trainable_size].sum(axis=0)

    def _descend(
        self, data: EncodedExamples, order: Array, weights: Array | None, rates: Array, settings: Any
    ) -> float:
        weights = np.ones(len(order), self._dtype) if weights is None else weights
        return self._run_descent(data, order, weights, rates, settings)[0]

    def _division(self, batch: int) -> tuple[KernelPass, int, int]:
        """The pass, the chunk size and the number of threads that should finish a batch soonest."""
        many, one, vectors = self._passes["gradient"], self._passes["gradient_one"], self._trainable_size / 16

        def instructions(division: tuple[KernelPass, int, int]) -> float:
            which, count, parts = division
            spills = which.per_row * count * self._weights.itemsize > CHUNK_CACHE
            chunk = which.cost * count * (1.15 if spills else 1) + (4 * vectors if count > 1 else 0)
            # Threads meet twice in each step, and pass all the weights and gradients between their caches.
            exchange = 2000 + 16 * vectors if parts > 1 else 0
            return -(-batch // (count * parts)) * chunk + 10 * vectors / parts + exchange

        sizes = [(one, 1), *((many, count) for count in (16, 32, 64, 128))]
        threads = range(1, (self.threads or usable_cores()) + 1)
        return min(((which, count, parts) for parts in threads for which, count in sizes), key=instructions)

    def _run_descent(
        self, data: EncodedExamples, order: Array, weights: Array, rates: Array, settings: Any
    ) -> tuple[float, Array]:
        which, count, parts = self._division(min(settings["batch"], data.count))
        members = parts if which.cost * len(order) >= 2 * WORTH_A_THREAD else 1
        plan = UpdatePlan(self._optimizer, self._trainable_size, parts, self._embeddings)
        kernel = descent_kernel(which, plan, count)
        gradients = aligned_zeros(parts * (plan.size + 16), self._dtype)
        losses, signals = np.zeros(16 * parts), np.zeros(SIGNAL_SPACING * members, np.int64)
        # A gradient alone needs no moments, but stand-ins let it share the kernel that trains.
        moments = self._moments if settings["steps"] else (gradients,) * self._optimizer.moments(settings)
        shared = (
            (self._weights, moments, () if self._free is None else (self._free,), gradients),
            update_settings(self._optimizer, settings),
            as_kernel_data(*data.arrays),
            as_kernel_data(order, data.ids(order), weights),
            rates,
            (settings["batch"], settings["steps"], self._updates, self._noise_seed),
            losses,
        )

        def run(member: int) -> None:
            work = self._take_work(which.room_for(count))
            self._updates = kernel(work, (signals, member, members), *shared)
            self._spare_work.append(work)

        in_lockstep(run, members)
        return float(losses.sum()), gradients.reshape(parts, -1)
