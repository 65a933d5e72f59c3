"""Irregular graphs of single neurons."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchmarks.networks.task import Array, Task, train_line

INPUTS, OUTPUTS, BATCH = 32, 10, 32


@dataclass(frozen=True)
class Graph:
    """Nodes count from the inputs, through the tanh neurons, to the linear outputs."""

    neurons: int
    edge_count: int

    @property
    def first_output(self) -> int:
        return INPUTS + self.neurons - OUTPUTS

    @cached_property
    def edges(self) -> Array:
        """Rows of (target, source), sorted. Every neuron is fed, and every node leads to an output."""
        rng, nodes = np.random.default_rng(0), INPUTS + self.neurons

        def edge_into(target: int) -> tuple[int, int]:
            return target, int(rng.integers(min(target, self.first_output)))

        edges = {edge_into(target) for target in range(INPUTS, nodes)}
        edges |= {(int(rng.integers(max(at + 1, INPUTS), nodes)), at) for at in range(self.first_output)}
        while len(edges) < self.edge_count:
            edges.add(edge_into(int(rng.integers(INPUTS, nodes))))
        return np.array(sorted(edges))

    @property
    def levels(self) -> Array:
        """The length of the longest path to each node."""
        levels = np.zeros(INPUTS + self.neurons, int)
        for target, source in self.edges:
            levels[target] = max(levels[target], levels[source] + 1)
        return levels

    @property
    def source(self) -> str:
        hidden = self.neurons - OUTPUTS
        families = {"x": INPUTS, "h": hidden, "y": OUTPUTS}
        names = [f"{family}[{at}]" for family, size in families.items() for at in range(size)]
        lines = [f"input x: [{INPUTS}]", f"neuron h[{hidden}]: tanh", f"neuron y[{OUTPUTS}]: identity"]
        lines += [f"{names[source]} -> {names[target]}" for target, source in self.edges]
        lines += ["output y", "loss squared_error(y)", train_line("adam", BATCH)]
        return "\n".join(["network Graph {", *lines, "}"])

    def task(self, steps: int = 100) -> Task:
        rng = np.random.default_rng(0)
        x, y = (rng.standard_normal((steps * BATCH, size), np.float32) for size in (INPUTS, OUTPUTS))
        return Task(self.source, BATCH, "adam", x, y)
