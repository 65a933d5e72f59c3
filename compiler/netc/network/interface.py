"""What the generated class needs to know to check its data."""

from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from netc.emit.literals import Call, data_column
from netc.network.programs import Programs
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node, in_order
from netc_spec.models import Hmm, Output, Port

_REARRANGES = p.Reshape | p.Transpose | p.Broadcast | p.Concat
_PASSES_ON = p.Map("identity"), p.Map("where")


def window_tuple(window: p.Window) -> tuple[int, int, int, int | str]:
    return window.size, window.stride, window.dilation, window.padding


def _moves(hmm: Hmm) -> NDArray[np.bool_]:
    """Which emitting states may follow which, through any silent ones. Start and end come last."""
    emitting = [state.name for state in hmm.states if not state.silent]
    position = {name: at for at, name in enumerate([*emitting, "end"])}
    # Leaving a state and arriving in it are two nodes, so that no path passes through an emitting one.
    graph: nx.DiGraph[str | int] = nx.DiGraph()
    graph.add_nodes_from([*emitting, "start"])
    graph.add_edges_from(
        (e.source, position.get(e.target, e.target)) for e in hmm.transitions if e.probability
    )
    moves = np.zeros((len(position),) * 2, bool)
    for row, source in zip(moves, [*emitting, "start"], strict=True):
        row[[each for each in nx.descendants(graph, source) if isinstance(each, int)]] = True
    moves[:, -1] |= all(edge.target != "end" for edge in hmm.transitions)
    return moves


class Interface:
    def __init__(self, programs: Programs) -> None:
        self._network = network = programs.network
        self._forward = [output.value for output in network.outputs.values()]
        self._everything = self._forward + ([network.loss] if network.loss else [])
        self._time_names: dict[p.Time, str] = {}

    def time_name(self, time: p.Time) -> str:
        name = f"{time.root} {len(self._time_names)}" if time.windows else time.root
        return self._time_names.setdefault(time, name)

    def times(self) -> dict[str, Any]:
        """Every time axis that has been named."""
        inputs = list(self._network.inputs)
        return {
            name: (inputs.index(time.root), tuple(map(window_tuple, time.windows)))
            for time, name in self._time_names.items()
        }

    def inputs(self) -> tuple[Call, ...]:
        return tuple(
            self._column(port, bool(port.categories) or p.Input(name) not in self._spread_nan)
            for name, port in self._network.inputs.items()
        )

    def outputs(self) -> tuple[Call, ...]:
        return tuple(map(self._output, self._network.outputs.values()))

    def _output(self, output: Output) -> Call:
        if output.decision is None:
            return self._column(output.port, False)
        chain = next(
            node.op for node in reversed(in_order([output.decision])) if isinstance(node.op, p.Chain)
        )
        column, moves = self._column(output.port, True), _moves(self._network.topologies[chain.hmm])
        return Call("PathColumn", column.args, column.keywords | {"moves": moves})

    def _column(self, port: Port, allows_missing: bool) -> Call:
        time = self.time_name(port.time) if port.time else None
        return data_column(port, time=time, allows_missing=allows_missing)

    def reduced(self) -> tuple[tuple[str, ...], ...]:
        """The time axes that become one value per example: in the outputs, and once there is a loss."""

        def within(results: list[Node]) -> tuple[str, ...]:
            sources = (arg.rows for node in in_order(results) if node.rows == p.BATCH for arg in node.args)
            return tuple(dict.fromkeys(self.time_name(rows) for rows in sources if isinstance(rows, p.Time)))

        return within(self._forward), within(self._everything)

    def averaged(self) -> tuple[str, ...]:
        """The inputs and targets whose numbers reach a stat unchanged."""
        reached = {stat.of for stat in self._network.stats.values()}
        for node in reversed(in_order(reached)):
            if node in reached and (isinstance(node.op, _REARRANGES) or node.op in _PASSES_ON):
                reached.update(node.args)
        return tuple(sorted({node.op.name for node in reached if isinstance(node.op, p.Input | p.Target)}))

    @cached_property
    def _spread_nan(self) -> set[p.Op]:
        """The inputs whose NaN would reach a result or a gradient, since nothing replaces it in time."""
        carries: dict[Node, frozenset[p.Op]] = {}
        learned: set[Node] = set()
        spread: set[p.Op] = set()
        for node in in_order(self._everything):
            match node:
                case Node(p.Input()):
                    carries[node] = frozenset([node.op])
                case Node(p.Map("where"), (Node(p.Map("isnan"), (tested,)), other, kept)) if tested is kept:
                    carries[node] = carries[other]
                case Node(p.Map("isnan")):
                    carries[node] = frozenset()
                case _:
                    carries[node] = frozenset().union(*(carries[arg] for arg in node.args))
            if isinstance(node.op, p.Param) or node.feedback or not learned.isdisjoint(node.args):
                learned.add(node)
                if not isinstance(node.op, p.Concat):
                    spread |= carries[node]
                    carries[node] = frozenset()
        ends = self._everything + [node.feedback for node in carries if node.feedback]
        return spread.union(*(carries[node] for node in ends))
