"""Start-up times, memory and scaling. Each is measured in fresh processes, with a cache of its own."""

import compileall
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

import netc
import netc_runtime
import netc_spec
from benchmarks import networks
from benchmarks.case import Limit
from benchmarks.networks import tagger
from benchmarks.networks.graphs import Graph
from benchmarks.networks.layers import Stack

EXAMPLES = Path(__file__).parent.parent / "examples"
NETC = "from netc.cli import main; main()"
REPEATS = 3

FIRST_FIT = """
import netc, numpy as np
model = netc.load("model.net")
x, y = {x}, {y}
model.fit(x, y, progress=False)
model.predict(x)
"""
FIRST_DECODE = """
import netc
model = netc.load("model.net")
model.fit([1, 6, 6, 2] * 50, iterations=2, progress=False)
model.viterbi([1, 6, 6, 2] * 50)
"""
HMMLEARN = """
import numpy as np
from hmmlearn.hmm import CategoricalHMM
model = CategoricalHMM(2, implementation="scaling")
model.startprob_, model.transmat_ = np.array([0.5, 0.5]), np.array([[0.95, 0.05], [0.1, 0.9]])
model.emissionprob_ = np.array([[1 / 6] * 6, [0.1] * 5 + [0.5]])
rolls = [[int(roll) - 1] for roll in open("rolls.txt").read().strip()]
print(*np.array(["fair", "loaded"])[model.predict(rolls)], sep="\\n")
"""
CASINO = """hmm Casino {
  input roll: {1, 2, 3, 4, 5, 6}
  state fair: roll ~ categorical([1/6, 1/6, 1/6, 1/6, 1/6, 1/6])
  state loaded: roll ~ categorical([0.1, 0.1, 0.1, 0.1, 0.1, 0.5])
  fair -> fair: 0.95, loaded
  loaded -> loaded: 0.9, fair
}"""
EIGHT_STATES = """hmm Eight {
  input symbol: classes(8)
  for i in range(8) { state s[i]: symbol ~ categorical([0.3 if i == 0 else 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1,
    0.1 if i == 0 else 0.3]) }
  s -> s
}"""

# Linux's VmHWM is the peak of this program alone; `getrusage` would inherit that of its parent.
WORK = """
import re, time, netc, numpy as np
def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
rng = np.random.default_rng(0)
{setup}
before, times = peak(), []
for _ in range({repeats}):
    start = time.perf_counter()
    {work}
    times.append(time.perf_counter() - start)
print(min(times), peak(), peak() - before)
"""


@contextmanager
def _scratch(files: dict[str, str]) -> Iterator[Callable[..., tuple[float, str]]]:
    """Gives a function that runs a Python program beside `files`, for its wall time and its output."""
    # An installed package has its bytecode, and so have the peers; a checkout may not.
    for package in netc, netc_spec, netc_runtime:
        compileall.compile_dir(Path(package.__file__).parent, quiet=1)
    with TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)

        def python(program: str, *arguments: str) -> tuple[float, str]:
            command, start = [sys.executable, "-c", program, *arguments], time.perf_counter()
            environment = {**os.environ, "NETC_CACHE": folder, "PYTHONDONTWRITEBYTECODE": ""}
            output = subprocess.check_output(command, cwd=folder, env=environment, text=True)
            return time.perf_counter() - start, output

        yield python


@cache
def _starts(source: str, program: str) -> tuple[float, float]:
    """The time of a first process, and of later ones."""
    with _scratch({"model.net": source}) as python:
        return python(program)[0], median(python(program)[0] for _ in range(REPEATS))


def _start_limits(name: str, title: str, most: float, source: str, program: str) -> Iterator[Limit]:
    for at, (when, limit) in enumerate([("first", most), ("later", 1)]):
        heading = f"{title}: a {when} process loads, fits and predicts"
        yield Limit(f"{when}-{name}", heading, "s", limit, lambda at=at: _starts(source, program)[at])


def _fits(stack: Stack) -> tuple[str, str]:
    count = 2 * stack.batch
    return stack.source, FIRST_FIT.format(x=f"np.ones({(count, *stack.shape)})", y=f"np.zeros({count}, int)")


def _check() -> float:
    with _scratch({}) as python:
        return median(python(NETC, "check", str(EXAMPLES / "lenet.net"))[0] for _ in range(REPEATS))


