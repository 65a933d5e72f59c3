"""Where a pass finds its data, weights and tables, and how it lays out the values that it keeps."""

from dataclasses import astuple
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netc.graph.schedule import dependents
from netc.network.layout import Layout, Slot
from netc.network.naming import described
from netc.network.numba_target.nests import Access, Affine, Axis, FromBatch, Indirect, Storage
from netc.network.programs import Program, Programs
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node, in_order


class Arrangement(Enum):
    ONE = "one example, with neighbouring cells in a vector"
    FEW = "a few examples, with neighbouring cells in a vector"
    LANES = "a chunk of examples, one in each lane of a vector"
    ROWS = "a chunk of examples, with neighbouring cells in a vector"
    SEQUENCES = "a batch of sequences, packed step by step"

    @property
    def typical_examples(self) -> int:
        return {Arrangement.ONE: 1, Arrangement.FEW: 6}.get(self, 32)


# Sizes to plan for. The code is right for any.
TYPICAL_STEPS = 256
TYPICAL_LENGTH = 16


class Places:
    def __init__(
        self, arrangement: Arrangement, programs: Programs, layout: Layout, program: Program
    ) -> None:
        self.arrangement, self._programs, self._layout = arrangement, programs, layout
        self.precision = programs.network.precision
        self._derivatives = dependents(in_order(program.values()), p.Given)
        self._known: dict[Any, Storage] = {}

    def hint(self, node: Node) -> str:
        if isinstance(node.op, p.Input | p.Target):
            return node.op.name if isinstance(node.op, p.Input) else f"wanted_{node.op.name}"
        return node.name or described(node, node in self._derivatives)

    def _found(self, source: str | FromBatch, hint: str, size: int = 0, has_rows: bool = False) -> Storage:
        return self._known.setdefault(source, Storage(hint, size, has_rows, source=source))

    def _has_rows(self, node: Node) -> bool:
        return bool(node.rows) and self.arrangement is not Arrangement.ONE

    def temporary(self, node: Node) -> Storage:
        has_rows = self._has_rows(node)
        return Storage(
            self.hint(node), node.size, has_rows, has_rows and self.arrangement is Arrangement.LANES
        )

    def table(self, hint: str, values: NDArray[Any]) -> Storage:
        values = values.astype(self.precision if values.dtype.kind == "f" else np.int32).ravel()
        return self._known.setdefault(
            (values.dtype, values.tobytes()), Storage(hint, values.size, source=values)
        )

    def _part(self, array: str, hint: str, slot: Slot) -> Storage:
        size = slot.end - slot.offset
        return self._found(f"{array}.part({slot.offset}, {size})", hint, size)

    def weights(self, op: p.Param | p.Stat) -> Storage:
        slots = self._layout.params if isinstance(op, p.Param) else self._layout.stats
        return self._part("weights", op.name, slots[op.name])

    def gradient(self, name: str) -> Storage:
        """A parameter's share of the flat gradient. The loss follows the last one."""
        if slot := self._layout.params.get(name):
            storage = self._part("results", f"d_{name}", slot)
            storage.parameter = slot.offset, storage.size
            return storage
        return self._part("results", "loss", Slot(self._layout.trainable_size, ()))

    def result(self, position: int, name: str, node: Node) -> Storage:
        return self._found(f"results[{position}]", f"{name}_result", node.size, self._has_rows(node))

    def data(self, leaf: Node, row: Affine, cell: Affine) -> Access:
        at = self._programs.data.index(leaf.op)
        storage = self._found(f"data[{at}]", f"{self.hint(leaf)}_data", leaf.size, has_rows=True)
        rows = self._listed(leaf.rows, "rows", "batch.rows", f"batch.step_rows({{}}, {at})")
        return Access(storage, Affine.of(Indirect(Access(rows, Affine(), row))), cell)

    def timeline(self, time: p.Rows) -> str:
        """The code for the `Timeline` of these rows."""
        if not isinstance(time, p.Time):
            return "None"
        arguments = self._programs.data.index(p.Input(time.root)), *map(astuple, time.windows)
        return f"batch.steps({', '.join(map(repr, arguments))})"

    def _from_batch(self, rows: p.Rows, hint: str, of_examples: str, of_steps: str) -> FromBatch:
        if isinstance(rows, p.Time):
            return FromBatch(f"{rows.root}_{hint}", of_steps.format(self.timeline(rows)))
        return FromBatch(hint, of_examples)

    def _listed(self, rows: p.Rows, hint: str, of_examples: str, of_steps: str) -> Storage:
        source = self._from_batch(rows, hint, of_examples, of_steps)
        return self._found(source, source.hint)

    def shares(self) -> Storage:
        return self._listed(p.BATCH, "shares", "batch.shares", "")

    def noise_keys(self, rows: p.Rows) -> Storage:
        return self._listed(rows, "keys", "batch.keys", "batch.step_keys({})")

    def step_starts(self, time: p.Rows) -> Storage:
        return self._listed(time, "starts", "", "{}.starts")

    def steps_of_examples(self, time: p.Time) -> list[Storage]:
        """Step `t` of example `n`, below `lengths[n]`, is row `starts[t] + place[n]`."""
        return [self._listed(time, each, "", f"{{}}.{each}") for each in ("lengths", "starts", "place")]

    def route(self, route: p.Route) -> Storage:
        """The far row for each near one."""
        if isinstance(route, p.Tap):
            near = self.timeline(build.ends(route)[0])
            return self._listed(
                route.time, "tap", "", f"{{}}.tap({near}, {astuple(route.window)}, {route.cell})"
            )
        if isinstance(route, p.Owner):
            return self._listed(route.time, "owner", "", "{}.owner")
        return self._listed(route.time, "last", "", "{}.last()")

    def row_axis(self, rows: p.Rows) -> Axis:
        if rows is None or self.arrangement is Arrangement.ONE:
            return Axis(1)
        typical = TYPICAL_STEPS if isinstance(rows, p.Time) else self.arrangement.typical_examples
        return Axis(typical, (self._from_batch(rows, "count", "batch.count", "{}.size"),), is_rows=True)
