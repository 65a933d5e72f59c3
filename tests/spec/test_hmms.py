"""What the statements of an HMM come to."""

import numpy as np
import pytest

from netc_spec import parse


def checked(body):
    return parse(f"hmm H {{ {body} }}")["H"]


def edges(model):
    return [(each.source, each.target, each.probability) for each in model.transitions]


def starts(model):
    return {key: None if each.start is None else each.start.tolist() for key, each in model.params.items()}


def test_edges_share_what_is_left_and_start_is_uniform_over_emitting_states():
    model = checked('state s[2]; silent "B-X"; s -> s: 0.25, "B-X"; fixed "B-X" -> states, end: 0.5')
    assert edges(model) == [
        *(("start", "s[0]", 0.5), ("start", "s[1]", 0.5)),
        *(("s[0]", "s[0]", 0.25), ("s[0]", "s[1]", 0.25), ("s[0]", "B-X", 0.5)),
        *(("s[1]", "s[0]", 0.25), ("s[1]", "s[1]", 0.25), ("s[1]", "B-X", 0.5)),
        *(("B-X", "s[0]", 0.25), ("B-X", "s[1]", 0.25), ("B-X", "end", 0.5)),
    ]


def test_sums_near_one_are_scaled_and_exact_ones_keep_their_bits():
    model = checked(
        """input x: classes(3); state s[3]: x ~ categorical([1/3, 2/3, 1e-300])
        start -> s[0]; s -> s: 0.333"""
    )
    assert [each.probability for each in model.transitions[1:]] == pytest.approx([1 / 3] * 9, rel=1e-15)
    assert starts(model)["s[2].x.probs"] == [1 / 3, 2 / 3, 1e-300]


def test_symbols_as_keywords():
    model = checked('input x: {A, "T$", 7, G}; state s: x ~ categorical(7=0.5, "T$"=0.25); s -> s')
    assert starts(model) == {"s.x.probs": [0.125, 0.25, 0.5, 0.125]}


def test_shared_and_fixed():
    model = checked(
        """input x, n
        shared spread = 2.0; fixed shared noise = poisson(3)
        state a: x ~ gaussian(std=spread), n ~ noise
        state b: n ~ noise, x ~ gaussian(fixed mean=1, std=spread)
        states -> states"""
    )
    assert starts(model) == {"a.x.mean": None, "spread": 2.0, "noise.rate": 3.0, "b.x.mean": 1.0}
    assert [key for key, each in model.params.items() if each.fixed] == ["noise.rate", "b.x.mean"]
    assert [each.arguments for each in model.states[1].emissions] == [
        {"mean": "b.x.mean", "std": "spread"},
        {"rate": "noise.rate"},
    ]


def test_members_with_their_own_numbers():
    as_list = checked("input x; state s[2]: x ~ poisson([10, 20]); s -> s")
    as_loop = checked("input x; for i in range(2) { state s[i]: x ~ poisson(10 + 10 * i) }; s -> s")
    assert starts(as_list) == starts(as_loop) == {"s[0].x.rate": 10, "s[1].x.rate": 20}
    assert as_list.states == as_loop.states


def test_states_keep_the_order_of_the_text():
    model = checked("state a; for i in range(2) { state b[i], c[i] }; state d; states -> states")
    assert [state.name for state in model.states] == ["a", "b[0]", "c[0]", "b[1]", "c[1]", "d"]


def test_shapes_of_arguments():
    model = checked(
        """input v, w: [3]; input c: {no, yes}
        state s: v ~ multivariate_gaussian(cov=2), w ~ gaussian_mixture(2, std=1), c ~ bernoulli
        s -> s"""
    )
    assert {key[2:]: each.shape for key, each in model.params.items()} == {
        "v.mean": (3,),
        "v.cov": (3, 3),
        "c.p": (),
        "w.weights": (2,),
        "w.mean": (2, 3),
        "w.std": (2, 3),
    }
    np.testing.assert_array_equal(model.params["s.v.cov"].start, 2 * np.eye(3))
