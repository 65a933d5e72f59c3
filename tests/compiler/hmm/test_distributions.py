"""Densities against SciPy, Baum-Welch against hmmlearn, and tied updates against the likelihood's slope."""

import numpy as np
import pytest
from hmmlearn import hmm as hmmlearn
from scipy import special, stats

from support import TARGETS
from support.hmms import hmm, stacked, start_of

pytestmark = pytest.mark.parametrize("target", TARGETS)

COV = [[2, 0.6, 0], [0.6, 1, -0.3], [0, -0.3, 0.5]]


def marginal_normal(x):
    seen = ~np.isnan(x)
    if not seen.any():
        return 0
    return stats.multivariate_normal(np.array([1, 2, 3])[seen], np.array(COV)[seen][:, seen]).logpdf(x[seen])


def mixture(x):
    parts = np.nansum(stats.norm([[0, 1, 2], [4, 4, 4]], [[1, 1, 2], [3, 2, 1]]).logpdf(x), axis=1)
    return special.logsumexp(parts, b=[0.3, 0.7])


DENSITIES = {
    "bernoulli([0.2, 0.9, 1])": stats.bernoulli([0.2, 0.9, 1]).logpmf,
    "poisson([0, 3, 700])": stats.poisson([0, 3, 700]).logpmf,
    "exponential([0.1, 1, 30])": stats.expon(scale=[10, 1, 1 / 30]).logpdf,
    "gaussian([0, 1e6, -3], [1, 2, 0.1])": stats.norm([0, 1e6, -3], [1, 2, 0.1]).logpdf,
    f"multivariate_gaussian([1, 2, 3], {COV})": marginal_normal,
    "gaussian_mixture(2, [0.3, 0.7], [[0, 1, 2], [4, 4, 4]], [[1, 1, 2], [3, 2, 1]])": mixture,
}


@pytest.mark.parametrize("written", DENSITIES, ids=lambda text: text.partition("(")[0])
def test_density_sampler_and_update_agree_with_components_missing(target, written):
    model = hmm(f"input x: [3]; state A: x ~ {written}; A -> A", target)
    x, truth = model.sample(20_000, seed=0)[0].astype(float), model.params
    x[np.random.default_rng(0).random(x.shape) < 0.3] = np.nan
    wanted = [np.nansum(DENSITIES[written](row)) for row in x[:60]]
    np.testing.assert_allclose(model.log_likelihood_many(x[:60, None]), wanted, rtol=1e-10, atol=1e-14)

    model.fit(x[:30], iterations=1)
    history = model.fit(x, iterations=30, tolerance=1e-2).history
    assert np.diff([each["objective"] for each in history]).min() > -1e-7
    for name, value in model.params.items():
        np.testing.assert_allclose(value, truth[name], rtol=0.05, atol=0.08, err_msg=name)


PEERS = {
    "categorical": (": classes(6)", hmmlearn.CategoricalHMM, {"n_features": 6}),
    "poisson": (": [3]", hmmlearn.PoissonHMM, {}),
    "gaussian": (": [3]", hmmlearn.GaussianHMM, {"covariance_type": "diag", "covars_prior": 0}),
    "multivariate_gaussian": (": [3]", hmmlearn.GaussianHMM, {"covariance_type": "full", "covars_prior": 0}),
}
PEER_NAMES = {
    "probs": "emissionprob_",
    "rate": "lambdas_",
    "mean": "means_",
    "std": "covars_",
    "cov": "covars_",
}


