"""Training: starts, labels, restarts, interruptions, and the examples."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest

import netc
from support import TARGETS
from support.hmms import M, hmm, stacked

EXAMPLES = Path(__file__).parents[3] / "examples"
example = runpy.run_path(EXAMPLES / "hmms.py")["run"]
TWO = "input x; state A, B: x ~ gaussian; start, states -> states"
WORDS = "input w: vocabulary(10, min_count=2); state N, V: w ~ categorical; start, states -> states"


def test_the_examples_find_what_was_planted():
    assert example("casino") > 0.7
    assert example("fever") == pytest.approx(0.01512)
    wanted = [[20, 0.1, 0.5], [30, 0, 1], [45, -0.5, 3]]
    np.testing.assert_allclose(example("market"), wanted, rtol=0.03, atol=0.12)
    assert example("earthquakes") == pytest.approx([15.4, 26], rel=0.03)
    assert example("dna") > 0.97
    assert example("profile")
    assert example("hmm_tagger", "numpy") == 1


def test_the_casino_recovers_its_die_and_keeps_the_fixed_one():
    truth, model = (netc.load(EXAMPLES / "casino.net") for _ in range(2))
    known = {
        "loaded.roll.probs": [0.3, 0.05, 0.05, 0.05, 0.05, 0.5],
        "transitions": [0.5, 0.5, 0.9, 0.1, 0.8, 0.2],
    }
    truth.assign(known)
    model.fit([truth.sample(100, seed)[0] for seed in range(1000)], iterations=300)
    for name, value in known.items():
        np.testing.assert_allclose(model.params[name], value, atol=0.04)
    assert model.params["fair.roll.probs"].tolist() == [1 / 6] * 6


@pytest.mark.parametrize("target", TARGETS)
def test_full_labels_are_counted(target):
    model = hmm(WORDS, target)
    sentences, tags = [["we", "run", "we"], ["run", "run", "once"]], [["N", "V", "N"], "NVV"]
    model.fit(sentences, labels=tags, smoothing=0.5)
    assert model.inputs[0].symbols == ("run", "we")
    np.testing.assert_allclose(model.params["N.w.probs"], np.array([1.5, 2.5, *[0] * 8, 0.5]) / 4.5)
    np.testing.assert_allclose(model.params["transitions"], [2.5 / 3, 0.5 / 3, 0.5 / 3, 2.5 / 3, 0.5, 0.5])
    scores = model.evaluate([*sentences, ["unheard"]], labels=[*tags, None])
    assert scores["free_parameters"] == 3 + 2 * 2
    assert scores["accuracy"] == 1
    assert scores["aic"] == pytest.approx(14 - 2 * scores["log_likelihood"])
    assert scores["bic"] == pytest.approx(7 * math.log(7) - 2 * scores["log_likelihood"])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("high", "AB")
def test_one_label_or_one_given_mean_decides_which_state_is_which(seed, high):
    x = np.random.default_rng(0).normal(size=300) + 8 * (np.arange(300) % 60 < 30)
    low = "B" if high == "A" else "A"
    labelled = hmm(TWO, "numba", seed)
    labelled.fit(x, labels=[high] + [None] * 299)
    given = hmm(
        f"input x; state {high}: x ~ gaussian(7); state {low}: x ~ gaussian; states -> states", "numba", seed
    )
    given.fit(x)
    for model in labelled, given:
        assert [model.params[f"{each}.x.mean"] for each in (high, low)] == pytest.approx([8, 0], abs=0.3)


def test_a_left_to_right_model_starts_its_states_in_order():
    model = hmm(
        "input x; state s[4]: x ~ gaussian; start -> s[0]; for i in range(4) { s[i] -> s[i:i + 2] }", "numba"
    )
    random, levels = np.random.default_rng(0), [5, -3, 9, 0]
    model.fit([random.normal(np.repeat(levels, random.integers(5, 15, 4))) for _ in range(20)])
    assert stacked(model, "x.mean") == pytest.approx(levels, abs=0.3)


def test_fixed_edges_and_written_zeros_hold_through_restarts():
    model = hmm(
        """input s: {x, y, z}
        state A: s ~ categorical([0.5, 0.5, 0]); state B, C: s ~ categorical
        fixed A -> A: 0.25
        A -> B, C; B -> A: 0, B, C; C -> states""",
        "numpy",
    )
    model.fit("xyzzxyxxzyzzyx" * 3, restarts=3, smoothing=1)
    matrix = model.transition_matrix()
    assert (matrix[0, 0], matrix[1, 0], model.params["A.s.probs"][2]) == (0.25, 0, 0)
    np.testing.assert_allclose(matrix.sum(axis=1), 1)
    assert model.evaluate("xyz")["free_parameters"] == (2 + 1 + 1 + 2) + (1 + 2 + 2)


def test_restarts_repeat_by_seed_and_never_do_worse():
    x = np.random.default_rng(0).normal(size=400) + np.repeat([0, 3, 9, 3, 20, 0, 9, 5], 50)
    body = "input x; state s[3]: x ~ gaussian; s -> s"
    once, first, second = (hmm(body, "numba", seed=3) for _ in range(3))
    once.fit(x)
    first.fit(x, restarts=6)
    second.fit(x, restarts=6)
    np.testing.assert_equal(first.params, second.params)
    assert first.log_likelihood(x) >= once.log_likelihood(x) - 1e-3


def test_default_smoothing_makes_nothing_impossible():
    model = netc.loads(M, target="numpy")
    model.fit("xxxxxx")
    assert model.log_likelihood("yyxy") > -math.inf
    counts = hmm("input n, flag; state A: n ~ poisson, flag ~ bernoulli; A -> A", "numpy")
    counts.fit(np.zeros((5, 2)))
    assert counts.log_likelihood([[3, 1]]) > -math.inf


def test_an_interrupted_fit_keeps_its_last_update(monkeypatch):
    model, twice = (netc.loads(M, target="numpy") for _ in range(2))
    twice.fit("xxyxyyyx", iterations=2)
    calls, expect = iter(range(2)), model._expect

    def interrupted(*args):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return expect(*args)

    monkeypatch.setattr(model, "_expect", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.fit("xxyxyyyx")
    np.testing.assert_equal(model.params, twice.params)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"labels": [["N", "Q"]]}, "'labels', row 0, position 1: 'Q' is not one of"),
        ({"labels": [["N"]]}, "1 labels were given for 2 steps"),
        ({"labels": ["N", "V"]}, "each of the 1 sequences"),
        ({"iterations": -1}, "iterations must be a whole number"),
        ({"smoothing": math.nan}, "smoothing must be a number"),
        ({"epochs": 3}, "no setting 'epochs'"),
        ({"sequences": [[], []]}, "no observations"),
    ],
)
def test_a_mistake_changes_nothing(arguments, words):
    model = hmm(WORDS, "numpy")
    with pytest.raises(ValueError, match=words):
        model.fit(**{"sequences": [["we", "run"]], **arguments})
    np.testing.assert_equal(model.snapshot(), hmm(WORDS, "numpy").snapshot())


def test_open_parameters_must_be_set_before_use():
    model = hmm(TWO, "numpy")
    for call in (model.viterbi, model.evaluate, lambda _: model.sample(3)):
        with pytest.raises(ValueError, match=r"A\.x\.mean, .* must be learned from data first"):
            call([1.0, 2.0])
    model.step([1.0, 2.0, 7.0, 8.0])
    assert len(model.viterbi([1.0, 2.0])) == 2
