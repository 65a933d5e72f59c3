import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

import netc
from netc.views.cost import operations
from netc.views.drawing import MOST_EDGES, MOST_NODES
from netc.views.pictures import picture
from netc.views.show import show
from netc.views.table import table
from support.front import COIN, DATA, HYBRID, LAYERS, NEURONS, outputs, trained

needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")

MIXED = """
const n = 2
block half(x) { return x / 2 }
network Other { input z; output w = z }
network Mixed {
  input x: [n]
  doubled = 2 * x
  for i in range(9) if (i < n) { neuron h[i]: half; doubled[i] -> h[i] }
  if n == 1 { neuron y: relu } else { if n == 2 { neuron y: sigmoid } else { neuron y: tanh } }
  if n > 2 { fixed bias -> y: -0.5 } else { bias -> y }
  for i in range(n) {
    h[i] -> y
  }
  output out = y + h[0]
  loss squared_error(out)
}
"""


def checked(text, name=None):
    program = netc.parse(text)
    return program[name or list(program)[-1]]


def drawn(model, params=None):
    """The lines of each box by its name, and each arrow's label by its ends."""
    svg, boxes, names, arrows = ElementTree.fromstring(picture(model, "svg", params)), {}, {}, {}
    for kind in "node", "edge":
        for group in svg.iterfind(f".//{{*}}g[@class='{kind}']"):
            title, texts = (
                group.findtext("{*}title"),
                [each.text.strip() for each in group.iterfind(".//{*}text")],
            )
            if kind == "node":
                names[title], boxes[texts[0]] = texts[0], texts[1:]
            else:
                arrows[tuple(names[end] for end in title.split("->"))] = "".join(texts)
    return boxes, arrows


def test_cost_counts_a_multiply_add_twice():
    assert operations(checked("network N { input x: [20]; output y = x -> dense(3) -> relu }")) == 120 + 3 + 3
    assert operations(checked("network N { input w: classes(999); output y = w -> embed(8) }")) == 0
    conv = "network N { input x: [5, 5, 2]; output y = x -> conv(4, kernel=3, use_bias=false) }"
    assert operations(checked(conv)) == 2 * (3 * 3) * (3 * 3 * 2) * 4


def test_the_table_of_a_network():
    assert table(checked(LAYERS)).splitlines() == [
        "network Layers (float32, adam)",
        "  name                   shape        parameters  operations",
        "  x                      [3]",
        "  kind                   {low, high}          26          66",
        "    kind.dense.weight    [3, 4]",
        "    kind.dense.bias      [4]",
        "    kind.dense_2.weight  [4, 2]",
        "    kind.dense_2.bias    [2]",
        "  26 parameters, 66 operations per example",
    ]


def test_tables_count_fixed_and_tied_numbers_and_steps():
    assert "  10 parameters (1 fixed), " in table(checked(NEURONS))
    assert table(checked(HYBRID)).endswith("operations per step")
    tied = "hmm H { input x; shared one = gaussian; state s[5]: x ~ one; s -> s }"
    assert "5 states, 32 parameters" in table(checked(tied))


@needs_dot
def test_a_layer_graph_has_a_box_for_each_name():
    text = "network N { input a, b: [2]; h = a -> dense(2) -> relu; k = h; output y = (k + b) -> dense(1) }"
    boxes, arrows = drawn(checked(text))
    assert set(arrows) == {("a", "h"), ("h", "k"), ("k", "y"), ("b", "y")}
    assert boxes["h"][-1] == "[2], 6 parameters"


@needs_dot
def test_neurons_show_their_weights_and_join_layers():
    model = netc.loads(MIXED, "Mixed", target="numpy")
    _, arrows = drawn(checked(MIXED), model.params)
    weights = {
        edge: f"{weight:.3g}" for edge, weight in zip(model.edges, model.params["weights"], strict=True)
    }
    plain = [
        ("x", "doubled"),
        ("doubled", "doubled[0]"),
        ("doubled", "doubled[1]"),
        ("y", "out"),
        ("h[0]", "out"),
    ]
    assert arrows == weights | dict.fromkeys(plain, "")


