"""Each way to store edges, with several blocks, checkpoints and threads, against plain log space."""

from unittest.mock import Mock

import numpy as np
import pytest

import netc
from netc.embedded.hmm import evidence
from netc.embedded.hmm.in_numpy import NumpyRecursions
from netc.embedded.hmm.layer import HmmLayer
from netc.embedded.hmm.numba_target import layouts
from netc.embedded.hmm.numba_target.in_numba import NumbaRecursions
from netc.embedded.hmm.topology import HmmTopology
from netc.hmm.topology import Topology
from support import TARGETS
from support.hmms import hmm, in_log_space, start_of

SHAPES = {
    "small": ("DenseLayout", "state s[5]; states -> states"),
    "panels": ("DenseLayout", "state s[75]; states -> states"),
    "left-to-right": (
        "BandLayout",
        "state s[70]; start -> s[0]; for i in range(70) { s[i] -> s[i : i + 3] }",
    ),
    "scattered": (
        "TableLayout",
        "state s[150]; for i in range(150) { s[i] -> s[(i * i + 1) % 50], s[50 + (7 * i) % 100] }",
    ),
}


def recursions_of(body, target):
    topology = Topology(netc.parse(f"hmm T {{ {body} }}")["T"])
    tables = HmmTopology(topology.states, topology.silent, topology.edges)
    if target == "numpy":
        return NumpyRecursions(tables)
    return NumbaRecursions(tables, getattr(layouts, topology.layout))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_layout_follows_the_edges(shape):
    layout, body = SHAPES[shape]
    assert Topology(netc.parse(f"hmm T {{ {body} }}")["T"]).layout == layout


