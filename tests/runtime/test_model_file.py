import json
import os
import random

import numpy as np
import pytest
import safetensors.numpy

import netc
from netc.driver import ModelSource
from netc_runtime import model_file
from support.front import DATA, LAYERS, SPECS, outputs, python, trained

FUZZ_ROUNDS = int(os.environ.get("NETC_FUZZ_ROUNDS", 400))
ODD_VALUES = [None, True, -1, 0, 2**70, 0.5, float("nan"), "", "x", [], [[]], [1, "a"], {}, {"a": None}]


@pytest.fixture
def saved(tmp_path):
    trained("layers").save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def record_of(path):
    with safetensors.safe_open(path, "numpy") as file:
        (text,) = file.metadata().values()
    return json.loads(text)


@pytest.mark.parametrize("kind", SPECS)
def test_training_goes_on_from_a_file_as_it_would_have(kind, tmp_path):
    model = trained(kind)
    model.save(tmp_path / "any name")
    again = netc.load(tmp_path / "any name", target="numpy")
    for each in model, again:
        each.fit(*DATA[kind], progress=False)
    np.testing.assert_array_equal(outputs(again, kind), outputs(model, kind))


def test_saving_twice_gives_the_same_bytes(saved, tmp_path):
    netc.load(saved, target="numpy").save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


def test_views_and_single_numbers_come_back_as_they_were(tmp_path):
    snapshot = {"view": np.arange(6.0).reshape(2, 3).T, "one": np.array(7), "none": np.zeros((0, 2)), "n": 3}
    (tmp_path / "file").write_bytes(
        model_file.to_bytes(model_file.ModelFile("M", model_file.Recipe("", {}, ""), snapshot))
    )
    stored = model_file.read((tmp_path / "file").read_bytes(), "file").snapshot
    for name, value in snapshot.items():
        np.testing.assert_array_equal(stored[name], value, strict=True)


def test_a_new_process_gets_the_same_bits_from_a_file_and_from_its_module(saved, tmp_path):
    three = "hmm Three { input s: classes(3); state a: s ~ categorical; a -> a }"
    hmm = netc.loads(three, target="numpy")
    hmm.assign({"a.s.probs": [1.0, 1e-300, 0.0]})
    hmm.save(tmp_path / "tiny")
    hmm.assign({"a.s.probs": [1 / 3, 2 / 3, 0.0]})
    hmm.save(tmp_path / "third")
    program = """
import pathlib, sys, netc, netc_runtime
for path in sys.argv[1:]:
    pathlib.Path(f"{path}.py").write_text(netc.compile(path))
    for model in netc.load(path, target="numpy"), netc_runtime.load(f"{path}.py"):
        if model.kind == "hmm":
            print(model.params["a.s.probs"].tolist())
        else:
            print(model.forward([1, 2, 3]).tolist())
"""
    expected = [[1.0, 1e-300, 0.0], [1 / 3, 2 / 3, 0.0], trained("layers").forward([1, 2, 3]).tolist()]
    lines = python(program, tmp_path / "tiny", tmp_path / "third", saved).splitlines()
    assert lines[0::2] == lines[1::2] == [str(each) for each in expected]


def test_constants_travel_and_cannot_be_changed(tmp_path):
    netc.loads(LAYERS, target="numpy", constants={"width": np.int64(7)}).save(path := tmp_path / "model")
    assert netc.load(path, target="numpy").params["kind.dense.bias"].shape == (7,)
    with pytest.raises(ValueError, match="constants were settled"):
        netc.load(path, constants={"width": 8})


def test_the_stored_prelude_is_the_one_that_counts(saved):
    stored = model_file.read(saved.read_bytes(), "model")
    assert "block dense" in stored.recipe.prelude
    assert "block conv" not in stored.recipe.prelude
    other = stored.recipe.prelude.replace("x @ weight", "0 * (x @ weight)")
    recipe = model_file.Recipe(stored.recipe.text, {}, other)
    saved.write_bytes(model_file.to_bytes(model_file.ModelFile(stored.model, recipe, stored.snapshot)))
    assert np.ptp(outputs(netc.load(saved, target="numpy"), "layers"), axis=0).max() == 0


@pytest.mark.parametrize("length", [0, 5, 9, 300, -1])
def test_a_file_cut_short_says_so(saved, length):
    saved.write_bytes(saved.read_bytes()[:length])
    with pytest.raises(ValueError, match=r"model.safetensors is damaged or cut short"):
        netc.load(saved)


def test_a_changed_weight_is_noticed(saved):
    data = bytearray(saved.read_bytes())
    data[-2] ^= 1
    saved.write_bytes(data)
    with pytest.raises(ValueError, match="does not match its checksum"):
        netc.load(saved)


def test_a_newer_format_and_a_foreign_file_say_so(saved):
    safetensors.numpy.save_file({}, saved, {"netc": json.dumps({"format": 2})})
    with pytest.raises(ValueError, match=r"newer format 2.*upgrade netc"):
        netc.load(saved)
    safetensors.numpy.save_file({"w": np.ones(2)}, saved)
    with pytest.raises(ValueError, match="netc did not write it"):
        netc.load(saved)


def test_mutated_bytes_give_the_same_model_or_an_error(saved):
    rng, data = random.Random(0), saved.read_bytes()
    expected = model_file.read(data, "file")
    for _ in range(FUZZ_ROUNDS):
        mutated, at = bytearray(data), rng.randrange(len(data))
        mutated[at : at + rng.choice([1, 1, 1, 0, 9])] = [rng.choice([rng.randrange(256), *b'0189"[{,:-e'])]
        try:
            stored = model_file.read(bytes(mutated), "file")
        except ValueError as error:
            assert str(error).startswith("file ")
        else:
            assert stored.recipe == expected.recipe
            np.testing.assert_equal(stored.snapshot, expected.snapshot)


def mutate(value, rng):
    """A copy with one thing changed, somewhere inside."""
    if not (isinstance(value, dict | list) and value and rng.random() < 0.8):
        return rng.choice(ODD_VALUES)
    value = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del value[key]
    else:
        value[key] = mutate(value[key], rng)
    return value


@pytest.mark.parametrize("kind", SPECS)
def test_odd_metadata_with_a_right_checksum_gives_a_working_model_or_an_error(kind, tmp_path):
    trained(kind).save(path := tmp_path / "model")
    rng, record, arrays = random.Random(0), record_of(path), safetensors.numpy.load_file(path)
    refused = 0
    for _ in range(FUZZ_ROUNDS // 4):
        odd = {**record, "state": mutate(record["state"], rng)} if rng.random() < 0.7 else mutate(record, rng)
        if isinstance(odd, dict):
            odd = {**odd, "checksum": model_file._checksum(odd, arrays)}
        data = safetensors.numpy.save(arrays, {"netc": json.dumps(odd)})
        try:
            model = ModelSource.of_bytes(data, "file").load("numpy")
            model.fit(*DATA[kind], progress=False)
        except (ValueError, netc.SpecError):
            refused += 1
        else:
            assert np.isfinite(outputs(model, kind)).all()
    assert refused
