"""The forms that a sequence may take, and what a model promises the program around it."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

import netc
from support import TARGETS
from support.hmms import M, hmm

PAIR = """input a from "Change (%)"; input n
state A: a ~ gaussian(0, 1), n ~ poisson(2); state B: a ~ gaussian(2, 3), n ~ poisson(5); states -> states"""
VECTOR = "input v: [2]; state A: v ~ gaussian([0, 1], 1); state B: v ~ gaussian([2, 2], 2); states -> states"
FORMS = {
    "symbols": [
        ["x", "y", "y"],
        "xyy",
        b"xyy",
        "XYy",
        ("x", "y", "y"),
        np.array(["x", "y", "y"]),
        np.array([["x"], ["y"], ["y"]]),
        {"s": "xyy"},
        [{"s": "x"}, {"s": "y"}, {"s": "y"}],
        pd.Series(["x", "y", "y"]),
        pl.DataFrame({"S": ["x", "y", "y"]}),
    ],
    PAIR: [
        {"a": [0.5, None, 3], "n": [1, 4, None]},
        {"Change (%)": np.array([0.5, np.nan, 3], "f4"), "n": np.ma.array([1, 4, -9], mask=[0, 0, 1])},
        [(0.5, 1), (None, 4), (3, None)],
        np.array([[0.5, np.nan, 3], [1, 4, np.nan]]).T,
        [{"a": 0.5, "n": 1}, {"a": None, "n": 4}, {"a": 3, "n": None}],
        pd.DataFrame({"n": [1, 4, None], "change": [0.5, None, 3]}),
    ],
    VECTOR: [
        np.array([[1, 2], [np.nan, np.nan], [np.nan, 0]]),
        [[1, 2], None, [None, 0]],
        {"v": [[1, 2], [None, None], [None, 0]]},
    ],
}


def load(body, target="numpy"):
    return netc.loads(M, target=target) if body == "symbols" else hmm(body, target)


@pytest.mark.parametrize("body", FORMS, ids=["symbols", "pair", "vector"])
def test_all_forms_of_a_sequence_mean_the_same(body):
    model, forms = load(body), FORMS[body]
    wanted = model.log_likelihood(forms[0])
    assert model.log_likelihood_many(forms) == pytest.approx([wanted] * len(forms))
    for form in forms:
        assert model.log_likelihood(form) == wanted
        assert load(body).step(form) == wanted
        assert load(body).step([form, form]) == pytest.approx(2 * wanted)


@pytest.mark.parametrize(
    ("body", "sequence", "words"),
    [
        ("symbols", np.array([["x", "y"]]), r"must have the shape \(steps\), not \(1, 2\)"),
        ("symbols", 3, "a list of steps, not int"),
        ("symbols", None, "either observations or scores"),
        ("symbols", {"t": "xy"}, "expected 's'"),
        (PAIR, [1, 2, 3], "a mapping or a matrix"),
        (PAIR, {"a": [1, 2], "n": [1]}, "1 steps were given, but 'a' has 2"),
        (PAIR, {"a": [1, "high"], "n": [1, 2]}, "position 1: 'high' is not a real number"),
        (VECTOR, np.zeros(4), r"shape \(steps, 2\)"),
        (VECTOR, [[1, 2], [3]], r"shape \(steps, 2\)"),
        ("state A, B; states -> states", [1], "no inputs: give it scores="),
    ],
)
def test_a_wrong_sequence_is_named(body, sequence, words):
    with pytest.raises(ValueError, match=words):
        load(body).viterbi(sequence)


@pytest.mark.parametrize(
    ("scores", "words"),
    [([[0, np.nan]], "position 0: nan is not a log-score"), ([[0, np.inf]], "inf"), ([[0, 0, 0]], "shape")],
)
def test_wrong_scores_are_named(scores, words):
    with pytest.raises(ValueError, match=words):
        load("symbols").posterior(scores=scores)


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"C.a.mean": 1}, "no parameter"),
        ({"B.a.std": 0}, "must be positive"),
        ({"B.a.mean": np.nan}, "must be finite"),
        ({"B.a.mean": [1, 2]}, "of shape"),
        ({"transitions": [0.5, 0.5, 0.5, 0.5, 0.7, 0.5]}, "out of 'B' must be probabilities"),
    ],
)
def test_assign_checks_everything_first(wrong, words):
    model = load(PAIR)
    with pytest.raises(ValueError, match=words):
        model.assign({"A.a.mean": 9, **wrong})
    np.testing.assert_equal(model.params, load(PAIR).params)


@pytest.mark.parametrize("target", TARGETS)
def test_a_stream_pickles_and_survives_a_bad_observation(target):
    model = load(PAIR, target)
    stream, wanted = model.stream(), model.filter([(0.5, 1), (None, None), (3, 4)])
    assert stream.forecast(1).tolist() == [0.5, 0.5]
    stream.push({"a": 0.5, "n": 1})
    stream.push(None)
    with pytest.raises(ValueError, match=r"position 2: 1\.5 is not a count"):
        stream.push((3, 1.5))
    np.testing.assert_allclose(pickle.loads(pickle.dumps(stream)).push((3, 4)), wanted[2])


def test_a_forecast_is_a_power_of_the_transition_matrix():
    model = load("symbols")
    stream = model.stream()
    now = stream.push("y")
    np.testing.assert_allclose(stream.forecast(5), now @ np.linalg.matrix_power(model.transition_matrix(), 5))


def test_segments_merge_a_family():
    model = hmm("state gene[2], gap; states -> states", "numpy")
    path = model.viterbi(scores=np.eye(3)[[0, 1, 1, 2, 0]])
    assert path.segments() == [("gene[0]", 0, 1), ("gene[1]", 1, 3), ("gap", 3, 4), ("gene[0]", 4, 5)]
    assert path.segments(by="family") == [("gene", 0, 3), ("gap", 3, 4), ("gene", 4, 5)]


@pytest.mark.parametrize("target", TARGETS)
def test_eight_threads_share_one_model(target):
    model = load("symbols", target)
    sequences = [model.sample(300, seed)[0] for seed in range(32)]

    def answers(sequence):
        return model.viterbi(sequence).indices, model.posterior(sequence), model.filter(sequence)

    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_equal(list(pool.map(answers, sequences)), list(map(answers, sequences)))


@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "u8"])
def test_long_runs_of_whole_numbers_are_read_and_checked_as_short_ones_are(dtype):
    model = hmm("input k: {3, 4, 5}; state A: k ~ categorical([0.5, 0.3, 0.2]); A -> A", "numpy")
    x = np.tile([5, 3, 4, 3], 500).astype(dtype)
    assert model.log_likelihood(x) == pytest.approx(500 * model.log_likelihood(x[:4]))
    x[1234] = 2
    with pytest.raises(ValueError, match="position 1234: 2 is not one of"):
        model.log_likelihood(x)


@pytest.mark.parametrize("position", [0, 19_999])
def test_one_infinity_in_a_long_sequence_is_found(position):
    x = np.zeros((20_000, 2))
    x[position, 1] = -np.inf
    with pytest.raises(ValueError, match=f"position {position}: -inf"):
        load(VECTOR).log_likelihood(x)


@pytest.mark.parametrize("target", TARGETS)
def test_many_paths_can_be_read_one_by_one_or_end_to_end(target):
    model = hmm("state A, B; states -> states", target)
    a, b = [0, -9], [-9, 0]
    paths = model.viterbi_many(scores=[[a, b], np.empty((0, 2)), [b]])
    assert (paths.indices.tolist(), paths.lengths.tolist(), len(paths)) == ([0, 1, 1], [2, 0, 1], 3)
    np.testing.assert_allclose(paths.log_probs, np.log([0.25, 1, 0.5]))
    for read in (paths, [paths[0], paths[1], paths[-1]], paths[:1] + paths[1:]):
        assert [path.names for path in read] == [["A", "B"], [], ["B"]]
        assert [path.log_prob for path in read] == paths.log_probs.tolist()
    with pytest.raises(IndexError):
        paths[3]


def test_a_vocabulary_learns_bytes_as_the_characters_that_it_reads():
    models = [hmm("input w: vocabulary(3); state A: w ~ categorical; A -> A", "numpy") for _ in range(2)]
    for model, sequences in zip(models, (b"abcacc", iter([list("abca"), list("cc")])), strict=True):
        model.fit(sequences, smoothing=0)
        assert model.inputs[0].symbols == ("c", "a", "b")
        assert model.log_likelihood(b"a") == pytest.approx(np.log(1 / 3))
