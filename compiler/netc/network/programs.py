"""The graphs that a target turns into code."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netc.graph import autodiff
from netc.graph.simplify import simplify
from netc.graph.stabilise import stabilise
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node, in_order
from netc_spec.models import Network

Program = dict[str, Node]

LOSS = "the loss"
"""The key of a program's loss. No parameter has a space in its name."""


@dataclass(frozen=True, eq=False)
class Programs:
    network: Network

    @cached_property
    def targets(self) -> tuple[str, ...]:
        """The outputs whose wanted values the loss reads; all of them if there is no loss."""
        network = self.network
        if network.loss is None:
            return tuple(network.outputs)
        read = {node.op for node in in_order([network.loss, *(stat.of for stat in network.stats.values())])}
        return tuple(name for name in network.outputs if p.Target(name) in read)

    @cached_property
    def data(self) -> tuple[p.Input | p.Target, ...]:
        """The leaf that stands for each array of `EncodedExamples`."""
        return (*map(p.Input, self.network.inputs), *map(p.Target, self.targets))

    @cached_property
    def forward(self) -> Program:
        """Each output's value."""
        return inference({name: output.value for name, output in self.network.outputs.items()})

    @cached_property
    def decide(self) -> Program | None:
        """The same with Viterbi paths in place of posteriors, if there are any."""
        outputs = self.network.outputs
        if not any(output.decision for output in outputs.values()):
            return None
        return inference({name: output.decision or output.value for name, output in outputs.items()})

    @cached_property
    def losses(self) -> Program:
        """`LOSS`, one number per example."""
        assert self.network.loss
        return inference({LOSS: self.network.loss})

    @cached_property
    def gradient(self) -> Program:
        """`LOSS` without rows, then the gradients that are not always zero, last layer first."""
        assert self.network.loss
        params = self.network.params
        loss = for_every_example(stabilise({LOSS: self.network.loss}, training=True)[LOSS])
        weight = build.leaf(p.Given("weight"), (), p.BATCH)
        names = {
            node: node.op.name
            for node in in_order([loss])
            if isinstance(node.op, p.Param) and not np.all(params[node.op.name].fixed)
        }
        weighted = build.reshape(build.apply("multiply", weight, loss), ())
        results = {LOSS: replace(build.reduce(p.Sum(()), weighted), rows=None)}
        for node, gradient in autodiff.reverse({loss: weight}, names).items():
            results[names[node]] = _without_fixed(gradient, self.network, names[node])
        return simplify(results, training=True)


def for_every_example(node: Node) -> Node:
    return build.broadcast(node, node.shape, node.rows or p.BATCH)


def inference(results: Mapping[str, Node]) -> Program:
    results = {name: for_every_example(node) for name, node in results.items()}
    return simplify(stabilise(results, training=False), training=False)


def _without_fixed(gradient: Node, network: Network, name: str) -> Node:
    """A parameter's gradient, with zeros for its fixed numbers."""
    fixed = network.params[name].fixed
    if not np.any(fixed):
        return gradient
    is_fixed = build.apply("equal", build.constant(np.broadcast_to(fixed, gradient.shape)), 1)
    return build.apply("where", is_fixed, 0, gradient)
