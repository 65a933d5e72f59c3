"""Removes work that changes nothing."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from netc.embedded import functions
from netc.graph.rewrite import Rule, rewrite
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.build import apply
from netc_spec.ir.node import Node

_LOGIC = {"and": "logical_and", "or": "logical_or", "not": "logical_not"}


def _evaluate(function: str) -> Callable[..., Any]:
    if function in ("identity", "stop_gradient"):
        return operator.pos
    found: Callable[..., Any] = getattr(functions, function, None) or getattr(
        np, _LOGIC.get(function, function)
    )
    return found


def _number_like(node: Node, value: float) -> Node:
    return Node(p.Number(value), (), node.shape, node.rows, node.kind)


def _as(node: Node, value: Node) -> Node:
    """`value`, standing in for `node`."""
    return build.broadcast(value, node.shape, node.rows)


def training_is(training: bool) -> Rule:
    return lambda node: _number_like(node, float(training)) if isinstance(node.op, p.Training) else None


def _fold_numbers(node: Node) -> Node | None:
    values = [np.float64(arg.op.value) for arg in node.args if isinstance(arg.op, p.Number)]
    if not values or len(values) < len(node.args):
        return None
    match node.op:
        case p.Map(function):
            with np.errstate(all="ignore"):
                return _number_like(node, float(_evaluate(function)(*values)))
        case p.Broadcast() | p.Reshape() | p.Transpose() | p.Slice() | p.Windows() | p.Gather():
            return _number_like(node, float(values[0]))
        case p.Sum() if node.rows == node.args[0].rows:
            return _number_like(node, float(values[0]) * (node.args[0].size // node.size))
    return None


def _broadcast_last(node: Node) -> Node | None:
    """A `Map` broadcasts by itself, so it can work on the small values."""
    if not isinstance(node.op, p.Map):
        return None
    args = tuple(_unbroadcast(arg) for arg in node.args)
    return None if args == node.args else _as(node, apply(node.op.function, *args))


def _unbroadcast(node: Node) -> Node:
    if isinstance(node.op, p.Number) and (node.shape or node.rows):
        return Node(node.op, (), (), None, node.kind)
    return node.args[0] if isinstance(node.op, p.Broadcast) else node


def _identities(node: Node) -> Node | None:
    if not isinstance(node.op, p.Map):
        return None
    match node.op.function, node.args:
        case ("add" | "subtract", (x, Node(p.Number(0.0)))) | ("add", (Node(p.Number(0.0)), x)):
            return _as(node, x)
        case ("multiply" | "divide" | "power", (x, Node(p.Number(1.0)))) | (
            "multiply",
            (Node(p.Number(1.0)), x),
        ):
            return _as(node, x)
        case ("negative", (Node(p.Map("negative"), (x,)),)):
            return x
        case ("add", (a, Node(p.Map("negative"), (b,))) | (Node(p.Map("negative"), (b,)), a)):
            return apply("subtract", a, b)
        case ("subtract", (a, Node(p.Map("negative"), (b,)))):
            return apply("add", a, b)
        case ("where", (Node(p.Number(chosen)), a, b)):
            return _as(node, a if chosen else b)
        case ("where", (condition, Node(p.Map("where"), (inner, a, _)), b)) if inner is condition:
            return _as(node, apply("where", condition, a, b))
    return None


def _rearrangements(node: Node) -> Node | None:
    match node:
        case Node(p.Reshape(), (Node(p.Reshape(), (x,)),)):
            return build.reshape(x, node.shape)
        case Node(p.Broadcast(), (Node(p.Broadcast(), (x,)),)):
            return _as(node, x)
        case Node(p.Reshape() | p.Sum() | p.Max() | p.Broadcast(), (x,)):
            return x if (x.shape, x.rows) == (node.shape, node.rows) else None
        case Node(p.Slice(_, steps) | p.Pad(_, steps), (x,)) if x.shape == node.shape and set(steps) <= {1}:
            return x
        case Node(p.Slice(starts, steps), (Node(p.Concat(axis), parts),)) if steps[axis] == 1:
            start = starts[axis]
            for part in parts:
                if start >= 0 and start + node.shape[axis] <= part.shape[axis]:
                    return replace(
                        node, op=p.Slice((*starts[:axis], start, *starts[axis + 1 :]), steps), args=(part,)
                    )
                start -= part.shape[axis]
    return None


def _after_differentiation(node: Node) -> Node | None:
    match node:
        case Node(p.Map("identity" | "stop_gradient"), (x,)):
            return x
        case Node(p.Map("power"), (x, Node(p.Number(exponent)))) if exponent in (2, 3, 4):
            return apply("multiply", apply("power", x, exponent - 1), x)
        case Node(p.Map("power"), (x, Node(p.Number(0.5)))):
            return apply("sqrt", x)
        case Node(p.Sparse(left, right, result), args, rows=None) if len(result) < node.size:
            # A gradient for only some of the weights should cost only those.
            if any(arg.rows for arg in args):
                each_edge = Node(p.Sparse(left, right, np.arange(len(result))), args, result.shape, None)
                return build.scatter_add(each_edge, result, node.size)
        case Node(p.Map("power"), (x, Node(p.Number(exponent)))) if exponent in (-0.5, -1, -1.5, -2, -3):
            return apply("divide", 1, apply("power", x, -exponent))
    return None


TIDYING: tuple[Rule, ...] = (_fold_numbers, _broadcast_last, _identities, _rearrangements)


def simplify(results: Mapping[str, Node], training: bool) -> dict[str, Node]:
    """The last pass before a target. It drops `stop_gradient`, so differentiate first."""
    return rewrite(results, training_is(training), *TIDYING, _after_differentiation)
