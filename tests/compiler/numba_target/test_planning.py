"""Graphs that the standard layers never make, where a careless plan would go wrong."""

import numpy as np
import pytest

from support.networks import assert_close, like, network, randomise

EDGES = "for i in range(40), j in range(20) if (i + j) % 13 == 0 { x[j] -> h[i] }"
BODIES = {
    "nothing trains": "fixed h = x -> dense(3); output y = h",
    "sums of edges under windows": f"""neuron h[40]: identity; {EDGES}
        output y = tanh(windows(reshape(h, [40, 1]), 2, 2, dims=1))""",
    "weights that are read late and backwards": """param w: [20, 17] = glorot; param v: [289] = normal(0.1)
        output y = tanh(tanh(x @ w[::-1, ::-1]) @ reshape(v, [17, 17])) @ transpose(w)""",
}


@pytest.mark.parametrize("batch", [1, 17])
@pytest.mark.parametrize("name", BODIES)
def test_gradients_agree_with_numpy(name, batch):
    body = f"input x: [20]; {BODIES[name]}; loss squared_error(y); train sgd(rate=0.001, batch={batch})"
    fast, reference = (randomise(network(body, target)) for target in ("numba", "numpy"))
    random = np.random.default_rng(0)
    x = random.normal(size=(batch, 20))
    y = like(reference.forward(x), random.standard_normal)
    assert_close(fast.backward(x, y), reference.backward(x, y))
    assert_close(fast.step(x, y), reference.step(x, y))
    assert_close(fast.params, reference.params)


@pytest.mark.parametrize("count", [3, 70])
def test_the_padding_of_a_short_chunk_leaves_an_infinite_loss_infinite(count):
    model = network("input x; output y = dense(x, 1); loss squared_error(y) - log(x)", "numba")
    assert model.backward(np.arange(count)[::-1], np.ones(count))[0] == np.inf


def test_numbers_that_meet_only_in_a_kernel_follow_numpy():
    body = """input x: [1]; one = ones_like(x) @ ones_like(x)
              output y = concat(where(not one > 0, x, 2 * x), one / (one - 1), (-one) ** 0.3)"""
    np.testing.assert_equal(network(body, "numba").forward([[3.0]]), [[6, np.inf, np.nan]])
