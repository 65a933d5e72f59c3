"""Seeded random graphs of layers, with odd sizes, branches and reused values."""

import numpy as np
import pytest

from support.networks import (
    assert_close,
    assert_gradients_match_differences,
    assert_modes_agree,
    like,
    network,
    on_both_targets,
    randomise,
)

ACTIVATIONS = [
    "tanh",
    "sigmoid",
    "relu",
    "gelu",
    "elu",
    "softplus",
    "softmax",
    "sin",
    "layernorm",
    "dropout(0.3)",
]


def random_network(seed):
    """Its body, and a batch for it."""
    random = np.random.default_rng(seed)

    def size(least, most):
        return int(random.integers(least, most + 1))

    def pick(*options):
        return options[size(0, len(options) - 1)]

    count, channels = size(1, 19), size(1, 5)
    conv = (
        f"conv({size(2, 7)}, {size(1, 3)}, stride={size(1, 2)}, padding={pick(1, 2, repr('same'))})".replace(
            "'", '"'
        )
    )
    pool = f'{pick("maxpool", "avgpool")}({size(2, 3)}, stride={size(1, 3)}, padding="same")'
    if seed % 3 == 0:
        kind, front = f"[{channels}]", "x"
        x = random.normal(size=(count, channels))
    elif seed % 3 == 1:
        shape = [size(3, 9), size(3, 9), channels]
        kind, front = shape, f"x -> {conv} -> {pick('tanh', 'relu')} -> {pool} -> flatten"
        x = random.normal(size=(count, *shape))
    else:
        cell = f"{pick('rnn', 'gru', 'lstm')}({size(2, 6)}, reverse={pick('true', 'false')})"
        kind = f"sequence [{channels}]"
        front = f"x -> {conv} -> {cell} -> {pick(pool, 'last', 'mean(axis=time)', 'max(axis=time)')}"
        x = [random.normal(size=(size(1, 9), channels)) for _ in range(count)]
    width = size(2, 21)
    lines = [f"input x: {kind}", f"h0 = {front} -> dense({width})"]
    for i in range(size(1, 4)):
        a, b = f"h{i}", f"h{size(0, i)}"
        joined = pick(f"{a} + {b}", f"{a} * sigmoid({b})", f"concat({a}, {b}[1:])", f"{a} - mean({b})")
        lines.append(f"h{i + 1} = {joined} -> dense({width}) -> {pick(*ACTIVATIONS)}")
    lines += [f"output y = h{i + 1} -> dense({size(1, 5)})", f"loss {pick('squared_error', 'huber')}(y)"]
    return "\n".join(lines), x


def with_targets(model, x):
    return x, like(randomise(model).forward(x), np.random.default_rng(0).standard_normal)


@pytest.mark.parametrize("seed", range(18))
def test_both_modes_and_differences_agree(seed):
    body, x = random_network(seed)
    model = network(body)
    assert_gradients_match_differences(model, *with_targets(model, x))
    assert_modes_agree(model, x)


@on_both_targets
@pytest.mark.parametrize("seed", range(6))
def test_float32_on_each_target_agrees_with_float64(target, seed):
    body, x = random_network(seed)
    exact, model = network(body), network(body, target, "float32")
    x, y = with_targets(exact, x)
    model.assign(exact.params)
    assert_close(model.forward(x), exact.forward(x), 1e-4)
    assert_close(model.backward(x, y), exact.backward(x, y), 1e-4)
