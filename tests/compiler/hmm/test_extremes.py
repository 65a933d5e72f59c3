"""States whose scales or likelihoods lie many orders of magnitude apart."""

import numpy as np
import pytest

from support import TARGETS
from support.hmms import hmm, stacked

pytestmark = pytest.mark.parametrize("target", TARGETS)


def test_filter_tells_apart_unlikely_states_that_lead_only_to_end(target):
    model = hmm(
        """input x; state S: x ~ gaussian(0, 1); state A: x ~ gaussian(40, 1); state B: x ~ gaussian(50, 1)
        start -> S; S -> A, B; A, B -> end""",
        target,
    )
    stream, wanted = model.stream(), [[1, 0, 0], [0, 1, np.exp(-450)]]
    np.testing.assert_allclose(model.filter([0, 0]), wanted, rtol=1e-12)
    np.testing.assert_allclose([stream.push(0), stream.push(0)], wanted, rtol=1e-12)


@pytest.mark.parametrize(("far", "leaving"), [(1e12, 1e-83), (1e99, 0.5)])
@pytest.mark.parametrize(
    ("emission", "argument", "power"),
    [
        ("gaussian(mean={}, std=2)", "std", 1),
        ("gaussian_mixture(1, mean={}, std=2)", "std", 1),
        ("multivariate_gaussian(mean={}, cov=4)", "cov", 2),
    ],
)
def test_an_outlier_of_another_state_leaves_a_spread_alone(target, emission, argument, power, far, leaving):
    model = hmm(
        f"""input x: [1]; state A: x ~ {emission.format(0)}; state B: x ~ {emission.format(far)}
        start -> A; A -> A, B: {leaving}; B -> A, B""",
        target,
    )
    x = np.random.default_rng(0).normal(size=99)
    model.fit(np.insert(x, 50, far), iterations=1)
    assert model.params[f"A.x.{argument}"].item() == pytest.approx(x.std() ** power, rel=1e-12)


@pytest.mark.parametrize("emission", ["gaussian", "multivariate_gaussian", "exponential"])
def test_a_wide_state_sets_no_floor_for_a_narrow_one(target, emission):
    parts = np.random.default_rng(0).exponential([[1e-6], [1e6]], (2, 200))
    model = hmm(f"input x: [1]; state A, B: x ~ {emission}; states -> states", target)
    assert model.fit(parts.ravel()).notes == []
    argument, wanted = {
        "gaussian": ("std", parts.std(axis=1)),
        "multivariate_gaussian": ("cov", parts.var(axis=1)),
        "exponential": ("rate", 1 / parts.mean(axis=1)),
    }[emission]
    np.testing.assert_allclose(np.sort(stacked(model, f"x.{argument}").ravel()), np.sort(wanted), rtol=1e-6)


@pytest.mark.parametrize("emission", ["gaussian", "multivariate_gaussian", "exponential"])
def test_a_state_that_shrinks_onto_zero_stays_there(target, emission):
    x = np.concatenate([np.zeros(50), np.random.default_rng(0).exponential(size=100)])
    model = hmm(f"input x: [1]; state A, B: x ~ {emission}; states -> states", target)
    report = model.fit(x, iterations=60, tolerance=0)
    objectives = [entry["objective"] for entry in report.history]
    assert "collapsed" in report.notes[-1]
    assert np.diff(objectives).min() > -1e-9
    assert objectives[-1] == pytest.approx(objectives[-10], abs=1e-9)


@pytest.mark.parametrize("far", [1e4, 1e6])
@pytest.mark.parametrize("emission", ["gaussian", "multivariate_gaussian", "gaussian_mixture(1)"])
def test_a_far_outlier_does_not_start_the_other_states_alike(target, emission, far):
    random = np.random.default_rng(0)
    x = np.insert(random.normal(5 * random.integers(2, size=20).repeat(20)), 77, far)
    model = hmm(f"input x: [1]; state A, B, C: x ~ {emission}; states -> states", target)
    model.fit(x)
    assert np.sort(stacked(model, "x.mean").ravel()) == pytest.approx([0, 5, far], abs=0.2)


def assert_never_falls(model, x):
    history = model.fit(x, iterations=20, tolerance=0).history
    assert np.diff([entry["objective"] for entry in history]).min() > -1e-4


def test_a_collapsed_component_does_not_disturb_the_mean_of_another(target):
    random = np.random.default_rng(12)
    x = random.exponential(1e-9, (20, 2)) * (random.random((20, 2)) < 0.5)
    x[0] = 0
    assert_never_falls(hmm("input x: [2]; state s[3]: x ~ multivariate_gaussian; s -> s", target), x)


def test_a_covariance_on_its_floor_never_lowers_the_objective(target):
    x = np.zeros((10, 2))
    x[0] = 1e20
    body = "input x: [2]; shared c = 1; state s[3]: x ~ multivariate_gaussian(cov=c); s -> s"
    assert_never_falls(hmm(body, target), x)
