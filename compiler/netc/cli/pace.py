"""Estimates whether the NumPy target will finish before Numba has compiled.

The estimate rests on counts and never on a clock or the cache, so the same command always takes the same
target and gives the same bits. The constants are fitted to the examples on a Zen 5, with no cache.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from netc.cache import remembered
from netc.driver import ModelSource

if TYPE_CHECKING:
    from netc_spec.models import Model

SECONDS_PER_CALL = 1e-6
SECONDS_PER_ELEMENT = 1e-9
SECONDS_PER_OPERATION = 1.5e-11
# The generated classes take about this many rows or steps at a time, when no batch is set.
ROWS_AT_ONCE = 8192


@dataclass(frozen=True)
class Pace:
    calls: int
    """NumPy calls for a batch, whatever its size."""
    calls_per_step: int
    """Further calls for each step of the batch's longest sequence."""
    seconds_per_row: float
    seconds_per_update: float
    compile_seconds: float
    """To import Numba and compile the forward pass."""
    compile_training_seconds: float

    @classmethod
    def of(cls, source: ModelSource) -> Pace:
        question = ["pace", vars(source.recipe), source.name]
        return cls(**remembered(question, lambda: vars(cls._counted(source.checked))))

    @classmethod
    def _counted(cls, model: Model) -> Pace:
        from netc.views.cost import node_operations, operations
        from netc_spec.ir.primitives import Chain, OneHot, Previous
        from netc_spec.models import Hmm

        if isinstance(model, Hmm):
            depth = 1 + sum(state.silent for state in model.states)
            per_row = (2 * operations(model) + 20 * len(model.states)) * SECONDS_PER_ELEMENT
            return cls(
                calls=100,
                calls_per_step=2 * depth,
                seconds_per_row=per_row,
                seconds_per_update=0,
                compile_seconds=0.8,
                compile_training_seconds=0.8,
            )
        # A one-hot vector of any size is as a rule never made: its product is a lookup.
        nodes = {
            node: work for node, work in node_operations(model).items() if not isinstance(node.op, OneHot)
        }
        per_row = sum(
            node.size * SECONDS_PER_ELEMENT + work * SECONDS_PER_OPERATION for node, work in nodes.items()
        )
        recurs = any(isinstance(node.op, Previous | Chain) for node in nodes)
        weights = sum(each.node.size for each in model.params.values())
        return cls(
            calls=10 + len(nodes),
            calls_per_step=len(nodes) // 4 * recurs,
            seconds_per_row=per_row,
            seconds_per_update=weights * SECONDS_PER_ELEMENT,
            compile_seconds=0.7 + len(nodes) / 200,
            compile_training_seconds=0.7 + len(nodes) / 45,
        )

    def numpy_seconds(self, lengths: Any, batch: int | None) -> float:
        """For one forward pass over examples of these lengths, with its share of an update if in batches."""
        rows = int(lengths.sum())
        batches = -(-rows // ROWS_AT_ONCE) if batch is None else -(-len(lengths) // batch)
        calls = batches * self.calls + min(rows, batches * int(lengths.max())) * self.calls_per_step
        updates = 0 if batch is None else batches
        return calls * SECONDS_PER_CALL + rows * self.seconds_per_row + updates * self.seconds_per_update
