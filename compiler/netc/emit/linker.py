"""Completes generated text with the imports and the `netc.embedded` definitions that it names."""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

_EMBEDDED = Path(__file__).parent.parent / "embedded"


@dataclass(frozen=True)
class _Import:
    module: str
    member: str | None
    alias: str | None


@dataclass(frozen=True, eq=False)
class _Definition:
    text: str
    tree: ast.stmt
    position: int


def _names_read(tree: ast.AST) -> frozenset[str]:
    """The globals that code reads. What a function binds anywhere inside counts as its own."""
    names: set[str] = set()
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef):
            inside = list(ast.walk(node))
            found = [each for each in inside if isinstance(each, ast.Name)]
            bound = {each.id for each in found if isinstance(each.ctx, ast.Store)}
            bound |= {each.arg for each in inside if isinstance(each, ast.arg)}
            names |= {each.id for each in found} - bound
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            names.add(node.id)
        else:
            pending.extend(ast.iter_child_nodes(node))
    return frozenset(names)


def _defined_names(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Assign(targets=[target]):
            return [each.id for each in ast.walk(target) if isinstance(each, ast.Name)]
    return []


def _text(statement: ast.stmt, lines: list[str]) -> str:
    """A statement with its decorators and the comment above it."""
    first = min(each.lineno for each in [statement, *getattr(statement, "decorator_list", [])]) - 1
    while first and lines[first - 1].startswith("#"):
        first -= 1
    return "\n".join(lines[first : statement.end_lineno])


def _files_in_import_order() -> Iterable[tuple[ast.Module, list[str]]]:
    files = {}
    needs = {}
    for path in sorted(_EMBEDDED.rglob("*.py")):
        text = path.read_text(encoding="utf-8")
        module = ".".join(["netc", *path.relative_to(_EMBEDDED.parent).with_suffix("").parts])
        files[module] = tree, _ = ast.parse(text), text.splitlines()
        needs[module] = [each.module or "" for each in tree.body if isinstance(each, ast.ImportFrom)]
    return [files[module] for module in TopologicalSorter(needs).static_order() if module in files]


@cache
def _library() -> dict[str, _Definition | _Import]:
    library: dict[str, _Definition | _Import] = {}
    for tree, lines in _files_in_import_order():
        for statement in tree.body:
            found: dict[str, _Definition | _Import]
            if isinstance(statement, ast.Import):
                found = {a.asname or a.name: _Import(a.name, None, a.asname) for a in statement.names}
            elif isinstance(statement, ast.ImportFrom):
                module = statement.module or ""
                members = [] if module.startswith("netc.") else statement.names
                found = {a.asname or a.name: _Import(module, a.name, a.asname) for a in members}
            else:
                definition = _Definition(_text(statement, lines), statement, len(library))
                found = dict.fromkeys(_defined_names(statement), definition)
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
    pending = list(_names_read(ast.parse(text)))
    while pending:
        entry = library.get(pending.pop())
        if entry is not None and entry not in needed:
            needed.add(entry)
            pending.extend(_names_read(entry.tree) if isinstance(entry, _Definition) else ())
    result = _import_blocks(each for each in needed if isinstance(each, _Import))
    was_block = False
    for each in sorted((each for each in needed if isinstance(each, _Definition)), key=lambda d: d.position):
        is_block = any(line.startswith(("def ", "class ")) for line in each.text.splitlines())
        result += ("\n\n\n" if is_block or was_block else "\n\n") + each.text
        was_block = is_block
    return result + "\n"
