"""Cuts text into words, and reads numbers and strings."""

import math
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from netc_spec import limits
from netc_spec.diagnostics import Mistake
from netc_spec.source import Source, Span

_WORD = re.compile(
    r"""
    (?:[^\S\n]+ | \#[^\n]*)*+
    (?: (?P<NAME>   [^\W\d][\w\u0300-\u036f]* )
      | (?P<NUMBER> (?:[0-9]+(?:_[0-9]+)*+(?:\.[0-9]*)? | \.[0-9]+) (?:[eE][-+]?[0-9]+)? )
      | (?P<STRING> "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+' )
      | (?P<LINE>   \n (?:\s+ | \#[^\n]*)*+ )
      | (?P<MARK>   -> | \*\* | // | [<>=!]= | . )
      | (?P<EOF>    \Z )
    )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "\\": "\\", '"': '"', "'": "'"}


class Word(NamedTuple):
    kind: str
    """The name of a group in `_WORD`."""
    text: str
    span: Span


def scan(source: Source) -> Iterator[Word]:
    """Every word, and then the end of the file for ever."""
    for match in _WORD.finditer(source.text):
        kind = match.lastgroup or ""
        text = match[kind]
        if kind == "NAME" and not text.isascii():
            text = unicodedata.normalize("NFC", text)
        yield Word(kind, text, Span(source, *match.span(kind)))
    while True:
        yield Word("EOF", "", Span(source, len(source.text), len(source.text)))


def number(text: str) -> int | float:
    rough = float(text)
    if math.isinf(rough):
        raise Mistake("limit", "this number is too large for float64")
    if not text.replace("_", "").isdigit():
        return rough
    whole = int(text.lstrip("0_") or "0")
    limits.WHOLE_NUMBER.check(whole)
    return whole


def _unescape(match: re.Match[str]) -> str:
    if len(match[1]) > 1:
        return chr(int(match[1][1:], 16))
    if match[1] not in _ESCAPED:
        raise Mistake("syntax", f"unknown escape `{match[0]}`", "write a backslash as `\\\\`")
    return _ESCAPED[match[1]]


def string(text: str) -> str:
    try:
        # By way of UTF-16, which joins the pairs that JSON writes for rare characters.
        return _ESCAPE.sub(_unescape, text[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise Mistake("syntax", "this string holds half a character", "remove the lone surrogate") from None
