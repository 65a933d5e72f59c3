"""Every prelude block, and every primitive, against finite differences and in both modes."""

import re
from importlib.resources import files

import numpy as np
import pytest

from support.networks import (
    assert_close,
    assert_gradients_match_differences,
    assert_modes_agree,
    like,
    network,
    randomise,
)

ELEMENTWISE = (
    "identity sigmoid tanh relu leaky_relu elu gelu silu softplus softmax log_softmax exp abs sin cos"
)
ON_VECTORS = [
    *(f"h -> {name}" for name in ELEMENTWISE.split()),
    "h -> dense(3, use_bias=false)",
    "h -> dropout(0.4)",
    "h -> layernorm",
    "log(h * h + 1) + sqrt(h * h + 2)",
    "(h * h + 1) ** h + h ** 3 + (h * h + 1) ** -0.5",
    "maximum(h, -h[::-1]) / (2 + minimum(h, 0.1) ** 2)",
    "where(h > 0 and not h > 0.5 or h < -1, h, 2 * h)",
    "concat(sum(h), mean(h), max(h), h[1], h[::2])",
    "h * sum(h * h)",
    "transpose(reshape(h, [2, 3])) @ reshape(h, [2, 3]) -> flatten",
    "max(reshape(h, [2, 3]), axis=0) + sum(reshape(h, [3, 2]), axis=1)",
    "reshape(h, [2, 3]) @ h[:3] * (h @ h)",
    "h @ [[1, 2], [3, 4], [5, 6], [7, 8], [9, 0], [1, 1]] * [0.1, 0.2]",
]
ON_IMAGES = [
    "h -> conv(3, 3)",
    'h -> conv(3, [2, 3], stride=[2, 1], padding="same")',
    "h -> conv(2, 2, stride=2, padding=1, dilation=2)",
    "h -> maxpool(2)",
    'h -> maxpool(3, stride=2, padding="same")',
    "h -> maxpool(5, stride=1)",
    "h -> relu -> maxpool(2)",
    "h -> avgpool(2)",
    'h -> avgpool(3, stride=2, padding="same")',
    "reshape(h, [7, 10]) -> conv(2, 3, dims=1)",
]
ON_SEQUENCES = [
    *(f"h -> {cell}(3{rest})" for cell in ("rnn", "gru", "lstm") for rest in ("", ", reverse=true")),
    "h -> gru(2) -> gru(2, reverse=true) -> last",
    'h -> conv(2, 3, padding="same")',
    "h -> conv(2, 2, stride=2, padding=1, dilation=2)",
    'h -> maxpool(2, padding="same")',
    'h -> avgpool(3, stride=2, padding="same")',
    "concat(sum(h, axis=time), mean(h, axis=time), max(h, axis=time))",
    "h * last(h)",
    "h -> dropout(0.3) -> rnn(2)",
]
LOSSES = {
    "output y = h; loss absolute_error(y)": lambda random: random.normal(size=(5, 3)),
    "output y = h; loss huber(y, 0.7)": lambda random: random.normal(size=(5, 3)),
    "output y = softmax(h); loss cross_entropy(y)": lambda random: random.dirichlet([1] * 3, 5),
    "output y: classes(3) = softmax(h); loss cross_entropy(y)": lambda random: [0, 2, 1, 1, 0],
    "output y = sigmoid(h); loss binary_cross_entropy(y)": lambda random: random.random((5, 3)),
    "output y: {no, yes} = sigmoid(sum(h)); loss binary_cross_entropy(y)": lambda random: (
        ["no"] + ["yes"] * 4
    ),
}
LEARNED = """
    input x: [4]
    input c: {a, b, c}
    output y = concat(x -> impute -> standardize, c -> embed(2), c) -> dense(2) -> unstandardize
    loss squared_error(y)
"""


def check(declaration, expression, x):
    model = network(f"input x: {declaration}; output y = {expression}; loss squared_error(y)")
    y = like(randomise(model).forward(x), np.random.default_rng(2).standard_normal)
    assert_gradients_match_differences(model, x, y)
    assert_modes_agree(model, x)
    for one, together in zip(x, model.forward(x), strict=True):
        assert_close(model.forward(one), together)


@pytest.mark.parametrize("expression", ON_VECTORS)
def test_on_vectors(expression):
    check("[4]; h = x -> dense(6)", expression, np.random.default_rng(0).normal(size=(5, 4)))


@pytest.mark.parametrize("expression", ON_IMAGES)
def test_on_images(expression):
    check("[7, 5, 1]; h = x -> conv(2, 1)", expression, np.random.default_rng(0).normal(size=(3, 7, 5, 1)))


@pytest.mark.parametrize("expression", ON_SEQUENCES)
def test_on_sequences(expression):
    random = np.random.default_rng(0)
    check("sequence [2]; h = x -> dense(3)", expression, [random.normal(size=(n, 2)) for n in (3, 1, 6, 3)])


@pytest.mark.parametrize("loss", LOSSES)
def test_losses(loss):
    random = np.random.default_rng(0)
    model = randomise(network(f"input x: [4]; h = x -> dense(3); {loss}"))
    assert_gradients_match_differences(model, random.normal(size=(5, 4)), LOSSES[loss](random))


def test_layers_that_learn_from_data():
    random = np.random.default_rng(0)
    x, y = {"x": random.normal(size=(5, 4)), "c": ["a", "c", None, "a", "b"]}, random.normal(size=(5, 2))
    x["x"][1, 2] = np.nan
    model = network(LEARNED)
    model.fit(x, y, epochs=1)
    assert_gradients_match_differences(model, x, y)
    assert_modes_agree(model, x)


def test_no_prelude_block_is_left_out():
    blocks = re.findall(r"^block (\w+)", (files("netc_spec") / "prelude.net").read_text(), re.MULTILINE)
    tried = set(re.findall(r"\w+", " ".join([*ON_VECTORS, *ON_IMAGES, *ON_SEQUENCES, *LOSSES, LEARNED])))
    assert blocks
    assert set(blocks) <= tried


def test_stop_gradient_stops_it():
    model = network("input x; param w: [1] = [3]; output y = w * stop_gradient(w) * x; loss sum(y)")
    assert model.backward(2.0) == (18, {"w": 6})
