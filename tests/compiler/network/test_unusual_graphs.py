"""What the standard layers never ask of the primitives."""

import numpy as np
import pytest

from support.networks import (
    assert_gradients_match_differences,
    assert_modes_agree,
    like,
    network,
    on_both_targets,
    randomise,
)

random = np.random.default_rng(0)
VECTORS, SEQUENCES = random.normal(size=(5, 4)), [random.normal(size=(n, 2)) for n in (3, 1, 6, 3)]
CHAIN = "neuron a[60]: tanh; x -> a; for i in range(59) { a[i] -> a[i + 1] }"
CUBE = "m = x -> dense(12) -> reshape([2, 2, 3])"


def check(body, x, target="numpy", before=""):
    model = randomise(network(f"{body}; loss squared_error(y)", target, before=before))
    assert_gradients_match_differences(
        model, x, like(model.forward(x), np.random.default_rng(1).standard_normal)
    )
    assert_modes_agree(model, x)


@pytest.mark.parametrize(
    "body",
    [
        "param w: [] = 2; output y = w * x + w",
        "param w: [4, 4] = normal(1); output y = x @ transpose(w @ w) + max(w) + sum(w, axis=0)",
        "param k: [4, 4, 1] = normal(1); output y = x * sum(conv(k, 2, 2) -> maxpool(2))",
        "h = dense(x, 4); c = h > 0; output y = where(c, h, 1) + where(c, 2, 3) + h * c",
        "h = dense(x, 4); output y = h // 0.37 + h % 0.9 + noise([4]) * h",
        f"{CUBE}; output y = m @ transpose(m[0])",
        f"{CUBE}; output y = m @ reshape(m, [2, 3, 2])",
        f"{CUBE}; output y = max(m, axis=[0, 2]) + mean(m[:, ::-1, 1:], axis=[1, 2])",
        "neuron a[30]: tanh; neuron y: identity; h = dense(x, 3); x, h, bias -> a; a, x -> y; output y",
        f"{CHAIN}; output y = a.sum + a",
    ],
)
def test_on_vectors(body):
    check(f"input x: [4]; {body}", VECTORS)


@pytest.mark.parametrize(
    "body",
    [
        f"{CHAIN}; output y = a",
        "k = dense(x, 2); a = exp(k @ last(k)); output y = sum(a * k, axis=time) / sum(a, axis=time)",
        'output y = x -> conv(2, 3, stride=2, padding="same") -> maxpool(2, padding="same") -> gru(2)',
    ],
)
@on_both_targets
def test_on_sequences(body, target):
    check(f"input x: sequence [2]; {body}", SEQUENCES, target)


@pytest.mark.parametrize(
    "step",
    [
        "x",
        "x + 0.5 * h",
        "concat(x, h) -> dropout(0.3) -> dense(4) -> layernorm -> softmax",
        "tanh(x * max(h + x) + sum(h) + h[::-1] + concat(h[:3], 1))",
        'reshape(h + x, [2, 2, 1]) -> conv(1, 2, padding="same") -> flatten -> tanh',
    ],
)
def test_cells_of_ones_own(step):
    body = "input x: sequence [2]; output y = x -> dense(4) -> scan(cell, 4, reverse=true)"
    check(body, SEQUENCES, before=f"block cell(x, h) {{ return {step} }}")


@pytest.mark.filterwarnings("ignore:.*no output uses")
def test_an_output_that_ignores_the_input():
    check("input x: [4]; param w: [4] = normal(1); output y = sum(w * w)", VECTORS)


@on_both_targets
def test_one_unit_on_a_sequence_of_numbers(target):
    check("input x: sequence; output y = x -> lstm(1)", [each[:, 0] for each in SEQUENCES], target)


@on_both_targets
def test_two_time_axes_and_a_value_per_example(target):
    body = (
        "input x: sequence [2]; input z: [4]; input u: sequence [2]; output y = rnn(concat(x, z, last(u)), 2)"
    )
    check(body, {"x": SEQUENCES, "z": VECTORS[:4], "u": SEQUENCES[::-1]}, target)


@on_both_targets
def test_a_layer_after_an_hmm_with_silent_and_end_states(target):
    topology = "hmm Tags { state a, b, c; silent s; start, a -> a, s; s -> b, c; b, c -> a, c, end }"
    check("input x: sequence [2]; output y = x -> dense(3) -> Tags -> dense(2)", SEQUENCES, target, topology)
