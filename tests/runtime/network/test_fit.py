import json
import pickle

import dask.array as da
import numpy as np
import pytest
from sklearn import metrics

from netc_runtime.network import dataset, run
from support.networks import assert_close, assert_same_state, network, on_both_targets

NOISY = """
    input x: [3]
    output k: {a, b} = x -> standardize -> dense(5) -> tanh -> dropout(0.2) -> dense(2) -> softmax
    loss cross_entropy(k)
    train adam(rate=0.02, batch=8, epochs=4)
"""
LINE = "input x; param w: [1] = [0]; output y = w * x; loss squared_error(y); train sgd(rate=0.1)"
X = np.random.default_rng(0).normal(10, 3, (90, 3))
K = np.where(X[:, 0] > X[:, 1], "a", "b")


def fitted(target="numpy", x=X, k=K, **settings):
    model = network(NOISY, target, "float32")
    model.fit(x, k, **settings)
    return model


def copy_of(model):
    return pickle.loads(pickle.dumps(model))


@on_both_targets
def test_one_seed_repeats_a_run_and_another_does_not(target):
    assert_same_state(fitted(target), fitted(target))
    other = type(fitted(target))(seed=1)
    other.assign(network(NOISY, target, "float32").params)
    other.fit(X, K)
    assert not np.allclose(other.forward(X), fitted(target).forward(X), atol=1e-4)


@on_both_targets
def test_targets_agree_with_noise_weights_and_a_short_last_batch(target):
    settings = {"sample_weight": np.arange(90), "clip": 0.5, "weight_decay": 0.01, "validation": 0.1}
    assert_close(fitted(target, **settings).params, fitted(**settings).params, 1e-4)


@on_both_targets
def test_a_second_fit_goes_on(target):
    model = copy_of(fitted(target, epochs=1))
    model.fit(X, K, epochs=3)
    assert_close(model.params, fitted(target).params, 0)


@on_both_targets
@pytest.mark.parametrize("slices", [1, 9, 22])
def test_ctrl_c_then_resume_is_exact(target, slices, monkeypatch):
    monkeypatch.setattr(run, "_SLICE_SECONDS", 0)  # One batch at a time, nine to an epoch.
    settings = {"schedule": "cosine", "validation": 0.2, "patience": 2, "rate": 0.3, "epochs": 9}
    model, calls = network(NOISY, target, "float32"), []

    def interrupted(*arguments):
        calls.append(type(model)._descend(model, *arguments))
        if len(calls) > slices:
            raise KeyboardInterrupt
        return calls[-1]

    model._descend = interrupted
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, K, **settings)
    model = copy_of(model)
    with pytest.raises(ValueError, match="same data"):
        model.fit(X[:50], K[:50], resume=True)
    model.fit(X, K, resume=True)
    monkeypatch.undo()
    whole = fitted(target, **settings)
    assert_close(model.params, whole.params, 0)
    assert model.snapshot()["updates"] == whole.snapshot()["updates"]


def test_a_finished_run_resumes_from_its_last_epoch_not_its_best():
    x, y, settings = [1.0], [1.0], {"validation": ([1.0], [0.2]), "patience": 9}
    model, whole = network(LINE), network(LINE)
    model.fit(x, y, epochs=3, **settings)
    assert model.fit(x, y, epochs=5, resume=True, **settings) == whole.fit(x, y, epochs=5, **settings)
    assert_same_state(model, whole)


def test_patience_stops_early():
    seen = []
    report = network(LINE).fit(
        [1.0], [1.0], validation=([1.0], [0.2]), patience=2, epochs=50, on_epoch=seen.append
    )
    assert (report.stop_reason, report.notes, report.history) == (
        "patience",
        ["restored the best epoch, 1"],
        seen,
    )
    assert len(seen) == 3


@on_both_targets
def test_a_weight_of_two_is_a_repeated_example(target):
    weighted, repeated = network(LINE, target), network(LINE, target)
    a = weighted.fit([1.0, 2, 3], [2.0, 1, 9], sample_weight=[2, 1, 0], epochs=3)
    b = repeated.fit([1.0, 1, 2], [2.0, 2, 1], epochs=3)
    assert_close([weighted.params, a.history], [repeated.params, b.history])


@on_both_targets
def test_each_example_is_minimised_in_turn(target):
    model = network(LINE, target)
    report = model.fit([1.0, 2], [5.0, 6], batch=1, shuffle=False, epochs=1, steps=1000, tolerance=1e-9)
    assert_close(model.params["w"], 3, 1e-9)
    assert_close(report.history[0]["loss"], (5**2 + (2 * 5 - 6) ** 2) / 2, 1e-8)
    assert 100 < model.snapshot()["updates"] < 150


