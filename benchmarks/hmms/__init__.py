"""Hidden Markov models, beside hmmlearn and dynamax."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module

import numpy as np

from benchmarks.case import Case, Side
from benchmarks.hmms.task import Job, Task

_TITLES = {"viterbi": "Viterbi", "baum-welch": "Baum-Welch iteration", "likelihood": "log-likelihood"}


def _side(module: str, *args: object) -> Side:
    return import_module(f"{__name__}.{module}").side(*args)


def _case(job: Job, name: str, title: str, task: Task, target: float) -> Case:
    edges = 2 * task.states if task.left_to_right else task.states**2
    return Case(
        name=f"{job}-{name}",
        title=f"{_TITLES[job]}, {title}",
        unit="step",
        target=target,
        ours=lambda: _side("with_netc", task, job),
        peers=lambda: [_side(peer, task, job) for peer in ("with_hmmlearn", "with_dynamax")],
        # dynamax raises probabilities to at least 1e-15, which shows in a left-to-right model.
        tolerance=1e-5 if task.left_to_right else 1e-8,
        operations=2 * edges * (3 if job == "baum-welch" else 1),
        precision="float64",
    )


def _steps(states: int) -> int:
    """A million for the smallest models, and for large ones enough to give each state some data."""
    return max(100_000_000 // (states**2 + 96), 12 * states)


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
        ("left-to-right", "left-to-right, 500 states", Task(500, 1500, left_to_right=True), (50, 20)),
    ]:
        yield _case("viterbi", name, title, task, decoding)
        yield _case("baum-welch", name, title, task, training)


def _on_numpy(job: Job, states: int) -> Case:
    task = Task(states, 5000)
    return replace(
        _case(job, f"{states}-numpy", f"{states} states, NumPy target", task, 1 / 1.2),
        ours=lambda: _side("with_netc", task, job, "numpy"),
        peers=lambda: [_side("by_hand", task, job)],
        group="numpy",
    )


CASES = [*_cases(), *(_on_numpy(job, states) for job in _TITLES for states in (2, 32))]


def sweep(rng: np.random.Generator) -> Case:
    """A random job on a random shape, of 3 to 300 states."""
    states, dimensions = round(3 * 100 ** rng.random()), int(rng.choice([0, 0, 1, 3, 7, 20]))
    sequences, steps = int(rng.choice([1, 1, 6])), max(_steps(states) // (2 + dimensions // 2), 12 * states)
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
