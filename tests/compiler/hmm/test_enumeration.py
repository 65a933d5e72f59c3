"""Every method against the sum over all paths, on tiny models with silent states, ends, zeros and gaps."""

import math

import numpy as np
import pytest

from support import TARGETS
from support.hmms import all_paths, by_enumeration, hmm, random_edges, stacked

pytestmark = pytest.mark.filterwarnings("ignore::netc.driver.SpecWarning")

# Few sizes, because each is compiled; the seeds vary all else.
SIZES = [(2, 0), (3, 2), (1, 0), (3, 0)]


def random_model(random, seed, target):
    states, silent = SIZES[seed % (4 if target == "numpy" else 2)]
    probs = random.dirichlet(np.ones(3), states) * (random.random((states, 3)) < 0.8) + [0.1, 0, 0]
    return hmm(
        f"""input x: classes(3)
        state s[{states}]: x ~ categorical({(probs / probs.sum(1, keepdims=True)).squeeze().tolist()})
        {f"silent z[{silent}]" * bool(silent)}
        {random_edges(random, states, silent, has_end=seed % 8 < 4)}
        train baum_welch(smoothing=0)""",
        target,
    )


def scores_of(model, sequence):
    with np.errstate(divide="ignore"):
        table = np.log(stacked(model, "x.probs").T)
    rows = [np.zeros(len(model.states)) if x is None else table[x] for x in sequence]
    return np.reshape(rows, (len(sequence), len(model.states)))


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("target", TARGETS)
def test_every_method_agrees_with_all_paths(target, seed):
    random = np.random.default_rng(seed)
    model = random_model(random, seed, target)
    probabilities, possible = model.params["transitions"], []
    sequences = [[[0, 0, 1, 2, None][i] for i in random.integers(5, size=n)] for n in (3, 0, 1, 4, 2, 2)]
    for sequence, found in zip(sequences, model.log_likelihood_many(sequences), strict=True):
        scores = scores_of(model, sequence)
        total, posterior, counts, best = by_enumeration(model, probabilities, scores)
        assert math.exp(found) == pytest.approx(total, rel=1e-12, abs=0)
        assert model.log_likelihood(scores=scores) == pytest.approx(found, rel=1e-12)
        if not total:
            with pytest.raises(ValueError, match="impossible"):
                model.viterbi(sequence)
            continue
        possible.append((sequence, posterior, counts, best))
        stream = model.stream()
        for t, row in enumerate(model.filter(sequence)):
            wanted = np.zeros(len(model.states))
            for path, _, chance in all_paths(model, probabilities, scores[: t + 1], to_end=False):
                wanted[path[-1]] += chance
            np.testing.assert_allclose(row, wanted / wanted.sum(), atol=1e-13)
            np.testing.assert_allclose(stream.push(sequence[t]), row, atol=1e-13)
            if (ahead := row @ model.transition_matrix()).any():
                np.testing.assert_allclose(stream.forecast(1), ahead / ahead.sum(), atol=1e-13)

    sequences, posteriors, counts, bests = map(list, zip(*possible, strict=True))
    for path, best in zip(model.viterbi_many(sequences), bests, strict=True):
        assert math.exp(path.log_prob) == pytest.approx(max(best.values()), rel=1e-12)
        assert best[tuple(path.indices)] == pytest.approx(max(best.values()), rel=1e-12)
    for found, wanted in zip(model.posterior_many(sequences), posteriors, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-13)

    before = stacked(model, "x.probs")
    model.step(sequences)
    counts, sources = sum(counts), np.array([source for source, _ in model.edges])
    for edge, found in enumerate(model.params["transitions"]):
        left = counts[sources == sources[edge]].sum()
        assert found == pytest.approx(counts[edge] / left if left else probabilities[edge], abs=1e-12)
    seen = np.concatenate(posteriors).T @ [[x == k for k in range(3)] for each in sequences for x in each]
    for found, row, old in zip(stacked(model, "x.probs"), seen, before, strict=True):
        np.testing.assert_allclose(found, row / row.sum() if row.any() else old, atol=1e-12)


@pytest.mark.parametrize("target", TARGETS)
def test_a_tie_through_silent_states_goes_to_the_state_declared_first(target):
    body = "state s[3]; silent z[2]; start -> s[0], s[1]; s[0] -> z[1]; z[1] -> z[0]; z[0], s[1:] -> s[2]"
    assert hmm(body, target).viterbi(scores=np.zeros((2, 3))).names == ["s[0]", "s[2]"]


def test_samples_follow_the_paths_probabilities():
    model = random_model(np.random.default_rng(1), 1, "numpy")
    random = np.random.default_rng(0)
    draws = [tuple(model.sample(3, random)[0].tolist()) for _ in range(2000)]
    for sequence in {each for each in draws if len(each) < 3}:
        chance = math.exp(model.log_likelihood(list(sequence)))
        assert draws.count(sequence) == pytest.approx(2000 * chance, abs=4 * math.sqrt(2000 * chance))
