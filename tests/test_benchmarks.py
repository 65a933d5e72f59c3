"""The harness's own logic. Nothing here depends on a time."""

import numpy as np
import pytest
from benchmarks import networks, report, timing
from benchmarks.case import Case, Side
from benchmarks.networks import by_hand
from benchmarks.networks.graphs import Graph


def race(*numbers):
    ours, *peers = [Side(f"side {at}", lambda n=n: n, list, 1) for at, n in enumerate(numbers)]
    return timing.race(Case("case", "title", "step", 2, lambda: ours, list, 0.01), peers, rounds=0)


def test_a_peer_that_computes_something_else_stops_the_race():
    assert race([3, 4], [3, 4.01]).difference == pytest.approx(0.002, rel=0.01)
    for other in [3, 4.1], [3, np.nan], [[3, 4]]:
        with pytest.raises(AssertionError, match="side 2"):
            race([3, 4], [3, 4], other)


def test_the_ratio_is_against_the_fastest_peer(tmp_path):
    case = race([1]).case
    results = [timing.Result(case, [1, 1, 2], {"slow": [90, 90], "fast": [n, n, n]}, 0) for n in (1, 16)]
    records = [report.race_record(result) for result in results]
    assert [(each["ratio"], each["spread"], each["met"]) for each in records] == [
        (1, (0.5, 1), False),
        (16, (8, 16), True),
    ]
    assert report.summary(records) == {"main": {"cases": 2, "geometric_mean": pytest.approx(4), "worst": 1}}
    report.chart(records, tmp_path / "chart.svg")
    assert "16.0x fast" in (tmp_path / "chart.svg").read_text()


@pytest.mark.parametrize("stack", [networks.TINY, networks.SMALL])
def test_hand_written_numpy_trains_as_we_do(stack):
    (peer,) = by_hand.stack_sides(stack, 1)
    theirs, ours = peer.check(), stack.task().ours("numpy").check()
    assert np.linalg.norm(theirs - ours) < 1e-3 * np.linalg.norm(ours)


def test_the_random_graph_is_what_its_title_says():
    model = Graph(100, 1000).task().model()
    assert (len(model.edges), len({target for _, target in model.edges})) == (1000, 100)
