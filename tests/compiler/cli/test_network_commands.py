import csv
import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from netc import load
from netc.cli.job import Job
from netc.driver import ModelSource
from netc_runtime.data import source

TRAIN = "train sides.net points.csv --ignore id"


def rows(result):
    return list(csv.reader(result.stdout.splitlines()))


def test_from_a_table_to_a_module(netc):
    assert "validation accuracy 1" in netc(f"{TRAIN} --validation 0.2 --plot curves.png").stdout
    scores = json.loads(netc("evaluate sides.safetensors points.csv --json --plot confusion.svg").stdout)
    assert scores["confusion"] == {"labels": ["left", "right"], "counts": [[30, 0], [0, 30]]}
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in Path("confusion.svg").read_text()
    assert ["left", "30", "0"] in map(
        str.split, netc("evaluate sides.safetensors points.csv").stdout.splitlines()
    )

    reordered = "V;name;U\n3;=1+1;-3,5\n-3;b;2\n"
    header, first, second = rows(
        netc("predict sides.safetensors - --keep name --probabilities", input=reordered)
    )
    assert header == ["name", "side", "p(left)", "p(right)"]
    assert (first[:2], second[:2]) == (["'=1+1", "left"], ["b", "right"])

    assert rows(netc("predict sides.safetensors points.csv --keep side"))[0] == ["side", "predicted side"]

    netc("compile sides.safetensors")
    module = runpy.run_path("sides.py")["Sides"]()
    assert module.predict({"v": 3, "u": -3.5}) == "left"
    np.testing.assert_allclose(module.forward([-3.5, 3]), np.array(first[2:], float), rtol=1e-5)


def test_arrays_with_labels_in_a_second_file(netc):
    np.save("x.npy", [[-1.0, 0], [1, 0]] * 8)
    Path("y.txt").write_text("left\nright\n" * 8)
    model = netc("train sides.net x.npy --labels y.txt -o -").stdout_bytes
    assert rows(netc("predict - x.npy", input=model)) == [["side"], *[["left"], ["right"]] * 8]


def test_a_file_with_all_its_numbers_is_a_model(netc):
    assert netc("predict sum.net -", input="b kg,a\n10,1\n").stdout == "y\n21.0\n"
    assert "run netc train first" in netc("predict sides.net points.csv", 1).stderr


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("z,1,,left", "points.csv, row 62, column 'v': the value is missing"),
        ("z,1,1e99,left", "points.csv, row 62, column 'v': 1e+99 is not a finite float32"),
        ("z,1,2,up", "points.csv, row 62, column 'side': 'up' is not one of 'left', 'right'"),
    ],
)
def test_a_refused_value_is_found_in_the_file(netc, row, message):
    Path("points.csv").write_text(Path("points.csv").read_text() + row)
    assert netc(f"{TRAIN} --validation 0.5", 1).stderr == f"error: {message}\n"
    assert not Path("sides.safetensors").exists()


def test_a_late_fault_leaves_the_earlier_output(netc, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", 64)
    data = "a,b kg\n" + "1,2\n" * 100
    netc("predict sum.net - -o out.csv", input=data)
    before = sorted(Path().iterdir())
    assert "row 102, column 'b kg'" in netc("predict sum.net - -o out.csv", 1, input=data + "1,\n").stderr
    assert Path("out.csv").read_text() == "y\n" + "5.0\n" * 100
    assert sorted(Path().iterdir()) == before


def test_an_interrupted_run_resumes_to_the_same_bits(netc, stopped_after):
    line = f"{TRAIN} --schedule cosine --validation 0.2 --seed 3"
    netc(f"{line} -o whole.safetensors")
    with stopped_after(3):
        assert "saved sides.safetensors" in netc(line, 130).stderr
    assert load("sides.safetensors", target="numpy").snapshot()["updates"] == 4 * 6
    netc(f"{line} --resume")
    assert Path("sides.safetensors").read_bytes() == Path("whole.safetensors").read_bytes()
    Path("sides.net").write_text(Path("sides.net").read_text().replace("0.1", "0.2"))
    assert "comes from another source" in netc(f"{line} --resume", 1).stderr


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (ValueError, 1)])
def test_an_earlier_model_stays_until_the_new_one_is_finished(netc, stopped_after, error, status):
    netc(f"{TRAIN} -o whole.safetensors")
    netc(f"{TRAIN} --seed 1")
    earlier = Path("sides.safetensors").read_bytes()
    with stopped_after(3, error):
        assert "sides.unfinished.safetensors" in netc(TRAIN, status).stderr
    assert Path("sides.safetensors").read_bytes() == earlier
    assert load("sides.unfinished.safetensors", target="numpy").snapshot()["updates"] > 0
    netc(f"{TRAIN} --resume")
    assert Path("sides.safetensors").read_bytes() == Path("whole.safetensors").read_bytes()
    assert not Path("sides.unfinished.safetensors").exists()


