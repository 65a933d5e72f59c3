"""The one derivative table. A function states its partials, and a linear primitive its adjoint."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.build import apply
from netc_spec.ir.node import Node


def _times(first: Node | float, *others: Node | float) -> Node:
    product = apply("multiply", first, others[0])
    return _times(product, *others[1:]) if others[1:] else product


def _minus(x: Node) -> Node:
    return apply("negative", x)


def _only_where(condition: Node, t: Node) -> Node:
    return apply("where", condition, t, 0)


def _except_where(condition: Node, t: Node) -> Node:
    return apply("where", condition, 0, t)


def _power_by_base(t: Node, y: Node, a: Node, b: Node) -> Node:
    return _except_where(
        apply("equal", b, 0), _times(t, _times(b, apply("power", a, apply("subtract", b, 1))))
    )


def _power_by_exponent(t: Node, y: Node, a: Node, b: Node) -> Node:
    return _except_where(apply("equal", a, 0), _times(t, y, apply("log", a)))


def _unless_zero(t: Node, scaled: Node) -> Node:
    """Keeps a zero change at zero where the slope is infinite."""
    return _except_where(apply("equal", t, 0), scaled)


Partial = Callable[..., Node]

# Each entry is `t` times the partial by one argument, given the result `y`; None where there is none.
# Entries prefer `y` to the arguments, so that fewer values have to be kept for the backward pass.
PARTIALS: dict[str, tuple[Partial | None, ...]] = {
    "identity": (lambda t, y, x: t,),
    "negative": (lambda t, y, x: _minus(t),),
    "add": (lambda t, y, a, b: t, lambda t, y, a, b: t),
    "subtract": (lambda t, y, a, b: t, lambda t, y, a, b: _minus(t)),
    "multiply": (lambda t, y, a, b: _times(t, b), lambda t, y, a, b: _times(t, a)),
    "divide": (
        lambda t, y, a, b: apply("divide", t, b),
        lambda t, y, a, b: _minus(_times(apply("divide", t, b), y)),
    ),
    "power": (_power_by_base, _power_by_exponent),
    # A tie goes to the second argument, so relu has slope 0 at 0.
    "maximum": (
        lambda t, y, a, b: _only_where(apply("less", b, y), t),
        lambda t, y, a, b: _except_where(apply("less", b, y), t),
    ),
    "minimum": (
        lambda t, y, a, b: _only_where(apply("less", y, b), t),
        lambda t, y, a, b: _except_where(apply("less", y, b), t),
    ),
    "where": (None, lambda t, y, c, a, b: _only_where(c, t), lambda t, y, c, a, b: _except_where(c, t)),
    "exp": (lambda t, y, x: _times(t, y),),
    "log": (lambda t, y, x: _unless_zero(t, apply("divide", t, x)),),
    "sqrt": (lambda t, y, x: _unless_zero(t, apply("divide", t, _times(2, y))),),
    "abs": (lambda t, y, x: _times(t, apply("sign", x)),),
    "sin": (lambda t, y, x: _times(t, apply("cos", x)),),
    "cos": (lambda t, y, x: _minus(_times(t, apply("sin", x))),),
    "tanh": (lambda t, y, x: _times(t, apply("subtract", 1, _times(y, y))),),
    "sigmoid": (lambda t, y, x: _times(t, y, apply("subtract", 1, y)),),
    "softplus": (lambda t, y, x: _times(t, apply("sigmoid", x)),),
    "erf": (lambda t, y, x: _times(t, 2 / math.sqrt(math.pi), apply("exp", _minus(_times(x, x)))),),
}


def differentiable_positions(node: Node) -> list[int]:
    """Which arguments a change can pass through."""
    match node.op:
        case p.Map(function):
            return [at for at, partial in enumerate(PARTIALS.get(function, ())) if partial]
        case p.ArgMax() | p.OneHot() | p.Chain(result="path"):
            return []
    return [at for at, arg in enumerate(node.args) if arg.kind == "real"]


def _fit(x: Node, like: Node) -> Node:
    """Sums over what `like` lacks, and repeats over what `x` lacks."""
    if isinstance(x.rows, p.Time) and like.rows == p.BATCH:
        x = build.add_rows(x, p.Owner(x.rows))
    extra = max(len(x.shape) - len(like.shape), 0)
    wanted = ((1,) * extra + like.shape)[-len(x.shape) :] if x.shape else ()
    axes = tuple(axis for axis, size in enumerate(x.shape) if size > 1 and wanted[axis] == 1)
    if axes or (x.rows and not like.rows):
        x = replace(build.reduce(p.Sum(axes), x), rows=like.rows and x.rows)
    return build.broadcast(build.reshape(x, x.shape[extra:]), like.shape, like.rows)


def is_first_largest(x: Node, axes: p.Shape) -> Node:
    cells = tuple(size if axis in axes else 1 for axis, size in enumerate(x.shape))
    positions = build.constant(np.arange(math.prod(cells)).reshape(cells))
    return apply("equal", build.reduce(p.ArgMax(axes), x), positions)


def _weigh(node: Node, at: int, t: Node) -> Node | None:
    """`t` times the partial, for the primitives whose derivative is a weight on each element."""
    match node.op:
        case p.Map(function):
            partial = PARTIALS[function][at]
            return partial(t, node, *node.args) if partial else None
        case p.Max(axes):
            return _only_where(is_first_largest(node.args[0], axes), t)
        case p.Chain(hmm, "log_partition") if at == 0:
            return _times(t, build.chain(p.Chain(hmm, "posterior"), *node.args))
        case p.Chain(hmm, "log_partition"):
            return _per_probability(_times(t, build.chain(p.Chain(hmm, "counts"), *node.args)), node)
    return None


def _per_probability(x: Node, chain: Node) -> Node:
    """Converts between changes in an edge's probability and in its logarithm."""
    transitions = chain.args[1]
    return _except_where(apply("equal", transitions, 0), apply("divide", x, transitions))


