"""How much arithmetic a model does going forward. A multiply-add counts as two operations."""

from math import prod

from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node, in_order
from netc_spec.models import Hmm, Model, Network


def operations(model: Model) -> int:
    """For one example, or for one step where the model takes sequences."""
    if isinstance(model, Hmm):
        emissions = [each for state in model.states for each in state.emissions]
        return 2 * len(model.transitions) + sum(prod(model.inputs[each.input].shape) for each in emissions)
    return sum(node_operations(model).values())


def node_operations(network: Network) -> dict[Node, int]:
    """Work that depends on no example is done once a batch, and is left out."""
    nodes = in_order(output.value for output in network.outputs.values())
    return {node: _operations(node) for node in nodes if node.rows}


def _operations(node: Node) -> int:
    match node.op:
        case p.Contract() if isinstance(node.args[0].op, p.OneHot):
            return 0  # It compiles to a row lookup.
        case p.Contract(left, right):
            return 2 * prod(
                dict(zip(left + right, node.args[0].shape + node.args[1].shape, strict=True)).values()
            )
        case p.Sparse(result_at=edges):
            return 2 * len(edges)
        case p.Chain():
            return 4 * node.args[1].size  # A multiply-add for each edge, forward and then backward.
        case p.Map(function) if function not in ("identity", "stop_gradient"):
            return node.size
        case p.Sum() | p.Max() | p.ArgMax() | p.AddRows() | p.ScatterAdd():
            return node.args[0].size
    return 0
