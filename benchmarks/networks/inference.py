"""One example at a time, as a service would ask."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.case import Side
from benchmarks.networks import by_hand
from benchmarks.networks.layers import Stack
from benchmarks.networks.task import Array
from netc.emit.part import Target

CALLS = 2000


def _side(label: str, forward: Callable[[Array], Any], examples: Array) -> Side:
    rows = list(examples[:CALLS])

    def run() -> None:
        for row in rows:
            forward(row)

    return Side(label, lambda: np.ravel([np.array(forward(row)) for row in rows[:20]]), run, len(rows))


def ours(stack: Stack, target: Target) -> Side:
    task = stack.task()
    model = task.model(target)
    model.assign(task.start())
    return _side("netc", model.forward, task.x)


def hand_written(stack: Stack) -> Iterator[Side]:
    task = stack.task()
    layers = by_hand.as_layers(stack, task.start())
    yield _side("hand-written NumPy", lambda x: by_hand.forward(layers, x)[-1], task.x)


def _onnx_model(stack: Stack) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    nodes, last = [], "x"
    for name in stack.dense_names:
        function = "Softmax" if name == stack.dense_names[-1] else stack.activation.title()
        nodes.append(helper.make_node("Gemm", [last, f"{name}.weight", f"{name}.bias"], [f"{name}.sum"]))
        nodes.append(helper.make_node(function, [f"{name}.sum"], [name]))
        last = name
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, *stack.shape])
    y = helper.make_tensor_value_info(last, TensorProto.FLOAT, [1, stack.widths[-1]])
    weights = [numpy_helper.from_array(array, name) for name, array in stack.task().start().items()]
    graph = helper.make_graph(nodes, "stack", [x], [y], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())


def peers(stack: Stack) -> Iterator[Side]:
    import jax
    import onnxruntime

    from benchmarks.networks.with_jax import logits

    task, options, output = stack.task(), onnxruntime.SessionOptions(), stack.dense_names[-1]
    examples = task.x[:, None]
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(_onnx_model(stack), options, ["CPUExecutionProvider"])
    yield _side("ONNX Runtime", lambda x: session.run([output], {"x": x})[0], examples)

    binding, given, result = session.io_binding(), examples[0].copy(), np.empty((1, stack.widths[-1]), "f")
    binding.bind_cpu_input("x", given)
    binding.bind_output(output, "cpu", 0, np.float32, result.shape, result.ctypes.data)

    def bound(x: Array) -> Array:
        given[...] = x
        session.run_with_iobinding(binding)
        return result.copy()

    yield _side("ONNX Runtime, bound buffers", bound, examples)
    scores = partial(logits, stack, task.start())
    jitted = jax.jit(lambda x: jax.nn.softmax(scores(x)))
    yield _side("JAX jit", lambda x: np.asarray(jitted(x)), examples)
