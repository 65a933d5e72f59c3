"""Prints a network's programs as straight-line NumPy functions."""

from netc.emit.literals import Code
from netc.network.layout import lay_out
from netc.network.module import Module
from netc.network.numpy_target.function import Function
from netc.network.numpy_target.gradient import GradientFunction
from netc.network.numpy_target.shortcuts import with_shortcuts
from netc.network.programs import Program, Programs
from netc.network.target import Arithmetic
from netc_spec.ir import primitives as p
from netc_spec.ir.node import in_order

# The values of one chunk of examples come to about this many numbers: enough for BLAS to run at full
# speed, few enough to stay near the cache.
_CHUNK_NUMBERS = 1 << 22
_TYPICAL_STEPS = 32

_PURPOSES = {
    "forward": "The outputs.",
    "decide": "The outputs, with the best path in place of each posterior.",
    "losses": "The loss of each example.",
    "gradient": "Returns the batch's loss, and puts its gradient for each parameter in `grads`.",
    "values": "The arrays that hold the named values.",
    "trace": "The arrays that hold the named values, and the loss's gradient for each.",
    "jvp": "Forward mode: how the named values change along the given directions.",
    "vjp": "Reverse mode: the gradient for each parameter and input, given those of the named values.",
}


def print_programs(module: Module, programs: dict[str, Program], purpose: str = "") -> dict[str, Code]:
    """Adds a function to `module` for each program, and gives the functions' names."""
    return {
        name: Code(Function(module, with_shortcuts(program)).define(name, purpose or _PURPOSES[name]))
        for name, program in programs.items()
    }


def chunk_size(program: Program) -> int:
    nodes = (node for node in in_order(program.values()) if node.rows)
    numbers = sum(node.size * (_TYPICAL_STEPS if isinstance(node.rows, p.Time) else 1) for node in nodes)
    return max(_CHUNK_NUMBERS // max(numbers, 1), 16)


def generate(programs: Programs, trains: bool, module: Module) -> Arithmetic:
    wanted = {"forward": programs.forward}
    if programs.decide:
        wanted["decide"] = programs.decide
    if trains:
        wanted["losses"] = programs.losses
    attributes = {"_programs": print_programs(module, wanted), "_chunk": chunk_size(programs.forward)}
    if not trains:
        return Arithmetic(("NumpyInference",), attributes)
    gradient = GradientFunction(
        module, with_shortcuts(programs.gradient), lay_out(programs.network).trainable
    )
    attributes["_backward"] = Code(f"staticmethod({gradient.define('gradient', _PURPOSES['gradient'])})")
    if gradient.tables:
        attributes |= {"_descent": Code("RowDescent"), "_row_tables": tuple(gradient.tables)}
    return Arithmetic(("NumpyLearning",), attributes)
