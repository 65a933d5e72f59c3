"""What only the NumPy target does: rows of tables, arrays written in place, and the text it prints."""

import tracemalloc

import numpy as np
import pytest

import netc
from support.networks import assert_close, assert_gradients_match_differences, network, randomise

RANDOM = np.random.default_rng(0)
SYMBOLS = 3000
pytestmark = pytest.mark.filterwarnings("ignore:warning.unused")


def embedding(train, is_dense):
    """A tiny multiple of `sum(table)` leaves the values alone, but makes the gradient a whole table."""
    return network(f"""
        input a, b: classes({SYMBOLS})
        param table: [{SYMBOLS}, 24] = normal(0.1)
        param unused: [3] = ones
        output y = concat(a @ table, b @ table) -> dense(1)
        loss squared_error(y) + {"1e-300 * sum(table)" if is_dense else "0"}
        train {train}""")


@pytest.mark.parametrize(
    "train",
    [
        "sgd(rate=0.1)",
        "sgd(rate=0.1, momentum=0.9, clip=0.1)",
        "sgd(rate=0.1, weight_decay=0.1, steps=3, tolerance=1)",
        "adam(rate=0.01, weight_decay=0.01)",
        "adamw(rate=0.01, weight_decay=0.1)",
        "rmsprop(rate=0.01, momentum=0.5)",
    ],
)
def test_updates_of_the_rows_in_use_equal_those_of_the_whole_table(train):
    by_rows, whole = embedding(train, False), embedding(train, True)
    assert (by_rows._row_tables, whole._row_tables) == (("table",), ())
    x = {"a": [0, 5, 5, None, SYMBOLS - 1, 7, None, None], "b": [5, 1, None, 2, 0, 7, None, None]}
    y = np.arange(8.0)
    assert_close(by_rows.backward(x, y)[1], whole.backward(x, y)[1])
    for model in by_rows, whole:
        model.fit(x, y, batch=2, epochs=3, shuffle=False, progress=False)
    assert_close(by_rows.params, whole.params)


def test_a_batch_makes_no_array_of_a_tables_size():
    model = embedding("sgd(rate=0.1)", False)
    data = model._encode_batch({"a": [1, 2], "b": [3, 4]}, [0.0, 1.0])
    descent = model._new_descent(model.settings)
    batch = model._backward.__globals__["Minibatch"](data, None, np.ones(2))
    tracemalloc.start()
    model._backward(model._views, batch, descent.grads)
    descent.update(1, 0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < model.params["table"].nbytes / 10


@pytest.mark.parametrize("value", ["x", "x[1:]", "reshape(x, [2, 2])", "w", "x @ m", "x @ m + w -> relu"])
def test_results_share_no_memory(value):
    model = network(
        f"input x: [4]; param w: [4] = ones; param m: [4, 4] = ones; output a = {value}; output b = a"
    )
    x = RANDOM.normal(size=(3, 4))
    given, result = x.copy(), model.forward(x)
    kept = result["b"].copy()
    result["a"][...] = np.nan
    assert np.array_equal(x, given)
    assert np.array_equal(result["b"], kept)
    assert np.array_equal(model.forward(x)["a"], kept)


def test_a_product_that_is_read_twice_is_not_overwritten():
    model = network("""
        input x: [3]
        block twice(x) { param m: [3, 3] = glorot; product = x @ m; return tanh(product + 1) * product }
        output y = x -> twice
        loss squared_error(y)""")
    x, (m,) = RANDOM.normal(size=(5, 3)), randomise(model).params.values()
    assert_close(model.forward(x), np.tanh(x @ m + 1) * (x @ m))
    assert_gradients_match_differences(model, x, x)


def test_chunks_give_the_results_of_one_batch(monkeypatch):
    model = network("input x: [6, 6, 2]; output y = x -> conv(3, 3) -> relu -> maxpool(2)")
    x = RANDOM.normal(size=(11, 6, 6, 2))
    whole = model.forward(x)
    assert whole.flags.c_contiguous
    monkeypatch.setattr(type(model), "_chunk", 4)
    assert_close(model.forward(x), whole)


def test_float32_sums_of_many_steps_keep_their_digits():
    model = network("input x: sequence; output m = mean(x, axis=time)", precision="float32")
    x = 1000 + RANDOM.random(100_000)
    assert model.forward(x) == pytest.approx(x.mean(), rel=2e-7)


def test_a_dense_network_for_inference_carries_no_other_machinery(tmp_path):
    (path := tmp_path / "dense.net").write_text(
        "network Net { input x: [4]\n"
        "hidden = x -> dense(8) -> relu; output y = hidden -> dense(1); loss sum(y) }"
    )
    text = netc.compile(path, inference=True)
    assert "hidden = x.dot(hidden_dense_weight)  # [batch, 8]" in text
    assert not [name for name in ("class Timeline", "uniform_noise", "Descent", "windows(") if name in text]
