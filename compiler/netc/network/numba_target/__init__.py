"""The Numba target: graph -> `fusion` -> `vectorise` -> `products` -> `workspace` -> `printing`."""

from typing import Any

from netc.network.layout import Layout
from netc.network.module import Module
from netc.network.numba_target.passes import PassWriter
from netc.network.numba_target.places import Arrangement, Places
from netc.network.numba_target.sinks import embeddings, gradient_sinks, result_sinks
from netc.network.programs import Program, Programs
from netc.network.target import Arithmetic
from netc_spec.ir import primitives as p
from netc_spec.ir.node import in_order

_PURPOSES = {
    "forward": "The outputs",
    "decide": "The outputs, with best paths in place of posteriors,",
    "losses": "The loss of each example",
    "gradient": "Adds up the loss and its gradient",
}


def _arrangements(kind: str, program: Program, has_sequences: bool) -> dict[str, Arrangement]:
    if has_sequences:
        return {kind: Arrangement.SEQUENCES}
    # Examples in lanes fill every vector whatever the layers' widths, but would scatter a row lookup.
    looks_up = any(isinstance(node.op, p.Lookup) for node in in_order(program.values()))
    chunk = {kind: Arrangement.ROWS if looks_up else Arrangement.LANES}
    # Lanes come by the sixteen, so smaller batches have passes of their own.
    smaller = {"forward": [Arrangement.ONE], "gradient": [Arrangement.FEW, Arrangement.ONE]}.get(kind, [])
    return chunk | {f"{kind}_{each.name.lower()}": each for each in smaller}


def generate(programs: Programs, layout: Layout, trains: bool, module: Module) -> Arithmetic:
    has_sequences = any(port.time for port in programs.network.inputs.values())
    wanted = {"forward": programs.forward} | ({"decide": programs.decide} if programs.decide else {})
    if trains:
        wanted |= {"losses": programs.losses, "gradient": programs.gradient}
    passes = {}
    for kind, program in wanted.items():
        for key, arrangement in _arrangements(kind, program, has_sequences).items():
            places = Places(arrangement, programs, layout, program)
            sinks = (gradient_sinks if kind == "gradient" else result_sinks)(program, places)
            passes[key] = PassWriter(f"{module.prefix}_{key}", _PURPOSES[kind], sinks, places, module).write()
    attributes: dict[str, Any] = {"_passes": passes}
    if trains and (tables := embeddings(programs, layout)):
        attributes["_embeddings"] = tables
    mixin = ("Sequence" if has_sequences else "Vector") + ("Learning" if trains else "Inference")
    return Arithmetic((mixin,), attributes)
