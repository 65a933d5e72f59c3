"""The ways in which the Numba target divides its work must not change the result."""

import numpy as np
import pytest

from support.networks import assert_close, assert_same_state, network

WIDE = """
input x: [301]
output y: classes(5) = x -> dense(203) -> tanh -> dense(5) -> softmax
loss cross_entropy(y)
"""
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(1500, 301)), RANDOM.integers(5, size=1500)


def trained(body, target, x, y, threads=None, **settings):
    model = network(body, target)
    model.threads = threads
    model.fit(x, y, epochs=2, progress=False, **settings)
    return model


@pytest.mark.parametrize("settings", [{"batch": 150}, {"batch": 150, "clip": 0.1}, {"batch": 700}], ids=str)
def test_a_team_of_threads_trains_as_numpy_does_and_repeats_exactly(settings):
    first, again = (trained(WIDE, "numba", X, Y, threads=3, **settings) for _ in range(2))
    assert first._descent.parts > 1
    assert_same_state(first, again)
    assert_close(first.params, trained(WIDE, "numpy", X, Y, **settings).params, 1e-9)


def test_threads_share_a_large_prediction():
    fast, reference = network(WIDE, "numba"), network(WIDE)
    fast.threads = 3
    assert_close(fast.forward(X), reference.forward(X))


def test_a_gradient_leaves_nothing_behind_for_the_next():
    model = network(WIDE, "numba")
    assert_close(model.backward(X[:150], Y[:150]), model.backward(X[:150], Y[:150]), 0)


@pytest.mark.parametrize("kind", ["classes(50)", "sequence classes(50)"])
@pytest.mark.parametrize("weight_decay", [0, 0.1])
def test_plain_sgd_moves_an_embedding_as_a_dense_update_would(kind, weight_decay):
    total = "sum(axis=time)" if "sequence" in kind else "identity"
    body = f"""input w: {kind}; output y = w -> embed(7) -> tanh -> {total} -> dense(1)
               loss squared_error(y); train sgd(rate=0.05, batch=20)"""
    words = RANDOM.integers(30, size=(90, 3))
    x, y = list(words) if "sequence" in kind else words[:, 0], RANDOM.normal(size=90)
    fast, reference = (trained(body, each, x, y, weight_decay=weight_decay) for each in ("numba", "numpy"))
    assert fast._embeddings
    assert_close(fast.params, reference.params)


def test_one_example_takes_the_short_way_only_when_it_is_sound():
    fast, reference = network(WIDE, "numba"), network(WIDE)
    frozen = X[0].copy()
    frozen.setflags(write=False)
    for x in X[0], frozen, X[0].astype(np.float32), X[0].astype(">f8"), X[:301, 0], np.arange(301):
        assert_close(fast.forward(x), reference.forward(x))
    for bad in np.nan, np.inf:
        with pytest.raises(ValueError, match="position 300"):
            fast.forward(np.append(X[0, :300], bad))


@pytest.mark.parametrize(
    "cell",
    ["tanh(concat(x, h) -> dense(3) -> layernorm -> dropout(0.3))", "concat(h[1:] * 0.5, x -> dense(1))"],
)
def test_a_recurrence_whose_gradient_is_part_of_a_larger_value(cell):
    body = f"""input x: sequence [2]; block cell(x, h) {{ return {cell} }}
               output y = scan(x, cell, 3, true) -> last; loss squared_error(y)"""
    x, y = [RANDOM.normal(size=(length, 2)) for length in (4, 1, 6)], RANDOM.normal(size=(3, 3))
    assert_close(network(body, "numba").backward(x, y), network(body).backward(x, y))


@pytest.mark.parametrize(("kind", "axis"), [("sequence", "time"), ("[100000]", "0")])
def test_a_long_sum_keeps_its_digits_in_float32(kind, axis):
    model = network(f"input x: {kind}; output m = mean(x, axis={axis})", "numba", "float32")
    x = 1000 + RANDOM.random((9, 100_000))
    assert_close(model.forward(list(x)), x.mean(axis=1), 2e-7)
