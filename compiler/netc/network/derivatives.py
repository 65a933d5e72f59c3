"""The graphs behind `trace`, `jvp`, `vjp` and `jacobian`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from netc.emit.names import Names
from netc.graph import autodiff
from netc.graph.schedule import dependents
from netc.graph.simplify import simplify
from netc.graph.stabilise import bypassed_by, stable_logarithm
from netc.network.programs import Program, for_every_example
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node, in_order
from netc_spec.models import Network, Value


def _zeros_like(node: Node) -> Node:
    return build.number(0, node.shape, node.rows)


def _given_like(name: str, node: Node) -> Node:
    return build.leaf(p.Given(name), node.shape, node.rows)


def _copy(nodes: list[Node], stable: bool) -> dict[Node, Node]:
    """A copy of each node. Unlike `rewrite` it keeps equal values apart, as each has its own gradient."""
    copies: dict[Node, Node] = {}
    for node in nodes:
        copy = replace(node, args=tuple(copies[arg] for arg in node.args))
        copies[node] = (stable and stable_logarithm(copy)) or copy
    for node in nodes:
        if node.feedback:
            copies[node].feedback = copies[node.feedback]
    return copies


class DerivativePrograms:
    def __init__(self, network: Network) -> None:
        self._network = network
        outputs = {
            name: Value(output.value.shape, ((output.value, None),), output.port.span)
            for name, output in network.outputs.items()
        }
        self._values = {
            name: self._on_common_rows(value) for name, value in (outputs | network.values).items()
        }
        parts = dict.fromkeys(node for value in self._values.values() for node, _ in value.parts)
        keys = Names()
        self._keys = {
            node: keys.fresh(node.name or (node.origin.name if node.origin else "part")) for node in parts
        }
        self._nodes = in_order([*parts, *filter(None, [network.loss])])
        self._stable = _copy(self._nodes, stable=True)
        leaves = {node.op: self._stable[node] for node in self._nodes if not node.args}
        self._variables = {
            name: leaves.get(p.Param(name), each.node) for name, each in network.params.items()
        }
        for name, port in network.inputs.items():
            if not port.categories:
                unused = build.leaf(p.Input(name), port.shape, port.time or p.BATCH)
                self._variables[name] = leaves.get(p.Input(name), unused)
        needs_target = dependents(self._nodes, p.Target)
        self._free = {key: self._stable[node] for node, key in self._keys.items() if node not in needs_target}

    @staticmethod
    def _on_common_rows(value: Value) -> Value:
        if len({node.rows for node, _ in value.parts}) == 1:
            return value
        return replace(value, parts=tuple((for_every_example(node), at) for node, at in value.parts))

    def table(self, time_name: Callable[[p.Time], str]) -> dict[str, Any]:
        """How the class puts each named value together from the programs' results."""
        table = {}
        for name, value in self._values.items():
            rows = value.parts[0][0].rows
            parts = tuple(
                (self._keys[node], at if at is None else at.ravel().tolist()) for node, at in value.parts
            )
            table[name] = value.shape, time_name(rows) if isinstance(rows, p.Time) else bool(rows), parts
        return table

    def programs(self) -> dict[str, Program]:
        programs = {"values": self._free, "jvp": self._jvp(), "vjp": self._vjp()}
        if self._network.loss:
            programs["trace"] = self._trace(self._network.loss)
        return {name: simplify(results, training=False) for name, results in programs.items()}

    def _jvp(self) -> Program:
        directions = {node: _given_like(name, node) for name, node in self._variables.items()}
        changes = autodiff.forward(directions, self._free.values())
        return {key: changes.get(node) or _zeros_like(node) for key, node in self._free.items()}

    def _vjp(self) -> Program:
        seeds = {node: _given_like(key, node) for key, node in self._free.items() if node.kind == "real"}
        gradients = autodiff.reverse(seeds, self._variables.values())
        return {name: gradients.get(node) or _zeros_like(node) for name, node in self._variables.items()}

    def _trace(self, loss: Node) -> Program:
        """A value that a stable form skips, such as a softmax, takes its gradient from the plain form."""
        skipped = {each for node in self._nodes if stable_logarithm(node) for each in bypassed_by(node)}
        results = {key: self._stable[node] for node, key in self._keys.items()}
        weight = build.leaf(p.Given("weight"), (), p.BATCH)
        for copies, is_plain in (self._stable, False), (_copy(self._nodes, stable=False), True):
            keys = {copies[node]: key for node, key in self._keys.items() if (node in skipped) == is_plain}
            gradients = autodiff.reverse({for_every_example(copies[loss]): weight}, keys)
            results |= {f"d {key}": gradients.get(node) or _zeros_like(node) for node, key in keys.items()}
        return results
