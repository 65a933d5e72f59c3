"""Baum-Welch on a local cluster of two workers beside one thread: python -m benchmarks.hmms.on_dask"""

import pickle
import time

import dask.bag
import numpy as np
import psutil
from distributed import Client, LocalCluster

from benchmarks.hmms.task import Task
from benchmarks.hmms.with_netc import load

TASK = Task(32, 1)
SEQUENCES, STEPS, PARTITIONS = 80, 100_000, 4


def sequence(seed: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(TASK.symbols, size=STEPS)


def per_iteration(data) -> tuple[np.ndarray, dict]:
    """Seconds, and bytes on the loopback interface: the difference between a long fit and a short one."""
    costs = []
    for iterations in (1, 1, 5):
        model = load(TASK)
        model.threads = 1
        before = time.perf_counter(), psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        model.fit(data, iterations=iterations, tolerance=0, progress=False)
        costs.append(
            np.subtract((time.perf_counter(), psutil.net_io_counters(pernic=True)["lo"].bytes_sent), before)
        )
    return (costs[2] - costs[1]) / 4, model.params


def main() -> None:
    data = list(map(sequence, range(SEQUENCES)))
    (alone, _), wanted = per_iteration(data)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    scheduler = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with LocalCluster(**options, scheduler_kwargs=scheduler) as cluster, Client(cluster):
        (shared, moved), found = per_iteration(dask.bag.range(SEQUENCES, PARTITIONS).map(sequence))
    apart = max(np.abs(found[name] / value - 1).max() for name, value in wanted.items())
    print(
        f"{TASK.states} states, {SEQUENCES * STEPS:,} steps, {len(pickle.dumps(data)) / 1e6:.0f} MB of data"
    )
    print(f"an iteration: {alone:.3f} s on one thread, {shared:.3f} s on two workers ({alone / shared:.2f}x)")
    print(f"{moved / 1e3:.0f} kB moved per iteration; parameters differ by at most {apart:.1e} of their size")


if __name__ == "__main__":
    main()
