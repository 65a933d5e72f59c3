"""What a generator takes and gives."""

from dataclasses import dataclass
from typing import Literal

Target = Literal["numpy", "numba"]


@dataclass(frozen=True)
class Options:
    target: Target = "numpy"
    inference: bool = False
    derivatives: bool = False


@dataclass(frozen=True)
class Part:
    """One model's share of a module. The linker adds the imports and helpers that its text names."""

    class_name: str
    code: str
    """Tables and functions. It holds no starting value or setting, so editing those keeps the JIT cache."""
    definition: str
    """The class, with the model's numbers."""
