"""Pictures of layer graphs, neuron graphs and the states of HMMs."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from netc.views.drawing import LONGEST_LINE, Arrow, Box, Drawing
from netc.views.names import counted, layers, parameters
from netc_spec.ir.node import Node
from netc_spec.models import Hmm, Model, Network

Params = Mapping[str, Any]

_MOST_LINES = 8


def picture(model: Model, format: str, params: Params | None = None) -> bytes:
    """`format` is "dot" or one of Graphviz's. Edges show `params` if given, or else the file's numbers."""
    drawing = _states(model, params) if isinstance(model, Hmm) else _network(model, params)
    return drawing.legible().render(model.name, format)


def _states(hmm: Hmm, params: Params | None) -> Drawing:
    drawing = Drawing("LR", {"start": Box(("start",), "start", "input")})
    for state in hmm.states:
        emits = [f"{each.input} ~ {each.distribution}" for each in state.emissions]
        lines, role = (["silent"], "quiet") if state.silent else (emits, "inner")
        drawing.boxes[state.name] = Box((state.name, *lines), state.family, role, round=True)
    if any(edge.target == "end" for edge in hmm.transitions):
        drawing.boxes["end"] = Box(("end",), "end", "output")
    probabilities = params["transitions"] if params else [edge.probability for edge in hmm.transitions]
    for edge, probability in zip(hmm.transitions, probabilities, strict=True):
        drawing.arrows.append(Arrow(edge.source, edge.target, float(probability), edge.fixed))
    return drawing


def _network(network: Network, params: Params | None) -> Drawing:
    drawing, types = Drawing("LR" if network.neurons else "TB"), layers(network)
    owned = parameters(network)

    def role(*names: str) -> str:
        roles = {"output": set(network.outputs), "input": set(network.inputs)}
        return next((role for role, ports in roles.items() if any(name in ports for name in names)), "inner")

    def add_layer(name: str) -> None:
        size = sum(node.size for node in owned.get(name, {}).values())
        formula = [] if name in network.inputs else _formula(network.values[name].parts[0][0])
        summary = types[name] + f", {counted(size, 'parameter')}" * bool(size)
        drawing.boxes[name] = Box((name, *formula, summary), name.partition("[")[0], role(name))

    drawing.arrows += [Arrow(source, name) for source, name in _readings(network, types)]
    read = {arrow.source for arrow in drawing.arrows}
    for name in network.inputs:
        add_layer(name)
    neurons = {each.name for each in network.neurons}
    # Shorter names first, so that x[2] comes before x[10].
    for source in sorted({source for source, _ in network.edges}, key=lambda name: (len(name), name)):
        whole = source.rpartition("[")[0]
        if source == "bias":
            drawing.boxes[source] = Box((source,), source, "quiet")
        elif source not in neurons and source not in types:
            drawing.boxes[source] = Box((source,), f"{whole}[]", role(whole), round=True)
            if whole in network.inputs and whole not in read:
                drawing.boxes.pop(whole, None)
            else:
                drawing.arrows.append(Arrow(whole, source))
    for each in network.neurons:
        drawing.boxes[each.name] = Box(
            (each.name, each.activation), each.family, role(each.name, each.family), True
        )
    for name in types:
        if name not in network.inputs:
            add_layer(name)
    drawing.arrows += _edges(network, params)
    return drawing


def _formula(node: Node) -> list[str]:
    statement = node.origin.span.text if node.origin else ""
    written = re.sub("#.*", "", statement.partition("=")[2]).replace("->", "→").splitlines()
    lines = [part for line in written for part in textwrap.wrap(line.strip(), LONGEST_LINE)]
    return lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 1], "…"]


def _edges(network: Network, params: Params | None) -> Iterator[Arrow]:
    if network.edges:
        start = network.params["weights"]
        center, scale, fixed = (
            np.broadcast_to(a, start.node.shape) for a in (start.center, start.scale, start.fixed)
        )
        for at, (source, target) in enumerate(network.edges):
            weight = float(params["weights"][at]) if params else None if scale[at] else float(center[at])
            yield Arrow(source, target, weight, bool(fixed[at]))


def _readings(network: Network, types: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each layer, after each layer or neuron that it reads directly."""
    boxes = defaultdict(list, {name: [name] for name in types})
    for neuron in network.neurons:
        for name in {neuron.name, neuron.family}:
            boxes[name].append(neuron.name)
    for name in (name for name in types if name not in network.inputs):
        sources: dict[str, None] = {}
        pending, seen = [network.values[name].parts[0][0]], set()
        for node in pending:
            if node.name != name and (read := (node.name or "").removesuffix(".sum")) in boxes:
                sources |= dict.fromkeys(boxes[read])
            elif node not in seen:
                seen.add(node)
                pending += (*node.args, node.feedback) if node.feedback else node.args
        yield from ((source, name) for source in sources)
