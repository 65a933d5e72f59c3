"""Seeded random networks with data to match. `python -m support.random_networks 0 500` checks that many."""

import sys
from dataclasses import dataclass

import numpy as np
import pytest

import netc
from support.networks import assert_close, randomise

ACTIVATIONS = ["relu", "tanh", "sigmoid", "gelu", "elu", "silu", "softplus", "leaky_relu", "identity"]


@dataclass
class RandomNetwork:
    text: str
    x: dict
    y: object


class _Writer:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.lines, self.x = [], {}
        self.count = self.pick(1, 3, 17, 40, 70)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def size(self, low, high):
        return int(self.random.integers(low, high + 1))

    def define(self, expression):
        self.lines.append(f"v{len(self.lines)} = {expression}")
        return f"v{len(self.lines) - 1}"

    def activation(self):
        return self.pick(*ACTIVATIONS)

    def vectors(self, x, layers):
        """Layers on the last axis, which may be used twice or taken apart."""
        for _ in range(layers):
            width, f = self.pick(self.size(2, 9), self.size(10, 70), 16, 32), self.activation()
            x = self.define(f"{x} -> dense({width}, use_bias={self.pick('true', 'false')})")
            x = self.define(
                self.pick(
                    f"{x} -> {f}",
                    f"{x} -> {f} -> dropout(0.25)",
                    f"{x} -> layernorm",
                    f"{x} + ({x} -> {f} -> dense({width}))",
                    f"{x} * softmax({x}) - mean({x}) / (2 + abs(max({x})))",
                    f"concat({f}({x}), {x}[::-2], {x}[1] ** 2)",
                    f"where({x} > 0.1, sin({x}), minimum({x}, 0.3 * {x}[0]))",
                    f"flatten(transpose(reshape(concat({x}, {f}({x})), [2, {width}])))",
                    f"sum(reshape({x}[:2], [2, 1]) @ reshape({f}({x}), [1, {width}]), axis=0)",
                )
            )
        return x

    def window(self, dims):
        size = self.pick(self.size(1, 3), [self.size(1, 3) for _ in range(dims)])
        return f'{size}, stride={self.size(1, 2)}, padding="same"'

    def windowed(self, x, dims):
        conv = f"conv({self.size(1, 18)}, {self.window(dims)}, dilation={self.size(1, 2)})"
        x = f"{x} -> {conv} -> {self.activation()}"
        return self.define(
            x + self.pick("", f" -> maxpool({self.window(dims)})", f" -> avgpool({self.window(dims)})")
        )

    def table(self):
        width = self.size(1, 40)
        self.lines += [f"input x: [{width}]", "input c: classes(7)"]
        self.x = {
            "x": self.random.normal(size=(self.count, width)),
            "c": self.random.integers(7, size=self.count),
        }
        return self.define(f"concat(x, {self.pick('c', 'c -> embed(5)', 'c -> embed(19)').join('()')})")

    def image(self):
        shape = [self.size(6, 13), self.size(6, 13), self.size(1, 4)]
        self.lines.append(f"input x: {shape}")
        self.x = {"x": self.random.normal(size=(self.count, *shape))}
        x = self.define(f"x -> conv({self.size(1, 9)}, {self.size(1, 3)}, padding={self.size(0, 1)}) -> relu")
        x = self.define(x + self.pick("", " -> maxpool(2)", " -> maxpool(3, stride=1)", " -> avgpool(2)"))
        return self.define(f"{self.windowed(x, 2)} -> flatten")

    def neurons(self):
        count, layers = self.pick(3, 12, 60), self.pick(2, 4, 60)
        self.lines += [
            "input x: [5]",
            f"neuron a[{count}]: {self.activation()}",
            f"neuron b[4]: {self.activation()}",
        ]
        self.x = {"x": self.random.normal(size=(self.count, 5))}
        for at in range(count):
            earlier = at * layers // count * count // layers
            sources = {f"x[{self.size(0, 4)}]", *(f"a[{i}]" for i in self.random.permutation(earlier)[:3])}
            edges = f"{', '.join(sorted(sources))} -> a[{at}]: {self.random.normal(0, 0.5):.2f}"
            self.lines.append(self.pick("", "", "fixed ") + edges)
        self.lines.append("bias, a -> b")
        return "b"

    def sequence(self):
        self.lines += ["input x: sequence [3]", "input c: sequence classes(9)", "input k"]
        lengths = self.random.integers(1, 14, self.count)
        self.x = {
            "x": [self.random.normal(size=(each, 3)) for each in lengths],
            "c": [self.random.integers(9, size=each) for each in lengths],
            "k": self.random.normal(size=self.count),
        }
        x = self.vectors(self.define(f"concat(x * k, (c -> embed({self.size(2, 20)})))"), self.size(0, 1))
        for _ in range(self.size(1, 2)):
            cell = (
                f"{self.pick('rnn', 'gru', 'lstm')}({self.size(2, 20)}, reverse={self.pick('true', 'false')})"
            )
            x = self.define(f"{x} -> {cell}") if self.size(0, 2) else self.windowed(x, 1)
        return self.define(
            self.pick(f"last({x})", *(f"{each}({x}, axis=time)" for each in ("sum", "mean", "max")))
        )

    def network(self, kind):
        x = self.vectors(getattr(self, kind)(), self.size(0, 2))
        width = self.size(2, 19)
        output, loss, y = self.pick(
            (
                f"y: classes({width}) = {x} -> dense({width}) -> softmax",
                "cross_entropy",
                self.random.integers(width, size=self.count),
            ),
            (
                f"y = {x} -> dense({width}) -> sigmoid",
                "binary_cross_entropy",
                self.random.random((self.count, width)),
            ),
            (
                f"y = {x} -> dense(1)",
                self.pick("squared_error", "huber"),
                self.random.normal(size=self.count),
            ),
        )
        rule = self.pick("sgd(", "sgd(momentum=0.9, ", "adam(", "adamw(", "rmsprop(momentum=0.5, ")
        extra = self.pick("", "", ", clip=0.5", ", weight_decay=0.1", ", steps=3, tolerance=0.7")
        self.lines += [
            f"output {output}",
            f"loss {loss}(y)",
            f"train {rule}rate=0.001, batch={self.pick(1, 5, 16, 33)}{extra})",
        ]
        return RandomNetwork(
            "\n".join(["network Random {", *self.lines, "precision float64", "}"]), self.x, y
        )


KINDS = ["table", "image", "neurons", "sequence"]


def random_network(seed):
    return _Writer(seed).network(KINDS[seed % len(KINDS)])


def assert_targets_agree(seed):
    case = random_network(seed)
    reference, fast = (randomise(netc.loads(case.text, target=each)) for each in ("numpy", "numba"))
    assert_close(fast.forward(case.x), reference.forward(case.x), 1e-9)
    assert_close(fast.backward(case.x, case.y), reference.backward(case.x, case.y), 1e-9)
    try:
        expected = reference.fit(case.x, case.y, epochs=1, progress=False)
    except ArithmeticError:  # A few of these networks diverge.
        with pytest.raises(ArithmeticError):
            fast.fit(case.x, case.y, epochs=1, progress=False)
        return
    found = fast.fit(case.x, case.y, epochs=1, progress=False)
    # Adam divides by the gradient's size, which magnifies the rounding in one that should be zero.
    assert_close(found.history[0]["loss"], expected.history[0]["loss"], 1e-6)
    assert_close(fast.params, reference.params, 1e-6)


if __name__ == "__main__":
    for number in range(*map(int, sys.argv[1:])):
        print(number, flush=True)
        assert_targets_agree(number)
