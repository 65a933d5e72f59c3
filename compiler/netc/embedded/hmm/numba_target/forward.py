"""The forward recursion, written once. Tracing it fixes the semiring and the layout of the edges.

Two semirings keep a *companion* beside each node's value. For best paths it is the emitting state that the
value came from. In logarithms the value is that of the best path alone, and the companion is the factor by
which all paths exceed it: so no step waits for an exponential or a logarithm of the one before.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from netc.embedded.hmm.numba_target.layouts import EdgeBundle
from netc.embedded.hmm.numba_target.rows import (
    EXPONENTIAL_COST,
    EdgePlan,
    WorkingRow,
    fold_edges,
    in_any_lane,
    larger_of,
    sum_over_edges,
    vectors_at_once,
)
from netc.embedded.hmm.semirings import (
    BEST_SEMIRING,
    LOG_SEMIRING,
    MOST_NEGATIVE,
    SCALED_SEMIRING,
    SMALLEST_NORMAL,
    LogSemiring,
    finite_or_zero,
)
from netc.embedded.vector.control import loop, loop_while, when
from netc.embedded.vector.reductions import max_of, sum_of
from netc.embedded.vector.team import subnormals_flushed
from netc.embedded.vector.tile import Variable
from netc.embedded.vector.tiling import across_lanes, in_lanes

# Rows are rescaled only once they have drifted this far, which keeps it out of the wait between steps.
SUNKEN_PROBABILITY = 2.0**-100
SUNKEN_LOGARITHM = -1024.0
RISEN_FACTOR = 2.0**200


class ForwardTrace:
    """Emits the parts of a step. `now` is the filtered row, and `ahead` the predicted one."""

    def __init__(self, semiring: LogSemiring, plan: EdgePlan, scratch: Any, edges: tuple[Any, ...]) -> None:
        self.semiring, self.plan, self.edges, self.lost = semiring, plan, edges, Variable(False)
        self.is_best, self.is_log = semiring is BEST_SEMIRING, semiring is LOG_SEMIRING
        rows = plan.working_rows(scratch, semiring.zero, semiring.zero, 0.0, 0.0, 0.0)
        self.now, self.ahead, self.companions, self.factors_ahead, self.log_factors = rows
        for j in plan.each_lane() if self.is_best else ():
            self.companions[j] = j.value

    def begin(self, entry: Any) -> None:
        for j in self.plan.each_lane():
            self.ahead[j] = entry[j]
            if self.is_log:
                self.factors_ahead[j], self.log_factors[j] = 1.0, 0.0

    def observe(self, evidence: Any) -> None:
        for j in self.plan.each_lane():
            self.now[j] = self.semiring.times(self.ahead[j], evidence[j])
            if self.is_log:
                self.companions[j] = self.factors_ahead[j]

    def whole(self, row: WorkingRow, node: Any) -> Any:
        """A node's value in the semiring."""
        factors = self.companions if row is self.now else self.factors_ahead
        return row[node] + np.log(factors[node]) if self.is_log else row[node]

    def move(self, pointers: Any) -> None:
        """Fills in the silent nodes of `now`, and all of `ahead`."""
        plan, (weights, links, silent_weights, silent_links) = self.plan, self.edges
        for bundle in plan.silent.bundles(silent_links, 1) if plan.silent else ():
            node = plan.lanes + bundle.own
            self.now[node], self.companions[node] = value, companion = self._arrivals(bundle, silent_weights)
            if self.is_log:
                with when(companion > RISEN_FACTOR):
                    self.now[node], self.companions[node] = self.whole(self.now, node), 1.0
            elif not self.is_best:
                self.lost |= SCALED_SEMIRING.is_lost(value)
        for bundle in plan.emitting.bundles(links, vectors_at_once(self.semiring)):
            self.ahead[bundle.own], companion = self._arrivals(bundle, weights)
            if self.is_best:
                pointers[bundle.own] = companion.astype(np.int32)
            elif self.is_log:
                self.factors_ahead[bundle.own] = companion

    def keep(self, filtered: Any, predicted: Any) -> None:
        """Records both rows. The factors of `now` were those of `ahead`, so their logarithms are known."""
        for j in in_lanes(self.plan.lanes, 2):
            now, ahead = self.now[j], self.ahead[j]
            if self.is_log:
                now += self.log_factors[j]
                self.log_factors[j] = logs = np.log(self.factors_ahead[j])
                ahead += logs
            filtered[j], predicted[j] = now, ahead
        for j in in_lanes(self.plan.pitch - self.plan.lanes, 1):
            filtered[self.plan.lanes + j] = self.whole(self.now, self.plan.lanes + j)

    def rescale(self, total: Variable) -> None:
        semiring, plan, ahead = self.semiring, self.plan, self.ahead
        if semiring is SCALED_SEMIRING:
            drifted = in_any_lane(plan, lambda j: (ahead[j] > 0) & (ahead[j] < SUNKEN_PROBABILITY))
        else:
            drifted = ~in_any_lane(plan, lambda j: ahead[j] > SUNKEN_LOGARITHM)
        if self.is_log:
            drifted |= in_any_lane(plan, lambda j: self.factors_ahead[j] > RISEN_FACTOR)
        with when(drifted):
            if semiring is SCALED_SEMIRING:
                self.lost |= in_any_lane(plan, lambda j: SCALED_SEMIRING.is_lost(ahead[j]))
            for j in in_lanes(plan.lanes, 1) if self.is_log else ():
                ahead[j], self.factors_ahead[j], self.log_factors[j] = self.whole(ahead, j), 1.0, 0.0
            top = max_of(ahead[j] for j in across_lanes(plan.lanes))
            with when(top > semiring.zero):
                for j in plan.each_lane():
                    ahead[j] = semiring.over(ahead[j], top)
                total += semiring.log(top)

    def close(self, leaving: Any, border: Any) -> Any:
        """Takes `now` to the end. Writes the semiring's border, and gives the logarithm that goes with it."""
        lanes, row, top = self.plan.lanes, self.ahead, 0.0
        for j in in_lanes(lanes, 1 if self.is_log else 4):
            row[j] = self.semiring.times(self.whole(self.now, j), leaving[j])
        if self.semiring is not SCALED_SEMIRING:
            top = max_of(row[j] for j in across_lanes(lanes))
        if self.is_best:
            firsts = (np.where(row[j] == top, self.companions[j], lanes - 1) for j in across_lanes(lanes))
            border[0] = (-max_of(-each for each in firsts)).astype(np.int32)
            return top
        for j in in_lanes(lanes, 1) if self.is_log else ():
            row[j] = np.exp(row[j] - finite_or_zero(top))
        total = sum_of(row[j] for j in across_lanes(lanes))
        if not self.is_log:
            self.lost |= SCALED_SEMIRING.is_lost(total)
        for j in self.plan.each_lane():
            border[j] = row[j] / np.maximum(total, SMALLEST_NORMAL)
        return top + np.log(total)

    def _arrivals(self, bundle: EdgeBundle, weights: Any) -> tuple[Any, ...]:
        """The value and the companion that the edges into some states give them."""

        def brought(slot: Any, source: Any) -> Any:
            return self.semiring.times(self.now[source], weights[slot])

        def better(a: Any, b: Any) -> Any:
            # Sources come in order, so the first of a tie stays, unless silent states carry earlier ones.
            wins = (b[0] > a[0]) | ((b[0] == a[0]) & (b[1] < a[1])) if self.plan.silent else b[0] > a[0]
            return larger_of(a[0], b[0]), np.where(wins, b[1], a[1])

        def joined(a: Any, b: Any) -> Any:
            top, wins = larger_of(a[0], b[0]), b[0] > a[0]
            share = np.exp(np.where(wins, a[0], b[0]) - larger_of(MOST_NEGATIVE, top))
            return top, np.where(wins, b[1], a[1]) + np.where(wins, a[1], b[1]) * share

        if self.semiring is SCALED_SEMIRING:
            return sum_over_edges(bundle, brought), 0.0
        combine, cost = (better, 2) if self.is_best else (joined, EXPONENTIAL_COST)
        return fold_edges(bundle, lambda slot, i: (brought(slot, i), self.companions[i]), combine, cost)


