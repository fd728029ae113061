"""Pieces of the readers' messages, which stay on one short line whatever the file holds."""

from __future__ import annotations

from collections.abc import Sequence


def quoted(text: str, limit: int = 40) -> str:
    return repr(text if len(text) <= limit else text[:limit] + "...")


def listed(items: Sequence[str], limit: int = 8) -> str:
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def column_title(position: int, name: str | None) -> str:
    return f"column {position + 1}" + (f" ({quoted(name)})" if name else "")
