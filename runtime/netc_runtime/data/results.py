"""Lays out predictions, states, segments and samples as columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from netc_runtime.data.request import Array, Examples, folded
from netc_runtime.data.writing import Columns, Named


def _steps(ids: Sequence[Any], lengths: Array) -> Columns:
    """The sequence and the position of each step."""
    sequence = np.repeat(np.arange(len(lengths)), lengths)
    position = np.arange(len(sequence)) - (np.cumsum(lengths) - lengths)[sequence]
    return [("sequence", Named(sequence, ids)), ("position", position)]


def _elements(name: str, values: Array, names: Sequence[str] | None = None) -> Columns:
    flat = values.reshape(len(values), int(np.prod(values.shape[1:])))
    if names:
        return list(zip(names, flat.T, strict=True))
    if flat.shape[1] == 1:
        return [(name, flat[:, 0])]
    return [(f"{name}[{index}]", column) for index, column in enumerate(flat.T)]


def _beside(kept: Mapping[str, Any], name: str) -> str:
    """A result's name, told apart from a kept column that holds the true values."""
    return f"predicted {name}" if folded(name) in map(folded, kept) else name


def _chances(name: str, symbols: Sequence[Any], values: Array) -> Columns:
    if values.shape[1:] in [(), (1,)] and len(symbols) == 2:  # It is the chance of the second symbol.
        values = np.stack([1 - values.ravel(), values.ravel()], axis=1)
    return [(f"p({name}{symbol})", column) for symbol, column in zip(symbols, values.T, strict=False)]


def prediction_columns(
    examples: Examples, lengths: Array, outputs: Sequence[Any], predicted: Any, chances: Any
) -> Columns:
    """A row for each example, or for each step if an output is a sequence. `lengths` are the input's."""
    steps = [np.array([len(each) for each in predicted[out.name]]) for out in outputs if out.is_sequence]
    if any((each != steps[0]).any() for each in steps):
        raise ValueError("the outputs are sequences of different lengths, which one table cannot hold")
    columns: Columns = list(examples.kept.items())
    if steps:
        if columns and (steps[0] != lengths).any():
            raise ValueError("--keep copies a cell for each input row, and the output has other steps")
        columns = _steps(examples.ids, steps[0]) + columns
    elif any(isinstance(each, list) for each in examples.values.values()):
        last_rows = np.cumsum(lengths) - 1
        columns = [("sequence", list(examples.ids)), *((name, cells[last_rows]) for name, cells in columns)]

    def rows(output: Any, results: Any) -> Array:
        values = np.concatenate(results[output.name]) if output.is_sequence else results[output.name]
        return np.repeat(values, steps[0], axis=0) if steps and not output.is_sequence else np.asarray(values)

    for output in outputs:
        columns += _elements(_beside(examples.kept, output.column), rows(output, predicted))
        if output.is_category and chances:
            columns += _chances(f"{output.name}=" * (len(outputs) > 1), output.symbols, rows(output, chances))
    return columns


class Merger:
    """Treats states of the same name as one."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(dict.fromkeys(names))
        index = {name: position for position, name in enumerate(self.names)}
        self._merged_index = np.array([index[name] for name in names])

    def merged(self, states: Array) -> Array:
        """Takes and gives a path of indices, or a row of probabilities for each step."""
        if len(self.names) == len(self._merged_index):
            return states
        if states.ndim == 1:
            return self._merged_index.take(states)
        return np.asarray(states @ (self._merged_index[:, None] == np.arange(len(self.names))))


def _path(states: Array) -> Array:
    return states if states.ndim == 1 else np.asarray(states.argmax(axis=1))


def state_columns(examples: Examples, states: list[Array], names: Sequence[str]) -> Columns:
    steps = np.concatenate(states)
    columns = _steps(examples.ids, np.array([len(each) for each in states]))
    columns += [*examples.kept.items(), (_beside(examples.kept, "state"), Named(_path(steps), names))]
    return columns + (_chances("", names, steps) if steps.ndim > 1 else [])


def segment_columns(examples: Examples, states: list[Array], names: Sequence[str]) -> Columns:
    """Runs of one state, from `start` up to but not including `end`, counted from 0 as BED counts."""
    path = np.concatenate([_path(each) for each in states])
    bounds = np.cumsum([0, *map(len, states)])
    cuts = np.union1d(np.flatnonzero(path[1:] != path[:-1]) + 1, bounds)
    starts, ends = cuts[:-1], cuts[1:]
    sequence = np.searchsorted(bounds, starts, side="right") - 1
    return [
        ("sequence", Named(sequence, examples.ids)),
        ("start", starts - bounds[sequence]),
        ("end", ends - bounds[sequence]),
        ("state", Named(path[starts], names)),
    ]


def sample_columns(number: int, hmm: Any, observations: Any, path: Any) -> Columns:
    columns = _steps([number], np.array([len(path.indices)]))
    for each in hmm.inputs:
        values = observations[each.name] if isinstance(observations, Mapping) else observations
        columns += _elements(each.column, np.asarray(values), each.columns)
    state = "hidden state" if any(folded(name) == "state" for name, _ in columns) else "state"
    return [*columns, (state, Named(path.indices, hmm.states))]
