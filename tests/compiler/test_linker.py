import ast
from pathlib import Path

import netc.embedded
from netc.emit import linker


def test_the_library_is_cut_where_python_would_cut_it():
    for path in Path(netc.embedded.__file__).parent.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        pieces = [[ast.dump(each) for each in ast.parse(text).body] for text in linker.statements(source)]
        expected = [[ast.dump(each)] for each in ast.parse(source).body if not isinstance(each, ast.Expr)]
        assert pieces == expected, path


def test_only_what_is_named_comes_along():
    text = linker.preamble("def f(sigmoid):\n    return erf(sigmoid)\n")
    assert "def erf(" in text and "def polynomial_at(" in text and "import math" in text
    assert "def sigmoid(" not in text and "numba" not in text
