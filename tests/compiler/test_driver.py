import copy
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import netc
import netc_runtime
from netc.driver import SpecWarning
from support.front import (
    COIN,
    DATA,
    HYBRID,
    LAYERS,
    NEURONS,
    SPECS,
    finish,
    outputs,
    python,
    start_python,
    trained,
)

FIRST_RESULT = """
import sys, netc
print(netc.loads(sys.argv[1], target=sys.argv[2]).forward([1, 2]).tolist())
print(sorted({"lark", "networkx", "jinja2"} & set(sys.modules)))
"""


def test_importing_netc_imports_nothing_heavy():
    assert python("import sys, netc, netc_runtime; netc.SpecError; print('numpy' in sys.modules)") == "False"


def test_the_model_that_is_meant():
    assert netc.loads(HYBRID, target="numpy").name == "Hybrid"
    assert netc.loads(HYBRID, "Tags", target="numpy").kind == "hmm"
    for text, name, message in [
        (LAYERS + COIN, None, "several models: name one of Layers, Coin"),
        (LAYERS, "Other", "no model 'Other'"),
    ]:
        with pytest.raises(ValueError, match=message):
            netc.loads(text, name)


def test_mistakes_name_their_cause(tmp_path):
    (path := tmp_path / "bad.net").write_text("network N { input x; output y = z }")
    with pytest.raises(netc.SpecError, match=r"bad.net:1:33"):
        netc.load(path)
    path.write_bytes(b"\xff\xfe")
    with pytest.raises(ValueError, match="neither a model file nor UTF-8"):
        netc.load(path)
    with pytest.raises(ValueError, match="'numpy' or 'numba', not 'cuda'"):
        netc.loads(LAYERS, target="cuda")
    with pytest.raises(ValueError, match="a constant must be"):
        netc.loads(LAYERS, constants={"width": object()})


def test_warnings_are_given_from_the_cache_too():
    for _ in range(2):
        with pytest.warns(SpecWarning, match="spare") as caught:
            netc.loads("network N { input x; spare = x + 1; output y = x * 2 }", target="numpy")
        assert caught[0].filename == __file__


def test_the_seed_picks_the_weights_and_models_share_no_state():
    first, same, other = (netc.loads(NEURONS, target="numpy", seed=seed) for seed in (1, 1, 2))
    start = first.params["weights"]
    first.fit(*DATA["neurons"], progress=False)
    np.testing.assert_array_equal(same.params["weights"], start)
    assert (other.params["weights"] != start).any()


def test_a_later_process_imports_no_compiler_and_a_damaged_entry_is_remade(tmp_path):
    first, later = (python(FIRST_RESULT, NEURONS, "numpy", NETC_CACHE=tmp_path).splitlines() for _ in "12")
    assert (first[1], later[1]) == ("['jinja2', 'lark', 'networkx']", "[]")
    assert first[0] == later[0]
    next(tmp_path.rglob("*.json")).write_text('["Neu')
    assert python(FIRST_RESULT, NEURONS, "numpy", NETC_CACHE=tmp_path).splitlines() == first


def test_a_change_to_netc_itself_is_not_hidden_by_the_cache(tmp_path):
    import netc_spec

    shutil.copytree(Path(netc_spec.__file__).parent, tmp_path / "netc_spec")
    spec = "network N { input x: [2]; output y = x -> dense(1) }"
    before = python(FIRST_RESULT, spec, "numpy", cwd=tmp_path).splitlines()[0]
    prelude = tmp_path / "netc_spec" / "prelude.net"
    prelude.write_text(prelude.read_text().replace("x @ weight + bias", "x @ weight + bias + 1"))
    assert python(FIRST_RESULT, spec, "numpy", cwd=tmp_path).splitlines()[0] != before


def test_two_processes_fill_one_cache_and_edited_numbers_reuse_its_kernels(tmp_path):
    racing = [start_python(FIRST_RESULT, NEURONS, "numba", NETC_CACHE=tmp_path) for _ in range(2)]
    first, second = (finish(process).splitlines()[0] for process in racing)
    assert first == second
    edited = NEURONS.replace("0.25", "1.25").replace("rate=0.05", "rate=0.5").replace("epochs=3", "epochs=9")
    log = python(FIRST_RESULT, edited, "numba", NETC_CACHE=tmp_path, NUMBA_DEBUG_CACHE=1)
    assert "data loaded" in log
    assert "data saved" not in log
    assert log.splitlines()[-2] != first


