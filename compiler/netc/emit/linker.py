"""Completes generated text with the imports and the `netc.embedded` definitions that it names."""

import ast
import re
import symtable
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

_EMBEDDED = Path(__file__).parent.parent / "embedded"
# The library is cut up as text, since parsing all of it would take longer than most small jobs.
_DOCSTRING = re.compile(r'\A""".*?"""', re.DOTALL)
_STATEMENT = re.compile(r"^(?:[#@].*\n)*\w.*\n(?:(?:[ )\]}].*)?\n)*", re.MULTILINE)
_DEFINED = re.compile(r"^(?:def|class) (\w+)|^(\w+(?:, \w+)*)(?::| =) ", re.MULTILINE)
_OWN_IMPORT = re.compile(r"^from (netc\.[\w.]+) import", re.MULTILINE)


@dataclass(frozen=True)
class _Import:
    module: str
    member: str | None
    alias: str | None


@dataclass(frozen=True)
class _Definition:
    text: str
    position: int


def _names_read(code: str) -> set[str]:
    names: set[str] = set()
    scopes = [symtable.symtable(code, "<generated>", "exec")]
    while scopes:
        scope = scopes.pop()
        names.update(
            each.get_name() for each in scope.get_symbols() if each.is_global() and each.is_referenced()
        )
        scopes += scope.get_children()
    return names


def statements(source: str) -> list[str]:
    """The statements after a formatted file's docstring, each with its decorators and comments."""
    return [each.rstrip() for each in _STATEMENT.findall(_DOCSTRING.sub("", source))]


def _imports(statement: str) -> dict[str, _Import]:
    match ast.parse(statement).body:
        case [ast.Import(names)]:
            return {each.asname or each.name: _Import(each.name, None, each.asname) for each in names}
        case [ast.ImportFrom(str(module), names)]:
            return {each.asname or each.name: _Import(module, each.name, each.asname) for each in names}
    return {}


def _statements_in_import_order() -> Iterator[str]:
    files = {}
    for path in sorted(_EMBEDDED.rglob("*.py")):
        module = ".".join(["netc", *path.relative_to(_EMBEDDED.parent).with_suffix("").parts])
        files[module] = path.read_text(encoding="utf-8")
    needs = {module: _OWN_IMPORT.findall(source) for module, source in files.items()}
    for module in TopologicalSorter(needs).static_order():
        yield from (each for each in statements(files[module]) if not _OWN_IMPORT.match(each))


@cache
def _library() -> dict[str, _Definition | _Import]:
    library: dict[str, _Definition | _Import] = {}
    for position, statement in enumerate(dict.fromkeys(_statements_in_import_order())):
        found: Mapping[str, _Definition | _Import]
        if defined := _DEFINED.search(statement):
            found = dict.fromkeys((defined[1] or defined[2]).split(", "), _Definition(statement, position))
        else:
            found = _imports(statement)
        for name, entry in found.items():
            if library.setdefault(name, entry) != entry:
                raise NameError(f"netc.embedded gives {name!r} two meanings")
    return library


def library_names() -> frozenset[str]:
    """Names that generated code must leave to the helpers."""
    return frozenset(_library())


def _import_blocks(imports: Iterable[_Import]) -> str:
    """Import statements, grouped and sorted as isort would."""
    plain, members = [], defaultdict(list)
    for each in imports:
        alias = f" as {each.alias}" if each.alias else ""
        if each.member is None:
            plain.append((each.module, f"import {each.module}{alias}"))
        else:
            members[each.module].append(each.member + alias)
    lines = sorted(plain)
    for module, names in sorted(members.items()):
        names.sort(key=lambda name: (not name.isupper(), not name[0].isupper(), name.lower()))
        lines.append((module, f"from {module} import {', '.join(names)}"))
    blocks = defaultdict(list)
    for module, line in lines:
        blocks[module != "__future__", module.split(".")[0] not in sys.stdlib_module_names].append(line)
    return "\n\n".join("\n".join(blocks[key]) for key in sorted(blocks))


def preamble(text: str) -> str:
    """The imports and helper definitions that `text` needs above it."""
    library = _library()
    needed: set[_Definition | _Import] = {_Import("__future__", "annotations", None)}
    pending = list(_names_read(text))
    while pending:
        entry = library.get(pending.pop())
        if entry is not None and entry not in needed:
            needed.add(entry)
            pending.extend(_names_read(entry.text) if isinstance(entry, _Definition) else ())
    result = _import_blocks(each for each in needed if isinstance(each, _Import))
    was_block = False
    for each in sorted((each for each in needed if isinstance(each, _Definition)), key=lambda d: d.position):
        is_block = any(line.startswith(("def ", "class ")) for line in each.text.splitlines())
        result += ("\n\n\n" if is_block or was_block else "\n\n") + each.text
        was_block = is_block
    return result + "\n"
