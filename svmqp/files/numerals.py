"""Numbers as people write them. Every conversion is Python's own, so correctly rounded."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, TypeAlias

#: The decimal mark of a file. None means that nothing in the file shows which it is.
Mark: TypeAlias = Literal[".", ","] | None

MISSING = frozenset(
    {"", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "-nan", "NULL", "null"}
    | {"#NA", "-NaN", "NaT", "Null", "N/a", r"\N"}
)
_MINUS = "−–‐‑﹣－"
_SIGN = f"[-+{_MINUS}]"


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})++"
    if thousands == ",":
        grouped += r"|[1-9]\d?(?:,\d\d(?!\d))++,\d{3}"  # lakhs and crores
    exponent = rf"e{_SIGN}?\d++|d[-+]\d\d++"  # Fortran writes D
    fraction = rf"[{decimal}]\d*+"
    return re.compile(
        rf"{_SIGN}?(?:(?:{grouped}|\d++)(?:{fraction})?|[{decimal}]\d++)(?:{exponent})?"
        rf"|{_SIGN}?inf(?:inity)?",
        re.IGNORECASE,
    )


_GRAMMAR: dict[Mark, re.Pattern[str]] = {
    ".": _grammar(".", ","),
    ",": _grammar(",", "."),
    None: _grammar(".", ""),
}
_WITH_POINT = str.maketrans(_MINUS + "dD", "-" * len(_MINUS) + "ee", ", '’")
_WITH_COMMA = _WITH_POINT | str.maketrans({",": ".", ".": None})


def squeezed(cell: str) -> str:
    """`cell` without padding, and with one plain space for each run of white space."""
    return " ".join(cell.split())


def key(text: str) -> str:
    """What the spellings of one name or word have in common."""
    return unicodedata.normalize("NFKC", squeezed(text)).casefold()


def spelt(number: float, mark: Mark = ".") -> str:
    """The shortest spelling of a number."""
    return repr(float(number)).removesuffix(".0").replace(".", mark or ".")


def to_number(cell: str, mark: Mark) -> float:
    """The value of a squeezed cell, or NaN if it is not a number with this decimal mark."""
    if not _GRAMMAR[mark].fullmatch(cell):
        return math.nan
    try:
        return float(cell.translate(_WITH_COMMA if mark == "," else _WITH_POINT))
    except ValueError:  # Matching without case lets a Turkish "ınf" through.
        return math.nan


def is_number(cell: str) -> bool:
    """Whether a squeezed cell is a number with either decimal mark."""
    return bool(_GRAMMAR["."].fullmatch(cell) or _GRAMMAR[","].fullmatch(cell))


def decimal_mark(cells: Iterable[str]) -> Mark:
    """The decimal mark that the cells vote for. ``1,234`` and ``1.234`` fit both."""
    points = commas = dotted = 0
    for cell in (squeezed(cell) for cell in cells if "." in cell or "," in cell):
        fits_point, fits_comma = (bool(_GRAMMAR[mark].fullmatch(cell)) for mark in (".", ","))
        points += fits_point and not fits_comma
        commas += fits_comma and not fits_point
        dotted += fits_point and fits_comma and "." in cell
    # One mistyped comma must not turn a file full of 1.234 into thousands.
    if commas > points and (commas > max(1, dotted / 10) or not dotted):
        return ","
    return "." if points else None
