"""Reads a network's edge statements."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from math import isnan, nan, prod
from typing import NamedTuple

import numpy as np

from netc_spec import limits
from netc_spec.diagnostics import Mistake, duplicate_edge
from netc_spec.expand.context import Context, Run
from netc_spec.expand.definitions import Definition
from netc_spec.expand.evaluator import TensorFamily, constant, lookup, subscripts
from netc_spec.expand.scope import Family, member_name
from netc_spec.expand.tensors import element_ranges
from netc_spec.expand.values import Special, Value, as_number
from netc_spec.ir.node import Node
from netc_spec.models import Numbers
from netc_spec.source import Span
from netc_spec.syntax import tree as t


@dataclass(eq=False)
class Unit:
    """Where an edge can start: a neuron, one element of another value, or the bias."""

    name: str
    node: Node | None = None
    """The vector or number that holds it, once there is one. The bias has none."""
    element: int = 0


@dataclass(eq=False, kw_only=True)
class Cell(Unit):
    """A neuron."""

    number: int
    family: str
    span: Span
    activation: Definition
    written_activation: str
    sum: Node | None = None
    """Holds its weighted sum, at the same element."""
    incoming: dict[Unit, Edge] = field(default_factory=dict)


class Link(NamedTuple):
    """One source as written in a statement, and all of that statement's targets."""

    number: int
    span: Span
    targets: list[tuple[Cell, float]]
    fixed: bool


@dataclass(eq=False, slots=True)
class Edge:
    source: Unit
    target: Cell
    value: float
    """NaN where the file gives none."""
    link: Link
    position: int = 0
    """Its place in `weights`, which is known only when all sources have their sizes."""


class _Bias(Unit, Special):
    description = "`bias`, which can only start an edge"


BIAS = _Bias("bias")


class Wiring:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.edges: list[Edge] = []
        self.outside: defaultdict[Definition, list[tuple[Link, list[Value]]]] = defaultdict(list)
        """Links from values that are not computed yet, and the subscripts of each."""
        self._elements: dict[str, Unit] = {}
        self._links = 0

    def read(self, statements: list[tuple[t.Edges, Context]]) -> None:
        for statement, context in statements:
            with self._run.reporter.at(statement.span):
                targets = [pair for target in statement.targets for pair in self._targets(*target, context)]
                for end in statement.sources:
                    self._links += 1
                    with self._run.reporter.at(end.span):
                        self._read_source(
                            end, Link(self._links, statement.span, targets, context.fixed), context
                        )

    def _targets(self, end: t.End, value: t.Expression | None, context: Context) -> list[tuple[Cell, float]]:
        weight = constant(value, context, as_number, "a weight") if value else nan
        found = lookup(end.name, end.span, context)
        if not isinstance(found, TensorFamily):
            note = "an arrow that starts a statement is an edge; for a layer, write `name = x -> layer`"
            raise Mistake(
                "bad-edge", f"an edge leads to a neuron, and `{end.name}` is not one", note, span=end.span
            )
        return [
            (found.members[key], weight) for key in found.keys(subscripts(end.subscripts, context), end.span)
        ]

    def _read_source(self, end: t.End, link: Link, context: Context) -> None:
        found, chosen = lookup(end.name, end.span, context), subscripts(end.subscripts, context)
        if found is BIAS and not chosen:
            self._join([BIAS], link)
        elif isinstance(found, TensorFamily):
            self._join([found.members[key] for key in found.keys(chosen)], link)
        elif isinstance(found, Family):
            for key in found.keys(chosen):
                self.outside[found.members[key]].append((link, []))
        elif isinstance(found, Definition):
            self.outside[found].append((link, chosen))
        else:
            raise Mistake(
                "bad-edge", f"an edge cannot start at `{end.span.text}`", "use a value, a neuron or `bias`"
            )

    def join_outside(self, source: Definition) -> None:
        """Makes the edges from a value that has now been computed."""
        for link, chosen in self.outside.pop(source):
            with self._run.reporter.at(link.span):
                if not isinstance(source.value, Node):
                    note = "for a constant source, use `bias`"
                    raise Mistake("bad-edge", f"an edge cannot start at `{source.name}`", note)
                self._join(self._units(source, chosen), link)

    def _units(self, source: Definition, chosen: list[Value]) -> list[Unit]:
        node = source.value
        ranges = element_ranges(node, chosen)
        limits.EDGES.check(prod(map(len, ranges)))
        places: list[tuple[tuple[int, ...], int]] = [((), 0)]
        for part, size in zip(ranges, node.shape, strict=False):
            places = [((*key, at), element * size + at) for key, element in places for at in part]
        names = ((member_name(source.name, key), element) for key, element in places)
        return [self._elements.setdefault(name, Unit(name, node, element)) for name, element in names]

    def _join(self, sources: list[Unit], link: Link) -> None:
        self._run.spend(limits.EDGES, len(sources) * len(link.targets))
        for source in sources:
            for target, value in link.targets:
                if first := target.incoming.get(source):
                    raise duplicate_edge(source.name, target.name, first.link.span, link.span)
                target.incoming[source] = edge = Edge(source, target, value, link)
                self.edges.append(edge)

    def number_edges(self) -> None:
        self.edges.sort(key=lambda edge: edge.link.number)
        for position, edge in enumerate(self.edges):
            edge.position = position

    def starting_weights(self) -> tuple[Numbers, Numbers]:
        """The centre and the spread of each. A random weight has variance 1 over its neuron's fan-in."""
        center = [0.0 if isnan(edge.value) else edge.value for edge in self.edges]
        scale = [(3 / len(edge.target.incoming)) ** 0.5 if isnan(edge.value) else 0.0 for edge in self.edges]
        return np.array(center), np.array(scale)
