"""The weighted sums of a group of neurons: dense parts as matrix products, and the rest by index tables."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

import numpy as np

from netc_spec.expand.tensors import as_tensor
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node
from netc_spec.neurons.wiring import BIAS, Cell, Edge, Unit

_SMALLEST_MATRIX = 32
"""Under this many edges, a product of its own costs more than their place in an index table."""
_MOST_MATRICES = 8


def _indices(values: Sequence[int]) -> p.Indices:
    return np.array(values, np.int64)


def _selection(indices: p.Indices) -> p.Op:
    in_a_row = np.array_equal(indices, np.arange(len(indices)) + indices[0])
    return p.Slice((int(indices[0]),), (1,)) if in_a_row else p.Gather(indices)


def _joined(nodes: Sequence[Node]) -> tuple[Node, dict[Node, int]]:
    """The distinct nodes end to end, and where each starts."""
    starts, length = {}, 0
    for node in dict.fromkeys(nodes):
        starts[node], length = length, length + node.size
    return build.concat([build.reshape(as_tensor(node), (node.size,)) for node in starts], 0), starts


def _located(places: Sequence[tuple[Node | None, int]]) -> tuple[Node, p.Indices]:
    vector, starts = _joined([node for node, _ in places if node])
    return vector, _indices([starts[node] + element for node, element in places if node])


def vector_of(places: Sequence[tuple[Node | None, int]]) -> Node:
    """These elements of these nodes."""
    vector, indices = _located(places)
    if np.array_equal(indices, np.arange(vector.size)):
        return vector
    return Node(_selection(indices), (vector,), indices.shape, vector.rows)


def total(terms: Sequence[Node], shape: p.Shape, rows: p.Rows) -> Node:
    result = reduce(lambda a, b: build.apply("add", a, b), terms) if terms else build.number(0)
    return build.broadcast(result, shape, rows)


class Weights:
    """Reads from the one parameter that holds all edges, before the edges have their places in it."""

    def __init__(self) -> None:
        self.node = build.leaf(p.Param("weights"), (0,), None)
        self.node.name = "weights"
        self._reads: list[tuple[Node, Sequence[Edge]]] = []
        self._tables: list[tuple[p.Indices, Sequence[Edge]]] = []

    def of(self, edges: Sequence[Edge]) -> Node:
        self._reads.append((Node(p.Op(), (self.node,), (len(edges),), None), edges))
        return self._reads[-1][0]

    def sparse(
        self, edges: Sequence[Edge], x: Node, sources: p.Indices, targets: p.Indices, size: int
    ) -> Node:
        self._tables.append((positions := np.empty(len(edges), np.int64), edges))
        return build.sparse(self.node, x, p.Sparse(positions, sources, targets), size)

    def settle(self, count: int) -> None:
        self.node.shape = (count,)
        for node, edges in self._reads:
            node.op = _selection(_indices([edge.position for edge in edges]))
        for table, edges in self._tables:
            table[:] = [edge.position for edge in edges]


def dense_blocks(edges: Sequence[Edge]) -> list[list[Edge]]:
    """The largest sets of edges that join all of some sources to all of some targets, each by source."""
    by_source: defaultdict[Unit, list[Edge]] = defaultdict(list)
    for edge in edges:
        by_source[edge.source].append(edge)
    by_targets: defaultdict[tuple[Cell, ...], list[Edge]] = defaultdict(list)
    for source, own in by_source.items():
        if source is not BIAS:
            by_targets[tuple(edge.target for edge in own)] += own
    blocks = [
        own for targets, own in by_targets.items() if len(own) >= max(_SMALLEST_MATRIX, 2 * len(targets))
    ]
    return sorted(blocks, key=len, reverse=True)[:_MOST_MATRICES]


def weighted_sums(cells: Sequence[Cell], edges: Sequence[Edge], weights: Weights) -> list[Node]:
    """Vectors that add up to the sum of each of `cells` over `edges`, which are listed by target."""
    place = {cell: at for at, cell in enumerate(cells)}

    def targets(some: Sequence[Edge]) -> p.Indices:
        return _indices([place[edge.target] for edge in some])

    def spread(part: Node, some: Sequence[Edge]) -> Node:
        return part if len(some) == len(cells) else build.scatter_add(part, targets(some), len(cells))

    terms, done = [], set()
    for block in dense_blocks(edges):
        width = sum(edge.source is block[0].source for edge in block)
        x = vector_of([(edge.source.node, edge.source.element) for edge in block[::width]])
        matrix = build.reshape(weights.of(block), (x.size, width))
        terms.append(spread(build.contract("a,ab->b", x, matrix), block[:width]))
        done.update(block)
    if rest := [edge for edge in edges if edge not in done and edge.source is not BIAS]:
        x, sources = _located([(edge.source.node, edge.source.element) for edge in rest])
        terms.append(weights.sparse(rest, x, sources, targets(rest), len(cells)))
    if biases := [edge for edge in edges if edge.source is BIAS]:
        terms.append(spread(weights.of(biases), biases))
    return terms
