"""Faults that users of other HMM libraries have met."""

import math

import numpy as np
import pytest

import netc
from support import TARGETS
from support.hmms import M, hmm, stacked

pytestmark = pytest.mark.parametrize("target", TARGETS)

A_THEN_B = "start -> A; A -> A, B; B -> B"


def gaussians(target, means, edges="states -> states"):
    states = (f"state {name}: x ~ gaussian({mean}, 1)" for name, mean in zip("ABC", means, strict=False))
    return hmm("\n".join(["input x", *states, edges]), target)


def symbols(target, a, b, edges="states -> states"):
    return hmm(
        f"input s: {{x, y}}; state A: s ~ categorical({a}); state B: s ~ categorical({b}); {edges}", target
    )


@pytest.fixture
def m(target):
    return netc.loads(M, target=target)


def is_finite(model):
    return all(np.isfinite(value).all() for value in model.params.values())


def test_underflow(m):
    assert -5000 < m.log_likelihood("y" * 5000) < -1000
    assert m.viterbi("y" * 5000).names == ["B"] * 5000
    assert (m.posterior("y" * 5000)[:, 1] > 0.8).all()


def test_a_state_lost_to_scaling_comes_back(target):
    model, sequence = symbols(target, [0.9, 0.1], [0.1, 0.9], "A -> A; B -> B"), "x" * 400 + "y" * 800
    assert model.log_likelihood(sequence) == pytest.approx(-1006.015597, abs=1e-6)
    assert set(model.viterbi(sequence).names) == {"B"}
    np.testing.assert_allclose(model.posterior(sequence)[:, 1], 1)
    assert model.filter(sequence)[[399, 799, 1199], 1] == pytest.approx([0, 0.5, 1])
    stream = model.stream()
    assert [stream.push(symbol) for symbol in sequence][-1] == pytest.approx([0, 1])
    assert model.step(sequence) == pytest.approx(-1006.015597, abs=1e-6)


def test_outlier(target):
    model = gaussians(target, [0, 1])
    assert model.log_likelihood([0, 1000, 0]) == pytest.approx(-499004.388103, abs=1e-6)
    assert model.viterbi([0, 1000, 0]).names == ["A", "B", "A"]
    np.testing.assert_allclose(model.posterior([0, 1000, 0]).sum(axis=1), 1, rtol=1e-14)


def test_an_outlier_does_not_blur_the_steps_after_it(target):
    model, calm = gaussians(target, [0, 1]), [0.2, 0.9, 0.4, 0.6]
    assert model.viterbi([1e9, *calm]).names[1:] == ["A", "B", "A", "B"]
    np.testing.assert_allclose(model.posterior([1e9, *calm])[1:], model.posterior(calm), rtol=1e-12)


def test_forbidden_move(target):
    model = gaussians(target, [0, 100], A_THEN_B)
    assert model.viterbi([0, 100, 100, 0]).names == ["A", "B", "B", "B"]
    assert model.posterior([0, 100, 100, 0]).argmax(axis=1).tolist() == [0, 1, 1, 1]
    assert model.log_likelihood([0, 100, 100, 0]) == pytest.approx(
        -5000 - 2 * math.log(math.tau) - math.log(2)
    )


def test_exact_zeros(target):
    model = gaussians(target, [0, 1, 2], "start -> A; A -> A: 0.8, B; B -> B: 0.8, C; C -> C: 0.8, A")
    posterior = model.posterior([2.0, 0.3, 1.1])
    assert posterior[0].tolist() == [1, 0, 0]
    others = model.posterior_many(list(np.random.default_rng(0).normal(1, 2, (200, 3))))
    assert all(each[0].tolist() == [1, 0, 0] for each in others)
    assert posterior[1, 2] == 0
    assert np.isfinite(posterior).all()


def test_impossible_sequence(target):
    model = symbols(target, [1, 0], [1, 0])
    before = model.params
    assert model.log_likelihood("xyx") == -math.inf
    for method in (model.viterbi, model.posterior, model.filter):
        with pytest.raises(ValueError, match="row 0, position 1: 'y' makes the sequence impossible"):
            method("xyx")
    for method in (model.viterbi_many, model.posterior_many, model.fit, model.step, model.evaluate):
        with pytest.raises(ValueError, match="row 1, position 1: 'y' makes the sequence impossible"):
            method(["xx", "xyx"])
    np.testing.assert_equal(model.params, before)


def test_a_sequence_that_cannot_end(target):
    model = symbols(target, [0.5, 0.5], [0.5, 0.5], "start -> A; A -> B; B -> end")
    assert model.log_likelihood_many(["", "x", "xx", "xxx"]).tolist() == [-math.inf] * 2 + [
        math.log(0.25),
        -math.inf,
    ]
    for sequence, words in [("", "every path to end has a step"), ("x", "reach end"), ("xxx", "position 2")]:
        with pytest.raises(ValueError, match=words):
            model.viterbi(sequence)


def test_ties(target):
    path = symbols(target, [0.5, 0.5], [0.5, 0.5]).viterbi("xxx")
    assert path.names == ["A", "A", "A"]
    assert path.log_prob == pytest.approx(-4.158883, abs=1e-6)


@pytest.mark.parametrize("gap", [None, math.nan])
def test_missing_step(m, gap):
    assert math.exp(m.log_likelihood(["x", gap, "y"])) == pytest.approx(0.2363)


def test_empty_and_single(m):
    sequences = [["x", "y"], [], ["x"]]
    assert np.exp(m.log_likelihood_many(sequences)) == pytest.approx([0.209, 1, 0.62])
    assert [path.names for path in m.viterbi_many(sequences)] == [["A", "B"], [], ["A"]]
    assert [each.shape for each in m.posterior_many(sequences)] == [(2, 2), (0, 2), (1, 2)]
    assert (m.log_likelihood([]), m.filter([]).shape, m.viterbi([]).segments()) == (0, (0, 2), [])
    assert m.step(sequences) == pytest.approx(math.log(0.209 * 0.62))