def _rolls() -> float:
    rng = np.random.default_rng(0)
    rolls = "".join(
        map(str, np.where(np.arange(300) // 50 % 2 * rng.random(300) > 0.5, 6, rng.integers(1, 7, 300)))
    )
    ratios = []
    for _ in range(REPEATS):
        with _scratch({"model.net": CASINO, "rolls.txt": rolls}) as python:
            (ours, table), (theirs, path) = python(NETC, "decode", "model.net", "rolls.txt"), python(HMMLEARN)
        if [row.rpartition(",")[2] for row in table.split()[1:]] != path.split():
            raise AssertionError("rolls: hmmlearn decoded another path")
        ratios.append(ours / theirs)
    return median(ratios)


def _work(source: str, setup: str, work: str, repeats: int = REPEATS) -> tuple[float, ...]:
    """The seconds that `work` takes, the process's peak in bytes, and how far `work` raised it."""
    with _scratch({"model.net": source}) as python:
        return tuple(map(float, python(WORK.format(setup=setup, work=work, repeats=repeats))[1].split()))


@cache
def _examples(count: int) -> tuple[float, ...]:
    setup = f"""
model = netc.load("model.net")
model.fit(np.ones((640, 784), np.float32), np.zeros(640, int), progress=False)
x, y = rng.random(({count}, 784), np.float32), rng.integers(10, size={count})"""
    return _work(networks.MNIST.source, setup, "model.fit(x, y, shuffle=True, progress=False)")


@cache
def _steps(count: int) -> tuple[float, ...]:
    setup = f"""
model = netc.load("model.net")
symbols = rng.integers(8, size={count}, dtype=np.uint8)
model.viterbi(symbols[:1000])"""
    return _work(EIGHT_STATES, setup, "model.viterbi(symbols)")


@cache
def _compiling(edges: int) -> tuple[float, ...]:
    setup = "import numba; x, y = rng.random((32, 32)), rng.random((32, 10))"
    return _work(Graph(edges // 10, edges).source, setup, "netc.load('model.net').step(x, y)", repeats=1)


@cache
def _edges(edges: int) -> tuple[float, ...]:
    setup = "model, x, y = netc.load('model.net'), rng.random((3200, 32)), rng.random((3200, 10))"
    return _work(Graph(edges // 10, edges).source, setup, "model.fit(x, y, progress=False)")


def _tenfold(name: str, title: str, work: Callable[[int], tuple[float, ...]], size: int) -> Iterator[Limit]:
    def growth(figure: int) -> float:
        return work(10 * size)[figure] / work(size)[figure]

    title = f"{10 * size:,} {title} over {size:,}"
    yield Limit(f"tenfold-{name}", f"{title}: time", "times", 12, partial(growth, 0))
    yield Limit(f"tenfold-{name}-memory", f"{title}: peak memory", "times", 10, partial(growth, 1))


LIMITS = [
    *_start_limits("dense", "784-128-10", 3, *_fits(networks.MNIST)),
    *_start_limits("lenet", "LeNet-5", 8, *_fits(networks.LENET)),
    *_start_limits("hmm", "the casino", 3, CASINO, FIRST_DECODE),
    *_start_limits(
        "tagger", "GRU tagger", 15, tagger.source(5000, 17), FIRST_FIT.format(x="[[1, 2]]", y="[[0, 1]]")
    ),
    Limit("check", "netc check on LeNet-5", "s", 0.5, _check),
    Limit(
        "rolls", "netc decode on 300 rolls with an empty cache, over an hmmlearn script", "times", 0.5, _rolls
    ),
    Limit("edges", "100,000 written edges, to the first step", "s", 30, lambda: _compiling(100_000)[0]),
    *_tenfold("compiling", "edges to the first step", _compiling, 10_000),
    *_tenfold("edges", "edges in training", _edges, 10_000),
    *_tenfold("examples", "examples in an epoch", _examples, 20_000),
    *_tenfold("steps", "steps of Viterbi", _steps, 10_000_000),
    Limit("workspace", "what fit adds to 627 MB of data", "MB", 63, lambda: _examples(200_000)[2] / 1e6),
    Limit("viterbi-memory", "Viterbi, 100 million steps, 8 states", "GB", 3, lambda: _steps(10**8)[1] / 1e9),
]
