import logging

import numpy as np
from hmmlearn import hmm

from benchmarks.case import Side
from benchmarks.hmms.task import ITERATIONS, Job, Task

# It warns, on every call, of more parameters than data.
logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def side(task: Task, job: Job) -> Side:
    given, lengths = task.parameters, list(map(len, task.data))
    x = np.concatenate(task.data).reshape(sum(lengths), -1)
    options = {"implementation": "scaling", "init_params": "", "n_iter": ITERATIONS, "tol": -np.inf}
    if task.dimensions:
        model = hmm.GaussianHMM(task.states, "diag", covars_prior=0, **options)
    else:
        model = hmm.CategoricalHMM(task.states, n_features=task.symbols, **options)

    def reset():
        model.startprob_, model.transmat_ = given["start"], given["matrix"]
        if task.dimensions:
            model.means_, model.covars_ = given["mean"], given["std"] ** 2
        else:
            model.emissionprob_ = given["probs"]

    def fit():
        reset()
        model.fit(x, lengths)

    def fitted():
        fit()
        if task.dimensions:
            learned = [model.means_, np.sqrt(np.einsum("sii->si", model.covars_))]
        else:
            learned = [model.emissionprob_]
        return np.concatenate([each.ravel() for each in (model.transmat_, *learned)])

    def decode():
        return model.decode(x, lengths)

    def score():
        return model.score(x, lengths)

    def decoded():
        return task.path_score(np.split(decode()[1], np.cumsum(lengths)[:-1]))

    reset()
    check, run = {"viterbi": (decoded, decode), "likelihood": (score, score), "baum-welch": (fitted, fit)}[
        job
    ]
    return Side("hmmlearn scaling", check, run, task.units(job))