def forward_kernel(semiring: LogSemiring, plan: EdgePlan, scratch: Any, edges: Any, *args: Any) -> Any:
    """Gives 1 if a state was lost. With `keeps` at 0, the record needs room for only one step."""
    (table, tops, picks), bounds, closes, entry, leaving, record, keeps, lasts, states, totals = args
    lanes, pitch, trace = plan.lanes, plan.pitch, ForwardTrace(semiring, plan, scratch, edges)

    with subnormals_flushed():
        for n in loop(totals.size):
            step, stop, total = Variable(bounds[n]), bounds[n + 1], Variable(0.0)
            trace.begin(entry)
            for _ in loop_while(lambda: (step < stop) & ~trace.lost):  # noqa: B023
                pick = picks[step].astype(np.int64)
                pick = np.where(pick < 0, tops.size - 1, pick)
                total += tops[pick]
                trace.observe(table.part(pick * lanes, lanes))
                with when(step < stop - closes):
                    trace.move(record.part(step * keeps * lanes, lanes))
                    if not trace.is_best:
                        with when(keeps > 0):
                            trace.keep(
                                *(record.part(at + step * pitch, pitch) for at in (0, record.size // 2))
                            )
                    trace.rescale(total)
                step += 1
            with when(closes > 0):
                total += trace.close(
                    leaving, states.part(n, 1) if trace.is_best else lasts.part(n * lanes, lanes)
                )
            with when(closes == 0):
                for j in in_lanes(lanes, 1):
                    lasts[n * lanes + j] = trace.whole(trace.ahead, j)
            totals[n] = total
    return trace.lost.value
