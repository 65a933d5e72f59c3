"""Copies a graph while applying rules to it and merging equal nodes."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace

from netc_spec.ir.node import Node, in_order

Rule = Callable[[Node], Node | None]
"""Gives a node's replacement, of the same shape and rows, or None. Its arguments are already rewritten."""


class _Rewriter:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._unique: dict[Hashable, Node] = {}
        self.new: dict[Node, Node] = {}

    def visit(self, node: Node) -> Node:
        # Called in order on the old graph, so the recursion only goes as deep as one rule's output.
        if node not in self.new:
            args = tuple(self.visit(arg) for arg in node.args)
            key = node if node.feedback else (node.op, args, node.shape, node.rows, node.kind)
            if key not in self._unique:
                self._unique[key] = self._apply_rules(replace(node, args=args))
            self.new[node] = result = self._unique[key]
            if result.name is None and result.args:
                result.name = node.name
        return self.new[node]

    def _apply_rules(self, node: Node) -> Node:
        for rule in self._rules:
            if (better := rule(node)) is not None:
                self._inherit_origin(better, node)
                return self.visit(better)
        self.new[node] = node
        return node

    def _inherit_origin(self, fresh: Node, old: Node) -> None:
        if fresh not in self.new and fresh.origin is None:
            fresh.origin = old.origin
            for arg in fresh.args:
                self._inherit_origin(arg, old)


def rewrite(results: Mapping[str, Node], *rules: Rule) -> dict[str, Node]:
    """The same results in a new graph, with the first matching rule applied until none matches."""
    rewriter = _Rewriter(rules)
    nodes = in_order(results.values())
    for node in nodes:
        rewriter.visit(node)
    for node in nodes:
        if node.feedback is not None:
            rewriter.new[node].feedback = rewriter.new[node.feedback]
    return {name: rewriter.new[node] for name, node in results.items()}
