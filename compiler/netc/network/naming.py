"""What to call a value that the file gives no name."""

from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node

_NOUNS = {
    **dict.fromkeys(["add", "Sparse"], "sum"),
    **dict.fromkeys(["multiply", "Contract"], "product"),
    **dict.fromkeys(["Lookup", "TakeRows", "AddRows"], "rows"),
    **dict.fromkeys(["Slice", "Gather"], "part"),
    **dict.fromkeys(["Pad", "OverlapAdd", "ScatterAdd", "Broadcast"], "spread"),
    "subtract": "difference",
    "divide": "ratio",
    "where": "chosen",
    "Sum": "total",
    "Concat": "joined",
    "Previous": "before",
}


def _noun(node: Node) -> str:
    match node:
        case Node(p.Map("maximum"), (_, Node(p.Number(0.0)))):
            return "relu"
        case Node(p.Max(), (Node(p.Windows()),)):
            return "pooled"
        case Node(p.Windows()):
            return "patches"
        case Node(p.Chain(_, result)):
            return result
    noun = node.op.function if isinstance(node.op, p.Map) else type(node.op).__name__
    return _NOUNS.get(noun, noun.lower())


def described(node: Node, is_derivative: bool) -> str:
    """After its layer, or else after its statement and what it does."""
    origin = node.origin.name.rstrip("]") if node.origin else ""
    if is_derivative:
        return f"d_{origin}_{_noun(node)}".replace("__", "_")
    if node.label:
        return f"{origin}_{node.label}"
    if node.rows and (isinstance(node.op, p.Contract | p.Lookup) or node.op == p.Map("add")):
        for arg in node.args:
            if isinstance(arg.op, p.Param) and "." in arg.op.name:
                return arg.op.name.rpartition(".")[0]
    return f"{origin}_{_noun(node)}"
