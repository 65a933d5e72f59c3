"""Remembers what the compiler made of a source, so that a later process need not even import it."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import netc_spec
from netc_runtime import cache as disk

_PACKAGES = (Path(__file__).parent, Path(netc_spec.__file__).parent)


@cache
def _compiler_fingerprint() -> str:
    """Changes with any of our own files, templates and prelude included, which a version number would not."""
    digest = hashlib.sha256()
    for package in _PACKAGES:
        for path in sorted(package.rglob("*")):
            if "__pycache__" not in path.parts and path.is_file():
                digest.update(path.relative_to(package).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()


def remembered(question: Any, work: Callable[[], Any]) -> Any:
    """The result of `work`, which must depend on nothing but `question`. Both are JSON values."""
    name = disk.key(json.dumps([_compiler_fingerprint(), question], sort_keys=True)) + ".json"
    with suppress(ValueError):
        return json.loads(disk.read(name) or "")
    answer = work()
    disk.write(name, json.dumps(answer).encode())
    return answer
