"""Says what is wrong where the parser stops."""

from collections.abc import Collection

from netc_spec.diagnostics import Mistake, did_you_mean
from netc_spec.syntax.scanner import Word

CLOSERS = {"(": ")", "[": "]", "{": "}"}
_STATEMENTS = (
    *("const", "block", "network", "hmm", "input", "output", "neuron", "state", "silent", "shared"),
    *("param", "stat", "fixed", "loss", "train", "precision", "return", "assert", "for", "if"),
)
_USUAL = "a statement starts with a keyword, or is `name = value`, or an edge `a -> b`"
_HINTS = {
    "^": "a power is written `**`",
    "&": "write `and`",
    "|": "write `or`, or `->` to pass a value on",
    "!": "write `not`",
    "//": "a comment starts with `#`",
    "\u201c": 'use straight quotes: "',
    "\u2192": "an arrow is written `->`",
}
_WANTED = {
    "NAME": "a name",
    "STRING": "a quoted string",
    "EQUAL": "`=`",
    "COLON": "`:`",
    "TILDE": "`~`",
    "LBRACE": "`{`",
    "IN": "`in`",
    "ELSE": "`else`",
    "LPAR": "`(`",
    "COMMA": "`,`",
}


def _wanted(expected: Collection[str], brackets: list[Word]) -> str:
    if "BROKEN" in expected:
        return "a statement"
    if "TRUE" in expected:
        return "a type" if "LBRACE" in expected else "a value"
    if "NUMBER" in expected:
        return "a symbol"
    if "NAME" not in expected and brackets:
        return f"`,` or `{CLOSERS[brackets[-1].text]}`"
    if "_END" in expected:
        return "the end of the statement"
    return next((text for name, text in _WANTED.items() if name in expected), "something else")


def _hint(word: Word, statement: list[Word], keywords: list[str]) -> str:
    texts = [each.text for each in statement]
    if word.text in _HINTS:
        return _HINTS[word.text]
    if len(texts) == 1 and statement[0].kind == "NAME" and texts[0] not in _STATEMENTS:
        return _USUAL
    if "->" in texts and "=" not in texts and texts[0] not in _STATEMENTS and word.text in ("(", "->"):
        return "an arrow that starts a statement is one edge; for layers write `name = x -> layer(...)`"
    if texts[:1] == ["neuron"] and ":" not in texts:
        return "a neuron needs an activation, as in `neuron h: tanh`"
    if texts[:1] == ["input"] and word.text == "[":
        return "a shape follows a colon, as in `input x: [4]`"
    if "{" in texts:
        return 'quote a symbol that is not a plain word or number, as in "B-PER"'
    close = did_you_mean(word.text, keywords) if word.kind == "NAME" else ""
    return close or "look for something missing or left over just before this"


def unexpected(
    word: Word, expected: Collection[str], statement: list[Word], brackets: list[Word], keywords: list[str]
) -> Mistake:
    if word.text in ("'", '"'):
        return Mistake("syntax", "this string is never closed", f"add a {word.text} before the line ends")
    if word.kind == "NAME" and [each.kind for each in statement] == ["NAME"]:
        _, first, span = statement[0]
        if first not in _STATEMENTS:
            note = did_you_mean(first, _STATEMENTS, _USUAL)
            return Mistake("syntax", f"no statement starts with `{first}`", note, span=span)
    if brackets and (word.kind == "EOF" or word.span.line > statement[-1].span.line):
        opener = brackets[-1]
        way_out = (
            f"add a `{CLOSERS[opener.text]}`, or a `,` if it goes on below line {statement[-1].span.line}"
        )
        return Mistake("syntax", f"this `{opener.text}` is never closed", way_out, span=opener.span)
    if word.text == "," and brackets and brackets[-1].text == "(" and "COMMA" not in expected:
        return Mistake("syntax", "there are no tuples", "write a shape or a list as in `[3, 3]`")
    found = {"LINE": "the end of the line", "EOF": "the end of the file"}.get(
        word.kind, f"`{word.text[:40]}`"
    )
    if word.kind == "MARK" and not word.text.isprintable():
        found = f"the character U+{ord(word.text):04X}"
    message = f"expected {_wanted(expected, brackets)}, found {found}"
    return Mistake("syntax", message, _hint(word, statement, keywords))
