"""What networks expand to. Values are compared with NumPy written out here."""

import math

import numpy as np
import pytest

from netc_spec import SpecError, parse
from netc_spec.ir import primitives as p
from support.networks import assert_close, network, randomise

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(3, 4))


def checked(body, before=""):
    return parse(f"{before}\nnetwork N {{ {body} }}")["N"]


def shapes(model):
    return {name: each.node.shape for name, each in model.params.items()}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


EXPRESSIONS = {
    "x[1]": X[1],
    "x[-1, ::-2]": X[-1, ::-2],
    "x[:, 2]": X[:, 2],
    "x // 0.3 + x % 0.7": X // 0.3 + X % 0.7,
    "(x > 0) * 2 + (0 < x <= 1) + (not x >= 1 or x < -1)": (X > 0) * 2 + ((X > 0) & (X <= 1)) + (X < 1),
    "x @ transpose(x)": X @ X.T,
    "x[0] @ x[1]": X[0] @ X[1],
    "reshape(x, [3, 2, 2]) @ reshape(x, [3, 2, 2])": X.reshape(3, 2, 2) @ X.reshape(3, 2, 2),
    "x * [1, 2, 3, 4]": X * [1, 2, 3, 4],
    "[x[0, 0], 2, x[1, 1]]": [X[0, 0], 2, X[1, 1]],
    "concat(x, x[:1], axis=0)": np.concatenate([X, X[:1]]),
    "mean(x, axis=0) + max(x) - min(x, axis=-1, keepdims=true)": X.mean(0) + X.max() - X.min(-1)[:, None],
    "x -> softmax": np.exp(X) / np.exp(X).sum(-1, keepdims=True),
    "x -> log_softmax": X - np.log(np.exp(X).sum(-1, keepdims=True)),
    "x -> leaky_relu(0.2)": np.where(X > 0, X, 0.2 * X),
    "1000 * x -> elu": np.where(X > 0, 1000 * X, np.expm1(np.minimum(1000 * X, 0))),
    "x -> gelu": X * (1 + np.vectorize(math.erf)(X / 2**0.5)) / 2,
    "x -> silu": X * sigmoid(X),
    "x -> layernorm": (X - X.mean(-1, keepdims=True)) / np.sqrt(X.var(-1, keepdims=True) + 1e-5),
    "x -> dropout(0.5)": X,
    "x -> maxpool(2, padding='same', dims=1)": [X[:2].max(0), X[2]],
    "x -> avgpool(2, 1, padding=1, dims=1)": [X[0], X[:2].mean(0), X[1:].mean(0), X[2]],
    "x -> reshape([3, 4, 1]) -> avgpool([3, 2]) -> flatten": [X[:, :2].mean(), X[:, 2:].mean()],
}


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expression(expression):
    result = network(f"input x: [3, 4]; output y = {expression}").forward(X)
    assert np.shape(result) == np.shape(EXPRESSIONS[expression])
    assert_close(result, np.asarray(EXPRESSIONS[expression], float))


def test_losses():
    y, wanted = np.array([0.2, 0.7, 0.1]), np.array([0.0, 1.0, 0.25])
    error = np.abs(y - wanted)
    for loss, expected in {
        "squared_error(y)": (error**2).sum(),
        "absolute_error(y)": error.sum(),
        "huber(y, delta=0.18)": np.where(error < 0.18, error**2 / 2, 0.18 * (error - 0.09)).sum(),
        "cross_entropy(y)": -(wanted * np.log(y)).sum(),
        "binary_cross_entropy(y)": -(wanted * np.log(y) + (1 - wanted) * np.log(1 - y)).sum(),
    }.items():
        model = network(f"input x: [3]; param w = ones; output y = x * w; loss {loss}")
        assert model.backward(y, wanted)[0] == pytest.approx(expected, rel=1e-12)


def test_same_padding_puts_the_odd_cell_at_the_end():
    model = network('input x: [4, 1]; output y = x -> conv(1, 2, padding="same", dims=1, use_bias=false)')
    model.assign({"y.conv.weight": np.array([1.0, 10.0]).reshape(2, 1, 1)})
    assert model.forward(np.array([[1.0], [2], [3], [4]])).ravel().tolist() == [21, 32, 43, 4]


