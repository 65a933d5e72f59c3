"""`param` and `stat`. A name that comes up again, as it does through `shared`, gives the same node."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from netc_spec import limits
from netc_spec.diagnostics import Mistake
from netc_spec.expand.context import Context
from netc_spec.expand.values import Special, Value, as_finite_array, shape_text
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node, in_order
from netc_spec.models import Parameter, Statistic


@dataclass
class Initialiser(Special):
    center: float
    scale: Callable[[p.Shape], float]
    draw: Literal["uniform", "normal"] = "uniform"
    description = "an initialiser"


def _same(node: Node, shape: p.Shape) -> Node:
    if node.shape != shape:
        message = f"`{node.name}` is {shape_text(node.shape)} in one use and {shape_text(shape)} in this one"
        raise Mistake("shape-mismatch", message, "every use of a shared layer needs the same input size")
    return node


def _leaf(op: p.Param | p.Stat, shape: p.Shape) -> Node:
    node = build.leaf(op, shape, None)
    node.name = op.name
    return node


def new_parameter(context: Context, shape: p.Shape, make: Callable[[Node], Parameter]) -> Node:
    params, name = context.network("a `param`").params, context.path.prefix
    if name not in params:
        node = _leaf(p.Param(name), shape)
        context.run.spend(limits.PARAMETERS, node.size)
        params[name] = make(node)
    return _same(params[name].node, shape)


def parameter(context: Context, shape: p.Shape | None, start: Value) -> Node:
    if isinstance(start, Initialiser):
        scale = start.scale(shape or ())
        return new_parameter(
            context, shape or (), lambda node: Parameter(node, start.center, scale, start.draw, context.fixed)
        )
    values = as_finite_array(start, "a starting value")
    shape = values.shape if shape is None else shape
    if values.shape not in ((), shape):
        message = (
            f"the parameter is {shape_text(shape)}, but its starting value is {shape_text(values.shape)}"
        )
        raise Mistake("shape-mismatch", message, "give one number for all elements, or one for each")
    center = np.array(values) if values.shape else values.item()
    return new_parameter(context, shape, lambda node: Parameter(node, center, 0.0, "uniform", context.fixed))


def statistic(context: Context, of: Node) -> Node:
    stats, name = context.network("a `stat`").stats, context.path.prefix
    if name not in stats:
        nodes = in_order([of])
        context.run.spend(limits.STEPS, len(nodes))
        if any(isinstance(node.op, p.Previous | p.Given) and node.feedback is None for node in nodes):
            message = "a `stat` cannot depend on what a `scan` carries, or on a neuron's own sum"
            raise Mistake("misplaced", message, "apply this layer outside the cell or the activation")
        stats[name] = Statistic(
            _leaf(p.Stat(name), of.shape), build.broadcast(of, of.shape, of.rows or p.BATCH)
        )
    return _same(stats[name].node, of.shape)
