"""What a target gives to the class that all targets share."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Arithmetic:
    mixins: tuple[str, ...]
    """Base classes that supply `_forward` and, for training, `_losses`, `_gradient` and `_descend`."""
    attributes: dict[str, Any]
    """Class attributes, as values for `literal`."""
