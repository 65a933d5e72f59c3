"""A network feeding an HMM, and sequences at their extremes."""

import itertools

import numpy as np
import pytest

from support.networks import (
    EXAMPLES,
    assert_close,
    assert_gradients_match_differences,
    assert_modes_agree,
    load,
    network,
    on_both_targets,
    randomise,
)

EDGES = {"start": "OB", "O": "OB", "B": "OBI", "I": "OBI"}
TAGS = "hmm Tags { state O, B, I; start -> O, B; O -> O, B; B, I -> O, B, I }"
BODY = "input x: sequence [2]; scores = x -> dense(3); output tag = scores -> Tags; loss path_loss(tag)"
X = [np.random.default_rng(n).normal(size=(n, 2)) for n in (3, 1, 5)]
Y = [list("BIO"), ["O"], list("OBIIB")]


def score_of_each_path(model, x):
    (logits,) = (each for name, each in model.params.items() if "dense" not in name)
    logits, moves = iter(logits), {}
    for source, targets in EDGES.items():
        row = np.array([next(logits) for _ in targets])
        moves |= {
            (source, to): each for to, each in zip(targets, row - np.logaddexp.reduce(row), strict=True)
        }
    scores = x @ model.params["scores.dense.weight"] + model.params["scores.dense.bias"]
    return {
        path: sum(moves.get(move, -np.inf) for move in itertools.pairwise(("start", *path)))
        + sum(scores[t, "OBI".index(state)] for t, state in enumerate(path))
        for path in itertools.product("OBI", repeat=len(x))
    }


@on_both_targets
def test_everything_matches_enumeration(target):
    model, losses = randomise(network(BODY, target, before=TAGS)), []
    for x, y, posterior, best in zip(X, Y, model.forward(X), model.predict(X), strict=True):
        paths = score_of_each_path(model, x)
        total = np.logaddexp.reduce(list(paths.values()))
        losses.append(total - paths[tuple(y)])
        assert tuple(best) == max(paths, key=paths.get)
        chances = [
            [sum(np.exp(paths[p] - total) for p in paths if p[t] == s) for s in "OBI"] for t in range(len(x))
        ]
        assert_close(posterior, chances)
    assert_close([model.backward(X, Y)[0], model.evaluate(X, Y)["loss"]], [np.mean(losses)] * 2)
    assert_gradients_match_differences(model, X, Y)
    assert_modes_agree(model, X)


@on_both_targets
def test_a_forbidden_path_is_refused_as_a_target(target):
    model = network(BODY, target, before=TAGS)
    for call in model.backward, model.fit, model.evaluate:
        with pytest.raises(ValueError, match="'tag', row 2, position 3: 'I' cannot follow 'O'"):
            call(X, [*Y[:2], list("OBOIB")])
    with pytest.raises(ValueError, match="'tag', row 1, position 0: 'I' cannot come first"):
        model.step(X, [Y[0], ["I"], Y[2]])


def test_the_tagger_never_puts_i_after_o():
    model, random = load((EXAMPLES / "tagger.net").read_text()), np.random.default_rng(0)
    model.assign(
        {"word.vocabulary": list("abcdef")}
        | {k: random.normal(size=v.shape) for k, v in model.params.items()}
    )
    tags = [
        "".join(each) for each in model.predict([list(random.choice(list("abcdefg"), 30)) for _ in range(50)])
    ]
    assert set("".join(tags)) == set("OBI")
    assert not any("OI" in f"O{each}" for each in tags)


@on_both_targets
def test_sequences_of_no_one_and_very_many_steps(target):
    model = network("input x: sequence [1]; output y = x -> rnn(2); loss squared_error(y)", target)
    long = np.ones((100_000, 1))
    empty, one, many = model.forward([long[:0], long[:1], long])
    assert (empty.shape, one.shape, many.shape) == ((0, 2), (1, 2), (100_000, 2))
    assert_close(one, many[:1])
    assert_close(many[-1], many[-2])
    assert model.forward([long[:0]])[0].shape == (0, 2)
    assert model.backward([long[:1], long], [one, many])[0] == pytest.approx(0, abs=1e-20)
