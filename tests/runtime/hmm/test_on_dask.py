"""Baum-Welch on a local cluster gives what one process does."""

import os
import signal

import dask.array
import dask.bag
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

from netc_runtime.hmm.corpus import DaskCorpus
from support.hmms import hmm, mixed_sequence

BODY = """input x; input w: vocabulary(5); state s[3]: x ~ gaussian, w ~ categorical; start, s -> s
train baum_welch(iterations=4, tolerance=0)"""


SEQUENCES = [mixed_sequence(seed) for seed in range(40)]


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    # Without a dashboard the scheduler still serves its health over HTTP.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def fitted(sequences, **settings):
    model = hmm(BODY, "numpy")
    model.fit(sequences, **settings)
    return model


def assert_same(found, wanted):
    assert found.inputs[1].symbols == wanted.inputs[1].symbols
    for name, value in wanted.params.items():
        np.testing.assert_allclose(found.params[name], value, rtol=1e-9, atol=1e-12)


def test_a_bag_fits_and_evaluates_as_a_list_does(client):
    labels = [["s[2]"] * len(each["x"]) if at == 1 else None for at, each in enumerate(SEQUENCES)]
    bags = [dask.bag.from_sequence(each, npartitions=3) for each in (SEQUENCES, labels)]
    model = fitted(bags[0], labels=bags[1], restarts=2)
    assert_same(model, fitted(SEQUENCES, labels=labels, restarts=2))
    assert model.evaluate(*bags) == pytest.approx(model.evaluate(SEQUENCES, labels))


def test_an_error_counts_sequences_across_partitions(client):
    bad = [*SEQUENCES, {"x": [1.0, np.inf], "w": ["a", "b"]}]
    with pytest.raises(ValueError, match="'x', row 40, position 1"):
        fitted(dask.bag.from_sequence(bad, npartitions=4))


def test_other_dask_collections_are_refused():
    with pytest.raises(ValueError, match="bag of whole sequences, not a Dask Array"):
        fitted(dask.array.zeros((8, 2), chunks=4))


def test_restarts_are_watched_under_joblib_too():
    entries = []
    with joblib.parallel_config(backend="threading", n_jobs=2):
        fitted(SEQUENCES, restarts=2, on_iteration=entries.append)
    assert [entry["iteration"] for entry in entries] == [1, 2, 3, 4] * 2


def test_restarts_run_through_joblib(client):
    def tasks_run():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = tasks_run()
    with joblib.parallel_config(backend="dask"):
        model = fitted(SEQUENCES, restarts=4)
    assert tasks_run() > before
    assert_same(model, fitted(SEQUENCES, restarts=4))


def test_a_worker_may_be_lost_mid_run(client, monkeypatch):
    expect, calls = DaskCorpus.expect, iter(range(100))

    def losing_a_worker(corpus, values):
        if next(calls) == 2:
            (holder, *_), *_ = client.who_has(client.futures_of(corpus.corpora)).values()
            os.kill(client.run(os.getpid, workers=[holder])[holder], signal.SIGTERM)
        return expect(corpus, values)

    monkeypatch.setattr(DaskCorpus, "expect", losing_a_worker)
    assert_same(fitted(dask.bag.range(40, npartitions=4).map(mixed_sequence)), fitted(SEQUENCES))
    assert next(calls) == 4
