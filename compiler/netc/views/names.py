"""What the table and the pictures both say about a model's named parts."""

from collections import defaultdict

from netc_spec.ir.node import Node
from netc_spec.ir.primitives import Time
from netc_spec.models import Network, Port

_MOST_SYMBOLS = 4


def type_of(port: Port) -> str:
    """As a file would write it."""
    if port.vocabulary:
        text = f"vocabulary({port.vocabulary.size})"
    elif port.symbols is None:
        text = str(list(port.shape)) if port.shape else "number"
    elif port.symbols == tuple(range(len(port.symbols))):
        text = f"classes({len(port.symbols)})"
    elif len(port.symbols) > _MOST_SYMBOLS:
        text = f"{len(port.symbols):,} symbols"
    else:
        text = "{" + ", ".join(str(s) if str(s).isidentifier() else repr(s) for s in port.symbols) + "}"
    return "sequence " * bool(port.time) + text


def layers(network: Network) -> dict[str, str]:
    """The type of each input and of each named value that is no neuron, inputs first."""
    neurons = {name for each in network.neurons for name in (each.name, each.family)}
    types = {name: type_of(port) for name, port in network.inputs.items()}
    for name, value in network.values.items():
        if name not in types and name.removesuffix(".sum") not in neurons:
            in_time = isinstance(value.parts[0][0].rows, Time)
            types[name] = "sequence " * in_time + (str(list(value.shape)) if value.shape else "number")
    return types | {name: type_of(each.port) for name, each in network.outputs.items() if name in types}


def parameters(network: Network) -> dict[str, dict[str, Node]]:
    """By the name that they are defined under: `hidden` has `hidden.dense.weight`."""
    owned: dict[str, dict[str, Node]] = defaultdict(dict)
    for name, parameter in network.params.items():
        owned[name.partition(".")[0]][name] = parameter.node
    return dict(owned)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
