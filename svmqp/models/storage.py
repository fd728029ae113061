"""The model file: one JSON object, with a version and a checksum."""

from __future__ import annotations

import hashlib
import json
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

from svmqp.core import atomic
from svmqp.core.errors import InputError
from svmqp.files.recipe import Recipe
from svmqp.models import document, packing
from svmqp.models.packing import Damaged, require
from svmqp.models.tasks import TASKS, Task
from svmqp.multiclass import Predictor

FORMAT, VERSION = "svmqp-model", 1
#: The most bytes in a file, and the most numbers in its arrays once they are unpacked (4 GiB).
MAX_BYTES, MAX_ENTRIES = 2**32, 2**29

#: The format's name comes this early, so that another file is refused without being read.
_HEAD = 256
_OURS = re.compile(rb'\s*\{\s*"format"\s*:\s*"%s"' % FORMAT.encode())
_OTHERS = {
    rb"svm_type ": "a LIBSVM model, which svmqp writes but does not read; use svm-predict, or",
    rb"solver_type ": "a LIBLINEAR model;",
    rb"\x80[\x02-\x05]": "a pickle, which svmqp never opens;",
    rb"\Z": "empty;",
    rb"": "not an svmqp model;",
}
_REMEDY = "give a file written by svmqp train -o."


def write(
    path: str | os.PathLike[str],
    task: Task,
    training: Mapping[str, Any],
    recipe: Recipe,
    machine: Predictor,
) -> None:
    stored: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "task": task,
        "training": dict(training),
        "recipe": recipe.to_dict(),
        "machine": document.machine_record(machine),
    }
    stored["sha256"] = checksum(stored)
    lines = (f'"{key}": {json.dumps(value, allow_nan=False)}' for key, value in stored.items())
    text = "{" + ",\n ".join(lines) + "}\n"
    _require_size("the model", len(text), stored["machine"])
    atomic.write_text(path, text)


def read(path: str | os.PathLike[str]) -> tuple[Task, dict[str, Any], Recipe, Predictor]:
    name = repr(os.fspath(path))
    try:
        stored = _parsed(_content(path, name))
        version = stored.get("version")
        require(type(version) is int and version > 0, "it has no version")
        if version > VERSION:
            raise InputError(
                f"{name} is a model of format version {version!r:.20}, and this svmqp reads up to "
                f"version {VERSION}; upgrade svmqp."
            )
        require(stored.pop("sha256", None) == checksum(stored), "its checksum does not match")
        return _parts(stored, name)
    except (Damaged, RecursionError) as error:
        raise InputError(f"{name} is damaged: {error}; copy it again, or train it again.") from None
    except MemoryError:
        raise InputError(f"there is not enough memory to load {name}; free some.") from None


def checksum(stored: Mapping[str, Any]) -> str:
    """Of the values and not the bytes, so that a change of line endings does no harm."""
    canonical = json.dumps(stored, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def _content(path: str | os.PathLike[str], name: str) -> bytes:
    try:
        with Path(path).open("rb") as stream:
            pieces = [head := stream.read(_HEAD)]
            if not _OURS.match(head):
                if head and f'{{"format": "{FORMAT}"'.encode().startswith(head):
                    raise Damaged("it is cut short")
                what = next(what for start, what in _OTHERS.items() if re.match(start, head))
                raise InputError(f"{name} is {what} {_REMEDY}")
            size = len(head)
            _require_size(name, os.fstat(stream.fileno()).st_size, {})
            while piece := stream.read(2**24):  # a pipe does not tell its size
                pieces.append(piece)
                _require_size(name, size := size + len(piece), {})
    except OSError as error:
        why = (error.strerror or str(error)).lower()
        raise InputError(f"cannot read the model {name}: {why}; {_REMEDY}") from None
    return b"".join(pieces)


def _parsed(content: bytes) -> Any:
    def refuse(text: str) -> NoReturn:
        raise Damaged(f"it holds {text:.20}, which is not finite")

    def real(text: str) -> float:
        return value if math.isfinite(value := float(text)) else refuse(text)

    try:
        return json.loads(content, parse_constant=refuse, parse_float=real)
    except ValueError:
        raise Damaged("it is cut short, or is no longer JSON") from None


def _parts(stored: dict[str, Any], name: str) -> tuple[Task, dict[str, Any], Recipe, Predictor]:
    require(stored.get("task") in TASKS, "task is unknown")
    for key in ("training", "machine"):
        require(isinstance(stored.get(key), dict), f"{key} is not an object")
    _require_size(name, 0, stored["machine"])
    try:
        recipe = Recipe.from_dict(stored.get("recipe"))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    task, labels = stored["task"], recipe.labels
    classifies = task == "classification"
    require(classifies or labels.numeric or labels.positive is not None, "labels are not numbers")
    machine = document.machine_from(stored["machine"], recipe, classifies=classifies)
    return task, stored["training"], recipe, machine


def _require_size(name: str, size: int, arrays: Mapping[str, Any]) -> None:
    if size > MAX_BYTES or sum(map(packing.entries, arrays.values())) > MAX_ENTRIES:
        raise InputError(
            f"{name} is too large: a model file may hold {MAX_ENTRIES:,} numbers in "
            f"{MAX_BYTES:,} bytes; train on fewer rows or features."
        )
