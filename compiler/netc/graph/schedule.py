"""Orders a graph for execution, finding the loop of each recurrence."""

from collections.abc import Iterable
from dataclasses import dataclass
from graphlib import TopologicalSorter

import networkx as nx

from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node, in_order, post_order


@dataclass(frozen=True, eq=False)
class Loop:
    """Nodes that are computed one step of time, or one level of neurons, at a time.

    It holds only what the recurrence really carries: input projections come before it and weight
    gradients after it, on whole sequences. Every node keeps its value for every step.
    """

    nodes: tuple[Node, ...]

    @property
    def leaf(self) -> Node:
        return next(node for node in self.nodes if node.feedback)

    @property
    def kind(self) -> p.Previous | p.Settled:
        assert isinstance(self.leaf.op, p.Previous | p.Settled)
        return self.leaf.op


def needs(node: Node) -> tuple[Node, ...]:
    return (node.feedback,) if node.feedback else node.args


def dependents(nodes: list[Node], leaf: type[p.Op]) -> set[Node]:
    """The leaves of this type among `nodes`, and all that reads them."""
    found = {node for node in nodes if isinstance(node.op, leaf)}
    while True:  # Arguments come first, so only feedback calls for another pass.
        size = len(found)
        found.update(node for node in nodes if not found.isdisjoint(needs(node)))
        if len(found) == size:
            return found


def _ordered_loop(nodes: list[Node]) -> Loop:
    """In a level, each `Sparse` reads only settled levels and so comes first. A leaf follows its feedback."""
    if not any(isinstance(node.op, p.Settled) for node in nodes):
        return Loop(tuple(nodes))
    within = {node: () if isinstance(node.op, p.Sparse) else needs(node) for node in nodes}
    return Loop(tuple(node for node in TopologicalSorter(within).static_order() if node in within))


def _loops(nodes: list[Node]) -> dict[Node, Loop]:
    if not any(node.feedback for node in nodes):
        return {}
    position = {node: at for at, node in enumerate(nodes)}
    graph = nx.DiGraph((need, node) for node in nodes for need in needs(node))
    parts = [part for part in nx.strongly_connected_components(graph) if any(node.feedback for node in part)]
    loops = [_ordered_loop(sorted(part, key=position.__getitem__)) for part in parts]
    return {node: loop for loop in loops for node in loop.nodes}


def schedule(results: Iterable[Node]) -> list[Node | Loop]:
    """Every node that `results` need, each after all that it reads."""
    roots = list(results)
    loops = _loops(in_order(roots))

    def items_before(item: Node | Loop) -> list[Node | Loop]:
        members = item.nodes if isinstance(item, Loop) else [item]
        return [loops.get(need, need) for node in members for need in needs(node)]

    return post_order([loops.get(root, root) for root in roots], items_before)
