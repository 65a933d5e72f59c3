"""A trained model, printed as `.net` text, compiles back to the same model."""

from pathlib import Path

import numpy as np
import pytest

import netc
from netc.hmm import show

EXAMPLES = Path(__file__).parents[3] / "examples"
AWKWARD = r"""
hmm Awkward {
  input c from "The \"c\", as given": {"a, b", "line\nbreak", 7, -0.5, größe, for} missing {"?"}
  input w: vocabulary(4)
  input v: [2]
  input one: [1]
  shared spread = 2
  fixed shared i = [1e-300, 0.5, 0.5, 0, 0, 0]
  shared bump = gaussian(fixed mean=[1], std=spread)
  state "B-PER", "fixed": c ~ categorical, w ~ categorical, v ~ multivariate_gaussian, one ~ bump
  for k in [2, 0] {
    state s[k]: c ~ categorical(i), w ~ categorical, v ~ gaussian_mixture(2), one ~ gaussian(std=spread)
  }
  state pair[2]: c ~ categorical, w ~ categorical, v ~ gaussian(fixed std=[1, 3]), one ~ gaussian_mixture(3)
  silent gap
  fixed states -> gap: 1/3
  gap, states -> states
  gap -> end: 0.1
}"""


def round_trip(text, model):
    (checked,) = netc.parse(text).values()
    shown = show(checked, model.snapshot())
    again = netc.loads(shown, target="numpy")
    np.testing.assert_equal(again.snapshot(), {k: v for k, v in model.snapshot().items() if k[:4] != "fit/"})
    assert (again.states, again.edges, again.settings) == (model.states, model.edges, model.settings)
    (printed,) = netc.parse(shown).values()
    assert [edge.fixed for edge in printed.transitions] == [edge.fixed for edge in checked.transitions]
    assert {k: v.fixed for k, v in printed.params.items()} == {k: v.fixed for k, v in checked.params.items()}
    return again


@pytest.mark.parametrize("name", ["casino", "market", "profile", "hmm_tagger"])
def test_an_untrained_example(name):
    text = (EXAMPLES / f"{name}.net").read_text()
    round_trip(text, netc.loads(text, target="numpy"))


def test_a_trained_model_with_every_kind_of_name_and_tie():
    random, model = np.random.default_rng(0), netc.loads(AWKWARD, target="numpy")
    data = {
        "c": [("a, b", "line\nbreak", 7, -0.5, "?")[at] for at in random.integers(5, size=200)],
        "w": [('"', "\\", 3, "\x00", "rare")[at] for at in random.integers(5, size=200)],
        "v": random.normal(size=(200, 2)),
        "one": random.normal(size=200),
    }
    model.fit(data, iterations=3)
    assert round_trip(AWKWARD, model).log_likelihood(data) == model.log_likelihood(data)
