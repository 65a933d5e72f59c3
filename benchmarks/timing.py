"""Runs one race fairly."""

import gc
import time
from dataclasses import dataclass

import numpy as np

from benchmarks.case import Case, Side

ROUND_SECONDS = 0.06
HOPELESS = 3
"""A peer this many times slower than the best one after two rounds sits out the rest."""


@dataclass(frozen=True)
class Result:
    case: Case
    ours: list[float]
    """Seconds per unit, in each round."""
    peers: dict[str, list[float]]
    difference: float
    """The largest relative difference between our numbers and a peer's."""

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=lambda label: min(self.peers[label]))

    @property
    def ratio(self) -> float:
        """Of each side's best round: whatever else the machine does can only add to a time."""
        return min(self.peers[self.fastest_peer]) / min(self.ours)

    @property
    def spread(self) -> tuple[float, float]:
        """The lowest and the highest ratio of a single round."""
        ratios = [peer / ours for peer, ours in zip(self.peers[self.fastest_peer], self.ours, strict=False)]
        return min(ratios), max(ratios)


def race(case: Case, peers: list[Side], rounds: int) -> Result:
    ours = case.ours()
    expected = np.asarray(ours.check(), np.float64)
    difference = max((_difference(case, expected, peer) for peer in peers), default=0.0)
    result = Result(case, [], {peer.label: [] for peer in peers}, difference)
    for number in range(rounds):
        if number == 2 and peers:
            best = min(min(times) for times in result.peers.values())
            peers = [peer for peer in peers if min(result.peers[peer.label]) < HOPELESS * best]
        turns = [(ours, result.ours), *((peer, result.peers[peer.label]) for peer in peers)]
        for side, times in turns[:: -1 if number % 2 else 1]:
            times.append(seconds_per_unit(side))
    return result


def _difference(case: Case, ours: np.ndarray, peer: Side) -> float:
    theirs = np.asarray(peer.check(), np.float64)
    if ours.shape != theirs.shape:
        raise AssertionError(f"{case.name}: we give {ours.shape} numbers and {peer.label} {theirs.shape}")
    difference = float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))
    if not difference <= case.tolerance:
        raise AssertionError(f"{case.name}: {peer.label} computed something else ({difference:.2g} apart)")
    return difference


def seconds_per_unit(side: Side) -> float:
    _wait_for_idle_threads()
    side.run()  # Compiles, wakes the side's threads and refills the processor's caches.
    gc.disable()
    try:
        calls, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < ROUND_SECONDS:
            side.run()
            calls += 1
    finally:
        gc.enable()
    return elapsed / calls / side.units


def _wait_for_idle_threads() -> None:
    """OpenMP, BLAS and ONNX Runtime spin after their work, which would take a core from the next side."""
    for _ in range(200):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.001:
            return