@pytest.mark.parametrize("wrap", [list, np.array])
@pytest.mark.parametrize(
    ("kind", "value"),
    [
        *((": classes(3); state A, B: x ~ categorical([0.2, 0.3, 0.5])", value) for value in (-1, 3, 0.5)),
        *(("; state A, B: x ~ poisson(2)", value) for value in (1.5, -1, math.inf)),
        ("; state A, B: x ~ bernoulli(0.3)", 2),
        ("; state A, B: x ~ exponential(2)", -0.5),
    ],
)
def test_unknown_symbol(target, kind, value, wrap):
    model = hmm(f"input x{kind}; states -> states", target)
    for method in (model.viterbi, model.log_likelihood, model.fit):
        with pytest.raises(ValueError, match=f"'x', row 0, position 2: {value}"):
            method(wrap([0, 1, value, 1]))


def test_a_state_gets_no_data(target):
    model = gaussians(target, [0, 5, 1e6])
    report = model.fit([0, 0.1, 5, 5.1])
    assert stacked(model, "x.mean") == pytest.approx([0.05, 5.05, 1e6])
    assert stacked(model, "x.std") == pytest.approx([0.05, 0.05, 1])
    assert is_finite(model)
    assert report.notes == ["no data reached C.x.mean, C.x.std, which kept the values before"]


@pytest.mark.parametrize("smoothing", [{}, {"smoothing": 0}])
def test_a_state_is_never_left(target, smoothing):
    model = symbols(target, [1, 0], [0, 1])
    model.fit("xxxy", **smoothing)
    np.testing.assert_allclose(model.transition_matrix(), [[2 / 3, 1 / 3], [0.5, 0.5]], atol=1e-3)
    np.testing.assert_allclose(model.transition_matrix().sum(axis=1), 1, rtol=1e-15)
    assert stacked(model, "s.probs").tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize(
    ("body", "data", "spread", "power"),
    [
        ("input x: [2]; state A: x ~ multivariate_gaussian", [(1, 2), (2, 4), (3, 6), (4, 8)], "cov", 2),
        ("input x: [2]; state A: x ~ multivariate_gaussian", [(5, 0.5)] * 20, "cov", 2),
        ("input x; state A, B: x ~ gaussian", [5.0] * 20, "std", 1),
        ("input x; state A: x ~ gaussian_mixture(2)", [5.0] * 20, "std", 1),
    ],
)
def test_collapse(target, body, data, spread, power, unit):
    plain, scaled = (hmm(f"{body}; states -> states", target) for _ in range(2))
    plain.fit(np.array(data))
    report = scaled.fit(np.array(data) * unit)
    assert is_finite(scaled)
    assert math.isfinite(scaled.log_likelihood(np.array(data) * unit))
    assert "collapsed" in report.notes[-1]
    wanted = plain.params[f"A.x.{spread}"] * unit**power
    np.testing.assert_allclose(scaled.params[f"A.x.{spread}"], wanted, rtol=1e-6, atol=1e-6 * wanted.max())
    scaled.assign(scaled.params)


@pytest.mark.parametrize(
    ("scale", "shift", "dtype"),
    [(1e-12, 0, float), (1e12, 0, float), (1, 1e9, float), (1, 0, "f4"), (1, 0, "u1")],
)
def test_units(target, scale, shift, dtype):
    data = (np.random.default_rng(0).normal(50, 5, 200) + 40 * (np.arange(200) % 50 < 20)).round()
    plain, other = (hmm("input x; state A, B: x ~ gaussian; states -> states", target) for _ in range(2))
    reports = plain.fit(data), other.fit((data * scale + shift).astype(dtype))
    assert len(reports[0].history) == len(reports[1].history)
    np.testing.assert_allclose(
        (stacked(other, "x.mean") - shift) / scale, stacked(plain, "x.mean"), rtol=1e-8
    )
    np.testing.assert_allclose(stacked(other, "x.std") / scale, stacked(plain, "x.std"), rtol=1e-7)
    np.testing.assert_allclose(other.transition_matrix(), plain.transition_matrix(), rtol=1e-6)


def test_a_far_cluster_does_not_widen_a_narrow_one(target):
    model = gaussians(target, [0, 1e6])
    model.fit([0, 0.01, 1e6, 1e6 + 2])
    assert stacked(model, "x.std") == pytest.approx([0.005, 1])


def test_stopping(m, target):
    stepped = netc.loads(M, target=target)
    stepped.step("xxyxyyyx")
    report = m.fit("xxyxyyyx", iterations=1)
    assert (report.stop_reason, len(report.history)) == ("iterations", 1)
    np.testing.assert_equal(m.params, stepped.params)
    assert m.fit("xxyxyyyx", iterations=1000).stop_reason == "converged"


@pytest.mark.parametrize("smoothing", [{}, {"smoothing": 0}, {"smoothing": 2}])
def test_given_values(m, smoothing):
    sequence, _ = m.sample(200, seed=1)
    before = m.log_likelihood(sequence)
    history = m.fit(sequence, iterations=40, tolerance=0, **smoothing).history
    assert history[0]["log_likelihood"] == pytest.approx(before, rel=1e-14)
    assert len(history) == 40
    assert np.diff([each["objective"] for each in history]).min() > -1e-10


def test_the_future_does_not_leak(m):
    assert m.filter("x")[0, 0] == m.filter("xy")[0, 0] == pytest.approx(0.870968, abs=1e-6)
    assert m.posterior("xy")[0, 0] == pytest.approx(0.800957, abs=1e-6)
