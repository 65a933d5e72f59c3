"""Checks the edges of an HMM, and gives each its probability."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import networkx as nx

from netc_spec.diagnostics import Mistake, Reporter, cycle
from netc_spec.hmm.shares import completed
from netc_spec.models import Transition
from netc_spec.source import Span

START, END = "start", "end"


class WrittenEdge(NamedTuple):
    source: str
    target: str
    value: float | None
    fixed: bool
    span: Span


def with_probabilities(edges: Sequence[WrittenEdge], reporter: Reporter) -> tuple[Transition, ...]:
    by_source = defaultdict(list)
    for at, edge in enumerate(edges):
        by_source[edge.source].append(at)
    probabilities: dict[int, float] = {}
    for source, own in by_source.items():
        with reporter.at(edges[own[0]].span):
            shares = completed([edges[at].value for at in own], f"the edges out of `{source}`")
            probabilities.update(zip(own, shares, strict=True))
    return tuple(
        Transition(edge.source, edge.target, probabilities.get(at, 1.0), edge.value is not None, edge.fixed)
        for at, edge in enumerate(edges)
    )


def check_paths(
    edges: Sequence[WrittenEdge], states: Mapping[str, Span], silent: set[str], reporter: Reporter
) -> None:
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from([START, *states, END])
    graph.add_edges_from((edge.source, edge.target) for edge in edges if edge.value != 0)
    sources = {edge.source for edge in edges}
    for name, span in states.items():
        if name not in sources:
            note = f"add an edge such as `{name} -> {name}` or `{name} -> end`"
            reporter.error(Mistake("no-way-out", f"no edge leaves `{name}`", note), span)
    _check_silent_cycles(
        [edge for edge in edges if edge.source in silent and edge.target in silent], reporter
    )

    reached = nx.descendants(graph, START)
    ending = next((edge for edge in edges if edge.target == END), None)
    if ending and END not in reached and sources >= set(states):
        note = "with an edge to `end`, every path must finish through one"
        reporter.error(Mistake("no-way-out", "no path leads from `start` to `end`", note), ending.span)
    finishing = nx.ancestors(graph, END) if ending else reached
    for name, span in states.items():
        if name not in reached:
            reporter.warn("unreachable", f"no path reaches `{name}`", span, "add an edge to it, or remove it")
        elif name not in finishing:
            note = "every path must finish through `end`, so none passes here"
            reporter.warn("unreachable", f"no path leads from `{name}` to `end`", span, note)


def _check_silent_cycles(edges: Sequence[WrittenEdge], reporter: Reporter) -> None:
    graph = nx.DiGraph((edge.source, edge.target, {"span": edge.span}) for edge in edges)
    order = {name: at for at, name in enumerate(graph)}
    for part in nx.strongly_connected_components(graph):
        first = min(part, key=order.__getitem__)
        if last := next((each for each in graph.predecessors(first) if each in part), None):
            path = nx.shortest_path(graph, first, last)
            steps = [(a, graph[a][b]["span"]) for a, b in zip(path, [*path[1:], first], strict=True)]
            way_out = "a path could go round for ever: make one of them a `state`, or remove an edge"
            reporter.error(cycle("cycle", "silent states form a cycle", steps, way_out), steps[0][1])
