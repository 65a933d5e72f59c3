"""An activation is expanded once, on a single number, and then copied onto vectors of any length."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from netc_spec.diagnostics import Mistake
from netc_spec.expand.context import Context
from netc_spec.expand.evaluator import feed
from netc_spec.expand.tensors import as_tensor
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node, in_order
from netc_spec.syntax import tree as t


@dataclass(frozen=True)
class Activation:
    """Two that compute the same thing are equal, so their neurons can share a vector."""

    formula: Hashable
    argument: Node = field(compare=False)
    steps: list[Node] = field(compare=False)
    result: Node = field(compare=False)

    def __call__(self, x: Node) -> Node:
        copies = {self.argument: x}
        for step in self.steps:
            args = [copies.get(arg) or build.reshape(arg, ()) for arg in step.args]
            copies[step] = build.apply(step.op.function, *args) if isinstance(step.op, p.Map) else args[0]
        return copies[self.result]


def read_activation(written: t.Expression, context: Context) -> Activation:
    argument = build.leaf(p.Given("sum"), (), p.BATCH)
    result = as_tensor(feed(argument, written, context))
    positions, steps = {argument: 0}, []
    for node in in_order([result]):
        if any(arg in positions for arg in node.args):
            positions[node] = len(positions)
            steps.append(node)
    others = [arg for step in steps for arg in step.args if arg not in positions]
    elementwise = all(isinstance(step.op, p.Map | p.Reshape) and step.size == 1 for step in steps)
    if result not in positions or not elementwise or any(other.rows for other in others):
        note = "it may use only the neuron's own sum, and single numbers; apply other layers to a named value"
        raise Mistake("bad-activation", "an activation must be an elementwise block", note, span=written.span)

    def identify(arg: Node) -> Hashable:
        return positions[arg] if arg in positions else arg.op if isinstance(arg.op, p.Number) else arg

    return Activation(tuple((step.op, *map(identify, step.args)) for step in steps), argument, steps, result)
