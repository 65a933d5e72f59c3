"""A trained model as `.net` text that compiles to the same model."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from netc_spec.diagnostics import Reporter
from netc_spec.models import Hmm, Model, Network
from netc_spec.syntax import tree
from netc_spec.syntax.reader import read

_TARGETS_PER_LINE = 4


def show(checked: Model, model: Any) -> str:
    """`model` is a loaded `checked`, and gives the numbers."""
    if isinstance(checked, Hmm):
        from netc import hmm

        return hmm.show(checked, model.snapshot())
    learned = [*checked.params, *checked.stats, *(n for n, port in checked.inputs.items() if port.vocabulary)]
    if unwritable := [name for name in learned if name != "weights" or not checked.edges]:
        raise ValueError(
            f"a .net file can hold the weights of edges, but not {unwritable[0]}: "
            f"use `netc compile` for a module with all that {checked.name} has learned"
        )
    edges = _edge_lines(checked, model.params["weights"]) if checked.edges else []
    definitions = []
    for statement in read(checked.name, checked.span.source.text, Reporter())[1]:
        if not isinstance(statement, tree.Model):
            definitions.append(_without_edges([statement], model.recipe.constants))
        elif statement.name.name == checked.name:
            body = _without_edges(statement.body, model.recipe.constants)
            definitions.append(_braced(f"network {checked.name}", [*body, "", *edges]))
    return "\n\n".join("\n".join(lines) for lines in definitions if lines) + "\n"


def _without_edges(statements: list[tree.Statement], constants: dict[str, Any]) -> list[str]:
    """The statements as they were written, with overridden constants filled in."""
    lines = []
    for statement in statements:
        match statement:
            case tree.Edges():
                pass
            case tree.Definition(keyword="const", target=tree.End(name=name)) if name in constants:
                lines.append(f"const {name} = {json.dumps(constants[name], ensure_ascii=False)}")
            case tree.Fixed():
                if inner := _without_edges([statement.statement], constants):
                    lines += [f"fixed {inner[0]}", *inner[1:]]
            case tree.Repeat():
                condition = f" if {statement.condition.span.text}" if statement.condition else ""
                if body := _without_edges(statement.body, constants):
                    lines += _braced(statement.span.text + condition, body)
            case tree.Select(condition=tree.Literal(value=True)):
                lines += _without_edges(statement.body, constants)
            case tree.Select():
                body, otherwise = (
                    _without_edges(each, constants) for each in (statement.body, statement.otherwise)
                )
                if body or otherwise:
                    lines += _braced(statement.span.text, body)[:-1] + (
                        _braced("} else", otherwise) if otherwise else ["}"]
                    )
            case _:
                lines.append(statement.span.text)
    return lines


def _braced(header: str, body: list[str]) -> list[str]:
    return [header + " {", *(f"  {line}".rstrip() for line in body), "}"]


def _edge_lines(network: Network, weights: Any) -> Iterator[str]:
    """In the order of `network.edges`, so that `params["weights"]` means the same afterwards."""
    quoted = {
        each.name: json.dumps(each.family, ensure_ascii=False) + each.name.removeprefix(each.family)
        for each in network.neurons
        if not each.family.isidentifier()
    }
    edges = [[quoted.get(end, end) for end in edge] for edge in network.edges]
    fixed = np.broadcast_to(network.params["weights"].fixed, weights.shape)
    for (source, is_fixed), run in groupby(range(len(weights)), lambda at: (edges[at][0], fixed[at])):
        targets = [f"{edges[at][1]}: {_exact(weights[at])}" for at in run]
        for first in range(0, len(targets), _TARGETS_PER_LINE):
            line = ", ".join(targets[first : first + _TARGETS_PER_LINE])
            yield "fixed " * bool(is_fixed) + f"{source} -> {line}"


def _exact(weight: Any) -> str:
    """The shortest digits, unless reading them by way of a float64 would round to a neighbour."""
    return str(weight) if type(weight)(float(str(weight))) == weight else repr(float(weight))
