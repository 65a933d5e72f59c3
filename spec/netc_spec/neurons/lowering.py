"""Makes the nodes of neurons whose outside sources are all known, in one of three forms."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.build import apply
from netc_spec.ir.node import Node, Origin
from netc_spec.network.naming import named
from netc_spec.neurons.activations import Activation
from netc_spec.neurons.sums import Weights, dense_blocks, total, vector_of, weighted_sums
from netc_spec.neurons.wiring import BIAS, Cell, Edge, Unit

_MOST_FOR_FORMULAS = 48
"""Up to this many edges read well as one formula per neuron."""
_MOST_GROUPS = 8
"""Past this many vectors one loop is less code, and no slower, unless they are matrix products."""
_MOST_DENSE_GROUPS = 64
_HARMLESS = 0.5
"""Stands in for the sum where an activation is not taken: log, sqrt, 1 / x and 1 / (1 - x) all accept it."""

Levels = Sequence[Sequence[Cell]]


def _incoming(cells: Sequence[Cell]) -> list[Edge]:
    return [edge for cell in cells for edge in cell.incoming.values()]


def _by_activation(cells: Sequence[Cell]) -> dict[Activation, list[Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.activation.value].append(cell)
    return groups


def _name_of(cells: Sequence[Cell]) -> Origin:
    families = list(dict.fromkeys(cell.family for cell in cells))
    name = cells[0].name if len(cells) == 1 else "_".join(families) if len(families) <= 3 else "neurons"
    return Origin(name, cells[0].span)


def _settle(cells: Sequence[Cell], sums: Node, activation: Callable[[Node], Node]) -> Node:
    origin = _name_of(cells)
    sums = named(sums, origin)
    sums.name = f"{origin.name}.sum"
    values = named(activation(sums), origin)
    for element, cell in enumerate(cells):
        cell.sum, cell.node, cell.element = sums, values, element
    return values


def _as_formulas(cells: Sequence[Cell], weights: Weights, rows: p.Rows) -> None:
    def term(edge: Edge) -> Node:
        weight = build.reshape(weights.of([edge]), ())
        return weight if edge.source is BIAS else apply("multiply", weight, _number_of(edge.source))

    for cell in cells:
        edges = sorted(cell.incoming.values(), key=lambda edge: edge.link.number)
        _settle([cell], total([term(edge) for edge in edges], (), rows), cell.activation.value)


def _number_of(unit: Unit) -> Node:
    if unit.node and not unit.node.shape and unit.node.kind == "real":
        return unit.node
    return build.reshape(vector_of([(unit.node, unit.element)]), ())


def _as_vectors(groups: Levels, weights: Weights, rows: p.Rows) -> None:
    for cells in groups:
        sums = total(weighted_sums(cells, _incoming(cells), weights), (len(cells),), rows)
        _settle(cells, sums, cells[0].activation.value)


def _mixed(cells: Sequence[Cell], sums: Node) -> Node:
    """Each neuron's own activation. The others never see its sum, so they cannot make a NaN of it."""
    groups = _by_activation(cells)
    if len(groups) == 1:
        return next(iter(groups))(sums)
    result = build.number(0)
    for activation, members in groups.items():
        chosen = set(members)
        mask = apply("equal", build.constant([cell in chosen for cell in cells]), 1)
        result = apply("where", mask, activation(apply("where", mask, sums, _HARMLESS)), result)
    return result


def _as_loop(levels: Levels, weights: Weights, rows: p.Rows) -> None:
    cells = [cell for level in levels for cell in level]
    place: dict[Unit, int] = {cell: at for at, cell in enumerate(cells)}
    edges, shape = _incoming(cells), (len(cells),)
    inner = [edge for edge in edges if edge.source in place]
    drive = total(
        weighted_sums(cells, [edge for edge in edges if edge.source not in place], weights), shape, rows
    )
    settled = build.leaf(p.Settled((0, *accumulate(map(len, levels)))), shape, rows)
    sources, targets = np.array(
        [(place[edge.source], place[edge.target]) for edge in inner], np.int64
    ).T.copy()
    sums = apply("add", drive, weights.sparse(inner, settled, sources, targets, len(cells)))
    settled.feedback = _settle(cells, sums, partial(_mixed, cells))


def _mostly_dense(groups: Levels, edges: int) -> bool:
    dense = sum(len(block) for cells in groups for block in dense_blocks(_incoming(cells)))
    return dense >= 0.75 * edges


def lower(levels: Levels, weights: Weights, rows: p.Rows) -> None:
    """Gives each neuron its place in a node. Those of a level read only earlier levels and outside values."""
    cells = [cell for level in levels for cell in level]
    edges = sum(len(cell.incoming) for cell in cells)
    groups = [group for level in levels for group in _by_activation(level).values()]
    if max(edges, len(cells)) <= _MOST_FOR_FORMULAS:
        _as_formulas(cells, weights, rows)
    elif (
        len(levels) == 1
        or len(groups) <= _MOST_GROUPS
        or (len(groups) <= _MOST_DENSE_GROUPS and _mostly_dense(groups, edges))
    ):
        _as_vectors(groups, weights, rows)
    else:
        _as_loop(levels, weights, rows)
