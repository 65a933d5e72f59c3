"""What comes before the first epoch: the validation split, the weights, and all that is learned once."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netc_runtime.network.dataset import Dataset, Order

_SAMPLE_SIZE = 1024
_MOST_ROUNDING = 1e-3  # As a share of a column's range.
_LEAST_SPREAD = 1e-18  # Under it, a variance underflows in float32.
_FLOAT64_NOISE = 1e-14  # A column that varies by less is constant.


def split(model: Any, data: Dataset, fraction: float, random: np.random.Generator) -> tuple[Order, Order]:
    """Sorted examples to train on and to hold out. A class of two or more is on both sides if room allows."""
    if data.count < 2:
        raise ValueError("one example is too few to hold any out for validation")
    wanted = min(max(round(fraction * data.count), 1), data.count - 1)
    order = random.permutation(data.count)
    classes = np.unique(_classes(model, data), return_inverse=True)[1][order]
    sizes = np.bincount(classes)
    ranks = np.empty(data.count)
    ranks[np.argsort(classes, kind="stable")] = np.arange(data.count) - (sizes.cumsum() - sizes).repeat(sizes)
    # Each class's members are spread evenly over (0, 1), so any first part has the classes in proportion.
    places = (ranks + 0.5) / sizes[classes]
    places[ranks == 0] -= 1
    places[ranks == sizes[classes] - 1] = 2
    order = order[np.argsort(places, kind="stable")]
    return np.sort(order[wanted:]), np.sort(order[:wanted])


def _classes(model: Any, data: Dataset) -> NDArray[Any]:
    for at, column in list(enumerate(model._columns(True)))[len(model.inputs) :]:
        if column.is_category and not column.is_sequence and not column.vocabulary:
            return np.asarray(column.indices(np.asarray(data.given.values[at])))
    return np.zeros(data.count, int)


def checked_weights(sample_weight: Any, count: int, training: Order) -> NDArray[np.float64]:
    """Scaled to a mean of 1 over the training examples, so that they leave the rate's meaning alone."""
    try:
        weights = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight needs one number for each example: {error}") from None
    weights = weights[:, 0] if weights.shape == (count, 1) else weights
    if weights.shape != (count,):
        raise ValueError(f"sample_weight needs one number for each of {count} examples, not {weights.shape}")
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise ValueError(
            f"sample_weight, row {bad.argmax()}: {weights[bad][0]} is not a finite number from 0"
        )
    if not weights[training].any():
        raise ValueError("sample_weight is zero for every training example")
    weights = weights / float(weights[training].max())  # Their sum might overflow.
    return weights / float(weights[training].mean())


def learn_once(model: Any, data: Dataset, training: Order) -> None:
    """Checks all of the data, and sets what is still unset from its training part."""
    for at, column in enumerate(model._columns(True)):
        if column.vocabulary and column.symbols is None:
            model.assign(
                {f"{column.name}.vocabulary": column.learned(data.given.values_of(at, training)).symbols}
            )
    for _ in data.blocks(np.arange(data.count)):
        pass
    if model._unset_stats:
        _check_resolution(model, data, training)
        model._learn_stats(lambda: data.blocks(training))
    if data.given.spread:
        model.inputs = (model.inputs[0].with_columns(model.inputs[0].columns or data.given.spread),)


def _check_resolution(model: Any, data: Dataset, training: Order) -> None:
    """Scaling comes after rounding to float32, so it cannot bring back differences that rounding lost."""
    if model._dtype == np.float64:
        return
    sample = training[:: -(-len(training) // _SAMPLE_SIZE)]
    for at, column in enumerate(model._columns(True)):
        if column.is_category or column.name not in model._averaged:
            continue
        parts = (data.given.values_of(at, block) for block in data.arranged(sample, 1))
        rows = np.concatenate([column.numbers(part, np.float64) for part in parts])
        rows = rows.reshape(len(rows), math.prod(column.shape))
        low, high = np.fmin.reduce(rows, initial=np.nan), np.fmax.reduce(rows, initial=np.nan)
        spread, size = high - low, np.maximum(np.abs(low), np.abs(high))
        rounding = np.fmax.reduce(np.abs(rows - rows.astype(np.float32)), initial=0)
        varies = spread > size * _FLOAT64_NOISE
        lost = varies & ((rounding > spread * _MOST_ROUNDING) | (spread < _LEAST_SPREAD))
        if lost.any():
            element = int(lost.argmax())
            where = f"{column.name!r}" + f", position {element}," * (len(lost) > 1)
            raise ValueError(
                f"{where} runs from {low[element]} to {high[element]}, which is too narrow for float32: "
                "add `precision float64` to the network"
            )
