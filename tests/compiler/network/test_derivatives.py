import numpy as np
import pytest

from support.networks import assert_close, network, randomise

CLASSIFIER = """
    input x: [3]
    hidden = x -> dense(4) -> tanh
    logits = hidden -> dense(3)
    output k: classes(3) = softmax(logits)
    loss cross_entropy(k)
"""
X = np.array([0.3, -1.2, 0.8])


def test_a_softmax_has_its_true_gradient():
    values, gradients = network(CLASSIFIER).trace(X, 1)
    assert_close(gradients["k"], [0, -1 / values["k"][1], 0])
    assert_close(gradients["logits"], values["k"] - [0, 1, 0])


def test_saturation_leaves_the_gradients_before_it_finite():
    model = network("input x; z = 2 * x; output p = sigmoid(z); loss binary_cross_entropy(p)")
    _, gradients = model.trace(400, 0)
    assert (gradients["x"], gradients["z"], gradients["p"]) == (2, 1, np.inf)


def test_equal_values_keep_their_own_gradients():
    _, gradients = network("input x; a = exp(x); b = exp(x); output y = 2 * a + 3 * b; loss y").trace(0.0)
    assert (gradients["a"], gradients["b"], gradients["x"]) == (2, 3, 5)


def test_values_before_a_pool_are_traced():
    model = network("input x: [2, 2, 1]; a = relu(x); output y = sum(maxpool(a, 2)); loss y")
    values, gradients = model.trace(np.array([[-1.0, 2], [3, 0]]))
    assert_close([values["a"], gradients["a"]], [0, 2, 3, 0, 0, 0, 1, 0])


def test_jacobian_matches_differences_and_forward_mode():
    model = randomise(network(CLASSIFIER))
    jacobian = model.jacobian(X, "k")
    differences = [(model.forward(X + d) - model.forward(X - d)) / 2e-6 for d in np.eye(3) * 1e-6]
    assert_close(jacobian["x"], np.transpose(differences), 1e-8)
    direction = np.arange(12.0).reshape(3, 4)
    assert jacobian["hidden.dense.weight"].shape == (3, 3, 4)
    changes = model.jvp(X, {"hidden.dense.weight": direction})
    assert_close(changes["k"], np.tensordot(jacobian["hidden.dense.weight"], direction))


def test_vjp_of_the_loss_gradient_is_backward():
    model, x, y = randomise(network(CLASSIFIER)), np.stack([X, -X]), [0, 2]
    pulled = model.vjp(x, model.trace(x, y)[1]["k"])
    assert pulled.pop("x").shape == (2, 3)
    assert_close(pulled, model.backward(x, y)[1])


def test_jacobian_over_time_is_causal():
    model = network("input x: sequence [2]; output y = x -> rnn(3)")
    by_input = model.jacobian(np.ones((4, 2)), "y")["x"]
    assert by_input.shape == (4, 3, 4, 2)
    assert np.array_equal(np.abs(by_input).sum(axis=(1, 3)) > 0, np.tri(4))


def test_mistakes_are_named():
    model = network(CLASSIFIER)
    with pytest.raises(ValueError, match="unknown name 'hiden'"):
        model.jacobian(X, "hiden")
    with pytest.raises(ValueError, match="one example"):
        model.jacobian(np.stack([X, X]), "k")
    with pytest.raises(ValueError, match=r"'x' has shape \(3,\), but got shape \(\)"):
        model.jvp(X, {"x": 1})
