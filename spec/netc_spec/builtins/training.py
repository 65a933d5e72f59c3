"""Built-ins that have to do with training: targets, noise, and the loss of an HMM layer."""

import math
from collections.abc import Callable

from netc_spec.diagnostics import Mistake
from netc_spec.expand.context import Context
from netc_spec.expand.tensors import as_tensor, unwrapped
from netc_spec.expand.values import Value, as_shape
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node


def flag() -> Node:
    return build.leaf(p.Training(), (), None, "truth")


def _noise(context: Context, shape: Value) -> Node:
    store = context.network("`noise`")
    store.noise_streams += 1
    return build.leaf(p.Noise(store.noise_streams - 1), as_shape(shape), context.rows)


def _target(context: Context, y: Value) -> Node:
    return context.network("`target`").target(getattr(y, "name", None) or "", as_tensor(y))


def _own_target(context: Context, like: Value) -> Node:
    """The target of the output that the enclosing statement defines."""
    try:
        return context.network("`own_target`").target(context.statement, as_tensor(like))
    except Mistake as mistake:
        if mistake.code == "not-an-output":
            mistake.message = "this layer needs the targets of an output"
            mistake.notes = ["make it the last layer of an `output` statement"]
        raise


def _path_loss(context: Context, y: Value) -> Node:
    posterior = unwrapped(as_tensor(y))
    if not isinstance(posterior.op, p.Chain) or posterior.op.result != "posterior":
        note = "end the output with an hmm that has no inputs, as in `-> dense(3) -> Tags`"
        raise Mistake("bad-value", "`path_loss` needs the value of an hmm layer", note)
    scores, transitions = posterior.args
    wanted = _target(context, y)
    # A step with no label leaves every state open.
    allowed = build.apply("equal", wanted, build.reduce(p.Sum((0,)), wanted))
    on_path = build.apply("where", allowed, scores, -math.inf)
    partition = p.Chain(posterior.op.hmm, "log_partition")
    return build.apply("subtract", *(build.chain(partition, each, transitions) for each in (scores, on_path)))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "noise": _noise,
    "target": _target,
    "own_target": _own_target,
    "path_loss": _path_loss,
}