def test_resuming_prefers_the_output_to_a_model_given_as_source(netc):
    netc(f"{TRAIN} --epochs 1")
    line = "train sides.safetensors points.csv -o further.safetensors"
    netc(f"{line} --epochs 3")
    finished = Path("further.safetensors").read_bytes()
    netc(f"{line} --epochs 3 --resume")
    assert Path("further.safetensors").read_bytes() == finished


def test_several_outputs(netc):
    Path("two.net").write_text("""
        network Two {
          input u, v
          output side: {left, right} = concat(u, v) -> dense(1) -> sigmoid
          output place: [2] = concat(u, v) -> dense(2)
          loss binary_cross_entropy(side) + squared_error(place)
          train adam(rate=0.1, epochs=100)
        }""")
    data = "points.csv --target-column side,u,v"
    netc(f"train two.net {data}")
    assert "outputs\n  side\n    accuracy   1\n" in netc(f"evaluate two.safetensors {data}").stdout
    header, row = rows(netc("predict two.safetensors - --probabilities", input="u,v\n3,1\n"))
    assert header == ["side", "p(side=left)", "p(side=right)", "place[0]", "place[1]"]
    np.testing.assert_allclose(np.array(row[1:], float), [0, 1, 3, 1], atol=0.05)


def test_only_a_large_job_moves_to_numba(netc, monkeypatch):
    targets, load_source = [], ModelSource.load

    def note_target(self, target, seed=0):
        targets.append(target)
        return load_source(self, "numpy", seed)

    monkeypatch.setattr(ModelSource, "load", note_target)
    monkeypatch.setattr(Job, "inputs", lambda *_: (_ for _ in ()).throw(ValueError("far enough")))
    for flags, expected in [
        ("", "numpy"),
        ("--epochs 99999", "numba"),
        ("--epochs 99999 --target numpy", "numpy"),
    ]:
        assert "far enough" in netc(f"{TRAIN} {flags}", 1).stderr
        assert targets[-1] == expected


def test_a_tagger_reads_a_token_on_each_line(netc):
    Path("tagger.net").write_text("""
        network Tagger {
          input word: sequence vocabulary(9)
          output tag: sequence {Q, W} = word -> embed(4) -> dense(2) -> softmax
          loss cross_entropy(tag)
          train adam(rate=0.1, epochs=30)
        }""")
    Path("words.tsv").write_text('"\tQ\nhi\tW\n"\tQ\n\nho\tW\n')
    netc("train tagger.net words.tsv --columns word,pos --target-column pos")
    assert rows(netc("predict tagger.safetensors words.tsv --columns word,pos --keep word")) == [
        ["sequence", "position", "word", "tag"],
        *[["1", "0", '"', "Q"], ["1", "1", "hi", "W"], ["1", "2", '"', "Q"], ["2", "0", "ho", "W"]],
    ]
    assert netc("predict tagger.safetensors -", input='ho "\n').stdout.split()[1:] == ["1,0,W", "1,1,Q"]


def test_a_result_for_each_sequence(netc):
    Path("total.net").write_text("network Total { input x: sequence [1]; output y = sum(x, axis=time) }")
    result = netc("predict total.net - --group id --keep day", input="id,day,x\na,1,1\na,2,2\nb,1,5\n")
    assert result.stdout == "sequence,day,y\na,2,3.0\nb,1,5.0\n"
