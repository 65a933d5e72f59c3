"""Models for the HMM tests, and the plainest possible answers to check them by."""

import itertools
import math
from collections import defaultdict

import numpy as np

import netc

M = """
hmm M {
  input s: {x, y}
  state A: s ~ categorical([0.9, 0.1])
  state B: s ~ categorical([0.2, 0.8])
  start -> A: 0.6, B
  A -> A: 0.7, B
  B -> A: 0.4, B
}
"""


def hmm(body, target, seed=0):
    return netc.loads(f"hmm Test {{\n{body}\n}}", target=target, seed=seed)


def random_edges(random, states, silent, has_end):
    """Edge statements for the states s[i] and the silent z[i], some of them absent and some written as 0."""
    emitting = [f"s[{i}]" for i in range(states)]
    quiet = [f"z[{i}]" for i in random.permutation(silent)]
    lines = []
    for source in ["start", *emitting, *quiet]:
        later = quiet[quiet.index(source) + 1 :] if source in quiet else quiet
        choices = emitting + later + ["end"] * has_end
        sure = "end" if has_end and source in emitting else random.choice(emitting)
        targets = [each for each in choices if each == sure or random.random() < 0.7]
        weights = np.array([random.uniform(0.1, 1) * (t == sure or random.random() < 0.85) for t in targets])
        if source == "start" and not any(w and t in emitting for t, w in zip(targets, weights, strict=True)):
            weights[:] = 1
        pairs = zip(targets, (weights / weights.sum()).tolist(), strict=True)
        lines.append(f"{source} -> " + ", ".join(f"{target}: {weight!r}" for target, weight in pairs))
    return "\n".join(lines)


def all_paths(model, probabilities, scores, to_end=True):
    """Yields `(emitting states, edges used, probability)` for every possible path through `scores`."""
    out_of, states = defaultdict(list), {name: at for at, name in enumerate(model.states)}
    for edge, (source, target) in enumerate(model.edges):
        out_of[source].append((edge, target))
    must_end = to_end and any(target == "end" for _, target in model.edges)

    def walk(node, path, edges, chance):
        if len(path) == len(scores) and (node == "end" or not must_end):
            yield path, edges, chance
            return
        for edge, target in out_of[node]:
            further, emitted = chance * probabilities[edge], ()
            if target in states:
                if len(path) == len(scores):
                    continue
                further, emitted = further * math.exp(scores[len(path)][states[target]]), (states[target],)
            if further:
                yield from walk(target, path + emitted, (*edges, edge), further)

    return walk("start", (), (), 1.0)


def by_enumeration(model, probabilities, scores):
    """The likelihood, the posterior, the expected edge counts, and each state path's best probability."""
    posterior, counts, best = np.zeros(np.shape(scores)), np.zeros(len(probabilities)), defaultdict(float)
    total = 0.0
    for path, edges, chance in all_paths(model, probabilities, scores):
        total += chance
        posterior[np.arange(len(path)), list(path)] += chance
        np.add.at(counts, list(edges), chance)
        best[path] = max(best[path], chance)
    return total, posterior / (total or 1), counts / (total or 1), best


def in_log_space(start, matrix, scores):
    """The textbook forward-backward pass: the log-likelihood, the posterior and the transition counts."""
    with np.errstate(divide="ignore"):
        start, matrix = np.log(start), np.log(matrix)
    forward, backward = [start + scores[0]], [np.zeros(len(start))]
    for earlier, later in zip(scores[1:], scores[:0:-1], strict=True):
        forward.append(np.logaddexp.reduce(forward[-1][:, None] + matrix, axis=0) + earlier)
        backward.append(np.logaddexp.reduce(matrix + later + backward[-1], axis=1))
    total, backward = np.logaddexp.reduce(forward[-1]), backward[::-1]
    counts = np.zeros_like(matrix)
    for before, after in itertools.pairwise(range(len(scores))):
        counts += np.exp(forward[before][:, None] + matrix + scores[after] + backward[after] - total)
    return total, np.exp(np.add(forward, backward) - total), counts


def start_of(model):
    start = np.zeros(len(model.states))
    for (source, target), probability in zip(model.edges, model.params["transitions"], strict=True):
        if source == "start":
            start[model.states.index(target)] = probability
    return start


def stacked(model, suffix):
    params = model.params
    return np.array([params[f"{state}.{suffix}"] for state in model.states])


def mixed_sequence(seed):
    """Here and not in a test, so that a Dask worker can import it."""
    random = np.random.default_rng(seed)
    levels = random.integers(3, size=seed % 7).repeat(5)
    return {"x": random.normal(4.0 * levels), "w": [f"w{each}" for each in random.poisson(levels + 1)]}
