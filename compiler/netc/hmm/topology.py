"""Numbers an HMM's states, and chooses how a target stores its edges."""

from functools import cached_property

import networkx as nx
import numpy as np

from netc.emit.literals import Call, Code
from netc.emit.part import Target
from netc_spec.models import Hmm

# Up to this many edges are printed by name, and more as an array of numbers.
_NAMED_EDGES = 128
_LANES = 8
# Cycles for a vector of edges whose neighbours come by a broadcast, by an unaligned load and by a gather.
_CYCLES = {"DenseLayout": 1.0, "BandLayout": 2.5, "TableLayout": 16.0}
# An unaligned load must first wait for the stores of the step before.
_BAND_WAIT = 12
# A left-to-right model mostly runs in logarithms, where each vector of edges takes an exponential too.
_EXPONENTIAL = 8


class Topology:
    def __init__(self, hmm: Hmm) -> None:
        self.hmm = hmm
        self.states = tuple(state.name for state in hmm.states if not state.silent)
        declared = {state.name: at for at, state in enumerate(hmm.states) if state.silent}
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(declared)
        graph.add_edges_from(
            (edge.source, edge.target)
            for edge in hmm.transitions
            if edge.source in declared and edge.target in declared
        )
        self.silent = tuple(nx.lexicographical_topological_sort(graph, key=declared.__getitem__))
        numbers = {name: at for at, name in enumerate([*self.states, *self.silent, "start", "end"])}
        self.edges = np.array([[numbers[e.source], numbers[e.target]] for e in hmm.transitions], np.int32)
        self.inner = self.edges[(self.edges < numbers["start"]).all(axis=1)]

    def recursions(self, target: Target) -> Call:
        named = len(self.edges) <= _NAMED_EDGES
        edges = tuple((edge.source, edge.target) for edge in self.hmm.transitions) if named else self.edges
        topology = Call("HmmTopology", (), {"states": self.states, "silent": self.silent, "edges": edges})
        if target == "numpy":
            return Call("NumpyRecursions", (topology,))
        return Call("NumbaRecursions", (topology, Code(self.layout)))

    @cached_property
    def layout(self) -> str:
        """The one that takes the fewest cycles, forward and back."""
        size = len(self.states)
        vectors, walked = -(-size // _LANES), dict.fromkeys(_CYCLES, 0)
        for own, others in (self.inner.T, self.inner.T[::-1]):
            own, others = own[own < size], others[own < size]
            if not len(own):
                return "DenseLayout" if size <= _LANES else "TableLayout"
            degrees = np.bincount(own, minlength=vectors * _LANES).reshape(-1, _LANES)
            walked["DenseLayout"] += vectors * (size + len(self.silent))
            walked["BandLayout"] += vectors * len(np.unique(others - own))
            walked["TableLayout"] += degrees.max(axis=1).clip(1).sum()
        extra = _EXPONENTIAL * (self.inner[:, 0] <= self.inner[:, 1]).all()
        cycles = {name: walked[name] * (_CYCLES[name] + extra) for name in walked}
        cycles["BandLayout"] += 2 * _BAND_WAIT
        return min(cycles, key=cycles.__getitem__)

    def last_states(self) -> tuple[int, ...] | None:
        """Where a path may finish, if it can never go back to a state that it has left; else None."""
        moves = self.inner[self.inner[:, 0] != self.inner[:, 1]]
        size = len(self.states)
        if not len(moves) or len(np.unique(np.sort(moves) @ [2**32, 1])) < len(moves):
            return None
        if not nx.is_directed_acyclic_graph(nx.DiGraph(moves.tolist())):
            return None
        if any(edge.target == "end" for edge in self.hmm.transitions):
            return tuple(range(size))
        return tuple(np.setdiff1d(np.arange(size), moves[:, 0]).tolist())


def layer(hmm: Hmm, target: Target, derivatives: bool = False) -> Call:
    """Builds what a network's `Chain` nodes call. With `derivatives` it can also give their `change`."""
    return Call("DifferentiableHmmLayer" if derivatives else "HmmLayer", (Topology(hmm).recursions(target),))
