"""An `hmm` without inputs, applied as a layer to per-state log-scores."""

from dataclasses import dataclass

import numpy as np

from netc_spec import limits
from netc_spec.builtins.sequences import time_of
from netc_spec.diagnostics import Mistake
from netc_spec.expand.context import Context
from netc_spec.expand.functions import Arguments, Function, bind
from netc_spec.expand.parameters import new_parameter
from netc_spec.expand.tensors import as_vector
from netc_spec.expand.values import describe
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.build import apply
from netc_spec.ir.node import Node
from netc_spec.models import Hmm, Parameter


def _largest_of_source(logits: Node, sources: p.Indices, free: p.Indices) -> Node:
    """For each edge, the largest logit among the free edges of its source."""
    groups: list[list[int]] = [[] for _ in range(sources.max() + 1)]
    for edge in free:
        groups[sources[edge]].append(edge)
    width = max(map(len, groups))
    limits.LIST_LENGTH.check(len(groups) * width)
    table = np.array([np.resize(group or free[:1], width) for group in groups], np.int64)
    largest = build.reduce(p.Max((1,)), build.reshape(build.gather(logits, table.ravel()), table.shape))
    return apply("stop_gradient", build.gather(build.reshape(largest, (len(groups),)), sources))


def _transitions(hmm: Hmm, context: Context) -> Node:
    """A softmax over the free edges of each source, scaled to what its fixed ones leave."""
    written = np.array([edge.probability for edge in hmm.transitions])
    held = np.array([edge.fixed for edge in hmm.transitions]) | (written == 0)
    sources = np.unique([edge.source for edge in hmm.transitions], return_inverse=True)[1].astype(np.int64)
    start = np.log(np.where(written > 0, written, 1))
    here = context.but(path=context.path.next_call(hmm.name).under("transitions"))
    fixed = context.fixed or (held if held.any() else False)
    logits = new_parameter(here, written.shape, lambda node: Parameter(node, start, 0.0, "uniform", fixed))
    if held.all():
        return build.constant(written)
    shifted = apply("subtract", logits, _largest_of_source(logits, sources, np.flatnonzero(~held)))
    if held.any():
        shifted = apply("where", apply("equal", build.constant(held), 1), -np.inf, shifted)
    weights = apply("exp", shifted)
    totals = build.gather(build.scatter_add(weights, sources, int(sources.max()) + 1), sources)
    if not held.any():
        return apply("divide", weights, totals)
    shares = np.bincount(sources, written * ~held)[sources]
    free = apply("divide", weights, apply("add", totals, build.constant(shares == 0)))
    return apply("add", apply("multiply", free, build.constant(shares)), build.constant(written * held))


@dataclass(eq=False)
class HmmLayer(Function):
    name: str
    model: Hmm

    def call(self, context: Context, arguments: Arguments) -> Node:
        store = context.network("an hmm layer")
        if self.model.inputs:
            note = "a layer is an hmm with states and edges only; the network gives each state's score"
            raise Mistake("bad-call", f"`{self.name}` has inputs of its own, so it cannot be a layer", note)
        scores = as_vector(bind(self.name, ["scores"], ["scores"], arguments)["scores"])
        time_of(scores, f"`{self.name}`")
        count = sum(not state.silent for state in self.model.states)
        if scores.shape != (count,):
            message = f"`{self.name}` has {count} states, but gets {describe(scores)}"
            raise Mistake("shape-mismatch", message, f"put `-> dense({count})` before it")
        context.run.spend(limits.STEPS, len(self.model.transitions))
        store.topologies[self.name] = self.model
        return build.chain(p.Chain(self.name, "posterior"), scores, _transitions(self.model, context))
