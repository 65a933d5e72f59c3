"""Measures a network on data with known targets."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netc_runtime.network.dataset import Dataset, Order

# A confusion matrix grows with the square of the classes, and nobody reads one larger than this.
_MOST_CONFUSED = 1000
# Outputs are measured this many examples at a time, to bound memory and the wait for Ctrl-C.
_EXAMPLES_AT_ONCE = 4096


class _Categories:
    def __init__(self, model: Any, column: Any) -> None:
        self._model, self._column = model, column
        self._size = column.categories
        self._counts = np.zeros((self._size,) * 2, np.int64) if self._size <= _MOST_CONFUSED else None
        self._right = self._total = 0

    def add(self, outputs: NDArray[Any], wanted: NDArray[Any]) -> None:
        known = wanted >= 0
        choices, wanted = self._model._choices(outputs, self._size)[known], wanted[known]
        self._right += int(np.count_nonzero(choices == wanted))
        self._total += len(wanted)
        if self._counts is not None:
            np.add.at(self._counts, (wanted, choices), 1)

    def result(self) -> dict[str, Any]:
        result: dict[str, Any] = {"accuracy": self._right / self._total if self._total else None}
        if self._counts is not None:
            labels = self._column.decode(np.arange(self._size)).tolist()
            result["confusion"] = {"labels": labels, "counts": self._counts.tolist()}
        return result


class _Numbers:
    def __init__(self) -> None:
        self._shift: Any = None  # The first target, so that a large offset costs no precision.
        self._sums: Any = 0.0
        self._count = 0

    def add(self, outputs: NDArray[Any], wanted: NDArray[Any]) -> None:
        if len(wanted):
            wanted = wanted.reshape(len(wanted), -1).astype(np.float64)
            self._shift = wanted[0] if self._shift is None else self._shift
            errors, shifted = outputs.reshape(wanted.shape) - wanted, wanted - self._shift
            self._sums += np.stack([each.sum(axis=0) for each in (errors**2, shifted, shifted**2)])
            self._count += len(wanted)

    def result(self) -> dict[str, Any]:
        if not self._count:
            return {"rmse": None, "r2": None}
        error, mean, square = self._sums / self._count
        variance = square - mean**2
        # As in scikit-learn, each element has its own R², and a constant one scores 1 or 0.
        unexplained = np.divide(error, variance, out=(error > 0).astype(float), where=variance > 0)
        return {"rmse": math.sqrt(error.mean()), "r2": 1 - float(unexplained.mean())}


def evaluate(model: Any, x: Any, y: Any) -> dict[str, Any]:
    model._require_ready()
    data = Dataset(model, x, y)
    return measure(model, data, np.arange(data.count))


def measure(
    model: Any, data: Dataset, examples: Order, weights: NDArray[Any] | None = None
) -> dict[str, Any]:
    """`weights` has a number for every example of `data`, and bears on the loss alone."""
    targets = list(enumerate(model._columns(True)))[len(model.inputs) :]
    meters = {c.name: _Categories(model, c) if c.is_category else _Numbers() for _, c in targets}
    losses = []
    for encoded, order in data.blocks(examples):
        for batch in np.split(order, range(_EXAMPLES_AT_ONCE, len(order), _EXAMPLES_AT_ONCE)):
            if hasattr(model, "_losses"):
                losses.append(model._losses(encoded, batch))
            part = encoded.taken(batch)
            results = model._forward(part.only_first(len(model.inputs)), True) if targets else ()
            outputs = dict(zip((column.name for column in model.outputs), results, strict=False))
            for at, column in targets:
                meters[column.name].add(outputs[column.name], part.arrays[at])
    result: dict[str, Any] = {}
    if losses:
        shares = weights[examples] if weights is not None and weights[examples].any() else None
        result["loss"] = float(np.average(np.concatenate(losses, dtype=np.float64), weights=shares))
    measures = {name: meter.result() for name, meter in meters.items()}
    return result | ({"outputs": measures} if len(measures) > 1 else next(iter(measures.values()), {}))
