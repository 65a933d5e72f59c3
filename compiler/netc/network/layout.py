"""Where each parameter and stat lives in a model's one flat array."""

from dataclasses import dataclass
from math import prod

import numpy as np

from netc_spec.ir.primitives import Shape
from netc_spec.models import Network

# Sixteen float32s fill a cache line and the widest vector register.
_ALIGNMENT = 16


@dataclass(frozen=True)
class Slot:
    offset: int
    shape: Shape

    @property
    def end(self) -> int:
        return self.offset + prod(self.shape)


@dataclass(frozen=True)
class Layout:
    params: dict[str, Slot]
    stats: dict[str, Slot]
    trainable: tuple[str, ...]
    """The parameters with any free number. They come first."""
    trainable_size: int
    """The length of a flat gradient, and of each of the optimiser's moments."""
    size: int


def lay_out(network: Network) -> Layout:
    size = 0

    def place(shape: Shape) -> Slot:
        nonlocal size
        slot = Slot(size, shape)
        size = -(-slot.end // _ALIGNMENT) * _ALIGNMENT
        return slot

    params = network.params
    free = {name: place(each.node.shape) for name, each in params.items() if not np.all(each.fixed)}
    trainable_size = size
    slots = {name: free.get(name) or place(each.node.shape) for name, each in params.items()}
    stats = {name: place(each.node.shape) for name, each in network.stats.items()}
    return Layout(slots, stats, tuple(free), trainable_size, size)
