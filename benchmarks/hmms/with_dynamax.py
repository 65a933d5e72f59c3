"""dynamax's recursions in one jitted float64 function, with the data already on the device.

Sequences of one length go through `vmap` together, so nothing is padded. Transitions are counted by one
matrix product, which is faster than dynamax's own scan. The filter gets its matrix already transposed, or
XLA would transpose it at every step, which is eight times slower at 256 states.
"""

from collections import defaultdict

import jax
import jax.numpy as jnp
import numpy as np
from dynamax.hidden_markov_model import hmm_filter, hmm_posterior_mode
from dynamax.hidden_markov_model.inference import hmm_backward_filter

from benchmarks.case import Side
from benchmarks.hmms.task import ITERATIONS, Job, Task


def _chain(given, x):
    if "probs" in given:
        scores = jnp.log(given["probs"]).T[x]
    else:
        precision = given["std"] ** -2
        constant = (given["mean"] ** 2 * precision + jnp.log(2 * jnp.pi / precision)).sum(axis=1)
        scores = x @ (given["mean"] * precision).T - (x**2 @ precision.T + constant) / 2
    return given["start"], given["matrix"], scores


def _each(function, batches):
    return [
        jax.vmap(function)(x) if len(x) > 1 else jax.tree.map(lambda a: a[None], function(x[0]))
        for x in batches
    ]


def _viterbi(given, batches):
    return _each(lambda x: hmm_posterior_mode(*_chain(given, x)), batches)


def _filter(given, x):
    start, matrix, scores = _chain(given, x)
    turned = jax.lax.optimization_barrier(matrix.T)
    return hmm_filter(start, None, scores, lambda step: turned.T)


def _likelihood(given, batches):
    return sum(each.sum() for each in _each(lambda x: _filter(given, x).marginal_loglik, batches))


def _two_filters(given, x):
    found, (_, later) = _filter(given, x), hmm_backward_filter(*_chain(given, x)[1:])
    posterior = found.filtered_probs * later
    return found.filtered_probs, found.predicted_probs, posterior / posterior.sum(axis=1, keepdims=True)


def _update(given, batches):
    first = moves = 0
    weights = []
    for filtered, predicted, posterior in _each(lambda x: _two_filters(given, x), batches):
        ratios = jnp.where(predicted > 0, posterior / predicted, 0)
        moves += jnp.einsum("nti,ntj->ij", filtered[:, :-1], ratios[:, 1:]) * given["matrix"]
        first += posterior[:, 0].sum(axis=0)
        weights.append(posterior.reshape(-1, len(first)))
    weights, x = jnp.concatenate(weights), jnp.concatenate([x.reshape(-1, *x.shape[2:]) for x in batches])
    chain, visits = (
        {"start": first / first.sum(), "matrix": moves / moves.sum(1)[:, None]},
        weights.sum(0)[:, None],
    )
    if "probs" in given:
        return chain | {"probs": jax.ops.segment_sum(weights, x, given["probs"].shape[1]).T / visits}
    mean = weights.T @ x / visits
    return chain | {"mean": mean, "std": jnp.sqrt(weights.T @ x**2 / visits - mean**2)}


def _baum_welch(given, batches):
    return jax.lax.fori_loop(0, ITERATIONS, lambda _, given: _update(given, batches), given)


def side(task: Task, job: Job) -> Side:
    rows = defaultdict(list)
    for row, x in enumerate(task.data):
        rows[len(x)].append(row)
    compiled = jax.jit({"viterbi": _viterbi, "likelihood": _likelihood, "baum-welch": _baum_welch}[job])
    with jax.enable_x64():
        batches = [np.stack([task.data[row] for row in own]) for own in rows.values()]
        arguments = jax.device_put((task.parameters, batches))

    def run():
        with jax.enable_x64():
            return jax.block_until_ready(compiled(*arguments))

    def check():
        found = jax.device_get(run())
        if job == "viterbi":
            paths = {
                row: path
                for own, each in zip(rows.values(), found, strict=True)
                for row, path in zip(own, each, strict=True)
            }
            return task.path_score([paths[row] for row in range(len(paths))])
        return (
            found
            if job == "likelihood"
            else np.concatenate([found[name].ravel() for name in ("matrix", *task.arguments)])
        )

    return Side("dynamax jit", check, run, task.units(job), slow_to_compile=len(rows) > 1)
