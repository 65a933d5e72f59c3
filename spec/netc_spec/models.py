"""Checked models: what the language hands to the compiler."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from netc_spec.ir.node import Node, in_order
from netc_spec.ir.primitives import Indices, Shape, Time
from netc_spec.source import Span

Symbol = str | int | float
Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Vocabulary:
    """Up to `size` symbols from the training data; index `size` stands for all others."""

    size: int
    min_count: int


@dataclass(frozen=True)
class Port:
    """An input or an output. A category's shape is `()`."""

    name: str
    column: str
    shape: Shape
    span: Span
    symbols: tuple[Symbol, ...] | None = None
    missing: tuple[Symbol, ...] = ()
    vocabulary: Vocabulary | None = None
    time: Time | None = None
    """Set on a network's sequences. Inputs with the same `time` must have equal lengths."""

    @property
    def categories(self) -> int:
        """The width of the one-hot vector; 0 for numbers."""
        return self.vocabulary.size + 1 if self.vocabulary else len(self.symbols or ())


@dataclass(frozen=True)
class Train:
    """The `train` line, with every default filled in."""

    method: str
    settings: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Parameter:
    """Starts as `center + scale * draw`, with a draw that is standard normal or uniform in [-1, 1)."""

    node: Node
    center: float | Numbers
    scale: float | Numbers
    draw: Literal["uniform", "normal"]
    fixed: bool | NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Statistic:
    """`node` is set to the mean of `of` over the training rows, leaving out NaN."""

    node: Node
    of: Node


@dataclass(frozen=True, eq=False)
class Output:
    """A category output's `value` has one probability per symbol, or is one number for two symbols."""

    port: Port
    value: Node
    decision: Node | None = None
    """The position of the symbol to predict, where that is not the likeliest one: a Viterbi path."""


@dataclass(frozen=True, eq=False)
class Value:
    """A named value: the listed elements (None for all) of each part, end to end, in this shape.

    Neurons live inside larger vectors, and the gradient of those holds every path through a neuron.
    """

    shape: Shape
    parts: tuple[tuple[Node, Indices | None], ...]
    span: Span


@dataclass(frozen=True)
class Neuron:
    name: str
    family: str
    activation: str
    """As written in the file."""


@dataclass(frozen=True, eq=False)
class Network:
    name: str
    span: Span
    inputs: dict[str, Port]
    outputs: dict[str, Output]
    params: dict[str, Parameter]
    stats: dict[str, Statistic]
    """Each after those that it reads."""
    values: dict[str, Value]
    loss: Node | None
    """One number per example."""
    train: Train
    precision: Literal["float32", "float64"]
    neurons: tuple[Neuron, ...]
    edges: tuple[tuple[str, str], ...]
    """In the order of the parameter `weights`."""
    topologies: dict[str, Hmm]
    """The HMMs that `Chain` nodes name."""

    @cached_property
    def graph(self) -> nx.DiGraph[Node]:
        results = [output.value for output in self.outputs.values()] + ([self.loss] if self.loss else [])
        graph: nx.DiGraph[Node] = nx.DiGraph()
        for node in in_order(results):
            graph.add_node(node)
            graph.add_edges_from((arg, node) for arg in node.args)
        return graph


@dataclass(frozen=True, eq=False)
class Argument:
    """One argument of a distribution. `start` is None where the file leaves it to the data."""

    shape: Shape
    start: Numbers | None
    fixed: bool


@dataclass(frozen=True)
class Emission:
    input: str
    distribution: str
    arguments: dict[str, str]
    """From each argument (`mean`) to its key in `Hmm.params`. Tied arguments have the same key."""


@dataclass(frozen=True)
class State:
    name: str
    family: str
    silent: bool
    emissions: tuple[Emission, ...]


@dataclass(frozen=True)
class Transition:
    """Between states, `"start"` and `"end"`. Those out of one source sum to 1."""

    source: str
    target: str
    probability: float
    given: bool
    """False where the probability is only an equal share of what the written ones leave."""
    fixed: bool


@dataclass(frozen=True, eq=False)
class Hmm:
    name: str
    span: Span
    inputs: dict[str, Port]
    states: tuple[State, ...]
    """In declared order, silent ones included."""
    transitions: tuple[Transition, ...]
    """By statement, then source, then target. Uniform start edges come first if the file has none."""
    params: dict[str, Argument]
    train: Train

    @cached_property
    def graph(self) -> nx.DiGraph[str]:
        """The states and their edges. Unlike a network's graph it may have cycles."""
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(state.name for state in self.states)
        for edge in self.transitions:
            graph.add_edge(edge.source, edge.target, probability=edge.probability)
        return graph


Model = Network | Hmm