def test_parameter_names_and_layouts():
    model = checked(
        """input image: [9, 9, 2]; input n
        hidden = image -> conv(3, kernel=[2, 4]) -> flatten -> dense(5) -> dense(6, use_bias=false)
        shared tail = dense(2) -> relu -> dense(1)
        fixed output y = hidden -> two
        output z = tail(hidden) + (hidden -> tail) + (n -> dense(1))""",
        before="block two(x) { first = x -> dense(7, false); return first -> dense(8, false) }",
    )
    assert shapes(model) == {
        "hidden.conv.weight": (2, 4, 2, 3),
        "hidden.conv.bias": (3,),
        "hidden.dense.weight": (144, 5),
        "hidden.dense.bias": (5,),
        "hidden.dense_2.weight": (5, 6),
        "y.two.first.dense.weight": (6, 7),
        "y.two.dense.weight": (7, 8),
        "tail.dense.weight": (6, 2),
        "tail.dense.bias": (2,),
        "tail.dense_2.weight": (2, 1),
        "tail.dense_2.bias": (1,),
        "z.dense.weight": (1, 1),
        "z.dense.bias": (1,),
    }
    assert [name[0] for name, each in model.params.items() if each.fixed] == ["y", "y"]
    assert model.params["hidden.conv.weight"].scale == pytest.approx(math.sqrt(6 / (8 * 2 + 8 * 3)))


def test_train_line_has_every_default():
    train = checked("input x; output x; train sgd(0.5, 0.9, batch=1)").train
    assert train.method == "sgd"
    assert train.settings.items() >= {"rate": 0.5, "momentum": 0.9, "batch": 1, "shuffle": True}.items()
    assert checked("input x; output x").train.method == "adam"


def test_sequences_share_a_time_only_if_they_meet():
    model = checked("input a, b, c: sequence; output y = last(a * b) + last(c)")
    a, b, c = (port.time for port in model.inputs.values())
    assert a == b != c


def test_crossing_steps():
    model = network(
        """input x: sequence [4]
        output total = sum(x, axis=time); output average = mean(x, axis=time)
        output largest = max(x - 9, axis=time); output final = x -> last
        output running = scan(x, add, 4, reverse=true)
        output pooled = x -> avgpool(2, padding="same")
        output flagged = where(last(x) > 0, x, 0)""",
        before="block add(x, h) { return x + h }",
    )
    expected = {
        "total": X.sum(0),
        "average": X.mean(0),
        "largest": X.max(0) - 9,
        "final": X[-1],
        "running": X[::-1].cumsum(0)[::-1],
        "pooled": np.array([X[:2].mean(0), X[2]]),
        "flagged": np.where(X[-1] > 0, X, 0),
    }
    assert_close(model.forward(X), expected)


def test_a_term_per_example_is_not_repeated_for_each_step():
    model = network("input x: sequence [4]; param w = 2; output y = x * w; loss sum(y) + w")
    assert model.backward(X)[0] == pytest.approx(2 * X.sum() + 2)


def test_an_hmm_layer_keeps_fixed_and_zero_edges():
    topology = "hmm T { state a, b, c; fixed a -> a: 0.5; a -> b: 0.2, c; b -> a: 0, b; fixed c -> a, c }"
    model = randomise(network("input x: sequence [3]; output y = x -> T", before=topology))
    logits = np.exp(model.params["y.T.transitions"])
    start = logits[:3] / logits[:3].sum()
    moves = np.array([[0.5, *(0.5 * logits[4:6] / logits[4:6].sum())], [0, 1, 0], [0.5, 0, 0.5]])
    scores = X[:2, :3]
    joint = (start * np.exp(scores[0]))[:, None] * moves * np.exp(scores[1])
    assert_close(model.forward(scores), np.array([joint.sum(1), joint.sum(0)]) / joint.sum())


ACTIVATIONS = {"tanh": np.tanh, "sigmoid": sigmoid, "leaky_relu(0.3)": lambda z: max(z, 0.3 * z)}


def by_hand(model, activations, known):
    """Each neuron from `edges` and `weights`, in declared order."""
    values = {"bias": 1.0, **known}
    pairs = list(zip(model.edges, model.params["weights"], strict=True))
    for name, activation in activations.items():
        values[f"{name}.sum"] = sum(w * values[source] for (source, target), w in pairs if target == name)
        values[name] = ACTIVATIONS[activation](values[f"{name}.sum"])
    return values


