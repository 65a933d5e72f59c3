"""What `netc check` prints: shapes, parameters and cost."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import prod

import numpy as np

from netc.views.cost import node_operations, operations
from netc.views.names import counted, layers, parameters, type_of
from netc_spec.ir.primitives import Time
from netc_spec.models import Hmm, Model, Network, State

_MOST_ROWS = 60

Row = tuple[str, str, int, int]


def table(model: Model) -> str:
    return _hmm(model) if isinstance(model, Hmm) else _network(model)


def _network(network: Network) -> str:
    size = sum(each.node.size for each in network.params.values())
    fixed = sum(int(np.broadcast_to(each.fixed, each.node.shape).sum()) for each in network.params.values())
    costs = node_operations(network)
    per_step = sum(cost for node, cost in costs.items() if isinstance(node.rows, Time))
    amounts = {"example": sum(costs.values()) - per_step, "step": per_step}
    cost = " and ".join(f"{counted(n, 'operation')} per {unit}" for unit, n in amounts.items() if n)
    footer = counted(size, "parameter") + f" ({fixed:,} fixed)" * bool(fixed) + f", {cost}" * bool(cost)
    title = (
        f"network {network.name} ({network.precision}, {network.train.method if network.loss else 'no loss'})"
    )
    return _laid_out(
        title, ("name", "shape", "parameters", "operations"), list(_network_rows(network)), footer
    )


def _network_rows(network: Network) -> Iterator[Row]:
    costs = Counter[str]()
    for node, cost in node_operations(network).items():
        costs[node.origin.name if node.origin else ""] += cost
    types, owned = layers(network), parameters(network)

    def rows(name: str) -> Iterator[Row]:
        nodes = owned.pop(name, {})
        shape = types.get(name) or (str(list(nodes[name].shape)) if name in nodes else "shared")
        yield name, shape, sum(node.size for node in nodes.values()), costs.pop(name, 0)
        for full, node in nodes.items():
            if full != name:
                yield f"  {full}", str(list(node.shape)), 0, 0

    inputs = [row for name in network.inputs for row in rows(name)]
    if network.edges:
        del owned["weights"]
    others = [row for name in {**types, **owned} if name not in network.inputs for row in rows(name)]
    yield from inputs
    for (family, activation), count in Counter((n.family, n.activation) for n in network.neurons).items():
        yield family, counted(count, f"{activation} neuron"), 0, 0
    if network.neurons:
        yield "weights", counted(len(network.edges), "edge"), len(network.edges), costs.total()
    yield from others


def _hmm(hmm: Hmm) -> str:
    rows: list[Row] = [(name, f"input: {type_of(port)}", 0, 0) for name, port in hmm.inputs.items()]
    sizes = {name: prod(argument.shape) for name, argument in hmm.params.items()}
    total = sum(sizes.values()) + len(hmm.transitions)
    families: dict[tuple[str, str], list[State]] = defaultdict(list)
    for state in hmm.states:
        emits = ", ".join(f"{each.input} ~ {each.distribution}" for each in state.emissions)
        families[state.family, "silent" if state.silent else emits or "state"].append(state)
    for (family, emits), states in families.items():
        # A tied argument is counted where it first appears.
        keys = [key for state in states for each in state.emissions for key in each.arguments.values()]
        name = states[0].name if len(states) == 1 else f"{family} ({len(states):,})"
        rows.append((name, emits, sum(sizes.pop(key, 0) for key in keys), 0))
    rows.append(("transitions", counted(len(hmm.transitions), "edge"), len(hmm.transitions), 0))
    footer = f"{counted(len(hmm.states), 'state')}, {counted(total, 'parameter')}, "
    footer += f"{counted(operations(hmm), 'operation')} per step"
    return _laid_out(f"hmm {hmm.name}", ("name", "kind", "parameters", ""), rows, footer)


def _laid_out(title: str, header: tuple[str, ...], rows: list[Row], footer: str) -> str:
    cells = [(name, shape, *(f"{n:,}" if n else "" for n in numbers)) for name, shape, *numbers in rows]
    if len(cells) > _MOST_ROWS:
        half = _MOST_ROWS // 2
        cells = [*cells[:half], ("...", counted(len(cells) - 2 * half, "more row"), "", ""), *cells[-half:]]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    lines = [
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<>>", widths, strict=True))
        for row in [header, *cells]
    ]
    return "\n".join([title, *(f"  {line}".rstrip() for line in [*lines, footer])])
