"""diagnostics.txt holds one tiny bad file for each message: a title, the file, `---`, and the exact text."""

import pickle
import re
from pathlib import Path

import pytest

import netc_spec
from netc_spec import SpecError, parse

TEXT = Path(__file__).with_name("diagnostics.txt").read_text("utf-8")
CASES = dict(case.split("\n", 1) for case in re.split(r"(?m)^=== ", TEXT)[1:])


def error_of(text, **options):
    with pytest.raises(SpecError) as caught:
        parse(text, **options)
    return caught.value


@pytest.mark.parametrize("title", CASES)
def test_exact_message(title):
    text, expected = CASES[title].split("---\n")
    try:
        diagnostics = parse(text, name="model.net").warnings
    except SpecError as error:
        diagnostics = error.diagnostics
    assert "\n\n".join(map(str, diagnostics)) == expected.strip()
    assert all(each.notes for each in diagnostics), "every message shows a way out"


def test_every_code_has_a_case_and_is_in_the_manual():
    package = Path(netc_spec.__file__).parent
    source = "".join(path.read_text("utf-8") for path in package.rglob("*.py"))
    codes = set(re.findall(r'(?:Mistake|cycle|warn)\(\s*"([a-z-]+)"', source))
    manual = (Path(__file__).parents[2] / "docs" / "language.md").read_text("utf-8")
    assert codes == set(re.findall(r"(?m)^(?:error|warning)\[([a-z-]+)\]", TEXT))
    assert {code for code in codes if f"| `{code}` |" not in manual} == set()


def test_errors_in_two_models_come_together():
    error = error_of("network A { input x: [2]; output y = x[5] }\nhmm B { state s }")
    assert [(each.code, each.span.line) for each in error.diagnostics] == [
        ("bad-index", 1),
        ("no-way-out", 2),
    ]


def test_a_loop_reports_its_mistake_once():
    error = error_of("network N { input x: [2]; for i in range(50) { h[i] = x[9] }; output y = concat(h) }")
    assert len(error.diagnostics) == 1


def test_a_flood_of_errors_stops_at_a_hundred():
    assert len(error_of("const = 1\n" * 5000 + "const").diagnostics) == 100


def test_carets_line_up_after_tabs_and_wide_letters():
    error = error_of("\ufeffnetwork N {\r\n\tinput 高さ\r\n\toutput y = 高さ + größe\r\n}\r\n")
    assert str(error).splitlines()[1:5] == [
        "  --> <text>:3:18",
        "   |",
        " 3 |     output y = 高さ + größe",
        "   |                       ^^^^^",
    ]


def test_a_long_line_is_cut_and_control_characters_are_not_printed():
    error = error_of("network N { input x; output y = " + "x + " * 5000 + "\x1b[2J + x }")
    assert max(map(len, str(error).splitlines())) < 200
    assert "U+001B" in str(error)
    assert "\x1b" not in str(error)


def test_an_error_survives_pickling():
    error = error_of("network N { input x; output y = z }")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


@pytest.mark.parametrize(
    ("constants", "text"),
    [
        ({"widht": 3}, "did you mean `width`?"),
        ({"width": None}, "set to None"),
        ({"width": "3"}, 'cannot be "3"'),
    ],
)
def test_bad_constants_from_outside(constants, text):
    assert text in str(
        error_of("const width = 2\nnetwork N { input x: [width]; output x }", constants=constants)
    )
