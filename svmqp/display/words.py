"""Pieces of messages, which stay on one short line whatever the input holds."""

from __future__ import annotations

from collections.abc import Sequence


def plural(count: int, noun: str, many: str | None = None) -> str:
    """The count with its noun: "1 row", "1,200 rows". Give `many` where adding an s is wrong."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {many or noun + 's'}"


def listed(items: Sequence[str], limit: int = 8) -> str:
    """The items between commas. Past `limit`, the rest are only counted."""
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest


def quoted(text: str, limit: int = 40) -> str:
    """The text in quotes, cut short after `limit` characters."""
    return repr(text if len(text) <= limit else text[:limit] + "...")


def column_title(position: int, name: str | None) -> str:
    """A table's column as a reader counts it, from 1: "column 2 ('width')"."""
    if name:
        return f"column {position + 1} ({quoted(name)})"
    return f"column {position + 1}"


def duration(seconds: float) -> str:
    """A time with no exponent: "0.4 ms", "140.0 s"."""
    return f"{1000 * seconds:.1f} ms" if seconds < 1 else f"{seconds:,.1f} s"
