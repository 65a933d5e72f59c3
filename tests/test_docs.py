"""Runs the manual's snippets. Those of a page run in order, in a folder with a copy of the examples."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import netc

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def snippets(page):
    """Each block's language and code. Blank lines in front give errors the page's own line numbers."""
    text = page.read_text(encoding="utf-8")
    blocks = list(FENCED.finditer(text))
    assert 2 * len(blocks) == len(re.findall(r"(?m)^\s*```", text)), "a block is indented or never closed"
    return [(block[1], "\n" * text.count("\n", 0, block.start(2)) + block[2]) for block in blocks]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    yield
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(module.stem, None)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run(page, scratch):
    namespace = {"__name__": "__main__"}
    for language, code in snippets(page):
        match language:
            case "net":
                Path("snippet.net").write_text(code, encoding="utf-8")
                assert not netc.parse(code, name=page.name).warnings
                Path("snippet.py").write_text(netc.compile("snippet.net"), encoding="utf-8")
                assert runpy.run_path("snippet.py")["MODELS"]
            case "python":
                exec(compile(code, str(page), "exec"), namespace)
            case "sh":
                subprocess.run(["bash", "-euo", "pipefail", "-c", code, page.name], check=True, input=b"")
            case _:
                assert language in ("text", "console"), "a block that is not to be run is marked as text"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub("`[^`]*`", "", FENCED.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
