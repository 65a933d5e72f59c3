"""Faults that users of other tools have met."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.networks import (
    assert_close,
    assert_gradients_match_differences,
    assert_same_state,
    flat,
    load,
    network,
    on_both_targets,
)

pytestmark = on_both_targets

LINE = """
    input x: [1]
    param w: [1] = [1]
    output y = w * x
    loss squared_error(y)
    train sgd(rate=0.01)
"""
CLASSES = """
    input x: [3]
    param shift: [3] = zeros
    output k: classes(3) = softmax(x + shift)
    loss cross_entropy(k)
"""
LOGIT = "input x; param b: [1] = zeros; z = x + b; output p = sigmoid(z); loss binary_cross_entropy(p)"


def test_targets_never_broadcast(target):
    model = network(LINE, target)
    assert model.backward([[1], [2]], [1, 2])[0] == 0
    for wrong in [1], [1, 2, 3], [[1, 2]], [[1, 2], [1, 2]], 1:
        with pytest.raises(ValueError, match="'y'"):
            model.backward([[1], [2]], wrong)


def test_overflow(target):
    assert network(CLASSES, target, "float32").forward([1000, 0, -1000]).tolist() == [1, 0, 0]
    assert network(LOGIT, target, "float32").forward(-1000) == 0


def test_saturated_loss(target):
    model = network(LOGIT, target, "float32")
    assert model.backward(800, 1) == (0, {"b": 0})
    assert model.backward(800, 0) == (800, {"b": 1})
    loss, gradients = network(CLASSES, target, "float32").backward([800, 0, 0], 1)
    assert (loss, gradients["shift"].tolist()) == (800, [1, -1, 0])


@pytest.mark.parametrize("label", [3, -1, 0.5])
@pytest.mark.parametrize("form", [list, np.array])
def test_bad_label(target, label, form):
    with pytest.raises(ValueError, match=f"'k', row 1: {label} is not one of 0, 1, 2"):
        network(CLASSES, target, "float32").step(np.zeros((2, 3)), form([0, label]))


def test_divergence(target):
    x = np.linspace(1, 2, 40)
    model, by_steps = network(LINE, target), network(LINE, target)
    with pytest.raises(ValueError, match=r"diverged: lower the rate, 1e\+06"):
        model.fit(x, 3 * x, rate=1e6, batch=1, epochs=5, shuffle=False)
    by_steps.settings = model.settings | {"rate": 1e6}
    with pytest.raises(ValueError, match="diverged"):
        for each in x:
            by_steps.step(each, 3 * each)
    assert np.isfinite(model.params["w"])
    assert model.params == by_steps.params


def test_nan_input(target):
    model, x = network(CLASSES, target, "float32"), np.ones((50, 3))
    x[41, 2] = np.nan
    for call in model.fit, model.step:
        with pytest.raises(ValueError, match="'x', row 41, position 2: nan is missing"):
            call(x, [0] * 50)
    with pytest.raises(ValueError, match="'x', row 0, position 2: nan is missing"):
        model.forward(x[41].astype(np.float32))
    assert_same_state(model, network(CLASSES, target, "float32"))


def test_last_batch(target):
    model, x = network(LINE, target), np.arange(10.0)
    report = model.fit(x, 0 * x, batch=4, epochs=1, rate=1e-30)
    assert report.history[0]["loss"] == pytest.approx(np.mean(x**2))
    assert model.snapshot()["updates"] == 3


@pytest.mark.parametrize("seed", range(3))
def test_sorted_file(target, seed):
    model = type(network(CLASSES, target, "float32"))(seed)
    x = np.tile([1, 0, 0], (100, 1))
    (entry,) = model.fit(x, [0] * 80 + [1] * 20, validation=0.2, epochs=1, rate=1e-30).history
    assert entry["validation_accuracy"] == 16 / 20
    assert entry["loss"] == pytest.approx(entry["validation_loss"], rel=1e-6)


def test_best_epoch(target):
    """Training pulls w from 1 towards 9, halving the distance each epoch: to 5, 7 and 8."""
    model = network(LINE, target)
    report = model.fit([1.0], [9.0], validation=([1.0], [6.75]), rate=0.25, epochs=3, patience=5)
    assert [entry["validation_loss"] for entry in report.history] == [1.75**2, 0.25**2, 1.25**2]
    assert model.params["w"] == 7


def test_pooling_ties(target):
    model = network("input x; param m: [2, 4, 1] = ones; output y = sum(maxpool(m * x, 2)); loss y", target)
    assert model.backward(1.0)[1]["m"].ravel().tolist() == [1, 0, 1, 0, 0, 0, 0, 0]


def test_a_neuron_with_20000_inputs(target):
    model = network(
        "input x: [20000]; neuron y: identity; x -> y: 0.5; output y; loss squared_error(y)", target
    )
    loss, gradients = model.backward(np.ones(20000), 9999)
    assert loss == 1
    assert set(gradients["weights"]) == {2}


def test_a_chain_of_5000_neurons(target):
    body = """
        input x
        neuron n[5000]: identity
        x -> n[0]: 2
        for i in range(4999) { n[i] -> n[i + 1]: 1 }
        output y = n[4999]
        loss squared_error(y)
    """
    loss, gradients = network(body, target).backward(1.5, 2)
    assert loss == 1
    assert set(gradients["weights"][1:]) == {6}


def test_10000_symbols(target):
    symbols = "{" + ", ".join(f"s{i}" for i in range(10000)) + "}"
    model = network(f"input a: {symbols}; output b: {symbols} = softmax(a)", target)
    assert model.predict(["s9999", "s17"]).tolist() == ["s9999", "s17"]


def test_awkward_names(target):
    text = r"""
    network Any {
      input np, self
      input batch: {"\"); import os", "two\nlines", "it's"}
      lambda = concat(np, self, batch) -> dense(2) -> sigmoid
      größe = lambda * 2
      params = größe + 1
      only_where = relu(params)
      output Array: {"\"\"\"", "\\"} = softmax(only_where)
      loss cross_entropy(Array)
    }
    """
    model = load(text, target)
    x = {"np": [1, 2], "self": [3, 4], "batch": ['"); import os', "two\nlines"]}
    model.fit(x, ['"""', "\\"], epochs=300, rate=0.05)
    assert model.predict(x).tolist() == ['"""', "\\"]
    values, _ = model.trace(x)
    assert_close(values["größe"], 2 * values["lambda"], 1e-6)


