"""How numbers, missing values and formulas are written in a cell."""

import math
import re

MISSING = ("", "NA")
TRUTHS = {"FALSE": 0, "TRUE": 1}
NUMBER_WORDS = TRUTHS | dict.fromkeys((*MISSING, "N/A", "#N/A", "NULL"), math.nan)
GAPS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
"""What may stand between groups of digits, beside the mark that is not the decimal one."""

FORMULA = r"(?s)^(?:\s*[-+=@].|[\t\r])"
"""A spreadsheet would run such text, unless it is a `SIGNED_NUMBER`."""
SIGNED_NUMBER = r"^\s*[-+](?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?\s*$"


def as_text(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would run."""
    return f"'{cell}" if re.match(FORMULA, cell) and not re.match(SIGNED_NUMBER, cell) else cell


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"(?i)[-+]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|nan|inf)", cell))


def is_number_cell(cell: str) -> bool:
    """Whether `NumberReader` may read it, be it as a missing number."""
    cell = re.sub(f"(?<=\\d)[{GAPS}](?=\\d)", "", cell.replace("\N{MINUS SIGN}", "-"))
    return is_number(cell) or (bool(cell) and cell.upper() in NUMBER_WORDS)
