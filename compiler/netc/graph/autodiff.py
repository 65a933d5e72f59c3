"""Reverse and forward mode, as passes that add derivative nodes to a graph."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce

from netc.graph.derivatives import differentiable_positions, pull, push
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node, in_order


def _sources(node: Node) -> list[Node]:
    return [node.feedback] if node.feedback else [node.args[at] for at in differentiable_positions(node)]


def _reached(starts: Iterable[Node], neighbours: Mapping[Node, Sequence[Node]]) -> set[Node]:
    reached = set(starts)
    pending = list(reached)
    while pending:
        fresh = set(neighbours[pending.pop()]) - reached
        reached |= fresh
        pending += fresh
    return reached


def _varying(nodes: Sequence[Node], causes: Iterable[Node]) -> set[Node]:
    users = defaultdict(list)
    for node in nodes:
        for source in _sources(node):
            users[source].append(node)
    return _reached(causes, users)


def _total(terms: Sequence[Node], of: Node) -> Node:
    """The sum of the derivatives that reach one value, named after it."""
    total = reduce(lambda a, b: build.apply("add", a, b), _join_pads(terms))
    if total.name is None and total.args and of.name:
        total.name = f"d_{of.name}"
    _set_origin(total, of)
    return total


def _join_pads(terms: Sequence[Node]) -> Sequence[Node]:
    """Gradients of neighbouring slices sit side by side: join them instead of padding and adding each."""
    if len(terms) < 2 or not terms[0].shape:
        return terms
    *leading, length = terms[0].shape
    pads = sorted(
        (term.op.starts[-1], position)
        for position, term in enumerate(terms)
        if isinstance(term.op, p.Pad)
        and set(term.op.steps) == {1}
        and list(term.args[0].shape[:-1]) == leading
    )
    parts, joined, end = [], set(), 0
    for start, position in [*pads, (length, None)]:
        if start > end:
            parts.append(build.number(0, (*leading, start - end), terms[0].rows))
        if start >= end and position is not None:
            parts.append(terms[position].args[0])
            joined.add(position)
            end = start + parts[-1].shape[-1]
    if len(joined) < 2:
        return terms
    return [build.concat(parts, len(leading)), *(term for at, term in enumerate(terms) if at not in joined)]


def _set_origin(derivative: Node, of: Node) -> Node:
    pending = [derivative]
    while pending and of.origin:
        node = pending.pop()
        if node.origin is None:
            node.origin = of.origin
            pending += node.args
    return derivative


def _derivative_leaf(leaf: Node, backwards: bool) -> Node:
    """The leaf that carries a recurrence's derivative. Its feedback is set once that derivative exists."""
    op = leaf.op
    assert isinstance(op, p.Previous | p.Settled)
    op = replace(op, fill=0.0) if isinstance(op, p.Previous) else op
    return Node(replace(op, reverse=op.reverse != backwards), (), leaf.shape, leaf.rows, origin=leaf.origin)


def reverse(seeds: Mapping[Node, Node], wanted: Iterable[Node]) -> dict[Node, Node]:
    """The gradient for each `wanted` node, last first, given that of each seed. Zero ones are left out."""
    wanted = set(wanted)
    nodes = in_order(seeds)
    active = _varying(nodes, wanted) & _reached(seeds, {node: _sources(node) for node in nodes})
    terms = defaultdict(list)
    for node, seed in seeds.items():
        terms[node].append(build.broadcast(seed, node.shape, node.rows))
    carried = {}
    for node in nodes:
        if node.feedback in active and node in active:
            carried[node] = _derivative_leaf(node, backwards=True)
            terms[node.feedback].append(carried[node])

    gradients = {}
    for node in reversed(nodes):
        if node in active:
            gradients[node] = gradient = _total(terms.pop(node), node)
            for at in differentiable_positions(node):
                if node.args[at] in active:
                    terms[node.args[at]].append(_set_origin(pull(node, at, gradient), node))
    for node, leaf in carried.items():
        leaf.feedback = gradients[node]
    return {node: gradient for node, gradient in gradients.items() if node in wanted}


def forward(directions: Mapping[Node, Node], wanted: Iterable[Node]) -> dict[Node, Node]:
    """The derivative of each `wanted` node along the leaves' `directions`. Zero ones are left out."""
    wanted = list(wanted)
    nodes = in_order(wanted)
    active = _varying(nodes, directions)
    changes = dict(directions)
    for node in nodes:
        if node in active and node.feedback:
            changes[node] = _derivative_leaf(node, backwards=False)
        elif node in active and node not in changes:
            changes[node] = _total(_pushed(node, changes), node)
    for node in nodes:
        if node in active and node.feedback:
            changes[node].feedback = changes[node.feedback]
    return {node: changes[node] for node in wanted if node in active}


def _pushed(node: Node, changes: Mapping[Node, Node]) -> list[Node]:
    if isinstance(node.op, p.Concat):
        parts = [changes.get(arg) or build.number(0, arg.shape, arg.rows) for arg in node.args]
        return [build.concat(parts, node.op.axis)]
    positions = [at for at in differentiable_positions(node) if node.args[at] in changes]
    return [push(node, at, changes[node.args[at]]) for at in positions]
