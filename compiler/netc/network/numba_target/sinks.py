"""Where the results of a program go."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from netc.network.layout import Layout
from netc.network.numba_target.nests import Storage
from netc.network.numba_target.places import Arrangement, Places
from netc.network.programs import LOSS, Program, Programs
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node


@dataclass(frozen=True)
class Sink:
    """A result, and where to put or add it."""

    node: Node
    storage: Storage
    adds: bool


def result_sinks(program: Program, places: Places) -> list[Sink]:
    return [
        Sink(node, places.result(at, name, node), False) for at, (name, node) in enumerate(program.items())
    ]


def _terms(gradient: Node) -> Iterator[Node]:
    pending = [gradient]
    while pending:
        node = pending.pop()
        is_sum = node.op == p.Map("add") and all(arg.shape == node.shape for arg in node.args)
        if is_sum or isinstance(node.op, p.Reshape):
            pending += reversed(node.args)
        else:
            yield node


def _without_padding(loss: Node) -> Node:
    """The copies that fill up a short chunk have a share of 0, which would turn an infinite loss into NaN."""
    is_padding = build.apply("equal", build.leaf(p.Given("weight"), (), p.BATCH), 0)
    return replace(loss, args=(build.apply("where", is_padding, 0, loss.args[0]),))


def gradient_sinks(program: Program, places: Places) -> list[Sink]:
    """Gradients are added to what is there, so each term of a sum can go in by itself."""
    if places.arrangement not in (Arrangement.ONE, Arrangement.SEQUENCES):
        program = program | {LOSS: _without_padding(program[LOSS])}
    return [
        Sink(term, places.gradient(name), True) for name, node in program.items() for term in _terms(node)
    ]


def embeddings(programs: Programs, layout: Layout) -> tuple[tuple[int, int, int, int], ...]:
    """The parameters whose gradient is only in the rows that one category picks, for `UpdatePlan`."""
    found = []
    for name, gradient in programs.gradient.items():
        match list(_terms(gradient)):
            case [Node(p.Scatter(), (picked, index), shape=(rows, *_))]:
                found.append((layout.params[name].offset, rows, picked.size, programs.data.index(index.op)))
    return tuple(sorted(found))
