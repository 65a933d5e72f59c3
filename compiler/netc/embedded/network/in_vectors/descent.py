"""The training loop as one kernel: batches, chunks, gradients and updates, with no Python in between."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from netc.embedded.functions import noise_key
from netc.embedded.network.in_vectors.passes import ChunkRun, ExampleChunk, KernelPass, Workspace
from netc.embedded.network.in_vectors.update import UpdatePlan, Updater
from netc.embedded.vector.control import loop, loop_while, when
from netc.embedded.vector.jit import compiled
from netc.embedded.vector.memory import Buffer, scratch_buffer
from netc.embedded.vector.team import meet, subnormals_flushed
from netc.embedded.vector.tile import Variable


def fetch_chunk(count: int, examples: Any, first: Any, stop: Any, scale: Any, seed: Any) -> ExampleChunk:
    order, ids, weights = examples
    rows, shares, keys = (scratch_buffer(count, each) for each in (np.int64, weights.dtype, np.uint32))
    for n in loop(count):
        at = np.minimum(first + n, stop - 1)
        rows[n] = order[at]
        shares[n] = np.where(first + n < stop, weights[at] * scale, 0)
        keys[n] = noise_key(seed.astype(np.uint32), ids[at])
    return ExampleChunk(count, rows, shares, keys)


@cache
def descent_kernel(which: KernelPass, plan: UpdatePlan, count: int) -> Any:
    """Deals each batch out to the plan's parts, `count` examples at a time. Returns the count of updates.

    The members of a team divide the parts, and then the weights, between them, so the result does not
    depend on how many they are. With no steps, it only adds up the gradients.

    Where the plan says so, the large gradients are never stored. Each member forms its rows of them from what
    all the chunks kept, and moves those weights on the spot, so far less passes between the members' caches.
    """
    spacing = which.kept * count

    def descend(
        work: Buffer, team: Any, state: Any, settings: Any, data: Any, schedule: Any, shared: Any
    ) -> Any:
        # A lone member is known while tracing, which spares it every division of the work.
        team = team if plan.parts > 1 else (None, 0, 1)
        (_, member, members), (kept, losses) = team, shared
        examples, rates, batch, steps, earlier, seed = schedule
        updater, updates, order = Updater(plan, state, settings, team), Variable(earlier), examples[0]

        def workspace(slot: Any) -> Workspace:
            return Workspace(
                work, which.fixed, count, Workspace(kept.part(slot * spacing, spacing), 0, count)
            )

        def add_gradients(start: Any, stop: Any, number: Any, counts_loss: Any) -> None:
            scale = 1 / np.where(steps > 0, stop - start, 1).astype(work.dtype)
            for part in loop(member, plan.parts, members):
                gradient = updater.part(part)
                for first in loop(start + part * count, stop, plan.parts * count):
                    chunk = fetch_chunk(count, examples, first, stop, scale, seed + updates)
                    own = workspace((first - start) // count if plan.in_place else part)
                    which.body(updater.weights, gradient, own, data, chunk)
                    if which.products and not plan.in_place:
                        which.products(updater.weights, gradient, own, data, ChunkRun(count))
                losses[part * rates.size + number] += np.where(counts_loss, gradient[plan.size] / scale, 0)
                gradient[plan.size] = 0

        def update(start: Any, stop: Any, rate: Any) -> Any:
            descending = updater.descending(updates + 1, rate)
            if which.products and plan.in_place:
                run = ChunkRun(count, (stop - start + count - 1) // count, spacing, member, members)
                which.products(updater.weights, descending, workspace(0), data, run)
            return updater.step(
                descending, lambda source: (data[source][order[n]] for n in loop(start, stop))
            )

        def train_on(number: Any) -> None:
            start, stop = number * batch, np.minimum(number * batch + batch, order.size)
            step = Variable(0)
            for _ in loop_while(lambda: step < np.maximum(steps, 1)):
                add_gradients(start, stop, number, step == 0)
                step.set(step + 1)
                with when(steps > 0):
                    meet(*team)
                    moved = update(start, stop, rates[number])
                    meet(*team)
                    updates.set(updates + moved)
                    with when(~moved):
                        step.set(steps)

        with subnormals_flushed():
            for number in loop(rates.size):
                train_on(number)
        return updates

    return compiled(descend, f"{which.body.__name__}_{plan.name}_by_{count}")
