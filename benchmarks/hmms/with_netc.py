import numpy as np

import netc
from benchmarks.case import Side
from benchmarks.hmms.task import ITERATIONS, Job, Task


def load(task: Task, target: str = "numba"):
    model, given = netc.loads(task.text, target=target), task.parameters
    rows = {"start": given["start"], **dict(zip(model.states, given["matrix"], strict=True))}
    columns = {state: at for at, state in enumerate(model.states)}
    params = {
        f"{state}.x.{name}": given[name][at] for state, at in columns.items() for name in task.arguments
    }
    model.assign(params | {"transitions": [rows[source][columns[target]] for source, target in model.edges]})
    return model


def side(task: Task, job: Job, target: str = "numba") -> Side:
    model, data, label = load(task, target), task.data, f"netc {target}"
    if job == "viterbi":
        run = (lambda: model.viterbi_many(data)) if len(data) > 1 else lambda: [model.viterbi(data[0])]
        return Side(label, lambda: task.path_score([path.indices for path in run()]), run, task.units(job))
    if job == "likelihood":
        run = (
            (lambda: model.log_likelihood_many(data))
            if len(data) > 1
            else lambda: model.log_likelihood(data[0])
        )
        return Side(label, lambda: np.sum(run()), run, task.units(job))
    start = model.params

    def fit():
        model.assign(start)
        model.fit(data, iterations=ITERATIONS, tolerance=0, smoothing=0, progress=False)

    def check():
        fit()
        params = model.params
        learned = [params[f"{state}.x.{name}"] for name in task.arguments for state in model.states]
        return np.concatenate([model.transition_matrix().ravel(), *learned])

    return Side(label, check, fit, task.units(job))
