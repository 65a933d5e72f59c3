import os
import signal
import stat
import threading

import pytest

from netc_runtime.extras import require
from netc_runtime.files import atomic
from support.front import python, start_python


def write(path, data=b"new"):
    with atomic(path) as file:
        file.write(data)


def test_a_failed_block_leaves_the_old_file_and_nothing_else(tmp_path):
    write(tmp_path / "file", b"old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "file") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"file": b"old"}


def test_a_new_file_honours_the_umask_and_an_old_one_keeps_its_mode(tmp_path):
    path, before = tmp_path / "file", os.umask(0o027)
    try:
        write(path)
    finally:
        os.umask(before)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    path.chmod(0o600)
    write(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"


def test_a_pipe_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=write, args=[pipe])
    writer.start()
    assert pipe.read_bytes() == b"new"
    writer.join()
    assert pipe.is_fifo()


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent/file"):
        write(tmp_path / "absent" / "file")


def test_a_process_killed_while_writing_leaves_the_old_file(tmp_path):
    write(tmp_path / "file", b"old")
    program = """
import time
from netc_runtime.files import atomic
with atomic("file") as file:
    file.write(bytes(100_000))
    print("writing", flush=True)
    time.sleep(60)
"""
    with start_python(program, cwd=tmp_path) as process:
        assert process.stdout.readline() == "writing\n"
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert (tmp_path / "file").read_bytes() == b"old"


def test_running_out_of_space_leaves_the_old_file(tmp_path):
    write(tmp_path / "file", b"old")
    program = """
import resource
from netc_runtime.files import atomic
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
try:
    with atomic("file") as file:
        file.write(bytes(200))
except OSError as error:
    print(error.strerror)
"""
    assert python(program, cwd=tmp_path) == "File too large"
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"file": b"old"}


def test_a_missing_extra_is_named_with_its_command():
    assert require("os", "tables") is os
    with pytest.raises(ImportError, match=r"needs no_such_package.*pip install 'netc\[tables\]'"):
        require("no_such_package.reader", "tables")
