"""A baseline on disk: JSON with one line for each case, so that a diff names what changed.

The object has `format` and `version`, then the packages' `versions`, the solvers' raw `options`,
each problem's optimum to six digits in `optima`, and the levels of each case in `cases`::

    "blobs | C | clarabel | 1e-08": {"objective": -8, "w": -6, "a": -6}

A level n says that the error was at most 10ⁿ, and null that the solver gave no point. No level is
below the requested tolerance, nor below 1e-9 for the objective and 1e-6 for w and a.
"""

from __future__ import annotations

import contextlib
import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from svmqp.core import atomic
from svmqp.core.errors import InputError
from svmqp.scorecard.score import QUANTITIES

FORMAT, VERSION = "svmqp-baseline", 1

#: For each quantity, the n with error ≤ 10ⁿ. None where the solver gave no point.
Levels: TypeAlias = Mapping[str, int | None]


_SECTIONS = "versions", "options", "optima", "cases"


@dataclass(frozen=True)
class Baseline:
    """The sections of the file."""

    #: By "problem | formulation". A problem that has changed shows itself here.
    optima: Mapping[str, float]
    #: By "problem | formulation | backend | tol".
    cases: Mapping[str, Levels]
    versions: Mapping[str, str]
    options: Mapping[str, Any]
    #: The file, as messages name it.
    name: str = ""

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Baseline:
        return cls._read(path, "give a file that a scorecard saved")

    def write(self, path: str | os.PathLike[str]) -> None:
        require_replaceable(path)
        parts = [f'  "format": "{FORMAT}"', f'  "version": {VERSION}']
        for section in _SECTIONS:
            items = sorted(getattr(self, section).items())
            lines = ",".join(f"\n    {_json(key)}: {_json(value)}" for key, value in items)
            body = f"{lines}\n  " if lines else ""
            parts.append(f'  "{section}": {{{body}}}')
        atomic.write_text(path, "{\n" + ",\n".join(parts) + "\n}\n")

    @classmethod
    def _read(cls, path: str | os.PathLike[str], remedy: str) -> Baseline:
        name = repr(os.fspath(path))
        try:
            content = Path(path).read_bytes()
        except OSError as error:
            why = (error.strerror or str(error)).lower()
            raise InputError(f"cannot read the baseline {name}: {why}; {remedy}.") from None
        stored = None
        with contextlib.suppress(ValueError, RecursionError):
            stored = json.loads(content)
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            was_baseline = FORMAT.encode() in content[:100]
            what = "is cut short or damaged" if was_baseline else "is not a scorecard's baseline"
            raise InputError(f"{name} {what}; {remedy}.")
        if stored.get("version") != VERSION:
            raise InputError(
                f"{name} has format version {stored.get('version')!r}, and this svmqp reads "
                f"{VERSION}; upgrade svmqp, or {remedy}."
            )
        damaged = _damaged_key(stored)
        if damaged is not None:
            raise InputError(f"{name} is damaged at {damaged!r}; {remedy}.")
        return cls(**{section: stored[section] for section in _SECTIONS}, name=name)


def require_replaceable(path: str | os.PathLike[str]) -> None:
    """Raise unless the path is free, or holds a baseline that this version understands."""
    atomic.require_writable(path)
    if Path(path).is_file() and Path(path).stat().st_size:
        Baseline._read(path, "save to another path, as this file will not be replaced")


def _json(value: Any) -> str:
    """An option may be anything, and is only there to be read by people."""
    if isinstance(value, float) and not math.isfinite(value):
        value = str(value)
    return json.dumps(value, default=str, ensure_ascii=False)


def _damaged_key(stored: dict[str, Any]) -> str | None:
    """The first key whose value is missing or has the wrong form."""
    for section in _SECTIONS:
        if not isinstance(stored.get(section), dict):
            return section
    for key, optimum in stored["optima"].items():
        if not _is_optimum(optimum):
            return str(key)
    for key, levels in stored["cases"].items():
        if not _are_levels(levels):
            return str(key)
    return None


def _is_optimum(value: Any) -> bool:
    return type(value) in {int, float} and abs(value) < 1e308


def _are_levels(levels: Any) -> bool:
    return (
        isinstance(levels, dict)
        and "objective" in levels
        and levels.keys() <= {*QUANTITIES}
        and all(n is None or (type(n) is int and abs(n) <= 308) for n in levels.values())
    )