@pytest.mark.parametrize("distribution", PEERS)
def test_eleven_states_follow_hmmlearn(target, distribution):
    kind, peer_class, options = PEERS[distribution]
    model = hmm(f"input x{kind}; state s[11]: x ~ {distribution}; start, s -> s", target)
    random, lengths = np.random.default_rng(0), [900, 1, 40, 600]
    x = random.integers(6, size=(sum(lengths), 1 if distribution == "categorical" else 3))
    x = x + random.normal(size=x.shape) if "gaussian" in distribution else x
    sequences = np.split(x, np.cumsum(lengths)[:-1])
    model.fit(sequences, iterations=2)

    peer = peer_class(11, init_params="", n_iter=3, tol=-np.inf, implementation="log", **options)
    peer.startprob_, peer.transmat_ = start_of(model), model.transition_matrix()
    arguments = [name.rpartition(".")[2] for name in model.params if name.startswith("s[0]")]
    for name in arguments:
        setattr(peer, PEER_NAMES[name], stacked(model, f"x.{name}") ** (2 if name == "std" else 1))
    assert model.log_likelihood_many(sequences).sum() == pytest.approx(peer.score(x, lengths), rel=1e-12)
    best = sum(path.log_prob for path in model.viterbi_many(sequences))
    assert best == pytest.approx(peer.decode(x, lengths)[0], rel=1e-12)
    posterior = np.concatenate(model.posterior_many(sequences))
    np.testing.assert_allclose(posterior, peer.predict_proba(x, lengths), rtol=1e-9, atol=1e-12)

    peer.fit(x, lengths)
    model.fit(sequences, iterations=3, tolerance=0, smoothing=0)
    np.testing.assert_allclose(model.transition_matrix(), peer.transmat_, rtol=1e-9)
    np.testing.assert_allclose(start_of(model), peer.startprob_, rtol=1e-9, atol=1e-12)
    for name in arguments:
        wanted = getattr(peer, PEER_NAMES[name])
        wanted = np.sqrt(np.einsum("sii->si", wanted)) if name == "std" else wanted
        np.testing.assert_allclose(stacked(model, f"x.{name}"), wanted, rtol=1e-9, atol=1e-11)


TIED = {
    "std": "input x, y; shared s = 2; state A: x ~ gaussian(0, s), y ~ gaussian(1, s)\n"
    "state B: x ~ gaussian(4, s), y ~ gaussian(fixed mean=3, std=1)",
    "mean": "input x; shared m = 1; state A: x ~ gaussian(m, 1); state B: x ~ gaussian(m, 5)",
    "whole": "input x, y; shared d = poisson(3); state A: x ~ d, y ~ exponential(1)\n"
    "state B: x ~ poisson(9), y ~ exponential(0.1)\nstate C: x ~ d, y ~ gaussian(20, 3)",
    "vector": f"input x, y: [3]; shared m = [1, 2, 3]; shared c = {COV}\n"
    "state A: x ~ multivariate_gaussian(m, c), y ~ multivariate_gaussian(m, 2)\n"
    "state B: x ~ multivariate_gaussian(m, 30), y ~ multivariate_gaussian([4, 4, 4], c)",
}


@pytest.mark.parametrize("case", TIED)
def test_tied_parameters_settle_where_the_likelihood_is_level(target, case):
    model = hmm(f"{TIED[case]}\nstates -> states", target)
    x, _ = model.sample(150, seed=0)
    model.fit(x, iterations=2000, tolerance=1e-11, smoothing=0)
    for name, value in model.params.items():
        if name == "B.y.mean" and case == "std":
            assert value == 3
        elif name != "transitions":
            direction = np.random.default_rng(0).normal(size=value.shape)
            sides = []
            for step in (1e-5, -1e-5, 0):
                model.assign({name: value + step * (direction + direction.T)})
                sides.append(model.log_likelihood(x))
            assert abs(sides[0] - sides[1]) / 2e-5 < 1e-3, name


def test_a_value_that_only_some_states_can_give_rules_out_the_others(target):
    model = hmm("input x; state A: x ~ poisson(2); state B: x ~ gaussian(0, 9); states -> states", target)
    assert model.posterior([2, 1.5, -1])[:, 0].tolist() == [pytest.approx(0.862, abs=1e-3), 0, 0]
    model.fit([2, 1.5, -1, 3, 2, 2.5], iterations=3)
    assert 2 <= model.params["A.x.rate"] <= 3


def test_bernoulli_takes_a_category_of_two_symbols(target):
    model = hmm("input x: {no, yes}; state A: x ~ bernoulli(0.25); A -> A", target)
    assert np.exp(model.log_likelihood(["yes", None, "no"])) == pytest.approx(0.25 * 0.75)
    assert np.mean(model.sample(2000, seed=0)[0] == "yes") == pytest.approx(0.25, abs=0.03)
