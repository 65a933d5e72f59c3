"""Hidden Markov models, beside hmmlearn and dynamax."""

from collections.abc import Iterator
from importlib import import_module

import numpy as np

from benchmarks.case import Case, Side
from benchmarks.hmms.task import Job, Task

_TITLES = {"viterbi": "Viterbi", "baum-welch": "Baum-Welch iteration", "likelihood": "log-likelihood"}


def _side(module: str, task: Task, job: Job) -> Side:
    return import_module(f"{__name__}.with_{module}").side(task, job)


def _case(job: Job, name: str, title: str, task: Task, target: float) -> Case:
    edges = 2 * task.states if task.left_to_right else task.states**2
    return Case(
        name=f"{job}-{name}",
        title=f"{_TITLES[job]}, {title}",
        unit="step",
        target=target,
        ours=lambda: _side("netc", task, job),
        peers=lambda: [_side(peer, task, job) for peer in ("hmmlearn", "dynamax")],
        # dynamax treats probabilities under 1e-8 as zero, which shows in a left-to-right model.
        tolerance=1e-5 if task.left_to_right else 1e-8,
        operations=2 * edges * (3 if job == "baum-welch" else 1),
        precision="float64",
    )


def _steps(states: int) -> int:
    """About as many as the peers take a twentieth of a second to decode."""
    return max(40_000_000 // (states**2 + 100), 2000)


def _cases() -> Iterator[Case]:
    targets: dict[Job, tuple[float, ...]] = {
        "viterbi": (5, 5, 5, 5),
        "baum-welch": (3, 4, 4, 3),
        "likelihood": (2, 2, 2, 2),
    }
    for job, ratios in targets.items():
        for states, ratio in zip((2, 8, 32, 256), ratios, strict=True):
            yield _case(job, str(states), f"{states} states", Task(states, _steps(states)), ratio)
    for name, title, task, (decoding, training) in [
        ("gaussian", "Gaussian, 8 states, 13 dimensions", Task(8, 100_000, dimensions=13), (3, 4)),
        ("short", "2,000 sequences of 1 to 24 steps, 17 states", Task(17, 24, sequences=2000), (10, 10)),
        ("left-to-right", "left-to-right, 500 states", Task(500, 2000, left_to_right=True), (50, 20)),
    ]:
        yield _case("viterbi", name, title, task, decoding)
        yield _case("baum-welch", name, title, task, training)


CASES = list(_cases())


def sweep(rng: np.random.Generator) -> Case:
    """A random job on a random shape, of 3 to 300 states."""
    states, dimensions = round(3 * 100 ** rng.random()), int(rng.choice([0, 0, 1, 3, 7, 20]))
    sequences, steps = int(rng.choice([1, 1, 6])), _steps(states) // (1 + dimensions // 3)
    # With too little data for its states a fit collapses, and each side guards against that in its own way.
    steps = max(steps, 30 * states)
    task = Task(
        states,
        2 * steps // (sequences + 1),
        sequences,
        int(rng.integers(2, 40)),
        dimensions,
        seed=int(rng.integers(2**31)),
    )
    emits = f"{dimensions} Gaussian dimensions" if dimensions else f"{task.symbols} symbols"
    title = f"{states} states, {emits}, {sequences} sequence{'s' * (sequences > 1)}"
    return _case(rng.choice(list(_TITLES)), str(states), title, task, 0.9)
