"""JAX's sides."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.case import Side
from benchmarks.networks import tagger
from benchmarks.networks.graphs import INPUTS, OUTPUTS, Graph
from benchmarks.networks.layers import Stack
from benchmarks.networks.task import EAGER_STEPS, RATE, Params, Task

Loss = Callable[..., Any]


class Trainer:
    def __init__(self, task: Task, loss: Loss) -> None:
        self.task, self.loss, self.optimiser = task, loss, getattr(optax, task.optimiser)(RATE)
        params = jax.tree.map(jnp.array, task.start())
        self.state = params, self.optimiser.init(params)

    def step(self, state: Any, batch: Any) -> tuple[Any, Any]:
        params, moments = state
        loss, grads = jax.value_and_grad(self.loss)(params, *batch)
        updates, moments = self.optimiser.update(grads, moments)
        return (optax.apply_updates(params, updates), moments), loss

    def stepping(self, label: str, batches: list[Any]) -> Side:
        step, batches = jax.jit(self.step, donate_argnums=0), jax.device_put(batches)

        def train(count: int) -> None:
            for batch in batches[:count]:
                self.state, _ = step(self.state, batch)
            jax.block_until_ready(self.state)

        return self.task.side(label, train, lambda: self.state[0], len(batches))

    def scanning(self, label: str, batches: Any, unroll: int = 1) -> Side:
        epoch = jax.jit(partial(jax.lax.scan, self.step, unroll=unroll), donate_argnums=0)
        first = cache(lambda count: jax.device_put([each[:count] for each in batches]))

        def train(count: int) -> None:
            self.state, _ = jax.block_until_ready(epoch(self.state, first(count)))

        return self.task.side(label, train, lambda: self.state[0], len(batches[0]))


def _batches(task: Task, steps: int) -> list[Any]:
    return [each.reshape(-1, task.batch, *each.shape[1:])[:steps] for each in (task.x, task.y)]


def _forms(task: Task, loss: Loss, label: str) -> Iterator[Side]:
    yield Trainer(task, loss).stepping(f"{label} jit", list(zip(*_batches(task, EAGER_STEPS), strict=True)))
    yield Trainer(task, loss).scanning(f"{label} scan", _batches(task, task.steps))


def _pool_by_window(x: Any) -> Any:
    return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")


def _pool_by_reshape(x: Any) -> Any:
    half = x.shape[1] // 2
    return x[:, : 2 * half, : 2 * half].reshape(len(x), half, 2, half, 2, -1).max((2, 4))


def logits(stack: Stack, params: Params, x: Any, pool: Callable[[Any], Any] = _pool_by_window) -> Any:
    activation = getattr(jax.nn, stack.activation)
    for name, conv in zip(stack.conv_names, stack.convs, strict=True):
        padding, layout = [(conv.padding, conv.padding)] * 2, ("NHWC", "HWIO", "NHWC")
        x = jax.lax.conv_general_dilated(
            x, params[f"{name}.weight"], (1, 1), padding, dimension_numbers=layout
        )
        x = activation(x + params[f"{name}.bias"])
        x = pool(x) if conv.pool else x
    x = x.reshape(len(x), -1)
    for name in stack.dense_names:
        x = x @ params[f"{name}.weight"] + params[f"{name}.bias"]
        x = x if name == stack.dense_names[-1] else activation(x)
    return x


def stack_sides(stack: Stack) -> Iterator[Side]:
    def loss(params: Params, x: Any, y: Any, pool: Any = _pool_by_window) -> Any:
        return optax.softmax_cross_entropy_with_integer_labels(logits(stack, params, x, pool), y).mean()

    task = stack.task()
    yield from _forms(task, loss, "JAX")
    if stack.convs:
        yield from _forms(task, partial(loss, pool=_pool_by_reshape), "JAX (pooling by reshape)")
    else:
        yield Trainer(task, loss).scanning("JAX scan, unrolled", _batches(task, task.steps), unroll=4)


def graph_sides(graph: Graph) -> Iterator[Side]:
    """Level by level, with nodes renumbered so that each level is one run of rows."""
    levels = graph.levels
    order = np.argsort(levels, kind="stable")
    place = np.argsort(order)
    targets, sources = place[graph.edges.T]
    bounds = np.searchsorted(levels[order], np.arange(1, levels.max() + 2))
    is_output = (order >= graph.first_output)[:, None]

    def loss(params: Params, x: Any, y: Any, dense: bool) -> Any:
        values = jnp.zeros((len(order), len(x)), x.dtype).at[:INPUTS].set(x.T)
        for low, high in pairwise(bounds):
            edges = np.flatnonzero((low <= targets) & (targets < high))
            weights, rows = params["weights"][edges], targets[edges] - low
            if dense:
                used, columns = np.unique(sources[edges], return_inverse=True)
                matrix = jnp.zeros((high - low, len(used)), x.dtype).at[rows, columns].set(weights)
                sums = matrix @ values[used]
            else:
                terms = values[sources[edges]] * weights[:, None]
                sums = jax.ops.segment_sum(terms, rows, high - low, indices_are_sorted=True)
            values = values.at[low:high].set(jnp.where(is_output[low:high], sums, jnp.tanh(sums)))
        return ((values[place[-OUTPUTS:]].T - y) ** 2).sum(1).mean()

    task = graph.task()
    yield from _forms(task, partial(loss, dense=False), "JAX by levels")
    yield from _forms(task, partial(loss, dense=True), "JAX by dense levels")


def _gru(params: Params, name: str, x: Any, real: Any, reverse: bool) -> Any:
    def cell(h: Any, step: Any) -> tuple[Any, Any]:
        drive, is_real = jnp.split(step[0], 3, -1), step[1]
        echo = jnp.split(h @ params[f"{name}.weight_hh"] + params[f"{name}.bias_hh"], 3, -1)
        reset, keep = jax.nn.sigmoid(drive[0] + echo[0]), jax.nn.sigmoid(drive[1] + echo[1])
        new = jnp.tanh(drive[2] + reset * echo[2])
        h = jnp.where(is_real[:, None], new + keep * (h - new), h)
        return h, h

    drives = x @ params[f"{name}.weight_ih"] + params[f"{name}.bias_ih"]
    return jax.lax.scan(cell, jnp.zeros_like(x[0]), (drives, real), reverse=reverse)[1]


def tagger_sides(task: Task) -> Iterator[Side]:
    def loss(params: Params, words: Any, tags: Any) -> Any:
        x, real = params[tagger.EMBEDDING][words], words >= 0
        states = [_gru(params, name, x, real, bool(at)) for at, name in enumerate(tagger.DIRECTIONS)]
        scores = jnp.concatenate(states, -1) @ params[f"{tagger.HEAD}.weight"] + params[f"{tagger.HEAD}.bias"]
        losses = optax.softmax_cross_entropy_with_integer_labels(scores, jnp.maximum(tags, 0))
        return jnp.where(real, losses, 0).sum() / task.batch

    def padded(sequences: list[Any]) -> Any:
        """Time first, to a multiple of eight steps: each length is compiled once."""
        length = -(-max(map(len, sequences)) // 8) * 8
        return np.stack([np.pad(each, (0, length - len(each)), constant_values=-1) for each in sequences], 1)

    batches = [(padded(words), padded(tags)) for words, tags in tagger.batches(task)]
    yield Trainer(task, loss).stepping("JAX jit, padded", batches)