@pytest.mark.parametrize("spread", [1, 400], ids=["mild", "losing"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("target", TARGETS)
def test_blocks_and_checkpoints_change_nothing(target, shape, spread, monkeypatch):
    random, recursions = np.random.default_rng(spread), recursions_of(SHAPES[shape][1], target)
    topology, size = recursions.topology, recursions.topology.size
    # The longest sequence takes six blocks, and the records of only a few fit.
    recursions.block_rows, recursions.members = 16, lambda steps, threads: 2
    monkeypatch.setattr(evidence, "HMM_RECORD_BYTES", 40 * size * (16 if spread == 1 else 1))
    probabilities = random.uniform(0.1, 1, len(topology.sources)) ** min(spread, 200)
    probabilities /= np.bincount(topology.sources, probabilities)[topology.sources]
    weights = np.zeros((topology.nodes, topology.nodes))
    weights[topology.sources, topology.targets] = probabilities
    start, matrix, lengths = (
        weights[topology.start, :size],
        weights[:size, :size],
        np.array([3, 90, 1, 7, 32, 5]),
    )
    scores = random.normal(0, spread, (lengths.sum(), size))

    layer = HmmLayer(recursions)
    totals, posterior, counts = layer.smooth(scores, lengths, probabilities)
    path = layer.path(scores, lengths, probabilities).astype(int)
    np.testing.assert_allclose(layer.log_partition(scores, lengths, probabilities), totals, rtol=1e-13)
    for at, steps in enumerate(np.split(np.arange(len(scores)), lengths.cumsum()[:-1])):
        total, wanted, moves = in_log_space(start, matrix, scores[steps])
        assert totals[at] == pytest.approx(total, rel=1e-12)
        np.testing.assert_allclose(posterior[steps], wanted, atol=1e-9)
        uses = np.vstack([moves, wanted[0]])[topology.sources, topology.targets]
        np.testing.assert_allclose(counts[at], uses, atol=1e-8)
        with np.errstate(divide="ignore"):
            best, logs, own = np.log(start) + scores[steps[0]], np.log(matrix), path[steps]
        for row in scores[steps[1:]]:
            best = (best[:, None] + logs).max(axis=0) + row
        found = np.log(start[own[0]]) + logs[own[:-1], own[1:]].sum() + scores[steps, own].sum()
        assert found == pytest.approx(best.max(), rel=1e-12)


@pytest.mark.parametrize(("stay", "most"), [(0.6, 1.1), (1 - 1e-12, 2)], ids=["merging", "apart"])
@pytest.mark.parametrize("target", TARGETS)
def test_a_path_longer_than_the_record_is_computed_again_only_until_paths_merge(
    target, stay, most, monkeypatch
):
    scores, paths, calls = np.random.default_rng(3).normal(0, 0.1 if most == 2 else 1, (3200, 5)), [], []
    scores[-3:, 4] += 9
    for budget in (2**20, 16 * 8 * 20):
        monkeypatch.setattr(evidence, "HMM_RECORD_BYTES", budget)
        recursions = recursions_of(SHAPES["small"][1], target)
        forward, topology = recursions.forward, recursions.topology
        recursions.block_rows, recursions.forward = 16, Mock(side_effect=forward)
        probabilities = np.where(topology.sources == topology.targets, stay, (1 - stay) / 4)
        paths.append(HmmLayer(recursions).path(scores, np.array([3200]), probabilities))
        calls.append(recursions.forward.call_count)
    np.testing.assert_array_equal(*paths)
    assert calls[0] < calls[1] <= most * calls[0]


@pytest.mark.parametrize("target", TARGETS)
def test_silent_states_of_a_long_profile_equal_the_edges_that_they_stand_for(target):
    model = hmm(
        """state match[40], insert[40]; silent skip[39]
        start -> match[0]
        for i in range(40) { match[i], insert[i] -> insert[i]: 0.05 }
        for i in range(39) { match[i], insert[i] -> match[i + 1], skip[i]: 1e-5 }
        for i in range(38) { skip[i] -> match[i + 2], skip[i + 1]: 1e-5 }
        match[39], insert[39], skip[38] -> match[0]""",
        target,
    )
    scores = np.random.default_rng(0).normal(0, 30, (60, 80))
    total, posterior, _ = in_log_space(start_of(model), model.transition_matrix(), scores)
    assert model.log_likelihood(scores=scores) == pytest.approx(total, rel=1e-12)
    np.testing.assert_allclose(model.posterior(scores=scores), posterior, atol=1e-10)


@pytest.mark.parametrize(
    ("stay", "clear"),
    [(0.6, slice(0)), (1 - 1e-9, slice(0)), (1 - 1e-9, slice(None, 2000)), (1 - 1e-9, slice(1000, None))],
    ids=["forgets", "remembers", "remembers-backwards", "remembers-forwards"],
)
@pytest.mark.parametrize("threads", [2, 3])
def test_threads_may_share_one_sequence_whether_or_not_their_guesses_hold(threads, stay, clear):
    body = f"""input x; state A: x ~ gaussian(0, 1); state B: x ~ gaussian(0.1, 1)
    A -> A: {stay!r}, B; B -> B: {stay!r}, A"""
    x = np.random.default_rng(0).normal(0.04, 1, 3000)
    x[clear] *= 100
    x[1990:2600] += 0.1
    results = []
    for model in hmm(body, "numba"), hmm(body, "numba"):
        model.threads = threads if results else 1
        path = model.viterbi(x)
        results.append(
            [path.indices, path.log_prob, model.log_likelihood(x), model.posterior(x), model.step(x)]
        )
        results[-1] += model.params.values()
    for alone, together in zip(*results, strict=True):
        np.testing.assert_allclose(together, alone, rtol=1e-10, atol=1e-11)


@pytest.mark.parametrize("target", TARGETS)
def test_more_equal_paths_than_a_float_can_count(target):
    ladder = "for i in range(1100) { left[i], right[i] -> left[i + 1], right[i + 1] }"
    body = f"""state A, B; silent left[1101], right[1101]; {ladder}
    start -> A, B; A -> left[0], right[0]; left[1100], right[1100] -> A; B -> B"""
    scores = np.array([[0, -500], [-1, 0], [-2, 0]])
    assert hmm(body, target).log_likelihood(scores=scores) == pytest.approx(np.log(0.5) - 3, rel=1e-11)
    scores = np.tile([0, 0, -1], (2500, 1))
    model = hmm("state A, B, C; A, B -> A, B; C -> C", target)
    assert model.log_likelihood(scores=scores) == pytest.approx(np.log(2 / 3), rel=1e-9)
