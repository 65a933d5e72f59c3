"""`netc predict` on a CSV file, as a whole process, beside a script of pandas and scikit-learn."""

import pickle
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.case import Case, Limit, Side

ROWS = 1_000_000
NAMES = [f"measure {letter}" for letter in "abcdefghijk"]
SOURCE = f"""network Table {{
  input x: [{len(NAMES)}]
  hidden = x -> dense(100) -> relu
  output y = hidden -> dense(1)
  loss squared_error(y)
}}"""
OURS = """
import atexit, re
from netc.cli import main
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
main(["predict", "model.safetensors", "{data}", "-o", "predicted.csv", *{options}])
"""
PEER = """
import pickle, pandas
model = pickle.load(open("model.pickle", "rb"))
x = pandas.read_csv("rows.csv", engine="{engine}", dtype="float32").to_numpy()
pandas.DataFrame({{"y": model.predict(x)}}).to_csv("predicted.csv", index=False)
"""


@cache
def _folder() -> TemporaryDirectory[str]:
    """Holds the rows, and one set of weights in both forms, until the process ends."""
    import polars as pl
    from sklearn.neural_network import MLPRegressor

    import netc

    folder = TemporaryDirectory()
    x = np.random.default_rng(0).normal(size=(ROWS, len(NAMES))).round(3).astype(np.float32)
    pl.DataFrame(x, NAMES).write_csv(Path(folder.name, "rows.csv"))
    model = netc.loads(SOURCE, target="numpy")
    model.save(Path(folder.name, "model.safetensors"))
    peer = MLPRegressor(hidden_layer_sizes=(100,)).partial_fit(x[:200], x[:200, 0])
    peer.coefs_ = [model.params[f"{layer}.dense.weight"] for layer in ("hidden", "y")]
    peer.intercepts_ = [model.params[f"{layer}.dense.bias"] for layer in ("hidden", "y")]
    Path(folder.name, "model.pickle").write_bytes(pickle.dumps(peer))
    return folder


def _python(program: str) -> str:
    return subprocess.check_output([sys.executable, "-c", program], cwd=_folder().name, text=True)


def _side(label: str, program: str) -> Side:
    def check() -> np.ndarray:
        _python(program)
        return np.loadtxt(Path(_folder().name, "predicted.csv"), skiprows=1)

    return Side(label, check, lambda: _python(program), ROWS)


def _peers() -> Iterator[Side]:
    for engine in ("c", "pyarrow") if find_spec("pyarrow") else ("c",):
        yield _side(f"pandas ({engine}), scikit-learn", PEER.format(engine=engine))


def _memory_growth() -> float:
    header, rows = Path(_folder().name, "rows.csv").read_bytes().split(b"\n", 1)
    Path(_folder().name, "more.csv").write_bytes(header + b"\n" + rows * 5)
    # On one target: left to itself, the command would take Numba, and its memory, for the larger job only.
    more, fewer = (OURS.format(data=data, options=["--target", "numpy"]) for data in ("more.csv", "rows.csv"))
    return int(_python(more)) / int(_python(fewer))


CASE = Case(
    name="predict-csv",
    title="netc predict on a million CSV rows, 11-100-1, whole process",
    unit="row",
    target=1,
    ours=lambda: _side("netc", OURS.format(data="rows.csv", options=[])),
    peers=_peers,
    tolerance=1e-5,
    group="command",
)
LIMIT = Limit(
    "predict-memory", "netc predict, 5 million rows over 1: peak memory", "times", 1.25, _memory_growth
)
