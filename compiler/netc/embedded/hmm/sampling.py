"""Draws a path through a model's edges."""

from __future__ import annotations

from bisect import bisect
from itertools import accumulate

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.topology import HmmTopology


def sample_path(
    topology: HmmTopology, probabilities: Array, length: int, random: np.random.Generator
) -> Array:
    """The emitting states of a walk from start that stops at end, or after `length` of them."""
    targets: list[list[int]] = [[] for _ in range(topology.nodes)]
    chances: list[list[float]] = [[] for _ in range(topology.nodes)]
    for edge in np.flatnonzero(probabilities).tolist():
        targets[topology.sources[edge]].append(int(topology.targets[edge]))
        chances[topology.sources[edge]].append(float(probabilities[edge]))
    thresholds = [list(accumulate(each[:-1])) for each in chances]
    path: list[int] = []
    node = topology.start
    while len(path) < length and targets[node]:
        for draw in random.random(min(length - len(path), 4096)).tolist():
            node = targets[node][bisect(thresholds[node], draw)]
            if node < topology.size:
                path.append(node)
            elif not targets[node]:
                break
    return np.array(path, np.int32)
