"""Classifiers made of convolutions and dense layers, described once for netc and for every peer."""

from dataclasses import dataclass
from itertools import pairwise
from math import prod

import numpy as np

from benchmarks.networks.task import CHECKED_STEPS, Task, train_line

_OPERATIONS_PER_EPOCH = 4e9
_MOST_INPUT_VALUES = 4_000_000


@dataclass(frozen=True)
class Conv:
    channels: int
    kernel: int
    padding: int = 0
    pool: bool = True


@dataclass(frozen=True)
class Stack:
    shape: tuple[int, ...]
    widths: tuple[int, ...]
    """Of the dense layers. The last is the number of classes."""
    batch: int
    convs: tuple[Conv, ...] = ()
    activation: str = "relu"
    optimiser: str = "adam"
    blocks: str = ""

    @property
    def title(self) -> str:
        sizes = [
            "x".join(map(str, self.shape)),
            *(f"{c.channels}c{c.kernel}" for c in self.convs),
            *self.widths,
        ]
        return f"{'-'.join(map(str, sizes))} {self.activation}, batch {self.batch}, {self.optimiser}"

    @property
    def conv_names(self) -> list[str]:
        return [f"c{number}.conv" for number in range(len(self.convs))]

    @property
    def dense_names(self) -> list[str]:
        return [*(f"h{number}.dense" for number in range(len(self.widths) - 1)), "y.dense"]

    @property
    def source(self) -> str:
        lines, last = [f"input x: {list(self.shape)}"], "x"
        for number, conv in enumerate(self.convs):
            layer = f"conv({conv.channels}, kernel={conv.kernel}, padding={conv.padding})"
            lines.append(f"c{number} = {last} -> {layer} -> {self.activation}" + " -> maxpool(2)" * conv.pool)
            last = f"c{number}"
        last += " -> flatten" * bool(self.convs)
        for number, width in enumerate(self.widths[:-1]):
            lines.append(f"h{number} = {last} -> dense({width}) -> {self.activation}")
            last = f"h{number}"
        lines.append(f"output y: classes({self.widths[-1]}) = {last} -> dense({self.widths[-1]}) -> softmax")
        lines += ["loss cross_entropy(y)", train_line(self.optimiser, self.batch)]
        return "\n".join([self.blocks, "network Stack {", *lines, "}"])

    @property
    def multiply_adds(self) -> list[int]:
        """Of each layer, for one example going forward."""
        counts, shape = [], self.shape
        for conv in self.convs:
            side = shape[0] + 2 * conv.padding - conv.kernel + 1
            counts.append(side**2 * conv.kernel**2 * shape[-1] * conv.channels)
            shape = (side // 2 if conv.pool else side,) * 2 + (conv.channels,)
        return counts + [a * b for a, b in pairwise((prod(shape), *self.widths))]

    @property
    def operations(self) -> int:
        """Of a training step: three products a layer, but the first layer's input needs no gradient."""
        return 2 * self.batch * (3 * sum(self.multiply_adds) - self.multiply_adds[0])

    def task(self) -> Task:
        steps = min(
            _OPERATIONS_PER_EPOCH / self.operations, _MOST_INPUT_VALUES / self.batch / prod(self.shape)
        )
        count = self.batch * max(int(steps), 2 * CHECKED_STEPS)
        rng = np.random.default_rng(0)
        x, y = (
            rng.standard_normal((count, *self.shape), np.float32),
            rng.integers(self.widths[-1], size=count),
        )
        return Task(self.source, self.batch, self.optimiser, x, y)
