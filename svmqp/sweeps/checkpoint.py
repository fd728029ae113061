"""A sweep's finished rows on disk: a line of JSON that names the sweep, then one for each row.

The first line has `format`, `version`, and in `sweep` the digests of the arguments. Each other line
has `row`, its position in the sweep, and the fields of `_FIELD_TYPES`. With warm starts, rows are
added a whole chain at a time.
"""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from svmqp.core import atomic
from svmqp.core.errors import InputError
from svmqp.sweeps.fingerprint import fingerprint
from svmqp.sweeps.job_result import JobResult
from svmqp.sweeps.plan import Plan

FORMAT, VERSION = "svmqp-checkpoint", 1

_FIELD_TYPES: dict[str, type] = {
    "status": str,
    "backend_status": str,
    "objective": float,
    "gap": float,
    "w_error": float,
    "b": float,
    "iterations": int,
    "build_time": float,
    "solve_time": float,
    "reason": str,
}
_REMEDY = "delete it, or give another path"


class Checkpoint:
    """Opens or starts the file. One that is refused is left as it was."""

    def __init__(self, path: str | os.PathLike[str], plan: Plan) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint is {path!r}; give the path of a file.")
        self._path = Path(path)
        self._name = repr(os.fspath(path))
        self._positions = range(len(plan.jobs))
        self._fingerprint = fingerprint(plan)
        #: The rows that it held when it was opened.
        self.results: dict[int, JobResult] = {}
        atomic.require_writable(path)
        if self._path.is_file() and self._path.stat().st_size:
            self._read()
        else:
            header = {"format": FORMAT, "version": VERSION, "sweep": self._fingerprint}
            atomic.write_text(path, json.dumps(header) + "\n")

    def add(self, results: Mapping[int, JobResult]) -> None:
        lines = [_line(position, result) for position, result in results.items()]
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
            raise InputError(f"cannot read {self._name}: {error.strerror}; {_REMEDY}.") from None

    def _check_header(self, line: bytes) -> None:
        header = _parsed(line)
        if header.get("format") != FORMAT or not line.endswith(b"\n"):
            what = "is cut short" if FORMAT.encode() in line else "is not a sweep's checkpoint"
            raise InputError(f"{self._name} {what}; {_REMEDY}.")
        if header.get("version") != VERSION:
            raise InputError(
                f"{self._name} has format version {header.get('version')!r}, and this svmqp reads "
                f"{VERSION}; upgrade svmqp, or give another path."
            )
        stored = header["sweep"] if isinstance(header.get("sweep"), dict) else {}
        for name, digest in self._fingerprint.items():
            if stored.get(name) != digest:
                raise InputError(
                    f"{self._name} belongs to a sweep that differs in its {name}; "
                    "repeat that sweep's arguments, or give another path."
                )

    def _read_row(self, number: int, line: bytes) -> None:
        row = _parsed(line)
        try:
            position = self._positions.index(row["row"])  # raises if there is no such job
            result = JobResult(**{name: kind(row[name]) for name, kind in _FIELD_TYPES.items()})
        except (KeyError, TypeError, ValueError, OverflowError):
            raise InputError(
                f"line {number} of {self._name} is damaged; remove it to solve that row again."
            ) from None
        self.results.setdefault(position, result)


def _line(position: int, result: JobResult) -> str:
    """JSON has no infinity or NaN, so they are written as words."""
    row = {
        name: str(value) if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in result.row().items()
    }
    return json.dumps({"row": position, **row}) + "\n"


def _parsed(line: bytes) -> dict[str, Any]:
    """The object on this line, or an empty one if it holds anything else."""
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