def test_threads_and_kept_results(target):
    model = network(CLASSES, target, "float32")
    random = np.random.default_rng(0)
    inputs = [random.normal(size=shape).astype(np.float32) for shape in [(3,), (70, 3), (900, 3)] * 80]
    copies = [each.copy() for each in inputs]
    serial = [model.forward(each).copy() for each in inputs]
    with ThreadPoolExecutor(8) as pool:
        kept = list(pool.map(model.forward, inputs))
    assert np.array_equal(flat(kept), flat(serial))
    assert np.array_equal(flat(inputs), flat(copies))


def test_a_saturated_softmax_has_a_finite_binary_cross_entropy(target):
    body = "input x: [3]; param w: [3] = [1, 1, 1]; output y = x * w -> softmax; loss binary_cross_entropy(y)"
    model = network(body, target)
    loss, gradients = model.backward([800.0, 0.0, -800.0], [0, 1, 0])
    assert loss == pytest.approx(1600)
    assert gradients["w"] == pytest.approx([1600, 0, 0])
    x, y = np.array([0.3, -1.0, 0.3]), np.array([0.2, 1.0, 0.0])
    chances = np.exp(x) / np.exp(x).sum()
    assert model.backward(x, y)[0] == pytest.approx(-(y @ np.log(chances) + (1 - y) @ np.log(1 - chances)))
    assert_gradients_match_differences(model, x, y)
    assert model.trace(x, y)[1]["y"] == pytest.approx((chances - y) / (chances * (1 - chances)))
