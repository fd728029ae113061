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
from svmqp.models import packing
from svmqp.models.packing import Damaged, require
from svmqp.models.predictor_record import predictor_from, predictor_record
from svmqp.models.tasks import TASKS, Task
from svmqp.multiclass import Predictor

FORMAT, VERSION = "svmqp-model", 1
#: The most bytes in a file, and the most numbers in its arrays once they are unpacked (4 GiB).
MAX_BYTES, MAX_ENTRIES = 2**32, 2**29

#: The format's name comes this early, so that another file is refused without being read.
_HEAD = 256
_OURS = re.compile(rf'\s*\{{\s*"format"\s*:\s*"{FORMAT}"')
#: How other files begin, and what to call them.
_OTHERS = {
    rb"svm_type ": "a LIBSVM model, which svmqp writes but does not read; use svm-predict, or",
    rb"solver_type ": "a LIBLINEAR model;",
    rb"\x80[\x02-\x05]": "a pickle, which svmqp never opens;",
    rb"\Z": "empty;",
}
_REMEDY = "give a file written by svmqp train or Model.save."


def write(
    path: str | os.PathLike[str],
    task: Task,
    training: Mapping[str, Any],
    recipe: Recipe,
    predictor: Predictor,
) -> None:
    stored: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "task": task,
        "training": dict(training),
        "recipe": recipe.to_dict(),
        "machine": predictor_record(predictor),
    }
    stored["sha256"] = checksum(stored)
    lines = (f'"{key}": {json.dumps(value, allow_nan=False)}' for key, value in stored.items())
    text = "{" + ",\n ".join(lines) + "}\n"
    _require_size("the model", len(text), _entries(stored))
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
            head = stream.read(_HEAD)
            _require_our_format(head, name)
            _require_size(name, os.fstat(stream.fileno()).st_size)
            pieces, size = [head], len(head)
            while piece := stream.read(2**24):  # a pipe does not tell its size
                pieces.append(piece)
                size += len(piece)
                _require_size(name, size)
    except OSError as error:
        why = (error.strerror or str(error)).lower()
        raise InputError(f"cannot read the model {name}: {why}; {_REMEDY}") from None
    return b"".join(pieces)


def _require_our_format(head: bytes, name: str) -> None:
    text = head.decode(json.detect_encoding(head), errors="replace")  # as `json.loads` will
    if _OURS.match(text):
        return
    if text and f'{{"format": "{FORMAT}"'.startswith(text):
        raise Damaged("it is cut short")
    for start, what in _OTHERS.items():
        if re.match(start, head):
            raise InputError(f"{name} is {what} {_REMEDY}")
    raise InputError(f"{name} is not an svmqp model; {_REMEDY}")


def _parsed(content: bytes) -> Any:
    def refuse(text: str) -> NoReturn:
        raise Damaged(f"it holds {text:.20}, which is not finite")

    def real(text: str) -> float:
        if not math.isfinite(float(text)):
            refuse(text)
        return float(text)

    try:
        return json.loads(content, parse_constant=refuse, parse_float=real)
    except ValueError:
        raise Damaged("it is cut short, or is no longer JSON") from None


def _parts(stored: dict[str, Any], name: str) -> tuple[Task, dict[str, Any], Recipe, Predictor]:
    require(stored.get("task") in TASKS, "task is unknown")
    for key in ("training", "machine"):
        require(isinstance(stored.get(key), dict), f"{key} is not an object")
    _require_size(name, entries=_entries(stored))
    try:
        recipe = Recipe.from_dict(stored.get("recipe"))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    task, labels = stored["task"], recipe.labels
    classifies = task == "classification"
    require(classifies or labels.numeric or labels.positive is not None, "labels are not numbers")
    predictor = predictor_from(stored["machine"], recipe, classifies=classifies)
    return task, stored["training"], recipe, predictor


def _entries(stored: Mapping[str, Any]) -> int:
    """How many numbers the predictor's arrays hold. The format calls the predictor "machine"."""
    return sum(map(packing.entries, stored["machine"].values()))


def _require_size(name: str, size: int = 0, entries: int = 0) -> None:
    if size > MAX_BYTES or entries > MAX_ENTRIES:
        raise InputError(
            f"{name} is too large: a model file may hold {MAX_ENTRIES:,} numbers in "
            f"{MAX_BYTES:,} bytes; train on fewer rows or features."
        )
