"""The network cases. Peers are imported only when they are raced."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.case import Case, Side
from benchmarks.networks import by_hand, inference, tagger
from benchmarks.networks.graphs import BATCH, Graph
from benchmarks.networks.layers import Conv, Stack
from benchmarks.networks.task import EAGER_STEPS, TOLERANCE

TINY = Stack((64,), (32, 10), batch=1, optimiser="sgd")
SMALL = Stack((20,), (64, 64, 2), batch=32)
MNIST = Stack((784,), (128, 10), batch=64)
WIDE = Stack((784,), (1024, 1024, 10), batch=256)
CNN = Stack((13, 13, 1), (10,), batch=32, convs=(Conv(8, 3), Conv(16, 3, pool=False)))
LENET = Stack((28, 28, 1), (120, 84, 10), batch=64, convs=(Conv(6, 5, padding=2), Conv(16, 5)))
SERVED = Stack((20,), (64, 64, 8), batch=1)


def _training(name: str, stack: Stack, target: float, title: str = "") -> Case:
    def peers() -> Iterator[Side]:
        from benchmarks.networks import with_jax, with_torch

        yield from with_jax.stack_sides(stack)
        yield from with_torch.stack_sides(stack)

    title = title or stack.title
    return Case(name, title, "step", target, lambda: stack.task().ours(), peers, TOLERANCE, stack.operations)


def _graph(graph: Graph) -> Case:
    def peers() -> Iterator[Side]:
        from benchmarks.networks import with_jax

        return with_jax.graph_sides(graph)

    title = f"{graph.neurons:,} neurons, {graph.edge_count:,} random edges, batch {BATCH}"
    operations = 6 * BATCH * graph.edge_count
    return Case("graph", title, "step", 20, lambda: graph.task().ours(), peers, TOLERANCE, operations)


def _one_example(stack: Stack) -> Iterator[Case]:
    case = Case(
        "one-example",
        f"one example through {stack.title.partition(',')[0]}",
        "call",
        target=4,
        ours=lambda: inference.ours(stack, "numba"),
        peers=lambda: inference.peers(stack),
        tolerance=1e-5,
        operations=2 * sum(stack.multiply_adds),
    )
    yield case
    yield replace(
        case,
        name="numpy-one-example",
        title=f"NumPy target: {case.title}",
        group="numpy",
        target=1 / 1.2,
        ours=lambda: inference.ours(stack, "numpy"),
        peers=lambda: inference.hand_written(stack),
    )


def _numpy_target(name: str, stack: Stack) -> Iterator[Case]:
    def ours() -> Side:
        task = stack.task()
        return task.ours("numpy", steps=min(task.steps, 5 * EAGER_STEPS))

    def eager() -> Iterator[Side]:
        from benchmarks.networks import with_torch

        return with_torch.stack_sides(stack, compiled=False)

    case = replace(_training(f"numpy-{name}", stack, 1 / 1.2, f"NumPy target: {stack.title}"), ours=ours)
    yield replace(case, group="numpy", peers=lambda: by_hand.stack_sides(stack, 5 * EAGER_STEPS))
    yield replace(case, name=f"eager-{name}", group="eager", target=1, peers=eager)


def _own_block() -> Case:
    own = replace(SMALL, activation="swish", blocks="block swish(x) { return x * sigmoid(x) }")
    standard = replace(SMALL, activation="silu")
    case = _training("swish", own, 1 / 1.1, "a user's swish against the prelude's silu")
    return replace(case, group="blocks", peers=lambda: [standard.task().ours(label="silu")])


def cases(tokens: Path | None = None) -> Iterator[Case]:
    yield _training("tiny", TINY, 3)
    yield _training("small", SMALL, 2.5)
    yield _training("mnist", MNIST, 1.4)
    yield _training("cnn", CNN, 5, "13x13 CNN (8 and 16 channels), batch 32")
    yield _training("lenet", LENET, 2.5, "LeNet-5, batch 64")
    yield _training("wide", WIDE, 1)
    yield _graph(Graph(1000, 10_000))
    yield from tagger.cases(tokens)
    yield from _one_example(SERVED)
    for name, stack in {"tiny": TINY, "small": SMALL, "mnist": MNIST}.items():
        yield from _numpy_target(name, stack)
    yield _own_block()


def sweep(rng: np.random.Generator) -> Case:
    """A random classifier. Sizes are uniform in their logarithm, and one in three has convolutions."""

    def size(low: int, high: int) -> int:
        return round(low * (high / low) ** rng.random())

    stack = Stack(
        (size(4, 800),),
        (*(size(8, 400) for _ in range(rng.integers(1, 4))), size(2, 30)),
        batch=size(1, 256),
        activation=str(rng.choice(["relu", "tanh", "sigmoid"])),
        optimiser=str(rng.choice(["adam", "adam", "sgd"])),
    )
    if rng.random() < 1 / 3:
        side = size(12, 32)
        first = Conv(size(4, 24), int(rng.choice([3, 5])), padding=int(rng.integers(2)))
        convs = (first, Conv(size(6, 40), 3, pool=bool(rng.integers(2))))
        stack = replace(
            stack, shape=(side, side, int(rng.choice([1, 3]))), convs=convs, widths=stack.widths[-2:]
        )
    return _training("random", stack, 0.9)
