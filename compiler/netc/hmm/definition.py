"""The class of an HMM: its tables, on top of the embedded base classes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from netc.emit.literals import Call, Code, data_column, literal
from netc.emit.names import Names
from netc.emit.part import Options, Part
from netc.emit.templates import render
from netc.hmm.topology import Topology
from netc_spec.models import Emission, Hmm

_TABLE = "ClassVar[dict[str, Any]]"


def generate(hmm: Hmm, options: Options, names: Names, snapshot: Mapping[str, Any] | None = None) -> Part:
    topology, name = Topology(hmm), names.fresh(hmm.name)
    learns = bool(hmm.inputs) and not options.inference
    public = {
        "inputs": tuple(data_column(port, time="steps", allows_missing=True) for port in hmm.inputs.values()),
        "families": tuple(state.family for state in hmm.states if not state.silent),
        f"settings: {_TABLE}": hmm.train.settings,
    }
    model = {
        "_recursions": topology.recursions(options.target),
        "_emissions": _emissions(hmm),
        f"_written: {_TABLE}": _written(hmm),
    }
    learning = {
        "_fixed": tuple(key for key, argument in hmm.params.items() if argument.fixed),
        "_fixed_edges": _positions(at for at, edge in enumerate(hmm.transitions) if edge.fixed),
        "_open_edges": _positions(at for at, edge in enumerate(hmm.transitions) if not edge.given),
        "_last_states": _positions(topology.last_states() or ()),
    }
    # The state of the last fit belongs to the runtime, not to the class.
    trained = {key: each for key, each in (snapshot or {}).items() if not key.startswith("fit/")}
    groups: list[Mapping[str, Any]] = [public, model, learning if learns else {}]
    groups.append({f"_trained: {_TABLE}": trained})
    lines = [[literal(value, 4, f"{key} = ") for key, value in group.items() if value] for group in groups]
    definition = render(
        "hmm/class.py.jinja",
        name=name,
        base="HmmLearning" if learns else "HmmBase",
        states=len(topology.states),
        silent=len(topology.silent),
        edges=len(hmm.transitions),
        groups=[group for group in lines if group],
    )
    # Kernels are specialised by sizes alone, so a model has no code of its own.
    return Part(name, "", definition)


def _positions(positions: Iterable[int]) -> tuple[int, ...] | Code:
    listed = tuple(positions)
    if len(listed) > 8 and listed[-1] - listed[0] + 1 == len(listed):
        return Code(f"np.arange({listed[0]}, {listed[-1] + 1})")
    return listed


def _distribution(hmm: Hmm, emission: Emission) -> str:
    """`gaussian_mixture` is the embedded `GaussianMixtureDistribution`, and so on."""
    weights = emission.arguments.get("weights")
    parts = "" if weights is None else f"parts={hmm.params[weights].shape[0]}"
    return f"{emission.distribution.title().replace('_', '')}Distribution({parts})"


def _emissions(hmm: Hmm) -> tuple[Call, ...]:
    """The states that read one input by one kind of distribution are scored together."""
    groups: dict[tuple[int, str], dict[int, Emission]] = defaultdict(dict)
    inputs = {name: at for at, name in enumerate(hmm.inputs)}
    for at, state in enumerate(each for each in hmm.states if not each.silent):
        for emission in state.emissions:
            groups[inputs[emission.input], _distribution(hmm, emission)][at] = emission
    calls = []
    for (reads, distribution), members in groups.items():
        arguments = next(iter(members.values())).arguments
        keys = {name: tuple(each.arguments[name] for each in members.values()) for name in arguments}
        keywords = {"reads": reads, "distribution": Code(distribution), "states": _positions(members)}
        calls.append(Call("HmmEmission", (), keywords | keys))
    return tuple(calls)


def _written(hmm: Hmm) -> dict[str, Any]:
    written: dict[str, Any] = {"transitions": np.array([edge.probability for edge in hmm.transitions])}
    for key, argument in hmm.params.items():
        if argument.start is None:
            written[key] = Call("np.full", (argument.shape, np.nan)) if argument.shape else np.nan
        else:
            start = np.broadcast_to(argument.start, argument.shape).astype(np.float64)
            written[key] = start if argument.shape else start.item()
    return written