@needs_dot
def test_states_show_their_probabilities_in_a_notebook_too():
    assert drawn(checked(COIN))[1]["fair", "bent"] == "0.25"
    model = trained("hmm")
    assert model._repr_svg_() == picture(checked(COIN), "svg", model.params).decode()
    assert drawn(checked(COIN), model.params)[1]["fair", "bent"] != "0.25"


@needs_dot
@pytest.mark.parametrize("symbol", ['"><b>&amp;', "\\N\\l\\", "a\x01b\n"])
def test_text_stays_text(symbol):
    written = '"' + symbol.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
    boxes, _ = drawn(checked(f"network graph {{ input node: {{{written}, b}}; output edge = node }}"))
    assert boxes["node"] == [f"{{{symbol!r}, b}}"]


@needs_dot
@pytest.mark.parametrize(
    ("text", "arrow"),
    [
        ("network N { input x: [50]; neuron h[50]: tanh; x -> h; output h }", "2,500 edges"),
        ("hmm H { input x; state s[100]: x ~ gaussian; s -> s }", "10,000 edges"),
        (
            "network N { input v0: [2]\n"
            + "".join(f"v{i + 1} = relu(v{i})\n" for i in range(399))
            + "output v399 }",
            "49 edges",
        ),
    ],
    ids=["neurons", "states", "layers"],
)
def test_large_graphs_are_merged(text, arrow):
    boxes, arrows = drawn(checked(text))
    assert len(boxes) <= MOST_NODES
    assert len(arrows) <= MOST_EDGES
    assert arrow in arrows.values()


def test_a_dense_hmm_shows_its_strongest_edges():
    names = ", ".join(f"s{number}" for number in range(12))
    hmm = checked(f"hmm Dense {{ input x; state {names}: x ~ poisson; start, states -> states }}")
    assert b"144 edges" in picture(hmm, "dot")
    weights = np.linspace(0, 0.1, len(hmm.transitions))
    drawn_text = picture(hmm, "dot", {"transitions": weights}).decode()
    # Each source's last edge, and each edge of the last source.
    assert "24 of 156 edges" in drawn_text
    assert drawn_text.count("->") == 24


def test_a_dot_file_needs_no_program(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert picture(checked(COIN), "dot").startswith(b"digraph")
    with pytest.raises(ValueError, match="needs Graphviz"):
        picture(checked(COIN), "svg")


def test_shown_neurons_compile_to_the_same_model_and_train_alike():
    model = trained("neurons")
    again = netc.loads(show(checked(NEURONS), model), target="numpy", seed=5)
    assert again.edges == model.edges
    for each in model, again:
        each.step(*DATA["neurons"])
    np.testing.assert_array_equal(outputs(again, "neurons"), outputs(model, "neurons"))


def test_show_keeps_blocks_loops_and_overridden_constants():
    model = netc.loads(MIXED, "Mixed", target="numpy", constants={"n": 3})
    text = show(netc.parse(MIXED, constants={"n": 3})["Mixed"], model)
    assert "const n = 3\n" in text
    assert "fixed bias -> y: -0.5" in text
    assert netc.loads(text, target="numpy", seed=5).forward([1, 2, 3]) == model.forward([1, 2, 3])


def test_show_quotes_the_names_that_need_it():
    text = """network N {
      input x; neuron "a b", "c-d"[2], y: tanh
      x -> "a b", "c-d"; "a b", "c-d" -> y
      output y
    }"""
    model = netc.loads(text, target="numpy")
    assert netc.loads(show(checked(text), model), target="numpy", seed=5).forward(1) == model.forward(1)


def test_show_refuses_what_text_cannot_hold():
    with pytest.raises(ValueError, match=r"not kind.dense.weight: use `netc compile`"):
        show(checked(LAYERS), trained("layers"))
