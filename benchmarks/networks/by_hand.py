"""Careful NumPy for dense relu classifiers: in place, with all parameters in one vector."""

from collections.abc import Iterator

import numpy as np

from benchmarks.case import Side
from benchmarks.networks.layers import Stack
from benchmarks.networks.task import RATE, Array, Params

Layers = list[tuple[Array, Array]]


def as_layers(stack: Stack, params: Params) -> Layers:
    return [(params[f"{name}.weight"], params[f"{name}.bias"]) for name in stack.dense_names]


def forward(layers: Layers, x: Array) -> list[Array]:
    """The input of each layer, and then the probabilities."""
    values = [x]
    for weight, bias in layers:
        x = x @ weight
        x += bias
        values.append(np.maximum(x, 0, out=x) if len(values) < len(layers) else x)
    x -= x.max(-1, keepdims=True)
    np.exp(x, out=x)
    x /= x.sum(-1, keepdims=True)
    return values


def _views(vector: Array, like: Params) -> Params:
    pieces = np.split(vector, np.cumsum([array.size for array in like.values()]))
    return {name: piece.reshape(like[name].shape) for name, piece in zip(like, pieces, strict=False)}


def stack_sides(stack: Stack, steps: int) -> Iterator[Side]:
    task = stack.task()
    start, rows, updates = task.start(), np.arange(task.batch), 0
    vector = np.concatenate([array.ravel() for array in start.values()])
    gradient, mean, square, scratch = np.zeros((4, vector.size), np.float32)
    layers, gradients = (as_layers(stack, _views(each, start)) for each in (vector, gradient))

    def backward(x: Array, y: Array) -> float:
        *inputs, d = forward(layers, x)
        loss = -np.log(d[rows, y]).mean()
        d[rows, y] -= 1
        d /= task.batch
        for at in reversed(range(len(layers))):
            np.dot(inputs[at].T, d, out=gradients[at][0])
            d.sum(0, out=gradients[at][1])
            if at:
                d = d @ layers[at][0].T
                d *= inputs[at] > 0
        return float(loss)

    def sgd() -> None:
        np.subtract(vector, np.multiply(gradient, RATE, out=gradient), out=vector)

    def adam() -> None:
        nonlocal updates, mean, square, scratch, vector
        updates += 1
        mean *= 0.9
        mean += np.multiply(gradient, 0.1, out=scratch)
        square *= 0.999
        square += np.multiply(np.square(gradient, out=scratch), 0.001, out=scratch)
        correction = (1 - 0.999**updates) ** 0.5
        np.sqrt(square, out=scratch)
        scratch += 1e-8 * correction
        np.divide(mean, scratch, out=scratch)
        scratch *= RATE * correction / (1 - 0.9**updates)
        vector -= scratch

    update = {"sgd": sgd, "adam": adam}[task.optimiser]

    def train(count: int) -> None:
        for at in range(0, count * task.batch, task.batch):
            backward(task.x[at : at + task.batch], task.y[at : at + task.batch])
            update()

    yield task.side("hand-written NumPy", train, lambda: _views(vector, start), min(steps, task.steps))
