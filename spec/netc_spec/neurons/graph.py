"""The neurons of one network. Layers may feed them and read them, so they are lowered as they are needed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import networkx as nx
import numpy as np

from netc_spec import limits, models
from netc_spec.diagnostics import AlreadyReported, Mistake, cycle, defined_twice
from netc_spec.expand.body import Body
from netc_spec.expand.context import Context
from netc_spec.expand.definitions import Definition
from netc_spec.expand.evaluator import TensorFamily
from netc_spec.expand.scope import member_name
from netc_spec.expand.tensors import align
from netc_spec.expand.values import Value
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node, Origin
from netc_spec.network.naming import claim, named
from netc_spec.neurons.activations import read_activation
from netc_spec.neurons.lowering import lower
from netc_spec.neurons.sums import Weights, vector_of
from netc_spec.neurons.wiring import BIAS, Cell, Wiring
from netc_spec.source import Span
from netc_spec.syntax import tree as t


@dataclass(eq=False, kw_only=True)
class _Neurons(TensorFamily):
    graph: NeuronGraph

    def read(self, subscripts: list[Value], summed: bool = False) -> Value:
        keys = self.keys(subscripts)
        single = keys == [()] or bool(subscripts and isinstance(subscripts[0], int))
        name = member_name(self.name, keys[0]) if single else self.name + "[...]" * bool(subscripts)
        return self.graph.read(name, tuple(self.members[key] for key in keys), single, summed)


def _value(cells: list[Cell], shape: p.Shape, summed: bool) -> models.Value:
    parts = []
    for node, run in groupby(cells, key=lambda cell: cell.sum if summed else cell.node):
        assert node is not None
        elements = [cell.element for cell in run]
        whole = len(elements) == node.size and elements == sorted(elements)
        parts.append((node, None if whole else np.array(elements, np.int64)))
    return models.Value(shape, tuple(parts), cells[0].span)


class NeuronGraph:
    def __init__(self, body: Body) -> None:
        self._body, self._run = body, body.run
        self._wiring = Wiring(body.run)
        self._weights = Weights()
        self._cells: list[Cell] = []
        self._families: dict[str, TensorFamily] = {}
        self._standard_activations: dict[str, Definition] = {}
        self._reads: dict[tuple[tuple[Cell, ...], bool, bool], Definition] = {}
        self._needs: nx.DiGraph[Cell | Definition] = nx.DiGraph()
        """From each neuron that is not lowered yet to the neurons, values and activation it waits for."""
        self._awaited: dict[Definition, None] = {}
        self._state: Literal["declaring", "connected", "failed"] = "declaring"
        body.scope.names[BIAS.name] = BIAS

    def declare(self, statement: t.Neurons, context: Context) -> None:
        text = statement.activation.span.text
        for end in statement.names:
            if end.name == BIAS.name:
                raise Mistake(
                    "duplicate-name", "`bias` is the constant 1", "rename this neuron", span=end.span
                )
            keys = self._body.member_keys(end, context)
            family = self._body.family(end, lambda name, span: _Neurons(name, span, graph=self))
            assert isinstance(family, TensorFamily)
            self._families[end.name] = family
            activation = self._activation(
                statement.activation, member_name(end.name, keys[0] * context.in_loop), context
            )
            for key in keys:
                family.members[key] = cell = Cell(
                    member_name(end.name, key),
                    number=len(self._cells),
                    family=end.name,
                    span=end.span,
                    activation=activation,
                    written_activation=text,
                )
                self._cells.append(cell)

    def _activation(self, written: t.Expression, owner: str, context: Context) -> Definition:
        """Any parameters of an activation belong to the neuron or family that it is written on."""
        # No standard activation has parameters, so thousands of neurons need not each expand their own.
        name = written.name if isinstance(written, t.Name) else ""
        is_standard = context.scope.find(name) is self._run.prelude.find(name) is not None
        is_standard &= not self._body.scope.promised.get(name)
        if is_standard and name in self._standard_activations:
            return self._standard_activations[name]

        def compute() -> Value:
            return read_activation(written, context.but(path=context.path.under(owner), statement=owner))

        definition = self._body.add_work(f"the activation of {owner}", written.span, compute)
        if is_standard:
            self._standard_activations[name] = definition
        return definition

    def connect(self, statements: list[tuple[t.Edges, Context]]) -> None:
        """Reads the edges, once all statements are declared."""
        failures = self._run.reporter.failures
        self._wiring.read(statements)
        needs = self._needs
        needs.add_edges_from((cell, cell.activation) for cell in self._cells)
        needs.add_edges_from(
            (each.target, each.source) for each in self._wiring.edges if isinstance(each.source, Cell)
        )
        for source, links in self._wiring.outside.items():
            needs.add_edges_from((target, source) for link, _ in links for target, _ in link.targets)
        self._awaited = dict.fromkeys(each for each in needs if isinstance(each, Definition))
        self._run.definitions.uses.add_edges_from(needs.edges)
        self._report_cycles()
        self._state = "connected" if self._run.reporter.failures == failures else "failed"

    def _report_cycles(self) -> None:
        for part in nx.strongly_connected_components(self._needs):
            first = min(part, key=lambda each: getattr(each, "number", 0))
            if isinstance(first, Cell) and (len(part) > 1 or first in first.incoming):
                last = next(each for each in first.incoming if each in part)
                path: list[Value] = nx.shortest_path(self._needs, last, first)[::-1]
                steps = [
                    (a.name, b.incoming[a].link.span) for a, b in zip(path, [*path[1:], first], strict=True)
                ]
                way_out = "remove one of these edges; to carry a value through time, use `scan`"
                self._run.reporter.error(
                    cycle("cycle", "neurons feed each other", steps, way_out), first.span
                )

    def read(self, name: str, cells: tuple[Cell, ...], single: bool, summed: bool) -> Value:
        if self._state == "declaring":
            note = "a header or a size cannot read a neuron, or what it feeds; `len` of a family is known"
            raise Mistake("not-constant", f"`{name}` is a neuron, which is not known at compile time", note)
        if self._state == "failed":
            raise AlreadyReported
        self._run.spend(limits.STEPS, len(cells))
        if (key := (cells, single, summed)) not in self._reads:
            origin = Origin(name + ".sum" * summed, cells[0].span)
            self._reads[key] = Definition(
                origin.name, origin.span, lambda: self._gather(origin, *key), self._body
            )
            self._run.definitions.uses.add_edges_from((self._reads[key], cell) for cell in cells)
        return self._run.definitions.value(self._reads[key])

    def _gather(self, origin: Origin, cells: tuple[Cell, ...], single: bool, summed: bool) -> Node:
        self._lower(cells)
        places = [(cell.sum if summed else cell.node, cell.element) for cell in cells]
        align([node for node, _ in places if node])
        first = places[0][0]
        value = first if single and first and not first.shape else vector_of(places)
        value = build.reshape(value, ()) if single else value
        return value if value.name == origin.name else named(value, origin)

    def _lower(self, wanted: Collection[Cell]) -> None:
        """Computes what `wanted` wait for, and then lowers every neuron that no longer waits for anything."""
        reached: dict[Cell | Definition, None] = dict.fromkeys(cell for cell in wanted if cell in self._needs)
        pending = list(reached)
        for each in pending:
            fresh = [need for need in self._needs.successors(each) if need not in reached]
            reached.update(dict.fromkeys(fresh))
            pending += fresh
        if not pending:
            return
        self._run.spend(limits.STEPS, len(pending) + len(self._awaited))
        for need in sorted(
            (each for each in pending if isinstance(each, Definition)), key=lambda each: each.span.start
        ):
            self._run.definitions.value(need)
        failures = self._run.reporter.failures
        done = [each for each in self._awaited if each.state == "done"]
        for source in done:
            del self._awaited[source]
            if source in self._wiring.outside:
                self._wiring.join_outside(source)
        if self._state == "failed" or self._run.reporter.failures > failures:
            self._state = "failed"
            raise AlreadyReported
        self._lower_levels(list(self._levels_after(done)))

    def _levels_after(self, done: list[Definition]) -> Iterator[list[Cell]]:
        level: list[Value] = done
        while level:
            waiting = {cell for each in level for cell in self._needs.predecessors(each)}
            self._needs.remove_nodes_from(level)
            level = [cell for cell in waiting if not self._needs.out_degree(cell)]
            level.sort(key=lambda cell: cell.number)
            yield level

    def _lower_levels(self, levels: list[list[Cell]]) -> None:
        """A neuron runs once per step if any of its sources does. Those that do not come first."""
        rows: dict[object, p.Rows] = {}
        parts: defaultdict[p.Rows, defaultdict[int, list[Cell]]] = defaultdict(lambda: defaultdict(list))
        parts[p.BATCH] = defaultdict(list)
        for depth, level in enumerate(levels):
            for cell in level:
                theirs = {each.node.rows if each.node else rows.get(each) for each in cell.incoming}
                times = [each for each in theirs if isinstance(each, p.Time)]
                align([build.number(0, (), time) for time in times])
                rows[cell] = times[0] if times else p.BATCH
                parts[rows[cell]][depth].append(cell)
        for own_rows, part in parts.items():
            if part:
                lower(list(part.values()), self._weights, own_rows)

    def finish(self) -> None:
        if not self._cells or self._state == "failed":
            return
        with self._run.reporter.at(self._cells[0].span):
            self._lower(self._cells)
            self._add_parameter()
        for cell in self._cells:
            if not cell.incoming:
                note = f"its sum is always 0: add one, as in `x -> {cell.name}`"
                self._run.reporter.warn(
                    "no-incoming-edge", f"no edge leads to `{cell.name}`", cell.span, note
                )

    def _add_parameter(self) -> None:
        edges, node = self._wiring.edges, self._weights.node
        params = self._body.context.network("a neuron").params
        if not edges:
            return
        if "weights" in params:
            own = self._body.scope.names["weights"].span
            mistake = defined_twice("weights", edges[0].link.span, own)
            mistake.notes = ["it is the parameter that holds all edges; rename this one"]
            raise mistake
        self._wiring.number_edges()
        self._weights.settle(len(edges))
        fixed = np.array([edge.link.fixed for edge in edges])
        same = bool(fixed[0]) if fixed.all() or not fixed.any() else fixed
        params["weights"] = models.Parameter(node, *self._wiring.starting_weights(), "uniform", same)
        claim(node, Origin("weights", edges[0].link.span))

    @property
    def neurons(self) -> tuple[models.Neuron, ...]:
        return tuple(models.Neuron(cell.name, cell.family, cell.written_activation) for cell in self._cells)

    @property
    def edges(self) -> tuple[tuple[str, str], ...]:
        return tuple((edge.source.name, edge.target.name) for edge in self._wiring.edges)

    def values(self) -> dict[str, models.Value]:
        named_cells: dict[str, tuple[list[Cell], p.Shape]] = {}
        for name, family in self._families.items():
            cells = [family.members[key] for key in family.keys([])]
            named_cells[name] = cells, (len(cells),)  # A lone neuron replaces this on the next line.
            named_cells.update({cell.name: ([cell], ()) for cell in cells})
        return {
            name + ".sum" * summed: _value(cells, shape, summed)
            for name, (cells, shape) in named_cells.items()
            for summed in (False, True)
        }

    def outside(self, used: Collection[object]) -> list[tuple[str, Span]]:
        return [(cell.name, cell.span) for cell in self._cells if cell not in used]
