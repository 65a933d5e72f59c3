"""Built-ins that tell where a value comes from, so that a block can refuse what it would misread."""

from collections.abc import Callable, Sequence

from netc_spec.expand.tensors import as_tensor
from netc_spec.expand.values import Value
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node

_REARRANGES = p.Reshape | p.Transpose | p.Broadcast | p.TakeRows
_PICKS_OR_POOLS = p.Slice | p.Concat | p.Gather | p.Windows | p.Sum | p.Max | p.AddRows


def _source(x: Value) -> Node:
    """What made these elements, before any renaming or rearranging."""
    node = as_tensor(x)
    while node.op == p.Map("identity") or isinstance(node.op, _REARRANGES):
        node = node.args[0]
    return node


def _is_raw(node: Node) -> bool:
    """A product with a parameter, a sum with one, or a `log_softmax`."""
    match node:
        case Node(p.Contract() | p.Map("add"), (_, Node(p.Param()))):
            return True
        case Node(p.Map("subtract"), (_, Node(p.Map("log"), (Node(p.Sum()),)))):
            return True
    return False


def _unsquashed(node: Node) -> Sequence[Node]:
    """The arguments that `node` does not bring within 0 to 1."""
    match node:
        case Node(p.Map("where"), (Node(p.Training()), _, x)):
            return [x]
        case Node(p.Map("maximum" | "divide"), (x, Node(p.Number()))):
            return [x]
        case Node(p.Map("divide"), (Node(p.AddRows()) as x, Node(p.Map("maximum")))):  # A mean over time.
            return [x]
        case Node(p.Map("tanh"), (x,)) if _source(x).op != p.Map("maximum"):
            return [x]
        case Node(p.Map("multiply"), (Node(p.Map("sigmoid")), Node(p.Map("tanh")) as x)):  # As in an LSTM.
            return [x]
        case Node(p.Map("add"), terms) if not any(isinstance(each.op, p.Number) for each in terms):
            return terms
    return node.args if isinstance(node.op, _PICKS_OR_POOLS) else ()


def _is_score(y: Value) -> bool:
    """Whether `y` is a layer's raw result, with nothing since that would make it a probability."""
    reached = [_source(y)]
    seen = set(reached)
    for node in reached:
        fresh = {_source(each) for each in _unsquashed(node)} - seen
        seen |= fresh
        reached += fresh
    return any(map(_is_raw, reached))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "is_score": _is_score,
    "is_sigmoid": lambda y: _source(y).op == p.Map("sigmoid"),
    "is_category": lambda x: isinstance(_source(x).op, p.OneHot),
}