@pytest.mark.parametrize(
    ("count", "joined", "form"),
    [
        (5, lambda i, j: RANDOM.random() < 0.6, None),
        (36, lambda i, j: j // 18 == i // 18 + 1, p.Contract),
        (36, lambda i, j: j // 18 > i // 18 and RANDOM.random() < 0.3, p.Sparse),
        (40, lambda i, j: RANDOM.random() < 0.3, p.Settled),
    ],
)
def test_every_form_of_neuron_graph(count, joined, form):
    activations = {f"n{i}": list(ACTIVATIONS)[i % 3] for i in range(count)}
    edges = [f"n{i} -> n{j}" for i in range(count) for j in range(i + 1, count) if joined(i, j)]
    edges += [f"x[{j % 3}], bias -> n{j}" for j in range(count)]
    declared = [f"neuron {name}: {activation}" for name, activation in activations.items()]
    body = "\n".join(["input x: [3, 4]", *declared, *RANDOM.permutation(edges)])
    body += f"\noutput y = concat({', '.join(activations)}, n3.sum)"
    kinds = {type(node.op) for node in checked(body).graph}
    assert form in kinds if form else kinds.isdisjoint({p.Contract, p.Sparse, p.Settled})
    model = network(body)
    values = by_hand(model, activations, {f"x[{i}, {j}]": X[i, j] for i in range(3) for j in range(4)})
    assert_close(model.forward(X), np.array([values[name] for name in [*activations, "n3.sum"]]))


def test_edges_go_by_statement_then_source_then_target():
    model = checked(
        """input x: [2]; neuron h[2], y: tanh
        later = h -> dense(2)
        later, bias -> y: 0.5
        for i in range(2) { fixed x[i] -> h: i }
        output y"""
    )
    assert model.edges == (
        *(("later[0]", "y"), ("later[1]", "y"), ("bias", "y")),
        *(("x[0]", "h[0]"), ("x[0]", "h[1]"), ("x[1]", "h[0]"), ("x[1]", "h[1]")),
    )
    assert model.params["weights"].center.tolist() == [0.5, 0.5, 0.5, 0, 0, 1, 1]
    assert model.params["weights"].fixed.tolist() == [False] * 3 + [True] * 4
    assert {"h", "h.sum", "h[1]", "h[1].sum", "y.sum", "later"} <= model.values.keys()


def test_neurons_and_layers_take_turns_within_one_family_and_over_time():
    model = network(
        """input x: sequence; neuron h[3]: identity
        x -> h[0]: 2; h[0] -> h[1]: 3
        total = sum(h[1], axis=time)
        total, bias -> h[2]: 5
        output y = h[2]"""
    )
    assert model.forward(np.array([1.0, 2.0])) == 5 * 18 + 5


def test_an_untaken_activation_makes_no_nan():
    model = network(
        """input x; neuron h[60]: identity; neuron y: log
        x -> h[0]: -1; for i in range(59) { h[i] -> h[i + 1]: 1 }; h[59] -> y: -1
        output y; loss y"""
    )
    loss, gradients = model.backward(2.0)
    assert loss == pytest.approx(math.log(2))
    assert_close(gradients["weights"], 1 / model.params["weights"])


@pytest.mark.parametrize(
    "body",
    [
        "return 3 * x if training else x",
        "if training { h = 3 * x; return h }; return x",
        "if not training { return x } else { return 3 * x }",
        "if training { h = 3 * x } else { return x }; return h",
    ],
)
def test_training_chooses_a_branch(body):
    model = network("input x; param w = 1; output y = f(w * x); loss y", before=f"block f(x) {{ {body} }}")
    assert (model.forward(2.0), model.backward(2.0)[0]) == (2, 6)


def test_only_shared_layers_share_parameters():
    model = checked(
        "input x; loss = x -> dense(1); output y = loss -> f; loss y -> dense(1)",
        before="block f(x, start=x -> dense(1)) { return start -> dense(1) }",
    )
    assert len(model.params) == 8


@pytest.mark.parametrize(
    "head",
    [
        "last -> dense(3) -> relu",
        "last -> dense(3) -> tanh",
        "last -> dense(3) -> dropout(0.1)",
        "last -> dense(3) -> layernorm",
        "last -> dense(3) -> log_softmax",
        "conv(3, 2) -> mean(axis=time)",
        "rnn(3) -> last",
        "gru(3) -> last",
        "lstm(3) -> last",
    ],
)
def test_cross_entropy_refuses_scores(head):
    with pytest.raises(SpecError, match="needs probabilities"):
        checked(f"input x: sequence [4]; output y: classes(3) = x -> {head}; loss cross_entropy(y)")


@pytest.mark.parametrize(
    "head",
    [
        "softmax(h) -> mean(axis=time)",
        "(softmax(h) + softmax(2 * h)) / 2",
        "h * h / sum(h * h)",
        "exp(log_softmax(h))",
        "maximum(softmax(h), 1e-7)",
        "(tanh(h) + 1) / 2",
        "minimum(relu(h), 1)",
        "tanh(softplus(h))",
    ],
)
def test_cross_entropy_takes_probabilities_however_they_are_made(head):
    assert checked(f"input x: sequence [4]; h = x -> dense(3); output y = {head}; loss cross_entropy(y)").loss
