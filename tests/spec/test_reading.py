"""Statements, expressions and constants."""

import gc
import subprocess
import sys

import numpy as np
import pytest

from netc_spec import SpecError, parse


def constant(expression, **options):
    """Its value, as the start of a parameter."""
    text = f"const k = 3\nnetwork N {{ input x; param w = {expression}; output y = x * w }}"
    return parse(text, **options)["N"].params["w"].center


@pytest.mark.parametrize(
    "expression",
    [
        "1 + 2 * 3 - 4 / 8",
        "-2 ** 2",
        "2 ** 3 ** 2",
        "2 ** -1",
        "-7 // 2 + -7 % 3",
        "10 - 3 - 2",
        "1 < 2 < 2",
        "1 < 2 <= 2 != 3",
        "3 < 2 < 5",
        "not 1 == 2 and 5 or 6",
        "0 and 1 / 0",
        "1 if 0 else 2 if 1 else 3",
        "[1, 2, 3, 4][::-1][1:]",
        "[[1, 2], [3, 4]][-1][0]",
        "[0.5] * 2 + [1]",
        "len(range(2, 11, 3)) + abs(-2) + max(3, 4) + min([5, 6]) + sum([1, 2]) + int(2.7)",
        "1_000 + .5 + 1e-3 + 2.",
        "'a' == \"a\"",
    ],
)
def test_constants_follow_python(expression):
    np.testing.assert_array_equal(constant(expression), eval(expression))


def test_constants_from_outside():
    assert constant("2 * k") == 6
    assert constant("2 * k", constants={"k": np.int64(5)}) == 10
    assert constant("k", constants={"k": (1, 2.5)}).tolist() == [1, 2.5]


def test_the_arrow_binds_loosest():
    assert constant("1 - 5 -> abs -> maximum(2 + 1)") == 4


def test_where_statements_end():
    model = parse(
        """
        network N
        {
          input a,   # a comment
            b; input c: {
              red, green,
            }
          h = a +
            b

            # a comment between the stages
            -> dense(
              3
            ) ->
            relu
          if false { g = h }
          else { g = concat(h, c) }
          output y =
            g
        }"""
    )["N"]
    assert list(model.inputs) == ["a", "b", "c"]
    assert model.outputs["y"].port.shape == (5,)


def test_keywords_can_name_columns():
    model = parse(
        """network N {
          input state, loss, train, from, missing, ordinary, time
          input fixed: sequence
          neuron block: tanh
          state -> block; loss, train -> block
          const = from or ordinary
          output network = block + const + missing + time + sum(fixed, axis=time)
          loss squared_error(network)
        }"""
    )["N"]
    assert model.edges == (("state", "block"), ("loss", "block"), ("train", "block"))
    assert model.loss is not None


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_byte_order_mark_line_ends_tabs_and_accents(newline):
    text = "\ufeffnetwork Größe {\n\tinput\tcafe\u0301 # é\n\toutput y = café\n}\n".replace("\n", newline)
    assert list(parse(text)["Größe"].inputs) == ["café"]


def test_types():
    inputs = parse(
        r"""network N {
          input a from "Culmen \"Length\"\n(mm) \ud83d\ude00", b: [2, 3]
          input c: {red, "PRP$", 7, -1.5, true} missing {N, "?"}
          input k: classes(3)
          input w: sequence vocabulary(50, min_count=2)
          input v: vocabulary(3, symbols=["the", 7])
          output a
        }"""
    )["N"].inputs
    assert (inputs["a"].column, inputs["a"].shape) == ('Culmen "Length"\n(mm) \U0001f600', (2, 3))
    assert (inputs["b"].column, inputs["b"].shape) == ("b", (2, 3))
    assert (inputs["c"].symbols, inputs["c"].missing) == (("red", "PRP$", 7, -1.5, "true"), ("N", "?"))
    assert inputs["k"].symbols == (0, 1, 2)
    assert (inputs["w"].categories, inputs["w"].vocabulary.min_count, inputs["w"].time.root) == (51, 2, "w")
    assert (inputs["v"].categories, inputs["v"].symbols) == (4, ("the", 7))


def test_order_does_not_matter():
    lines = [
        "output y = h[depth] -> last_layer",
        "for i in range(depth) { h[i + 1] = h[i] -> dense(x.shape[0]) }",
        "h[0] = x",
        "if true { const depth = 2 }",
        "shared last_layer = dense(width)",
        "input x: [3]",
    ]
    for order in lines, lines[::-1]:
        model = parse("network N {\n" + "\n".join(order) + "\n}\nconst width = 5")["N"]
        assert (model.outputs["y"].port.shape, len(model.params)) == ((5,), 6)


def test_a_file_hides_the_prelude_only_from_itself():
    text = """
        block maximum(a, b) { return concat(a, a) }
        network N { input x: [2]; output y = relu(x); output z = maximum(x, 0) }"""
    assert [each.port.shape for each in parse(text)["N"].outputs.values()] == [(2,), (4,)]


def test_a_saved_prelude_stands_in_for_the_installed_one():
    text = "block f(x) { return x -> dense(2) }\nnetwork N { input x; output y = x -> f -> relu }"
    saved = parse(text).prelude
    assert [line.split("(")[0] for line in saved.splitlines() if line.startswith("block")] == [
        "block dense",
        "block relu",
    ]
    assert parse(text, prelude=saved).prelude == saved
    assert "y.f.dense.kernel" in parse(text, prelude=saved.replace("weight", "kernel"))["N"].params
    with pytest.raises(SpecError, match="unknown name `dense`"):
        parse(text, prelude="")


def test_importing_the_package_is_light():
    code = (
        "import sys, netc_spec; netc_spec.SpecError; print({'lark', 'networkx', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_garbage_collection_is_left_as_it_was():
    with pytest.raises(SpecError):
        parse("nonsense")
    assert gc.isenabled()
