"""A sweep's finished rows on disk: a line of JSON that names the sweep, then one for each row."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from svmqp.core import atomic
from svmqp.core.errors import InputError
from svmqp.sweeps.identity import identity
from svmqp.sweeps.outcome import Outcome
from svmqp.sweeps.plan import Plan

FORMAT, VERSION = "svmqp-checkpoint", 1

_FIELDS: dict[str, type] = {
    **dict.fromkeys(("status", "backend_status", "reason"), str),
    **dict.fromkeys(("objective", "gap", "w_error", "b", "build_time", "solve_time"), float),
    "iterations": int,
}
_ELSEWHERE = "delete it, or give another path"


class Checkpoint:
    """Opens or starts the file. One that is refused is left as it was."""

    def __init__(self, path: str | os.PathLike[str], plan: Plan) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint is {path!r}; give the path of a file.")
        self._path, self._name, self._size = Path(path), repr(os.fspath(path)), len(plan.jobs)
        self._sweep = identity(plan)
        #: The rows that it held when it was opened.
        self.outcomes: dict[int, Outcome] = {}
        atomic.require_writable(path)
        if self._path.is_file() and self._path.stat().st_size:
            self._read()
        else:
            header = {"format": FORMAT, "version": VERSION, "sweep": self._sweep}
            atomic.write_text(path, json.dumps(header) + "\n")

    def add(self, outcomes: Mapping[int, Outcome]) -> None:
        lines = [_line(position, outcome) for position, outcome in outcomes.items()]
        try:
            with self._path.open("ab") as file:
                file.write("".join(lines).encode())
        except OSError as error:
            raise InputError(
                f"cannot add to {self._name}: {error.strerror}; mend that, and run it again."
            ) from None

    def _read(self) -> None:
        try:
            with self._path.open("r+b") as file:
                self._check_header(file.readline(100_000))
                end = file.tell()
                for number, line in enumerate(file, start=2):
                    if line.endswith(b"\n"):
                        self._read_row(number, line)
                        end += len(line)
                file.truncate(end)  # a kill can leave part of a row, which is solved again
        except OSError as error:
            raise InputError(f"cannot read {self._name}: {error.strerror}; {_ELSEWHERE}.") from None

    def _check_header(self, line: bytes) -> None:
        header = _parsed(line)
        if header.get("format") != FORMAT or not line.endswith(b"\n"):
            what = "is cut short" if FORMAT.encode() in line else "is not a sweep's checkpoint"
            raise InputError(f"{self._name} {what}; {_ELSEWHERE}.")
        if header.get("version") != VERSION:
            raise InputError(
                f"{self._name} has format version {header.get('version')!r}, and this svmqp reads "
                f"{VERSION}; upgrade svmqp, or give another path."
            )
        stored = header["sweep"] if isinstance(header.get("sweep"), dict) else {}
        for name, digest in self._sweep.items():
            if stored.get(name) != digest:
                raise InputError(
                    f"{self._name} belongs to a sweep that differs in its {name}; "
                    "repeat that sweep's arguments, or give another path."
                )

    def _read_row(self, number: int, line: bytes) -> None:
        row = _parsed(line)
        try:
            position = range(self._size).index(row["row"])
            outcome = Outcome(**{name: kind(row[name]) for name, kind in _FIELDS.items()})
        except (KeyError, TypeError, ValueError, OverflowError):
            raise InputError(
                f"line {number} of {self._name} is damaged; remove it to solve that row again."
            ) from None
        self.outcomes.setdefault(position, outcome)


def _line(position: int, outcome: Outcome) -> str:
    """JSON has no infinity or NaN, so they are written as words."""
    row = {
        name: str(value) if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in outcome.row().items()
    }
    return json.dumps({"row": position, **row}) + "\n"


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