def _posterior_change(node: Node, of: int, at: int, direction: Node) -> Node:
    """A second derivative of the log partition sum: by argument `of`, along `direction` in argument `at`."""
    assert isinstance(node.op, p.Chain)
    changes = [build.number(0, arg.shape, arg.rows) for arg in node.args]
    changes[at] = direction
    first = build.chain(p.Chain(node.op.hmm, "counts" if of else "posterior"), *node.args)
    return replace(first, args=(*node.args, *changes))


def push(node: Node, at: int, change: Node) -> Node:
    """Forward mode: how `node` changes when its argument `at` does. Not for `Concat`."""
    if (weighted := _weigh(node, at, change)) is not None:
        return _fit(weighted, node)
    op = node.op
    match op:
        case p.Chain():
            return _posterior_change(node, 0, at, _per_probability(change, node) if at else change)
        case p.Pad() | p.TakeRows():
            op = replace(op, fill=0.0)
    return Node(op, (*node.args[:at], change, *node.args[at + 1 :]), node.shape, node.rows)


def pull(node: Node, at: int, gradient: Node) -> Node:
    """Reverse mode: the gradient for argument `at`, given that for `node`."""
    arg = node.args[at]
    if (weighted := _weigh(node, at, gradient)) is not None:
        return _fit(weighted, arg)

    def like_arg(op: p.Op, *others: Node) -> Node:
        return Node(op, (gradient, *others), arg.shape, arg.rows)

    match node.op:
        case p.Sum() | p.Broadcast():
            return _fit(gradient, arg)
        case p.Reshape():
            return like_arg(node.op)
        case p.Transpose(order):
            return like_arg(p.Transpose(tuple(order.index(axis) for axis in range(len(order)))))
        case p.Slice(starts, steps):
            return like_arg(p.Pad(starts, steps))
        case p.Pad(starts, steps):
            return like_arg(p.Slice(starts, steps))
        case p.Concat(axis):
            start = sum(part.shape[axis] for part in node.args[:at])
            return build.slice_along(gradient, axis, range(start, start + arg.shape[axis]))
        case p.Windows():
            return like_arg(p.OverlapAdd(node.op))
        case p.OverlapAdd(windows):
            return like_arg(windows)
        case p.Lookup():
            return like_arg(p.Scatter(), node.args[1])
        case p.Scatter():
            return build.lookup(gradient, node.args[1])
        case p.Gather(indices):
            return like_arg(p.ScatterAdd(indices))
        case p.ScatterAdd(indices):
            return like_arg(p.Gather(indices))
        case p.TakeRows(route):
            return like_arg(p.AddRows(route))
        case p.AddRows(route):
            return like_arg(p.TakeRows(route))
        case p.Contract(left, right, result) if at == 0:
            return like_arg(p.Contract(result, right, left), node.args[1])
        case p.Contract(left, right, result):
            return Node(p.Contract(left, result, right), (node.args[0], gradient), arg.shape, arg.rows)
        case p.Sparse(left_at, right_at, result_at):
            own, other = (right_at, left_at) if at else (left_at, right_at)
            return like_arg(p.Sparse(result_at, other, own), node.args[1 - at])
        case p.Chain():
            # Second derivatives are symmetric, so the gradient serves as a direction in the scores.
            change = _posterior_change(node, at, 0, gradient)
            return _per_probability(_fit(change, arg), node) if at else change
    raise TypeError(f"{node.op} has no derivative")
