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
