"""Puts a network's class together from its programs, its layout and one target's arithmetic."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from netc.emit.literals import Call, Code, literal
from netc.emit.names import Names
from netc.emit.part import Options, Part
from netc.emit.templates import render
from netc.network import numpy_target
from netc.network.derivatives import DerivativePrograms
from netc.network.interface import Interface
from netc.network.layout import Layout, Slot, lay_out
from netc.network.module import Module
from netc.network.programs import Programs, inference
from netc.network.target import Arithmetic
from netc_spec.models import Network, Parameter

_READABLE_EDGES = 256


def generate(
    network: Network, options: Options, names: Names, snapshot: Mapping[str, Any] | None = None
) -> Part:
    name = names.fresh(network.name)
    programs, layout = Programs(network), lay_out(network)
    interface, module = Interface(programs), Module(programs, names, options.target)
    trains = network.loss is not None and not options.inference
    if options.target == "numba":
        from netc.network import numba_target

        parts = [numba_target.generate(programs, layout, trains, module)]
    else:
        parts = [numpy_target.generate(programs, trains, module)]
    if network.stats and not options.inference:
        parts.append(_stats(network, interface, module))
    if options.derivatives:
        parts.append(_derivatives(network, interface, module))

    public = {
        "inputs": interface.inputs(),
        "outputs": interface.outputs(),
        "targets": programs.targets,
        "edges": _edges(network),
        "settings": network.train.settings,
    }
    if any(port.time for port in network.inputs.values()):
        parts.append(_sequences(interface))
    training = {"_optimizer": Code(network.train.method.upper()), "_trainable_size": layout.trainable_size}
    groups: list[dict[str, Any]] = [
        public,
        _storage(network, layout) | (training if trains else {}),
        *(part.attributes for part in parts),
        _numbers(network, snapshot),
    ]
    definition = render(
        "network/class.py.jinja",
        name=name,
        bases=[mixin for part in parts for mixin in part.mixins],
        summary=_summary(network, trained=snapshot is not None),
        groups=list(filter(None, map(_assignments, groups))),
    )
    return Part(name, module.text() + "\n", definition)


def _summary(network: Network, trained: bool) -> str:
    count = sum(each.node.size for each in network.params.values())
    return f"A {'trained ' * trained}network of {count:,} parameters, in {network.precision}."


def _edges(network: Network) -> Any:
    """Spelled out while that is readable. A large graph's edges would be slow to parse."""
    if len(network.edges) <= _READABLE_EDGES:
        return network.edges
    names, ends = np.unique(network.edges, return_inverse=True)
    return Call("named_edges", (tuple(names.tolist()), ends.reshape(-1, 2).astype(np.int32)))


def _assignments(attributes: dict[str, Any]) -> list[str]:
    """Leaves out what is empty, which the base classes assume."""
    stated = {
        name: value for name, value in attributes.items() if not isinstance(value, tuple | dict) or value
    }
    marks = {name: ": ClassVar" * isinstance(value, dict | list) for name, value in stated.items()}
    return [literal(value, 4, f"{name}{marks[name]} = ") for name, value in stated.items()]


def _stats(network: Network, interface: Interface, module: Module) -> Arithmetic:
    stats = {name: inference({name: stat.of}) for name, stat in network.stats.items()}
    attributes = {
        "_stat_programs": numpy_target.print_programs(module, stats, "The values whose mean is this stat."),
        "_stat_chunk": min(map(numpy_target.chunk_size, stats.values())),
        "_averaged": interface.averaged(),
    }
    return Arithmetic(("NetworkStats",), attributes)


def _derivatives(network: Network, interface: Interface, module: Module) -> Arithmetic:
    derivatives = DerivativePrograms(network)
    attributes = {
        "_derivative_programs": numpy_target.print_programs(module, derivatives.programs()),
        "_values": derivatives.table(interface.time_name),
    }
    return Arithmetic(("NetworkDerivatives",), attributes)


def _sequences(interface: Interface) -> Arithmetic:
    """Comes last, when every time axis has been named."""
    reduced = interface.reduced()
    attributes = {"_times": interface.times(), "_reduced": reduced if any(reduced) else ()}
    return Arithmetic(("NetworkSequences",), attributes)


def _storage(network: Network, layout: Layout) -> dict[str, Any]:
    def places(slots: dict[str, Slot]) -> dict[str, Any]:
        return {name: (slot.offset, slot.shape) for name, slot in slots.items()}

    fixed = {name: each.fixed for name, each in network.params.items() if np.any(each.fixed)}
    return {
        "_dtype": Code(f"np.{network.precision}"),
        "_size": layout.size,
        "_param_slots": places(layout.params),
        "_stat_slots": places(layout.stats),
        "_fixed": {name: bool(np.all(mask)) or mask for name, mask in fixed.items()},
    }


def _numbers(network: Network, snapshot: Mapping[str, Any] | None) -> dict[str, Any]:
    if snapshot is None:
        return {"_starts": {name: _start(each) for name, each in network.params.items()}}
    # The optimiser's state stays in the model file: it would triple the module.
    return {"_trained": {k: v for k, v in snapshot.items() if k.startswith(("params/", "stats/", "columns"))}}


def _start(parameter: Parameter) -> tuple[Any, ...]:
    return (
        (parameter.center, parameter.scale, parameter.draw)
        if np.any(parameter.scale)
        else (parameter.center,)
    )
