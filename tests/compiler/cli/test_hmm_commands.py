import io
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from netc import load

ROLLS = "12345" * 6 + "6" * 20 + "54321" * 6


def table(result):
    return pl.read_csv(io.BytesIO(result.stdout_bytes))


def test_segments_and_bed(netc):
    fasta = f">one x\n{ROLLS}\n>empty\n>two\n1234\n"
    segments = [
        ("one", 0, 30, "fair"),
        ("one", 30, 50, "loaded"),
        ("one", 50, 80, "fair"),
        ("two", 0, 4, "fair"),
    ]
    assert table(netc("decode casino.net - --segments", input=fasta)).rows() == segments
    bed = netc("decode casino.net - --format bed --plot states.png", input=fasta).stdout
    assert bed.splitlines() == ["\t".join(map(str, each)) for each in segments]
    netc("decode casino.net - -o states.bed", input=fasta)
    assert Path("states.bed").read_text() == bed
    assert "every sequence is empty" in netc("decode casino.net - --plot a.png", 1, input=">a\n").stderr
    assert Path("states.png").read_bytes().startswith(b"\x89PNG")
    assert table(netc("decode casino.net - -D stay=0", input="1234"))["state"].to_list().count("fair") <= 2


@pytest.mark.parametrize("method", ["posterior", "filter"])
def test_probabilities_are_those_of_the_model(netc, method):
    found = table(netc(f"decode casino.net - --method {method}", input=f"{ROLLS}\n66\n"))
    assert found.columns == ["sequence", "position", "state", "p(fair)", "p(loaded)"]
    expected = np.concatenate([getattr(load("casino.net", target="numpy"), method)(s) for s in (ROLLS, "66")])
    np.testing.assert_allclose(found[:, 3:].to_numpy(), expected, rtol=1e-12)
    assert found.row(-1)[:3] == (2, 1, "loaded")


def test_families_merge(netc):
    Path("chain.net").write_text("""
        hmm Chain {
          input x
          state low[2]: x ~ gaussian(mean=0, std=1)
          state high: x ~ gaussian(mean=50, std=1)
          start -> low[0]; low[0] -> low[1]; low[1], high -> high
        }""")
    line, data = "decode chain.net - --by family", "x\n0\nNA\n50\n"
    assert table(netc(f"{line} --segments", input=data)).rows() == [(1, 0, 2, "low"), (1, 2, 3, "high")]
    assert table(netc(f"{line} --method posterior --plot a.png", input=data))["p(low)"].to_list() == [1, 1, 0]


def test_a_tensor_finds_its_columns_in_any_order(netc):
    Path("pair.net").write_text("hmm Pair { input x: [2]; state s[2]: x ~ gaussian; start, s -> s }")
    netc("train pair.net points.csv --ignore id,side")
    pl.read_csv("points.csv").select("v", "u").write_csv("swapped.csv")
    assert (
        netc("decode pair.safetensors swapped.csv").stdout
        == netc("decode pair.safetensors points.csv").stdout
    )
    assert table(netc("sample pair.safetensors")).columns == ["sequence", "position", "u", "v", "state"]


@pytest.mark.parametrize("updates", [0, 3, 5, 10])
def test_an_interrupted_run_resumes_to_the_same_bits(netc, stopped_after, updates):
    Path("open.net").write_text("hmm Open { input u; state s[3]: u ~ gaussian; start, s -> s }")
    line = "train open.net points.csv --iterations 4 --restarts 3 --tolerance 0"
    summary = netc(f"{line} -o whole.safetensors").stdout
    with stopped_after(updates):
        netc(line, 130)
    assert "60 steps, not 2" in netc("train open.net - --resume", 1, input="u\n1\n2\n").stderr
    assert netc("train open.net points.csv --resume").stdout == summary.replace("whole", "open")
    assert Path("open.safetensors").read_bytes() == Path("whole.safetensors").read_bytes()
    assert "fit/" not in netc("compile open.safetensors -o -").stdout


def test_samples_train_a_model_that_show_writes_back(netc):
    netc("sample casino.net --length 200 --count 5 -o rolls.csv")
    assert Path("rolls.csv").read_text() == netc("sample casino.net --length 200 --count 5").stdout
    assert Path("rolls.csv").read_text() != netc("sample casino.net --length 200 --count 5 --seed 1").stdout
    data = "rolls.csv --group sequence"
    netc(f"train casino.net {data} --iterations 3 --plot curve.png")
    netc("show casino.safetensors -o fitted.net")
    before, after, shown = (
        json.loads(netc(f"evaluate {model} {data} --target-column state --json").stdout)
        for model in ("casino.net", "casino.safetensors", "fitted.net")
    )
    assert (
        before["log_likelihood"] < after["log_likelihood"] == pytest.approx(shown["log_likelihood"], abs=1e-9)
    )
    decoded = table(netc(f"decode casino.net {data}"))["state"]
    assert before["accuracy"] == pytest.approx((decoded == pl.read_csv("rolls.csv")["state"]).mean())


@pytest.mark.parametrize(
    ("line", "data", "message"),
    [
        ("decode casino.net -", "123\n\n1270\n", "line 3, position 2: '7' is not one of"),
        ("decode casino.net - --method filter", ">a\n1\n>b\n1x\n", "record 'b' (line 3), position 1: 'x'"),
        ("decode casino.net - --group g", "g,roll\na,1\nb,2\nb,9\n", "row 4, column 'roll': '9' is not one"),
        ("train casino.net - --target-column s", "s,roll\nfair,1\nfiar,2\n", "row 3, column 's': 'fiar'"),
        ("decode only.net -", "xx\nxyx\n", "line 2, position 1"),
    ],
)
def test_a_refused_value_is_found_in_the_file(netc, line, data, message):
    Path("only.net").write_text("hmm Only { input c: {x, y}; state A: c ~ categorical([1, 0]); A -> A }")
    assert f"error: standard input, {message}" in netc(line, 1, input=data).stderr
