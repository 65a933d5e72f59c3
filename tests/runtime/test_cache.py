import os
import stat
import sys
from pathlib import Path

import pytest

from netc_runtime import cache
from support.front import python


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NETC_CACHE", str(tmp_path))
    return cache.folder()


@pytest.fixture
def text(tmp_path):
    text = f"answer = 42  # {tmp_path}"
    yield text
    sys.modules.pop(f"{cache.__name__}.{cache.key(text)}", None)


def test_a_module_is_a_file_in_a_private_folder(folder, text):
    module = cache.module(text)
    assert module.answer == 42
    assert Path(module.__file__).parent == folder
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert python(f"from {module.__name__} import answer; print(answer)") == "42"


def test_a_damaged_file_is_written_again(folder, text):
    (folder / f"{cache.key(text)}.py").write_text("answer = 4")
    assert cache.module(text).answer == 42
    assert (folder / f"{cache.key(text)}.py").read_text() == text


def test_a_folder_that_others_can_write_to_is_not_used(folder, text):
    folder.chmod(0o777)
    assert cache.module(text).answer == 42
    assert not list(folder.iterdir())


def test_no_folder_is_needed(tmp_path, monkeypatch, text):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NETC_CACHE", str(tmp_path / "file" / "cache"))
    assert cache.folder() is None
    assert cache.module(text).answer == 42


@pytest.mark.parametrize(("limit", "value"), [("MOST_ENTRIES", 3), ("MOST_BYTES", 650)])
def test_the_entry_used_longest_ago_goes_with_its_kernels(folder, monkeypatch, limit, value):
    monkeypatch.setattr(cache, limit, value)
    keys = [cache.key(str(number)) for number in range(4)]
    (folder / "__pycache__").mkdir()
    (folder / "mine.txt").touch()
    for age, key in enumerate(keys[:3]):
        for path in folder / f"{key}.py", folder / "__pycache__" / f"{key}.kernel.nbc":
            path.write_bytes(bytes(100))
            os.utime(path, (age, age))
    cache.read(f"{keys[0]}.py")
    cache.write(f"{keys[3]}.py", bytes(100))
    assert {path.name.split(".")[0] for path in folder.rglob("*.*")} == {"mine", keys[0], keys[2], keys[3]}
