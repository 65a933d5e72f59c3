"""Careful hand-written NumPy for one sequence of symbols, with no checks: the NumPy target's yardstick."""

import numpy as np

from benchmarks.case import Side
from benchmarks.hmms.task import ITERATIONS, Job, Task


def viterbi(start, matrix, probs, x):
    into, scores, targets = np.log(matrix.T).copy(), np.log(probs.T)[x], np.arange(len(start))
    pointers, best = np.empty(scores.shape, np.intp), np.log(start) + scores[0]
    for t in range(1, len(x)):
        terms = into + best
        pointers[t] = sources = terms.argmax(axis=1)
        best = terms[targets, sources] + scores[t]
    path = [int(best.argmax())]
    for t in range(len(x) - 1, 0, -1):
        path.append(pointers.item(t, path[-1]))
    return np.array(path[::-1])


def forward(start, matrix, emitted):
    filtered, scales, predicted = np.empty_like(emitted), np.empty(len(emitted)), start
    for t, row in enumerate(emitted):
        now = predicted * row
        scales[t] = scale = now.sum()
        predicted = np.divide(now, scale, out=filtered[t]).dot(matrix)
    return filtered, scales


def likelihood(start, matrix, probs, x):
    return np.log(forward(start, matrix, probs.T[x])[1]).sum()


def baum_welch(start, matrix, probs, x):
    for _ in range(ITERATIONS):
        filtered, scales = forward(start, matrix, emitted := probs.T[x])
        emitted /= scales[:, None]
        later = np.ones_like(filtered)
        for t in range(len(x) - 1, 0, -1):
            matrix.dot(emitted[t] * later[t], out=later[t - 1])
        posterior, moves = filtered * later, matrix * (filtered[:-1].T @ (emitted * later)[1:])
        counts = np.array([np.bincount(x, each, probs.shape[1]) for each in posterior.T])
        start, matrix, probs = posterior[0], moves / moves.sum(1)[:, None], counts / counts.sum(1)[:, None]
    return np.concatenate([matrix.ravel(), probs.ravel()])


def side(task: Task, job: Job) -> Side:
    function = {"viterbi": viterbi, "likelihood": likelihood, "baum-welch": baum_welch}[job]

    def run():
        return function(**task.parameters, x=task.data[0])

    check = (lambda: task.path_score([run()])) if job == "viterbi" else run
    return Side("NumPy by hand", check, run, task.units(job))
