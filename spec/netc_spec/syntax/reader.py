"""Feeds words to the parser: decides what is a keyword and what ends a statement, and survives errors."""

from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, UnexpectedToken

from netc_spec import limits
from netc_spec.diagnostics import Mistake, Reporter
from netc_spec.source import Source, Span
from netc_spec.syntax import scanner
from netc_spec.syntax.builder import Builder, Piece
from netc_spec.syntax.messages import CLOSERS, unexpected
from netc_spec.syntax.scanner import Word
from netc_spec.syntax.tree import Statement

_CONTINUES_LINE = {*"+-*/%@<>=,:~", "**", "//", "<=", ">=", "==", "!=", "->"}
_JOINS_LINE_ABOVE = {"->", "{", "else"}
_NEVER_NAMES = {"true", "false", "not", "sequence"}
_TAKES_EXPRESSION = {"loss", "return", "if", "assert"}


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(
        grammar, start="file", parser="lalr", lexer="basic", keep_all_tokens=True, transformer=Builder()
    )


@cache
def _terminals() -> dict[str, str]:
    """Lark's name for each keyword and mark."""
    return {";": "_END"} | {terminal.pattern.value: terminal.name for terminal in _parser().terminals}


def _piece(kind: str, text: str, value: Any, span: Span) -> Piece:
    piece = Piece(kind, text)
    piece.value, piece.span = value, span
    return piece


class _Reader:
    def __init__(self, source: Source, reporter: Reporter) -> None:
        self._reporter = reporter
        self._parser = _parser().parse_interactive("")
        self._words = scanner.scan(source)
        self._word, self._next = next(self._words), next(self._words)
        self._statement: list[Word] = []  # The words of the statement so far.
        self._brackets: list[Word] = []  # Those that are open within it.
        self._bodies: list[Word] = []
        self._last_kind = ""

    def _advance(self) -> None:
        self._word, self._next = self._next, next(self._words)

    def _choices(self) -> Collection[str]:
        """The terminals that may come next."""
        return self._parser.choices()  # type: ignore[no-untyped-call,no-any-return]

    def read(self) -> list[Statement]:
        while self._word.kind != "EOF" or self._statement:
            try:
                self._take()
            except Mistake as mistake:
                self._reporter.error(mistake, self._word.span)
                self._recover()
        if self._bodies:
            unclosed = Mistake("syntax", "this `{` is never closed", "add a `}`", fatal=True)
            self._reporter.error(unclosed, self._bodies[-1].span)
        statements: list[Statement] = self._parser.feed_token(_piece("$END", "", "", self._word.span))
        return statements

    def _take(self) -> None:
        word = self._word
        if word.kind == "LINE" and self._line_goes_on():
            return self._advance()
        if word.text == "}" and not (self._bodies or self._brackets):
            raise Mistake("syntax", "this `}` closes nothing", "remove it, or add the `{` that it belongs to")
        choices = self._choices()
        kind = self._kind(choices)
        read = {"NUMBER": scanner.number, "STRING": scanner.string}.get(kind, str)
        try:
            self._parser.feed_token(_piece(kind, word.text, read(word.text), word.span))
        except UnexpectedToken as error:
            keywords = [text for text, name in _terminals().items() if name in choices and text.isalpha()]
            raise unexpected(word, error.expected, self._statement, self._brackets, keywords) from None
        self._track(word, kind)
        return self._advance()

    def _line_goes_on(self) -> bool:
        if not self._statement:
            return False
        trailing = self._statement[-1].text in _CONTINUES_LINE or self._last_kind in ("AND", "OR", "NOT")
        return trailing or bool(self._brackets) or self._next.text in _JOINS_LINE_ABOVE

    def _kind(self, choices: Collection[str]) -> str:
        kind, text, _ = self._word
        if kind in ("LINE", "EOF"):
            return "_END"
        if kind == "MARK":
            return _terminals().get(text, "UNKNOWN")
        keyword = _terminals().get(text) if kind == "NAME" else None
        if keyword is None or keyword not in choices:
            return kind
        # Where a name would do as well, what follows decides: `state a` declares, `state -> h` joins.
        after = self._next
        starts_expression = after.kind == "NUMBER" or after.text in ("(", "[", "-", "+")
        is_keyword = (
            "NAME" not in choices
            or text in _NEVER_NAMES
            or after.kind in ("NAME", "STRING")
            or (starts_expression and text in _TAKES_EXPRESSION)
            or (after.kind == "NUMBER" and text == "fixed")
        )
        return keyword if is_keyword else kind

    def _track(self, word: Word, kind: str) -> None:
        opens_body = word.text == "{" and self._last_kind not in ("COLON", "SEQUENCE", "MISSING")
        self._last_kind = kind
        self._statement.append(word)
        if opens_body or kind == "_END":
            self._statement = []
        if word.text in CLOSERS:
            (self._bodies if opens_body else self._brackets).append(word)
            if len(self._bodies) + len(self._brackets) > limits.BRACKETS.most:
                raise limits.BRACKETS.exceeded(fatal=True)
        elif word.text in CLOSERS.values():
            (self._brackets or self._bodies).pop()

    def _recover(self) -> None:
        """Puts a `Broken` statement in place of the present one, and skips what is left of that."""
        span = self._word.span
        words = self._statement + self._skip()
        state = self._parser.parser_state
        closed = 0  # Bodies that belong to the broken statement go with it.
        while closed or "BROKEN" not in self._choices():
            state.state_stack.pop()
            kind = getattr(state.value_stack.pop(), "type", None)
            closed = max(closed + (kind == "RBRACE") - (kind == "LBRACE"), 0)
        names = frozenset(word.text for word in words if word.kind == "NAME")
        self._parser.feed_token(_piece("BROKEN", "", names, span))
        self._parser.feed_token(_piece("_END", "", "", span))
        self._statement, self._brackets, self._last_kind = [], [], "_END"

    def _skip(self) -> list[Word]:
        skipped: list[Word] = []
        braces = sum(word.text == "{" for word in self._brackets)
        while (word := self._word).kind != "EOF":
            before = (skipped or self._statement or [word])[-1]
            goes_on = before.text in _CONTINUES_LINE or self._next.text in (*_JOINS_LINE_ABOVE, ")", "]")
            ends = word.text == ";" or (word.kind == "LINE" and not goes_on)
            if not braces and (ends or (word.text == "}" and self._bodies)):
                return skipped
            braces = max(braces + (word.text == "{") - (word.text == "}"), 0)
            skipped.append(word)
            self._advance()
        if self._bodies:
            self._reporter.raise_errors()  # The missing `}` may be among the skipped words.
        return skipped


def read(name: str, text: str, reporter: Reporter) -> tuple[Source, list[Statement]]:
    source = Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    if len(text) > limits.FILE_SIZE.most:
        reporter.error(limits.FILE_SIZE.exceeded(fatal=True), Span(source, 0, 0))
    return source, _Reader(source, reporter).read()
