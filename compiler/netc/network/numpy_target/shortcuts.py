"""Rewrites that save NumPy calls. On small batches each call costs more than its arithmetic."""

from collections import defaultdict
from dataclasses import replace

from netc.graph.rewrite import rewrite
from netc.graph.simplify import TIDYING
from netc.network.programs import Program
from netc_spec.ir import primitives as p
from netc_spec.ir.build import apply
from netc_spec.ir.node import Node, in_order


def _negation_last(node: Node) -> Node | None:
    """Moves a minus sign outwards, where it cancels or turns a sum into a difference."""
    if isinstance(node.op, p.Sum | p.Reshape) or node.op in (p.Map("multiply"), p.Map("divide")):
        for at, arg in enumerate(node.args):
            if arg.op == p.Map("negative") and not arg.name:
                args = (*node.args[:at], arg.args[0], *node.args[at + 1 :])
                return apply("negative", replace(node, args=args, name=None))
    return None


def _zero_test(node: Node) -> tuple[Node, Node] | None:
    """`(x, other)` for `where(x == 0, 0, other)`."""
    match node:
        case Node(
            p.Map("where"), (Node(p.Map("equal"), (x, Node(p.Number(0.0)))), Node(p.Number(0.0)), other)
        ):
            return x, other
    return None


def _one_hot_masks(node: Node) -> Node | None:
    """A one-hot vector is its own mask."""
    if node.op == p.Map("multiply"):
        if (
            (test := _zero_test(node.args[0]))
            and test[0] is node.args[1]
            and isinstance(test[0].op, p.OneHot)
        ):
            return apply("multiply", test[1], test[0])
    elif (test := _zero_test(node)) and isinstance(test[0].op, p.OneHot):
        hot, product = test
        if product.op == p.Map("multiply") and product.args[0] is hot:
            return apply("where", hot, product.args[1], 0)
    return None


def _safe_division(node: Node) -> Node | None:
    """The denominator of a softmax is at least 1, so a zero above it needs no guard."""
    match _zero_test(node):
        case x, Node(p.Map("divide"), (above, Node(p.Sum(axes), (Node(p.Map("exp"), (shifted,)),)))) as ratio:
            if above is x and shifted.op == p.Map("subtract"):
                scores, shift = shifted.args
                return ratio if shift.op == p.Max(axes) and shift.args[0] is scores else None
    return None


def _dot_product(node: Node) -> Node | None:
    match node:
        case Node(p.Sum(), (Node(p.Map("multiply"), (a, b), shape=(), name=None),), rows=None) if (
            a.rows and b.rows
        ):
            return replace(node, op=p.Contract("", "", ""), args=(a, b))
    return None


def _join_gates(program: Program, function: str) -> None:
    """One call on a whole vector in place of one on each of its slices, such as the gates of a cell."""
    groups = defaultdict(list)
    for node in in_order(program.values()):
        if node.op == p.Map(function) and isinstance(node.rows, p.Time):
            cuts = {(arg.op, arg.shape, *((each.shape, each.rows) for each in arg.args)) for arg in node.args}
            if len(cuts) == 1 and isinstance(node.args[0].op, p.Slice):
                groups[tuple(arg.args[0] for arg in node.args)].append(node)
    for wholes, parts in groups.items():
        if len(parts) > 1 and 2 * sum(part.size for part in parts) > wholes[0].size:
            whole = replace(parts[0], args=wholes, shape=wholes[0].shape, name=None, label="gates")
            for part in parts:
                part.op, part.args = part.args[0].op, (whole,)


def with_shortcuts(program: Program) -> Program:
    program = rewrite(program, _one_hot_masks, _safe_division)
    program = rewrite(program, *TIDYING, _negation_last, _dot_product)
    for function in "add", "sigmoid":
        _join_gates(program, function)
    return program
