import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("check nowhere.net", 1, "nowhere.net: No such file"),
        ("check points.csv", 1, "--> points.csv:1:"),
        ("predict sum.net .", 1, "Is a directory"),
        ("train sum.net points.csv", 1, "has no loss"),
        ("train sides.net points.csv -o nowhere/model", 1, "nowhere: No such file"),
        ("train sides.net points.csv --restarts 2", 2, "Sides has no --restarts"),
        ("train sides.net points.csv --plot curve.txt", 2, ".png, .svg or .pdf"),
        ("train sides.net points.csv --target-column a,b", 2, "--target-column names 2"),
        ("train sides.net points.csv -o points.csv", 2, "would be written over"),
        ("train sides.net points.csv -o sum.net", 2, "writes .safetensors, and no .net file"),
        ("predict sum.net points.csv -o out.parquet", 2, "no .parquet file"),
        ("train sides.net points.csv -o a.png --plot ./a.png", 2, "two outputs are both called a.png"),
        ("train points.csv sides.net", 2, "sides.net is a model, which comes before the data"),
        ("check sum.net -D size", 2, "name=value"),
        ("predict casino.net points.csv", 2, "use netc decode"),
        ("predict - -", 2, "only one file can come from standard input"),
    ],
)
def test_mistakes(netc, line, status, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = netc(line, status)
    assert message in result.stderr
    assert not result.stdout
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_check_goes_through_every_file(netc):
    result = netc("check nowhere.net casino.net sum.net", 1)
    assert "Casino" in result.stdout
    assert "Sum" in result.stdout


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("  ", "\t"),
        lambda text: text.replace("Sum", "Größe") + "\n# é\n",
    ],
    ids=["byte-order mark", "Windows line ends", "tabs", "accents"],
)
def test_saved_forms_of_a_source(netc, save):
    Path("saved.net").write_bytes(save(Path("sum.net").read_text()).encode())
    assert netc("predict saved.net -", input="a,b kg\n1,10\n").stdout == "y\n21.0\n"


def test_compile_replaces_only_its_own_module_unasked(netc):
    netc("compile sum.net")
    netc("compile sum.net")
    assert Path("sum.py").read_text() == netc("compile sum.net -o -").stdout
    Path("sum.py").write_text("mine")
    netc("compile sum.net", 2)
    assert Path("sum.py").read_text() == "mine"


def test_graph(netc):
    netc("graph casino.net -o states.dot")
    assert Path("states.dot").read_text() == netc("graph casino.net --format dot -o -").stdout
    assert "loaded" in Path("states.dot").read_text()


def test_help_imports_nothing_heavy():
    program = "import sys, netc.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "numba", "polars", "lark", "networkx", "matplotlib"} & set(modules)


def test_a_small_job_without_tables_imports_neither_polars_nor_numba(netc):
    command = [sys.executable, "-X", "importtime", "-m", "netc", "decode", "casino.net", "-"]
    result = subprocess.run(command, input="12", capture_output=True, text=True, check=True)
    assert result.stdout == "sequence,position,state\n1,0,fair\n1,1,fair\n"
    assert {"numpy", "numba", "polars"} & set(result.stderr.split()) == {"numpy"}


def test_the_file_behind_standard_input_is_not_written_over(netc):
    Path("in.csv").write_text("a,b kg\n1,2\n")
    with open("in.csv") as file:
        command = [sys.executable, "-m", "netc", "predict", "sum.net", "-", "-o", "in.csv"]
        assert subprocess.run(command, stdin=file, capture_output=True).returncode == 2
    assert Path("in.csv").read_text() == "a,b kg\n1,2\n"


def test_a_closed_pipe_ends_the_command_quietly(netc):
    Path("long.csv").write_text("a,b kg\n" + "1,2\n" * 300_000)
    command = [sys.executable, "-m", "netc", "predict", "sum.net", "long.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"y\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
