"""Takes a batch of sequences through the recursions.

It goes a block at a time, which bounds the memory in use and lets Ctrl-C in.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.evidence import HmmEvidence, HmmWorkspace
from netc.embedded.hmm.recursions import HmmBlock, HmmRecursions, HmmWeights, long_run
from netc.embedded.hmm.semirings import BEST_SEMIRING, LOG_SEMIRING
from netc.embedded.hmm.stretches import LEAST_OVERLAP, HmmStretches
from netc.embedded.hmm.walks import DecodingWalk, HmmVisitor, HmmWalk, SmoothingWalk

# A step whose evidence is computed takes about as long as this many that look theirs up.
COMPUTED_STEP_COST = 4

# Makes a walk in a workspace. Unless the second argument is true, its results go nowhere.
HmmWalkMaker = Callable[[HmmWorkspace, bool], HmmWalk]


def cut_runs(ends: Array, first: int, recursions: HmmRecursions) -> Iterator[list[HmmBlock]]:
    """The runs of the sequences from `first` on. `ends` begin with 0."""
    while first < len(ends) - 1:
        start = int(ends[first])
        fitting = int(ends.searchsorted(start + recursions.block_rows, "right")) - 1
        after = min(max(fitting, first + 1), first + recursions.block_sequences)
        if fitting > first:
            bounds = ends[first : after + 1] - start
            yield [HmmBlock(start, int(ends[after]), bounds, slice(first, after), True)]
        else:
            yield long_run(start, int(ends[after]), recursions.block_rows, slice(first, after), True)
        first = after


class Trellis:
    """The sequences lie end to end. An impossible one gets -inf, a posterior of zeros and some path."""

    def __init__(
        self,
        weights: HmmWeights,
        evidence: HmmEvidence,
        lengths: Array,
        threads: int | None = None,
        looks_up: bool = False,
    ) -> None:
        self.weights, self.recursions, self.evidence = weights, weights.recursions, evidence
        self.count, self.present = len(lengths), lengths.nonzero()[0]
        self.ends = np.zeros(len(self.present) + 1, np.int64)
        lengths[self.present].cumsum(out=self.ends[1:])
        self.steps = int(self.ends[-1])
        self.is_shared = len(self.present) == 1 and self.recursions.topology.may_forget
        most = self.steps // (4 * LEAST_OVERLAP) if self.is_shared else len(self.present)
        effort = self.steps * (1 if looks_up else COMPUTED_STEP_COST)
        self.members = max(min(self.recursions.members(effort, threads), most), 1)

    def log_likelihoods(self) -> Array:
        return self._sweep(lambda work, counts: HmmWalk(self.weights, self.evidence, work))[0]

    def best_paths(self) -> tuple[Array, Array]:
        """Each best path's log-probability, and the paths end to end."""
        path = np.empty(self.steps, np.int32)

        def new_walk(work: HmmWorkspace, counts: bool) -> HmmWalk:
            return DecodingWalk(self.weights, self.evidence, work, path if counts else None)

        return self._sweep(new_walk)[0], path

    def smooth(
        self, new_visitor: Callable[[], HmmVisitor], apart: bool = False
    ) -> tuple[Array, Array, list[Any]]:
        """Each log-likelihood; the expected uses of each edge, in all or `apart` by sequence; the visitors.

        Each thread has a visitor, and between them those that are returned saw each step's posterior once.
        """
        by_sequence = self.recursions.new_counts(len(self.present)) if apart else None

        def new_walk(work: HmmWorkspace, counts: bool) -> HmmWalk:
            own = None if len(self.present) == 1 else by_sequence
            return SmoothingWalk(self.weights, self.evidence, work, new_visitor() if counts else None, own)

        totals, walks = self._sweep(new_walk)
        if by_sequence is None or len(self.present) == 1:
            by_sequence = sum((walk.counts for walk in walks[1:]), walks[0].counts)
        with np.errstate(all="ignore"):
            return totals, self._edge_counts(by_sequence, apart), [walk.visit for walk in walks]

    def filter(self, visit: HmmVisitor, entry: Array | None = None) -> Array | None:
        """Shows `visit` the filtered rows of one sequence. Gives the `entry` with which it may go on."""
        walk = HmmWalk(self.weights, self.evidence, self._workspace())
        record, size = walk.work.sums[0], self.recursions.topology.size
        with np.errstate(all="ignore"):
            for block in long_run(0, self.steps, self.recursions.block_rows, slice(1), False):
                rows, reach = record[0, : block.bounds[1], :size], walk.through(block, entry, record)
                shares, logs = reach.semiring.borders(rows)
                if logs is None:  # States that lead only to end leave no predicted row to show them lost.
                    walk.semirings = (LOG_SEMIRING,)
                    reach = walk.through(block, entry, record)
                    shares, _ = LOG_SEMIRING.shares(rows)
                visit(slice(block.start, block.stop), shares)
                entry = reach.ends
        self.recursions.idle_workspaces.append(walk.work)
        return entry

    def _workspace(self) -> HmmWorkspace:
        try:
            work: HmmWorkspace = self.recursions.idle_workspaces.pop()
        except IndexError:
            return HmmWorkspace(self.recursions)
        return work

    def _sweep(self, new_walk: HmmWalkMaker) -> tuple[Array, list[Any]]:
        """Each sequence's total, and the walks that found them."""
        totals = np.empty(len(self.present), self.recursions.dtype)
        walks = [new_walk(self._workspace(), True) for _ in range(self.members)]
        with np.errstate(all="ignore"):
            if self.members == 1:
                self._take_share(walks[0], 0, totals)
            else:
                self._on_threads(walks, new_walk, totals)
            self.recursions.idle_workspaces += [walk.work for walk in walks]
            if len(self.present) == self.count:
                return totals, walks
            semiring = BEST_SEMIRING if isinstance(walks[0], DecodingWalk) else LOG_SEMIRING
            with_empty = np.full(self.count, self.weights.moves(semiring).empty, totals.dtype)
        with_empty[self.present] = totals
        return with_empty, walks

    def _take_share(self, walk: HmmWalk, member: int, totals: Array) -> None:
        """A member takes the sequences whose middles lie in its share of the steps."""
        first, after = 0, len(totals)
        if self.members > 1:
            shares = (self.ends[:-1] + self.ends[1:]) * self.members // (2 * self.steps)
            first, after = shares.searchsorted([member, member + 1]).tolist()
        for run in cut_runs(self.ends[: after + 1], first, self.recursions):
            totals[run[0].sequences] = walk.forward(run)
            walk.back()

    def _on_threads(self, walks: list[HmmWalk], new_walk: HmmWalkMaker, totals: Array) -> None:
        abandoned, spares = threading.Event(), [self._workspace() for _ in walks if self.is_shared]

        def walk_of(member: int, counts: bool) -> HmmWalk:
            walk = new_walk(walks[member].work if counts else spares[member], counts)
            walk.abandoned = abandoned
            return walk

        def on_each_thread(task: Callable[[int], Any]) -> list[Any]:
            others = pool.map(np.errstate(all="ignore")(task), range(1, self.members))
            return [task(0), *others]

        for walk in walks:
            walk.abandoned = abandoned
        with ThreadPoolExecutor(self.members - 1) as pool:
            try:
                if self.is_shared:
                    totals[:] = HmmStretches(self.steps, walks, walk_of).sweep(on_each_thread)
                else:
                    on_each_thread(lambda member: self._take_share(walks[member], member, totals))
            finally:
                abandoned.set()  # After an error or Ctrl-C, the others stop at their next block.
        self.recursions.idle_workspaces += spares

    def _edge_counts(self, walked: Array, apart: bool) -> Array:
        """Adds the edges before each first step and after each last one to those between steps."""
        topology, logs = self.recursions.topology, self.weights.logs
        counts, (firsts, lasts) = self.recursions.edge_counts(walked), self.recursions.border_counts(walked)
        topology.opening.count(logs, firsts[:, : topology.size], counts)
        if topology.has_end:
            topology.closing.count(logs, lasts[:, : topology.size], counts)
        if len(self.present) == self.count:
            return counts if apart else counts[0]
        unseen = np.zeros((1, len(logs)), logs.dtype)
        is_possible = self.weights.moves(LOG_SEMIRING).empty.real > -np.inf
        topology.opening.count(logs, np.zeros((1, topology.size)), unseen, is_possible)
        if not apart:
            summed: Array = counts[0] + (self.count - len(self.present)) * unseen[0]
            return summed
        by_sequence = unseen.repeat(self.count, axis=0)
        by_sequence[self.present] = counts
        return by_sequence
