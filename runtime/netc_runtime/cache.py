"""Generated code on disk, named by its content. Numba keeps compiled kernels beside each module.

The cache only saves time: whatever cannot be read from it or written to it is done without it.
"""

import hashlib
import linecache
import os
import re
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

import platformdirs

from netc_runtime.files import atomic

MOST_ENTRIES = 1000
MOST_BYTES = 500_000_000

_ENTRY = re.compile(r"m[0-9a-f]{32}(?=\.)")
_importing = threading.RLock()


def folder() -> Path | None:
    """Where the cache is. None where there is no folder that only this user can write to."""
    try:
        chosen = os.environ.get("NETC_CACHE")
        root = Path(chosen).absolute() if chosen else platformdirs.user_cache_path("netc")
        if not root.is_absolute():  # A "~" that no home directory replaced.
            return None
        modules = root / "modules"
        modules.mkdir(0o700, parents=True, exist_ok=True)
        status = modules.stat()
    except (OSError, RuntimeError):
        return None
    shared = os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o022)
    return None if shared else modules


# Cached modules are submodules of this one, so pickle finds their classes in any process.
__path__ = [str(each) for each in [folder()] if each]


def key(text: str) -> str:
    return "m" + hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def read(name: str) -> bytes | None:
    if root := folder():
        with suppress(OSError):
            data = (root / name).read_bytes()
            # Numba distrusts a source file whose time changes, so the last use is noted beside it.
            with suppress(OSError):
                (root / name).with_suffix(".used").touch()
            return data
    return None


def write(name: str, data: bytes) -> None:
    if root := folder():
        with suppress(OSError):
            with atomic(root / name) as file:
                file.write(data)
            _trim(root)


def _trim(root: Path) -> None:
    """Removes the entries that were used longest ago, each with all of its files."""
    entries: dict[str, dict[Path, os.stat_result]] = defaultdict(dict)
    for path in root.rglob("m*"):
        if entry := _ENTRY.match(path.name):
            with suppress(FileNotFoundError):
                entries[entry[0]][path] = path.stat()
    size = 0
    by_use = sorted(entries.values(), key=lambda files: -max((s.st_mtime for s in files.values()), default=0))
    for rank, files in enumerate(by_use):
        size += sum(status.st_size for status in files.values())
        if rank >= MOST_ENTRIES or (rank and size > MOST_BYTES):
            for path in files:
                path.unlink(missing_ok=True)


def run(text: str, namespace: dict[str, object]) -> None:
    """Runs code that is in no file. Tracebacks still show its lines."""
    label = f"<netc {key(text)}>"
    linecache.cache[label] = (len(text), None, text.splitlines(keepends=True), label)
    exec(compile(text, label, "exec", dont_inherit=True), namespace)


def module(text: str) -> ModuleType:
    """Imports `text` under a name that is the same in every process, as Numba's cache needs."""
    name, file, data = f"{__name__}.{key(text)}", f"{key(text)}.py", text.encode()
    with _importing:
        if name in sys.modules:
            return sys.modules[name]
        if read(file) != data:
            write(file, data)
        root = folder()
        spec = spec_from_file_location(name, root / file) if root and read(file) == data else None
        result = sys.modules[name] = module_from_spec(spec) if spec else ModuleType(name)
        try:
            if spec and spec.loader:
                spec.loader.exec_module(result)
            else:
                run(text, vars(result))
        except BaseException:
            del sys.modules[name]
            raise
        return result
