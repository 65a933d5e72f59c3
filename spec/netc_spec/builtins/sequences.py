"""Built-ins that cross the steps of a sequence."""

import math
from collections.abc import Callable

from netc_spec import limits
from netc_spec.diagnostics import Mistake
from netc_spec.expand import tensors
from netc_spec.expand.context import Context
from netc_spec.expand.evaluator import as_function
from netc_spec.expand.functions import Arguments
from netc_spec.expand.tensors import as_tensor
from netc_spec.expand.values import Value, as_shape, as_truth, shape_text
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node, in_order

_CROSSES_STEPS = p.TakeRows | p.AddRows | p.Chain


def time_of(x: Node, what: str) -> p.Time:
    if not isinstance(x.rows, p.Time):
        note = "declare the input as in `input x: sequence [13]`; `last` and `axis=time` end a sequence"
        raise Mistake("not-a-sequence", f"{what} needs a sequence", note)
    return x.rows


def _last(x: Value) -> Node:
    x = as_tensor(x)
    return build.take_rows(x, p.Last(time_of(x, "`last`")))


def over_time(kind: str, x: Node) -> Node:
    time = time_of(x, "`axis=time`")
    if kind == "max":
        so_far = build.leaf(p.Previous(reverse=False, fill=-math.inf), x.shape, time)
        so_far.feedback = build.apply("maximum", x, so_far)
        return _last(so_far.feedback)
    total = build.add_rows(x, p.Owner(time))
    if kind == "sum":
        return total
    length = build.add_rows(build.number(1, (), time), p.Owner(time))
    return build.apply("divide", total, build.apply("maximum", length, 1))


def _check_stepwise(carried: Node, nodes: list[Node]) -> None:
    reached = {carried}
    for node in nodes:
        if not reached.isdisjoint(node.args):
            reached.add(node)
    inner_loop = any(node.feedback in reached for node in nodes)
    if inner_loop or any(isinstance(node.op, _CROSSES_STEPS) for node in reached):
        message = "a cell sees one step, so it cannot move what it carries through time"
        raise Mistake("misplaced", message, "apply `conv`, `scan`, `last` or `axis=time` outside the cell")


def _scan(context: Context, x: Value, cell: Value, size: Value, reverse: Value = False) -> Node:
    """Expands the cell once, on whole sequences. The compiler finds the loop, and hoists the rest."""
    x = as_tensor(x)
    time = time_of(x, "a recurrent layer")
    carried = build.leaf(p.Previous(as_truth(reverse, "`reverse`")), as_shape(size), time)
    result = as_tensor(as_function(cell).call(context, Arguments(None, [x, carried])))
    if result.shape != carried.shape and not result.size == carried.size == 1:
        message = (
            f"the cell gives {shape_text(result.shape)}, but the scan carries {shape_text(carried.shape)}"
        )
        raise Mistake("shape-mismatch", message, "the cell's result is what the next step gets")
    tensors.align([result, carried])
    nodes = in_order([result])
    context.run.spend(limits.STEPS, len(nodes))
    _check_stepwise(carried, nodes)
    result = build.broadcast(build.reshape(result, carried.shape), carried.shape, time)
    carried.feedback = result if result.args else build.apply("identity", result)
    return carried.feedback


FUNCTIONS: dict[str, Callable[..., Value]] = {"scan": _scan, "last": _last}
