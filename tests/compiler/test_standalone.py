"""Generated modules in other people's programs."""

import ast
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import netc
from support import TARGETS
from support.front import COIN, HYBRID, LAYERS, NEURONS, python

ROOT = Path(__file__).parents[2]
WIDE = "network Wide { input x: [256]; output y = x -> dense(256) -> tanh -> dense(4) }"
AWKWARD = r"""
network np {
  input self, lambda: [2]
  input größe: {"\"); import os", "two\nlines", "'''"}
  MODELS = concat(self, lambda, größe) -> dense(3)
  output np: {"a\"b", "\\"} = MODELS -> dense(2) -> softmax
  loss cross_entropy(np)
}
hmm MODELS {
  input lambda: {"\"\"\"", "\n"}
  state self, np: lambda ~ categorical([0.25, 0.75])
  states -> states
}
"""


def compiled(folder, text, target, **options):
    (folder / "model.net").write_text(text, encoding="utf-8")
    (folder / "model.py").write_text(netc.compile(folder / "model.net", target=target, **options), "utf-8")
    return folder / "model.py"


@pytest.mark.parametrize("options", [{}, {"inference": True}, {"derivatives": True}])
@pytest.mark.parametrize("target", TARGETS)
def test_a_module_passes_ruff_and_imports_nothing_of_ours(target, options, tmp_path):
    path = compiled(tmp_path, LAYERS + NEURONS + COIN + HYBRID + AWKWARD, target, **options)
    for rules in ["--isolated"], ["--config", ROOT / "pyproject.toml"]:
        command = [
            sys.executable,
            "-m",
            "ruff",
            "check",
            "--no-cache",
            "--output-format=concise",
            *rules,
            path,
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    imported = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    imported += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    allowed = {"numpy"} if target == "numpy" else {"numpy", "numba", "llvmlite"}
    assert {name.split(".")[0] for name in imported} - sys.stdlib_module_names <= allowed


def test_the_same_input_gives_the_same_bytes(tmp_path):
    meeting = "network Meeting { input a, b, c, d: sequence; output y = last(c * d + a * b) }"
    (tmp_path / "model.net").write_text(LAYERS + NEURONS + COIN + HYBRID + meeting)
    program = "import netc; [print(netc.compile('model.net', target=t)) for t in ('numpy', 'numba')]"
    here = "\n".join(netc.compile(tmp_path / "model.net", target=target) for target in TARGETS)
    for seed in 1, 2:
        assert python(program, cwd=tmp_path, PYTHONHASHSEED=seed, PYTHONUTF8=1) == here.strip()


@pytest.mark.parametrize("target", TARGETS)
def test_names_and_symbols_stay_text(target):
    network = netc.loads(AWKWARD, "np", target=target)
    example = {"self": [1, 2], "lambda": [3, 4], "größe": '"); import os'}
    assert network.predict(example) in ('a"b', "\\")
    assert "MODELS.dense.weight" in network.params
    hmm = netc.loads(AWKWARD, "MODELS", target=target)
    assert hmm.log_likelihood(['"""', "\n"]) == pytest.approx(np.log(0.25 * 0.75))


@pytest.mark.parametrize("target", TARGETS)
def test_eight_threads_share_a_model_and_results_are_kept(target):
    rng = np.random.default_rng(0)
    network, hmm = netc.loads(WIDE, target=target), netc.loads(COIN, target=target)
    batches = [rng.random((size, 256), np.float32) for size in [1, 3, 70, 600] * 12]
    flips = ["".join(rng.choice(["h", "t"], size)) for size in [1, 30, 300] * 8]
    for method, inputs in (network.forward, batches), (hmm.posterior, flips):
        serial = [method(each).copy() for each in inputs]
        with ThreadPoolExecutor(8) as pool:
            kept = list(pool.map(method, inputs))
        np.testing.assert_equal(kept, serial)


LOCKED_DOWN = """
import os, pickle, signal, sys
import numpy as np
sys.modules.update(netc=None, netc_spec=None, netc_runtime=None)

def refuse(event, args):
    if event == "os.mkdir" or event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR):
        raise PermissionError(30, "Read-only file system")
sys.addaudithook(refuse)  # File modes would not stop root.

from model import Coin, Wide
network, hmm, x = Wide(), Coin(), np.ones((2000, 256))
network.threads = hmm.threads = 2
def results(network, hmm):
    return network.forward(x).tolist(), list(hmm.log_likelihood_many(["hht" * 100] * 8))
before = results(network, hmm)
if os.fork() == 0:
    signal.alarm(60)
    os._exit(results(network, hmm) != before)
print(os.wait()[1], results(*pickle.loads(pickle.dumps((network, hmm)))) == before)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("target", TARGETS)
def test_a_module_runs_on_a_locked_down_host_after_fork_and_after_pickling(target, tmp_path):
    compiled(tmp_path, WIDE + COIN, target)
    assert python(LOCKED_DOWN, cwd=tmp_path, HOME=tmp_path / "absent", XDG_CACHE_HOME=None) == "0 True"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.net", "model.py"]


@pytest.mark.parametrize("target", TARGETS)
def test_what_is_too_deep_for_python_compiles_and_runs(target):
    fan = "network Fan { input x: [20000]; neuron y: identity; x -> y: 0.5; output y }"
    assert netc.loads(fan, target=target).forward(np.ones(20000)) == 10000
    chain = """network Chain {
      input x; neuron h[5000]: identity
      x -> h[0]: 2
      for i in range(4999) { h[i] -> h[i + 1]: 1 }
      output y = h[4999]
    }"""
    assert netc.loads(chain, target=target).forward(3) == 6
    symbols = ", ".join(f"s{number}" for number in range(10000))
    many = f"network Many {{ input c: {{{symbols}}}; output d: {{{symbols}}} = c -> softmax }}"
    assert netc.loads(many, target=target).predict({"c": "s9876"}) == "s9876"


BY_PATH = """
import importlib.util, sys
for path in sys.argv[1:]:
    spec = importlib.util.spec_from_file_location("model", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    print(module.Scale().forward(1.0), module.MODELS["Coin"]().states[0])
"""


@pytest.mark.parametrize("target", TARGETS)
def test_two_versions_of_a_module_load_by_path_and_keep_their_own_kernels(target, tmp_path):
    paths = []
    for factor in 2, 3:
        (folder := tmp_path / str(factor)).mkdir()
        paths.append(compiled(folder, f"network Scale {{ input x; output y = {factor} * x }}" + COIN, target))
    for chosen in paths[:1], paths[1:], paths:  # The last run finds both in Numba's cache.
        done = subprocess.run([sys.executable, "-c", BY_PATH, *chosen], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["2.0", "3.0"]
