"""A random HMM and sequences sampled from it, in a form that every side can read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

Job = Literal["viterbi", "baum-welch", "likelihood"]

ITERATIONS = 2
"""Baum-Welch updates in one run, each side starting from the same parameters."""


@dataclass(frozen=True)
class Task:
    states: int
    steps: int
    """Of the one sequence; or with more `sequences`, the most in each."""
    sequences: int = 1
    symbols: int = 16
    dimensions: int = 0
    """Of a Gaussian with independent components, which then takes the place of the symbols."""
    left_to_right: bool = False
    seed: int = 0

    @cached_property
    def parameters(self) -> dict[str, np.ndarray]:
        random, size = np.random.default_rng(self.seed), self.states
        if self.left_to_right:
            leave = random.uniform(1, 2, size - 1) * size / self.steps
            start, matrix = np.eye(size)[0], np.diag([*(1 - leave), 1]) + np.diag(leave, 1)
        else:
            start = random.dirichlet(np.full(size, 5))
            matrix = (np.eye(size) + random.dirichlet(np.full(size, 5), size)) / 2
        if self.dimensions:
            shape = size, self.dimensions
            emission = {"mean": random.normal(size=shape), "std": random.uniform(0.7, 1.4, shape)}
        else:
            emission = {"probs": random.dirichlet(np.full(self.symbols, 2), size)}
        return {"start": start, "matrix": matrix, **emission}

    @property
    def arguments(self) -> tuple[str, ...]:
        return ("mean", "std") if self.dimensions else ("probs",)

    @property
    def text(self) -> str:
        kind = f"[{self.dimensions}]" if self.dimensions else f"classes({self.symbols})"
        chain = f"start -> s[0]; for i in range({self.states}) {{ s[i] -> s[i : i + 2] }}"
        return f"""hmm Task {{
            input x: {kind}
            state s[{self.states}]: x ~ {"gaussian" if self.dimensions else "categorical"}
            {chain if self.left_to_right else "start, s -> s"}
        }}"""

    @cached_property
    def data(self) -> list[np.ndarray]:
        random, given = np.random.default_rng([self.seed, 1]), self.parameters
        lengths = random.integers(1, self.steps + 1, self.sequences) if self.sequences > 1 else [self.steps]
        thresholds, path = np.vstack([given["matrix"], given["start"]]).cumsum(axis=1)[:, :-1], []
        for length in lengths:
            state = self.states
            for draw in random.random(length):
                path.append(state := thresholds[state].searchsorted(draw))
        if self.dimensions:
            x = random.normal(given["mean"][path], given["std"][path])
        else:
            x = (given["probs"].cumsum(axis=1)[path, :-1] < random.random((len(path), 1))).sum(axis=1)
        return np.split(x, np.cumsum(lengths)[:-1])

    def units(self, job: Job) -> int:
        return sum(map(len, self.data)) * (ITERATIONS if job == "baum-welch" else 1)

    def path_score(self, paths: list[np.ndarray]) -> float:
        """Paths are compared by their probability, since exact ties are common."""
        given, total = self.parameters, 0.0
        for x, path in zip(self.data, map(np.asarray, paths), strict=True):
            total += np.log(given["start"][path[0]]) + np.log(given["matrix"][path[:-1], path[1:]]).sum()
            if self.dimensions:
                std = given["std"][path]
                total -= (np.log(std * np.sqrt(2 * np.pi)) + ((x - given["mean"][path]) / std) ** 2 / 2).sum()
            else:
                total += np.log(given["probs"][path, x]).sum()
        return total
