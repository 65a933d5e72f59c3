"""Runs the forward passes."""

from __future__ import annotations

import math
from functools import cache
from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.functions import noise_key
from netc.embedded.network.examples import EncodedExamples
from netc.embedded.network.in_vectors.passes import (
    ExampleChunk,
    KernelPass,
    PooledWork,
    Workspace,
    as_kernel_data,
)
from netc.embedded.vector.control import loop
from netc.embedded.vector.jit import compiled, direct_entry
from netc.embedded.vector.memory import Buffer, scratch_buffer
from netc.embedded.vector.reductions import sum_of
from netc.embedded.vector.team import in_parallel, usable_cores
from netc.embedded.vector.tile import as_tile
from netc.embedded.vector.tiling import across_lanes

# The bytes that a chunk's values may take and still stay in a core's own cache.
CHUNK_CACHE = 512 * 1024
# In vector instructions: the least work that pays for a thread, and the most before a look at Ctrl-C.
WORTH_A_THREAD = 1_500_000
LONGEST_CALL = 500_000_000
# A workspace this small is safe on any thread's stack.
STACK_NUMBERS = 8192


@cache
def inference_kernel(which: KernelPass, count: int) -> Any:
    def run(
        weights: Buffer, results: Any, work: Buffer, data: Any, order: Buffer, start: Any, stop: Any
    ) -> None:
        rows, keys = scratch_buffer(count, np.int64), scratch_buffer(count, np.uint32)
        for first in loop(start, stop, count):
            for n in loop(count):
                rows[n] = order[np.minimum(first + n, stop - 1)]
                keys[n] = noise_key(as_tile(0, np.uint32), rows[n].astype(np.uint32))
            sizes = map(math.prod, which.shapes)
            parts = [each.part(first * size, count * size) for each, size in zip(results, sizes, strict=True)]
            chunk = ExampleChunk(count, rows, keys=keys)
            which.body(weights, parts, Workspace(work, which.fixed, count), data, chunk)

    return compiled(run, f"{which.body.__name__}_by_{count}")


@cache
def lone_example_entry(which: KernelPass, shape: tuple[int, ...], dtype: Any) -> Any:
    """For one input and one output. It checks the input itself, and returns 0 unless that is finite."""

    def run(weights: Buffer, result: Buffer, x: Buffer) -> Any:
        rows, keys = scratch_buffer(1, np.int64), scratch_buffer(1, np.uint32)
        rows[0] = keys[0] = 0
        work = Workspace(scratch_buffer(which.fixed, dtype), which.fixed, 1)
        which.body(weights, [result], work, [x], ExampleChunk(1, rows, keys=keys))
        return sum_of(x[i] * 0 for i in across_lanes(math.prod(shape))) == 0

    arrays = (np.empty(each, dtype) for each in (1, which.shapes[0], shape))
    return direct_entry(compiled(run, f"{which.body.__name__}_checking_{math.prod(shape)}"), *arrays)


class VectorInference(PooledWork):
    _passes: ClassVar[dict[str, KernelPass]]

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        first, which = self.inputs[0], self._passes["forward_one"]
        is_plain = len(self.inputs) == len(self.outputs) == 1 and first.shape and not first.is_category
        self._lone_shape = first.shape if is_plain and which.fixed <= STACK_NUMBERS else None
        self._lone: Any = None

    def forward(self, x: Any) -> Any:
        """The output values for one example or a batch; a dict of them if there are several outputs."""
        if type(x) is not np.ndarray or x.shape != self._lone_shape or not self._ready:
            return super().forward(x)
        # One example takes less time than the general checks, so it has a short way of its own.
        if self._lone is None:
            which, dtype = self._passes["forward_one"], self._weights.dtype
            self._lone = lone_example_entry(which, x.shape, dtype), which.shapes[0], dtype
        entry, shape, dtype = self._lone
        result = np.empty(shape, dtype)
        if x.dtype is dtype and x.flags.carray:
            is_done = entry((self._weights, result, x))
        else:
            is_done = x.dtype.kind == "f" and entry((self._weights, result, x.astype(dtype, "C")))
        if not is_done:
            return super().forward(x)
        return result if shape else result[()]

    def _forward(self, data: EncodedExamples, decide: bool) -> tuple[Array, ...]:
        return self._infer("forward", data, np.arange(data.count))

    def _infer(self, kind: str, data: EncodedExamples, order: Array) -> tuple[Array, ...]:
        which, examples = self._passes[kind], len(order)
        # One chunk size for each model, so that no size of data compiles anything new.
        count = next((n for n in (64, 32) if which.per_row * n * self._weights.itemsize <= CHUNK_CACHE), 16)
        alone = self._passes.get(f"{kind}_one")
        if alone and alone.instructions(1) * examples <= which.instructions(count) / 2:
            which, count = alone, 1
        kernel, chunks = inference_kernel(which, count), -(-examples // count)
        results = tuple(np.empty((chunks * count, *shape), self._dtype) for shape in which.shapes)
        arrays, (order,) = as_kernel_data(*data.arrays), as_kernel_data(order)
        cost = which.instructions(count)
        members = max(1, min(self.threads or usable_cores(), cost * chunks // WORTH_A_THREAD, chunks))
        stride = count * max(1, min(-(-chunks // members), LONGEST_CALL // (cost + 1)))

        def run(start: int) -> None:
            work = self._take_work(which.room_for(count))
            kernel(self._weights, results, work, arrays, order, start, min(start + stride, examples))
            self._spare_work.append(work)

        for first in range(0, examples, stride * members):
            in_parallel(lambda member, first=first: run(first + member * stride), members)  # type: ignore[misc]
        return tuple(each[:examples] for each in results)
