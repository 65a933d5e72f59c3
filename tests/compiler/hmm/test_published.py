"""Worked examples from the literature, to their printed digits."""

import math
from pathlib import Path

import numpy as np
import pytest

import netc
from support import TARGETS
from support.hmms import hmm, stacked, start_of

pytestmark = pytest.mark.parametrize("target", TARGETS)
EXAMPLES = Path(__file__).parents[3] / "examples"

# Durbin, Eddy, Krogh and Mitchison 1998, Biological Sequence Analysis, p. 57.
ROLLS = (
    "3151162464466442453113216311641521336251445436316566265666666511664531326512456366646316366631623264"
    "5523626666662515163122255544166656656356432436413151346514635341112641462625335636616366646623253441"
    "3661661163252562462255265252266435353336233121625364414432335163243633665562466662632666612355245242"
)
DICE = (
    "FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFLLLLLLLLLLLLLLLLLLFFFFFFFFFFFFLLLLLLLLLLLLLLLLLLLLLL"
    "LLLLLLLLLLLLFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFLLLLLLLLLLLLLFFFFFFFF"
    "FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFLLLLLLLLLLLLLLLLLLLFFFFFFFFFFF"
)
# Eisner 2002, An interactive spreadsheet for teaching the forward-backward algorithm.
ICE_CREAMS = "233232322313311121113121112332322"


def test_durbins_casino(target):
    path = netc.load(EXAMPLES / "casino.net", target=target).viterbi(ROLLS)
    assert "".join(name[0].upper() for name in path.names) == DICE
    assert path.segments()[:2] == [("fair", 0, 48), ("loaded", 48, 66)]


def test_wikipedias_fever(target):
    path = netc.load(EXAMPLES / "fever.net", target=target).viterbi(["normal", "cold", "dizzy"])
    assert path.names == ["Healthy", "Healthy", "Fever"]
    assert math.exp(path.log_prob) == pytest.approx(0.01512, rel=1e-12)


def test_eisners_ice_creams_with_their_end_state(target):
    model = hmm(
        """input eaten: {1, 2, 3}
        state C: eaten ~ categorical([0.7, 0.2, 0.1])
        state H: eaten ~ categorical([0.1, 0.2, 0.7])
        start -> C: 0.3, H: 0.7
        C -> C: 0.8, H: 0.1, end: 0.1
        H -> C: 0.1, H: 0.8, end: 0.1
        train baum_welch(smoothing=0, tolerance=0)""",
        target,
    )
    model.step(ICE_CREAMS)
    assert start_of(model).round(4).tolist() == [0.0597, 0.9403]
    assert model.transition_matrix().round(4).tolist() == [[0.8797, 0.1049], [0.0921, 0.8658]]
    model.fit(ICE_CREAMS, iterations=9)
    assert start_of(model).round(4).tolist() == [0, 1]
    assert model.transition_matrix().round(4).tolist() == [[0.9337, 0.0663], [0.0718, 0.865]]
    assert (1 - model.transition_matrix().sum(axis=1)).round(4).tolist() == [0, 0.0632]
    np.testing.assert_allclose(
        stacked(model, "eaten.probs"),
        [[0.6407, 0.1481, 0.2112], [0.00015, 0.5341, 0.4657]],
        rtol=0,
        atol=5e-5,
    )
