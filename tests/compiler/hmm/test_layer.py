"""A topology as a network's layer."""

import numpy as np
import pytest

import netc
from netc.emit import linker
from netc.emit.literals import literal
from netc.hmm import layer
from netc_runtime import cache
from support import TARGETS
from support.hmms import by_enumeration, hmm, random_edges

pytestmark = pytest.mark.filterwarnings("ignore::netc.driver.SpecWarning")
LENGTHS = np.array([3, 0, 1, 4])


def made(target, seed):
    random = np.random.default_rng(seed)
    body = f"state s[3]; silent z[2]\n{random_edges(random, 3, 2, has_end=seed % 2)}"
    code = literal(layer(netc.parse(f"hmm T {{ {body} }}")["T"], target, derivatives=True), prefix="LAYER = ")
    model, scores = hmm(body, "numpy"), random.normal(size=(8, 3))
    scores[random.random(scores.shape) < 0.15] = -np.inf
    return cache.module(linker.preamble(code) + code).LAYER, model, scores, model.params["transitions"]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("target", TARGETS)
def test_each_sequence_gets_its_own_sums(target, seed):
    chain, model, scores, probabilities = made(target, seed)
    totals, posterior, counts = chain.smooth(scores, LENGTHS, probabilities)
    path = chain.path(scores, LENGTHS, probabilities)
    for at, steps in enumerate(np.split(np.arange(8), LENGTHS.cumsum()[:-1])):
        total, wanted, uses, best = by_enumeration(model, probabilities, scores[steps])
        assert np.exp(totals[at]) == pytest.approx(total, rel=1e-12, abs=0)
        np.testing.assert_allclose(posterior[steps], wanted, atol=1e-13)
        np.testing.assert_allclose(counts[at], uses, atol=1e-13)
        assert tuple(path[steps]) == max(best, key=best.get, default=(0,) * len(steps))


@pytest.mark.parametrize("seed", range(6))
def test_the_change_matches_finite_differences(seed):
    chain, _, scores, probabilities = made("numpy", seed)
    random = np.random.default_rng(seed)
    d_scores, d_logs = random.normal(size=scores.shape), random.normal(size=len(probabilities))
    up, down = (
        chain.smooth(scores + h * d_scores, LENGTHS, probabilities * np.exp(h * d_logs))[1:]
        for h in (1e-5, -1e-5)
    )
    for found, a, b in zip(
        chain.change(scores, LENGTHS, probabilities, d_scores, d_logs), up, down, strict=True
    ):
        assert found.any()
        np.testing.assert_allclose(found, (a - b) / 2e-5, atol=1e-8)


@pytest.mark.parametrize("target", TARGETS)
def test_scores_that_have_diverged_give_nan_and_a_path_within_the_states(target):
    chain, _, scores, probabilities = made(target, 0)
    scores = np.where(np.arange(8)[:, None] == 5, np.nan, np.maximum(scores, -9)).astype(np.float32)
    totals = chain.smooth(scores, LENGTHS, probabilities)[0]
    assert totals.dtype == np.float32
    assert np.isnan(totals).tolist() == [False, False, False, True]
    assert set(chain.path(scores, LENGTHS, probabilities)) <= {0, 1, 2}