def test_loading_needs_no_writable_folder(tmp_path):
    (blocked := tmp_path / "file").touch()
    nowhere = {"NETC_CACHE": None, "HOME": blocked, "XDG_CACHE_HOME": None, "NUMBA_CACHE_DIR": None}
    line = python(FIRST_RESULT, NEURONS, "numba", cwd=tmp_path, **nowhere).splitlines()[0]
    np.testing.assert_allclose(eval(line), netc.loads(NEURONS, target="numpy").forward([1, 2]), rtol=1e-5)
    assert list(tmp_path.iterdir()) == [blocked]


def test_models_pickle_into_a_process_with_another_cache(tmp_path):
    models = {kind: trained(kind) for kind in SPECS}
    models["layers"].threads = 1
    (tmp_path / "models").write_bytes(pickle.dumps(models))
    program = """
import pathlib, pickle
path = pathlib.Path("models")
path.write_bytes(pickle.dumps(pickle.loads(path.read_bytes())))
"""
    python(program, cwd=tmp_path, NETC_CACHE=tmp_path)
    returned = pickle.loads((tmp_path / "models").read_bytes())
    assert returned["layers"].threads == 1
    for kind, model in models.items():
        copies = [returned[kind], copy.deepcopy(model)]
        for each in model, *copies:
            each.fit(*DATA[kind], progress=False)
        for each in copies:
            np.testing.assert_array_equal(outputs(each, kind), outputs(model, kind))


def test_streams_and_errors_of_a_loaded_model_reach_another_process(tmp_path):
    model = netc.loads(COIN, target="numpy")
    stream = model.stream()
    stream.push("h")
    with pytest.raises(ValueError) as caught:
        model.viterbi("hx")
    (tmp_path / "sent").write_bytes(pickle.dumps((stream, caught.value)))
    program = "import pickle; s, error = pickle.load(open('sent', 'rb')); print(s.push('t').tolist(), error)"
    assert python(program, cwd=tmp_path) == f"{stream.push('t').tolist()} {caught.value}"


def test_a_module_compiled_earlier_trains_and_saves_without_the_compiler(tmp_path):
    (tmp_path / "model.net").write_text(COIN + "# größe \\ \"'\t" + "long " * 60, encoding="utf-8")
    (tmp_path / "model.py").write_text(netc.compile(tmp_path / "model.net"), encoding="utf-8")
    program = """
import sys, netc_runtime
model = netc_runtime.load("model.py")
model.fit(sys.argv[1], progress=False)
model.save("model.safetensors")
print({"netc", "netc_spec"} & set(sys.modules))
"""
    assert python(program, *DATA["hmm"], cwd=tmp_path) == "set()"
    model = netc.load(tmp_path / "model.safetensors", target="numpy")
    assert model.recipe.text == (tmp_path / "model.net").read_text(encoding="utf-8")
    np.testing.assert_array_equal(outputs(model, "hmm"), outputs(trained("hmm"), "hmm"))


@pytest.mark.parametrize("kind", ["layers", "hmm"])
def test_a_module_for_inference_predicts_and_says_what_it_cannot_do(kind, tmp_path):
    trained(kind).save(tmp_path / "model")
    (tmp_path / "model.py").write_text(netc.compile(tmp_path / "model", inference=True))
    model = netc_runtime.load(tmp_path / "model.py")
    np.testing.assert_array_equal(outputs(model, kind), outputs(trained(kind), kind))
    with pytest.raises(ValueError, match="inference"):
        model.save(tmp_path / "other")
    with pytest.raises(ValueError, match="inference"):
        model.fit(*DATA[kind])


def test_another_python_file_is_not_taken_for_a_model(tmp_path):
    (tmp_path / "other.py").write_text("raise SystemExit")
    with pytest.raises(ValueError, match="not a module that netc generated"):
        netc_runtime.load(tmp_path / "other.py")


def test_a_module_is_not_taken_for_a_source(tmp_path):
    (tmp_path / "line.net").write_text("network Line { input x; output y = 2 * x }")
    (tmp_path / "line.py").write_text(netc.compile(tmp_path / "line.net"), encoding="utf-8")
    with pytest.raises(ValueError, match="is a generated module"):
        netc.load(tmp_path / "line.py")
