"""Rewrites that come before differentiation, because the new form has the better derivative too."""

import math
from collections.abc import Mapping
from dataclasses import replace

from netc.graph.derivatives import is_first_largest
from netc.graph.rewrite import rewrite
from netc.graph.simplify import TIDYING, training_is
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.build import apply
from netc_spec.ir.node import Node

_MOVES_ELEMENTS = p.Reshape | p.Transpose | p.Slice | p.Gather | p.Concat | p.Broadcast


def _log_of_the_others(z: Node, total: Node, axes: p.Shape) -> Node:
    """`log(1 - softmax)`. Only the largest can round to 1, and for it the others are added up instead."""
    is_largest = is_first_largest(z, axes)
    others = apply("where", is_largest, -math.inf, z)
    shift = apply("stop_gradient", build.reduce(p.Max(axes), others))
    rest = build.reduce(p.Sum(axes), apply("exp", apply("subtract", others, shift)))
    for_largest = apply("add", shift, apply("log", rest))
    for_others = apply("log", apply("subtract", total, apply("where", is_largest, 0, apply("exp", z))))
    return apply("subtract", apply("where", is_largest, for_largest, for_others), apply("log", total))


def _stable_log(x: Node, of_complement: bool, depth: int = 8) -> Node | None:
    """`log(x)` or `log(1 - x)` without forming `x`, which may have rounded to 0 or 1."""
    match x:
        case Node(p.Map("sigmoid"), (z,)):
            return apply("negative", apply("softplus", z if of_complement else apply("negative", z)))
        case Node(p.Map("exp"), (z,)) if not of_complement:
            return z
        case Node(p.Map("divide"), (Node(p.Map("exp"), (z,)), total)) if not of_complement:
            return apply("subtract", z, apply("log", total))
        case Node(p.Map("divide"), (Node(p.Map("exp"), (z,)) as e, Node(p.Sum(axes), (terms,)) as total)) if (
            terms is e
        ):
            return _log_of_the_others(z, total, axes)
        case Node(p.Map("identity"), (inner,)) if depth:
            return _stable_log(inner, of_complement, depth - 1)
        case Node(op, args) if depth and isinstance(op, _MOVES_ELEMENTS):
            logs = [_stable_log(arg, of_complement, depth - 1) for arg in args]
            if any(logs):
                plain = (apply("log", apply("subtract", 1, arg) if of_complement else arg) for arg in args)
                parts = tuple(stable or other for stable, other in zip(logs, plain, strict=True))
                return Node(op, parts, x.shape, x.rows)
    return None


def stable_logarithm(node: Node) -> Node | None:
    match node:
        case Node(p.Map("log"), (Node(p.Map("subtract"), (Node(p.Number(1.0)), x)),)):
            return _stable_log(x, of_complement=True)
        case Node(p.Map("log"), (x,)):
            return _stable_log(x, of_complement=False)
    return None


def bypassed_by(log: Node) -> list[Node]:
    """The values that the stable form of `log` may skip: those between it and the logits."""
    skipped = list(log.args)
    for node in skipped:
        if isinstance(node.op, _MOVES_ELEMENTS) or node.op in (p.Map("identity"), p.Map("subtract")):
            skipped += [arg for arg in node.args if arg not in skipped]
        elif node.op == p.Map("divide"):
            skipped.append(node.args[0])
    return skipped


def _row_lookup(node: Node) -> Node | None:
    match node:
        case Node(p.Contract(left, right, result), (Node(p.OneHot(), (index,)), table)):
            if table.rows is None and right == left + result:
                return build.lookup(table, index)
    return None


def _pool_first(node: Node) -> Node | None:
    """A floor keeps order, so it can wait until after a max pool, where there are fewer cells."""
    match node:
        case Node(p.Max() as op, (Node(p.Windows() as windows, (Node(p.Map("maximum"), (x, floor)),)),)):
            if isinstance(floor.op, p.Number) and not floor.shape:
                return apply("maximum", build.reduce(op, build.windows(x, windows)), floor)
    return None


def _reshape_first(node: Node) -> Node | None:
    """Leaves that floor on the pool's final shape, where its gradient fuses with the next layer's."""
    match node:
        case Node(
            p.Reshape(), (Node(p.Map("maximum"), (Node(p.Max()) as x, Node(p.Number(), shape=()) as floor)),)
        ):
            return apply("maximum", replace(node, args=(x,), name=None), floor)
    return None


def stabilise(results: Mapping[str, Node], training: bool) -> dict[str, Node]:
    """The same results in safer and cheaper forms. Values in between may be bypassed."""
    rules = stable_logarithm, _row_lookup, _pool_first, _reshape_first
    return rewrite(results, training_is(training), *TIDYING, *rules)
