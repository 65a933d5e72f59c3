"""The forms that data may take, and the errors for those that it may not."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from netc.embedded.columns import DataColumn
from support.networks import assert_close, assert_same_state, network

MIXED = """
    input length from "Bill Length (mm)"
    input mass
    input island: {Biscoe, Dream, 7} missing {unknown}
    output y = concat(impute(length), mass, island)
"""
COLUMNS = {"Bill Length (mm)": [1.5, None], "mass": [3, 4], "island": ["Dream", None]}
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
ECHO = "input x: [2, 1]; output y = x"


def mixed():
    model = network(MIXED)
    model.assign({"y.impute.mean": 9})
    return model


@pytest.mark.parametrize(
    "x",
    [
        COLUMNS,
        RECORDS,
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).astype({"island": "category"}),
        pl.DataFrame(COLUMNS),
        {"other": 0, "MASS": [[3], [4]], "island": [" dream", "unknown"], "length": ["1.5", np.nan]},
    ],
)
def test_tables_in_every_form(x):
    assert mixed().forward(x).tolist() == [[1.5, 3, 0, 1, 0], [9, 4, 0, 0, 0]]


def test_one_record_gives_one_result():
    for record in RECORDS[0], pd.DataFrame(COLUMNS).iloc[0]:
        assert mixed().forward(record).tolist() == [1.5, 3, 0, 1, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mass": [3, None]}, "'mass', row 1: nan is missing"),
        ({"mass": np.ma.array([3, 4], mask=[0, 1])}, "'mass', row 1: nan is missing"),
        ({"mass": [3, "heavy"]}, "'mass', row 1: 'heavy' is not a real number"),
        ({"mass": [3, 1j]}, "is not a real number"),
        ({"Bill Length (mm)": [np.inf, 1]}, "'length', row 0: inf is not a finite float64"),
        ({"island": ["Dream", 0]}, "'island', row 1: 0 is not one of 'Biscoe', 'Dream', 7"),
        ({"mass": [3, 4, 5]}, "'length' has 2, 'mass' has 3"),
        ({"mass": 3}, "'length' is a batch but 'mass' is one example"),
        ({"mass": [[1, 2], [3, 4]]}, r"'mass' takes a number for each example, but got shape \(2, 2\)"),
        ({"mass": [[1, 2], [3]]}, "'mass' do not all have the same shape"),
    ],
)
def test_bad_tables(change, message):
    with pytest.raises(ValueError, match=message):
        mixed().forward(COLUMNS | change)


def test_absent_fields():
    with pytest.raises(ValueError, match="expected 'mass'"):
        mixed().forward({"length": 1, "island": 7})
    with pytest.raises(ValueError, match=r"'mass', row 1: .* has no such field"):
        mixed().forward([RECORDS[0], {"Bill Length (mm)": 1, "island": 7}])


def test_one_field_never_stands_in_for_a_similar_one():
    model = network('input before from "t-1"; input after from "t+1"; output y = after - before')
    assert model.forward({"t-1": 1, "t+1": 5}) == 4
    with pytest.raises(ValueError, match="expected 't-1'"):
        model.forward({"t+1": 5})


def test_a_matrix_serves_for_plain_numbers():
    model = network("input a, b; output total = a + b; output gap = a - b")
    assert model.forward([5, 2]) == {"total": 7, "gap": 3}
    assert_close(model.forward(np.array([[5, 2], [1, 1]])), {"total": [7, 2], "gap": [3, 0]})
    with pytest.raises(ValueError, match=r"columns \['a', 'b'\]"):
        model.forward([1, 2, 3])


@pytest.mark.parametrize("dtype", [np.uint8, bool, np.float16, ">f8", object])
def test_any_dtype_layout_and_trailing_axis(dtype):
    x = np.asfortranarray([[1, 0], [0, 1], [1, 1]]).astype(dtype)
    for given in x, x[..., None], x[::-1][::-1]:
        assert network(ECHO).forward(given).tolist() == [[[1], [0]], [[0], [1]], [[1], [1]]]
    assert network(ECHO).forward(x[0]).shape == (2, 1)


def test_results_are_fresh_and_may_be_empty():
    x = np.ones((3, 2, 1))
    assert not np.shares_memory(network(ECHO).forward(x), x)
    assert network(ECHO).forward(x[:0]).shape == network(ECHO).forward([]).shape == (0, 2, 1)


def test_a_number_too_large_for_the_precision():
    with pytest.raises(ValueError, match=r"row 0, position 1: 1e\+39 is not a finite float32"):
        network(ECHO, precision="float32").forward([1, 1e39])


def test_a_lone_tensor_remembers_its_columns():
    model = network("input x: [2]; output y = x -> dense(1); loss squared_error(y)")
    model.fit(pd.DataFrame({"a": [1, 2], "y": [0, 1], "b": [3, 5]}), epochs=1)
    model = pickle.loads(pickle.dumps(model))
    assert model.inputs[0].columns == ("a", "b")
    assert model.forward({"B": 3, "extra": 8, "a": 1}) == model.forward([1, 3])
    with pytest.raises(ValueError, match="needs the column 'b'"):
        model.forward({"a": 1, "c": 3})


def test_an_exact_symbol_wins_and_an_ambiguous_one_is_refused():
    column = DataColumn("c", symbols=("ab", "AB", 1, "x", 0.1))
    assert column.indices(["AB", " ab ", "1", 1.0, "X", np.str_("x"), b"x"]).tolist() == [1, 0, 2, 2, 3, 3, 3]
    assert column.indices(np.array([0.1, 1], np.float32)).tolist() == [4, 2]
    with pytest.raises(ValueError, match="'Ab' is not one of"):
        column.indices(["Ab"])


def test_sequences_in_every_form():
    model = network("input x: sequence {a, b}; output y = sum(x, axis=time)")
    for one in "aab", ["a", "a", "b"], np.array(["a", "a", "b"]), {"x": "aab"}:
        assert model.forward(one).tolist() == [2, 1]
    for two in ["aab", "b"], [["a", "a", "b"], ["b"]], pl.DataFrame({"x": [["a", "a", "b"], ["b"]]}):
        assert model.forward(two).tolist() == [[2, 1], [0, 1]]
    with pytest.raises(ValueError, match="'x', row 1, position 2: 'c' is not one of"):
        model.forward(["ab", "bbc"])


def test_sequences_of_numbers():
    model = network("input x: sequence [1]; output y = 2 * x")
    assert model.forward([1, 2]).tolist() == model.forward(np.array([[1], [2]])).tolist() == [[2], [4]]
    assert [each.tolist() for each in model.forward([[1, 2], [], [3]])] == [[[2], [4]], [], [[6]]]
    assert [each.shape for each in model.forward(np.ones((3, 5, 1)))] == [(5, 1)] * 3


def test_lengths_must_match_and_suffice():
    model = network("input x: sequence [2]; output y = x -> conv(1, 2); loss squared_error(y)")
    with pytest.raises(ValueError, match="'y', row 0: 3 steps were given, but 2 are needed"):
        model.backward([np.ones((3, 2))], [np.ones(3)])
    model = network("input x: sequence [2]; output y = x -> conv(1, 2) -> last")
    with pytest.raises(ValueError, match="'x', row 1: 1 steps are too few"):
        model.forward([np.ones((3, 2)), np.ones((1, 2))])


def test_assign_and_restore_check_all_before_changing_any():
    body = "input x: [2]; output y = x -> dense(2); loss squared_error(y)"
    model, good = network(body), {"y.dense.bias": [1, 2]}
    for bad in {"y.dense.weight": [1, 2]}, {"y.dense.weight": [[1, 2], [3, np.nan]]}, {"y.dense.wait": 1}:
        with pytest.raises(ValueError, match=r"y\.dense\.w"):
            model.assign(good | bad)
    other = type(model)(seed=1)
    other.step([1, 2], [3, 4])
    for bad in {"updates": -1}, {"seed": "x"}, {"moment1/y.dense.bias": [1]}, {"columns": ["a"]}:
        with pytest.raises(ValueError, match=r"saved|shape"):
            model.restore(other.snapshot() | bad)
    model.params["y.dense.bias"][0] = 5
    assert_same_state(model, network(body))


SWAPPED = pd.DataFrame({"b": [1.0], "a": [5.0]})
ROWS = [next(SWAPPED.itertuples()), SWAPPED.iloc[0], SWAPPED.to_records(index=False).view(np.ndarray)[0]]


@pytest.mark.parametrize("row", ROWS)
def test_a_row_with_names_is_never_read_by_position(row):
    model = network("input a, b; output y = a - b")
    assert model.forward(row) == 4
    assert model.forward([row, row]).tolist() == [4, 4]
    with pytest.raises(ValueError, match="expected 'c'"):
        network("input c, b; output y = c - b").forward(row)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.forward(sparse.eye(3).tocsr()), "got a csr_matrix"),
        (lambda m: m.forward(row for row in np.eye(3)), "got a generator"),
        (lambda m: m.forward(pd.DataFrame(np.eye(3), columns=list("aab"))), "two columns are called 'a'"),
        (lambda m: m.step(np.eye(3), np.eye(3)), "not one-hot"),
        (lambda m: m.assign([1]), "expected a mapping"),
        (lambda m: m.assign({"y.dense.bias": [[1], [1, 2]]}), "'y.dense.bias' cannot be read"),
        (lambda m: m.jvp(np.eye(3), np.eye(3)), "expected a mapping"),
        (lambda m: m.jacobian(np.ones(3), ["y"]), "unknown name"),
        (lambda m: m.fit(np.eye(3), [0, 1, 2], sample_weight={0: 2}), "sample_weight needs"),
        (lambda m: m.fit(np.eye(3), [0, 1, 2], batch=10**30), "batch must be"),
        (lambda m: type(m)(seed=None), "a seed must be"),
    ],
)
def test_habits_from_other_libraries_get_a_clear_error(call, message):
    with pytest.raises(ValueError, match=message):
        call(network("input x: [3]; output y: classes(3) = x -> dense(3) -> softmax; loss cross_entropy(y)"))


def test_one_example_may_hold_an_empty_sequence():
    assert network("input a: sequence; input k; output y = a * k").forward({"a": [], "k": 2}).shape == (0,)


def test_trace_finds_targets_among_the_fields():
    model = network("input x; output y = 2 * x; loss squared_error(y)")
    assert model.trace({"x": 1, "y": 5})[1]["y"] == -6
    assert model.trace({"x": 1})[1] == {}


def test_settings_belong_to_one_model():
    body = "input x; output y = x -> dense(1); loss squared_error(y); train sgd(rate=0.1)"
    network(body).settings["rate"] = 5
    assert network(body).settings["rate"] == 0.1


SCALED = "input t; output y = t -> impute -> standardize -> dense(1) -> unstandardize; loss squared_error(y)"
UNIT = np.random.default_rng(0).normal(size=200)


@pytest.mark.parametrize(
    ("t", "y", "name"), [(1.7e9 + 30 * UNIT, UNIT, "t"), (1e-25 * UNIT, UNIT, "t"), (UNIT, 1e9 + UNIT, "y")]
)
def test_scaling_refuses_what_float32_would_lose(t, y, name):
    model = network(SCALED, precision="float32")
    with pytest.raises(ValueError, match=f"'{name}' runs from .* `precision float64`"):
        model.fit(t, y)
    assert model.stats == {}
    model = network(SCALED)
    model.fit(t, y, rate=0.05, epochs=30)
    assert model.evaluate(t, y)["r2"] > 0.999


@pytest.mark.parametrize(
    ("stage", "t"),
    [("t", 1.7e9 + 1e7 * UNIT), ("t", np.where(UNIT > 0, 0.1 + 0.2, 0.3)), ("log(t)", 1e-25 * 2**UNIT)],
)
def test_scaling_takes_what_float32_keeps(stage, t):
    model = network(SCALED.replace("= t", f"= {stage}"), precision="float32")
    assert model.fit(t, UNIT, epochs=1).history[0]["loss"] < 10
