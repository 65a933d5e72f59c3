"""Dataclasses for a module that may be loaded by its path alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

RecordClass = TypeVar("RecordClass", bound=type)


@dataclass_transform()
def record(**options: bool) -> Callable[[RecordClass], RecordClass]:
    """`dataclass`, which by itself fails on text annotations unless the module is in `sys.modules`."""

    def decorate(cls: RecordClass) -> RecordClass:
        home, cls.__module__ = cls.__module__, "typing"
        made: RecordClass = dataclass(**options)(cls)  # type: ignore[assignment]
        made.__module__ = home
        return made

    return decorate
