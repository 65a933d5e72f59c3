"""Errors and warnings: how they are raised, collected and printed."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from netc_spec.source import Span

_MOST_REPORTS = 100
_MOST_REPEATS = 400
_LINE_WIDTH = 100


def _printable(text: str) -> str:
    """Keeps a file's control characters away from the terminal."""
    return "".join(each if each.isprintable() else "?" for each in text.replace("\t", "    "))


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(each) in "WF" for each in text)
    return len(text) + wide - sum(unicodedata.combining(each) > 0 for each in text)


def _excerpt(span: Span) -> tuple[str, str]:
    """The span's first line, cut down if it is long, and the carets to go under it."""
    text = span.source.text
    line_start = span.start - span.column + 1
    line_end = len(text) if (found := text.find("\n", span.start)) < 0 else found
    start = line_start if span.start - line_start <= _LINE_WIDTH else span.start - _LINE_WIDTH // 2
    end = min(line_end, span.start + _LINE_WIDTH)
    before = "..." * (start > line_start) + _printable(text[start : span.start])
    marked = _printable(text[span.start : min(span.end, end)])
    line = before + _printable(text[span.start : end]) + "..." * (end < line_end)
    return line.rstrip(), " " * _width(before) + "^" * max(_width(marked), 1)


@dataclass(frozen=True)
class Diagnostic:
    severity: Literal["error", "warning"]
    code: str
    message: str
    span: Span
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        number = str(self.span.line)
        margin = " " * (len(number) + 1)
        line, carets = _excerpt(self.span)
        return "\n".join(
            [
                f"{self.severity}[{self.code}]: {_printable(self.message)}",
                f"{margin}--> {self.span.source.name}:{number}:{self.span.column}",
                f"{margin} |",
                f" {number} | {line}".rstrip(),
                f"{margin} | {carets}",
                *(f"{margin} = {_printable(note)}" for note in self.notes),
            ]
        )


class SpecError(ValueError):
    """A file has mistakes. `diagnostics` lists them in the file's order."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class Mistake(Exception):
    """An error on its way up. If it has no place yet, it takes the nearest one in the user's file."""

    def __init__(
        self, code: str, message: str, *notes: str, span: Span | None = None, fatal: bool = False
    ) -> None:
        super().__init__(message)
        self.code, self.message, self.span, self.fatal = code, message, span, fatal
        self.notes = [note for note in notes if note]


class AlreadyReported(Exception):
    """The work at hand needs something that was wrong, so anything more to say would follow from that."""


class Reporter:
    """Collects diagnostics, one for each place and code however often a loop or a call comes by."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, Span], Diagnostic] = {}
        self._errors = 0
        self.failures = 0

    def _all(self, severity: str) -> tuple[Diagnostic, ...]:
        found = (each for each in self._found.values() if each.severity == severity)
        return tuple(sorted(found, key=lambda each: each.span.start))

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return self._all("warning")

    def raise_errors(self) -> None:
        if errors := self._all("error"):
            raise SpecError(errors) from None

    def warn(self, code: str, message: str, span: Span, *notes: str) -> None:
        if len(self._found) < _MOST_REPORTS:
            self._found.setdefault((code, span), Diagnostic("warning", code, message, span, notes))

    def error(self, mistake: Mistake, span: Span) -> None:
        span = mistake.span or span
        diagnostic = Diagnostic("error", mistake.code, mistake.message, span, tuple(mistake.notes))
        self._found.setdefault((mistake.code, span), diagnostic)
        self._errors += 1
        self.failures += 1
        crowded = self._errors >= _MOST_REPORTS and len(self._all("error")) >= _MOST_REPORTS
        if mistake.fatal or crowded or self._errors >= _MOST_REPEATS:
            self.raise_errors()

    @contextmanager
    def at(self, span: Span) -> Iterator[None]:
        """Reports a mistake in the enclosed work, and goes on after it."""
        try:
            yield
        except Mistake as mistake:
            self.error(mistake, span)
        except AlreadyReported:
            self.failures += 1


def listing(items: Iterable[object], most: int = 12) -> str:
    shown = [str(item) for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + ", ..." * (len(shown) > most)


def did_you_mean(word: str, known: Iterable[str], otherwise: str = "") -> str:
    by_case = {name.lower(): name for name in islice(known, 2000) if name != word}
    close = difflib.get_close_matches(word[:100].lower(), by_case, n=1)
    return f"did you mean `{by_case[close[0]]}`?" if close else otherwise


def defined_twice(name: str, first: Span, again: Span) -> Mistake:
    note = f"it is first defined on line {first.line}; rename one of them"
    if first == again:
        note = "the loop defines it each time round; give it an index, as in `h[i]`"
    return Mistake("duplicate-name", f"`{name}` is defined twice", note, span=again)


def duplicate_edge(source: str, target: str, one: Span, other: Span) -> Mistake:
    first, again = sorted([one, other], key=lambda span: span.start)
    note = f"it is first given on line {first.line}; remove one of them"
    return Mistake("duplicate-edge", f"the edge {source} -> {target} is given twice", note, span=again)


def fixed_in_one_place(name: str) -> Mistake:
    message = f"`{name}` is shared, so it cannot be fixed in just one place"
    return Mistake("misplaced", message, f"write `fixed shared {name} = ...`")


def cycle(code: str, message: str, steps: list[tuple[str, Span]], way_out: str) -> Mistake:
    """Prints a loop, each of whose `steps` leads to the next, and the line of each."""
    names = [name for name, _ in steps]
    shown = names if len(names) <= 8 else [*names[:6], "...", names[-1]]
    lines = [f"{name} is on line {span.line}" for name, span in steps[:8] if name in shown]
    return Mistake(code, f"{message}: {' -> '.join([*shown, names[0]])}", *lines, way_out, span=steps[0][1])