def test_stats_and_vocabularies_come_once_from_the_training_part():
    body = """
        input x: [2]; input w: vocabulary(20)
        output y = concat(standardize(x), w) -> dense(1) -> unstandardize
        loss squared_error(y)
    """
    model, numbers = network(body), np.arange(10) ** 2
    x = {"x": np.stack([numbers, np.full(10, 0.1)], axis=1), "w": numbers}
    with pytest.raises(ValueError, match="call fit"):
        model.forward(x)
    with pytest.raises(ValueError, match="in the validation data"):
        model.fit(x, numbers, validation=(x, numbers[1:]))
    assert model.stats == {}
    model.fit(x, 1e5 * numbers, validation=0.3, epochs=1)
    stats, seen = model.stats, model.stats["w.vocabulary"]
    assert len(seen) == 7
    assert_close(
        [stats["y.standardize.mean"], stats["y.unstandardize.mean"] / 1e5],
        [np.mean(seen), 0.1, np.mean(seen)],
    )
    assert stats["y.standardize.variance"].tolist() == [pytest.approx(np.var(seen)), 0]
    model.fit({"x": x["x"] + 5, "w": numbers + 1}, numbers, epochs=1)
    np.testing.assert_equal(model.stats, stats)


def test_rare_classes_reach_both_sides_and_a_lone_one_stays_in_training():
    model = network(
        "input x: classes(4); output k: classes(4) = x -> dense(4) -> softmax; loss cross_entropy(k)"
    )
    k = [0] * 95 + [1, 1, 2, 2, 3]
    report = model.fit(k, k, validation=0.1, rate=0.5, epochs=20)
    assert model.predict([0, 1, 2, 3]).tolist() == [0, 1, 2, 3]
    assert report.history[-1]["validation_accuracy"] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rat": 1}, "unknown setting 'rat'"),
        ({"rate": -1}, "rate must be a number above 0"),
        ({"batch": 2.5}, "batch must be a whole number from 1"),
        ({"validation": 1}, "validation must be a fraction"),
        ({"patience": 3}, "give validation too"),
        ({"sample_weight": [1]}, "one number for each of 90"),
        ({"sample_weight": [1] * 89 + [np.nan]}, "row 89: nan"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        fitted(**settings)


@on_both_targets
def test_a_memory_mapped_array_is_read_in_blocks(target, tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "BLOCK_BYTES", 300)
    np.save(tmp_path / "x.npy", X)
    taken = []

    class Watched(np.memmap):
        def __getitem__(self, index):
            taken.append(len(index))
            return super().__getitem__(index)

    x = np.load(tmp_path / "x.npy", mmap_mode="r+").view(Watched)
    assert_close(fitted(target, x, validation=0.2).params, fitted(target, validation=0.2).params, 1e-6)
    assert 0 < max(taken) < 20
    np.asarray(x)[77, 1] = np.inf
    with pytest.raises(ValueError, match="'x', row 77, position 1"):
        fitted(target, x, validation=0.2)


def test_dask_arrays_stream_by_chunk(monkeypatch):
    computed = []
    x = da.from_array(X, chunks=10).map_blocks(lambda chunk: computed.append(1) or chunk, meta=X[:0])
    assert_close(fitted(x=x, k=da.from_array(K, chunks=7)).params, fitted().params, 0)
    monkeypatch.setattr(dataset, "BLOCK_BYTES", 400)
    model = fitted(x=x, epochs=0)
    computed.clear()
    model.fit(x, K, epochs=10)
    assert len(computed) == 9 * (1 + 10)  # Once to check the data, and once per epoch.
    assert model.evaluate(x, K)["accuracy"] == model.evaluate(X, K)["accuracy"] > 0.9


@on_both_targets
def test_evaluate_agrees_with_scikit_learn(target):
    model = fitted(target, epochs=1)
    result, predicted = json.loads(json.dumps(model.evaluate(X, K))), model.predict(X)
    assert result["loss"] == pytest.approx(metrics.log_loss(K, model.forward(X)), rel=1e-5)
    assert result["accuracy"] == metrics.accuracy_score(K, predicted)
    assert result["confusion"] == {
        "labels": ["a", "b"],
        "counts": metrics.confusion_matrix(K, predicted).tolist(),
    }


def test_evaluate_without_a_loss_and_with_several_outputs():
    model = network("input x: [3]; output y = x + 1e9; output k: {a, b} = softmax(x[:2])")
    y = X[:, ::-1] + 1e9
    numbers, categories = model.evaluate(X, {"y": y, "k": K})["outputs"].values()
    expected = {"rmse": metrics.mean_squared_error(y, X + 1e9) ** 0.5, "r2": metrics.r2_score(y, X + 1e9)}
    assert_close(numbers, expected, 1e-7)
    assert categories["accuracy"] == 1
    with pytest.raises(ValueError, match="no loss"):
        model.fit(X, y)
