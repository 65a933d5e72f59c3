"""The example programs."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import pytest

import netc
from support.front import python, start_python

EXAMPLES = Path(__file__).parent.parent / "examples"
LINE = "network Line { input x; output y = x -> dense(1); loss squared_error(y); train sgd(rate=0.2) }"
WITHOUT_NETC = """
import runpy, sys
sys.modules.update(netc=None, netc_spec=None, netc_runtime=None, numba=None)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_the_demo_learns_digits_and_calls_its_module(tmp_path):
    output = python((EXAMPLES / "demo.py").read_text(), cwd=tmp_path)
    assert float(re.search(r"([\d.]+)%", output)[1]) > 96
    read, truth = map(json.loads, re.findall(r"\[.*\]", output))
    assert sum(a == b for a, b in zip(read, truth, strict=True)) >= 9


@pytest.fixture
def post(tmp_path):
    (tmp_path / "line.net").write_text(LINE)
    (tmp_path / "line.py").write_text(netc.compile(tmp_path / "line.net"))

    def post(path, body):
        connection = HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request("POST", path, body if isinstance(body, str) else json.dumps(body))
        with connection.getresponse() as response:
            return response.status, json.load(response)

    with start_python(WITHOUT_NETC, EXAMPLES / "service.py", tmp_path / "line.py", 0) as service:
        try:
            port = int(service.stdout.readline().rpartition(":")[2])
            yield post
        finally:
            service.kill()


def test_the_service_learns_while_it_answers_and_survives_bad_requests(post):
    requests = [("/learn", {"x": [-1, 0, 1], "y": [-1, 1, 3]}), ("/predict", {"x": 2})] * 40
    with ThreadPoolExecutor(4) as pool:
        assert {status for status, _ in pool.map(lambda request: post(*request), requests)} == {200}
    for body in (
        "{",
        "[]",
        {"z": 1},
        {"x": "many", "y": 1},
        {"x": [1, 2], "y": [1, 2, 3]},
        {"x": 1e30, "y": 0},
    ):
        assert post("/learn", body)[0] == 400
    assert post("/other", {})[0] == 404
    assert post("/predict", {"x": 2})[1]["prediction"] == pytest.approx([5], abs=0.01)
