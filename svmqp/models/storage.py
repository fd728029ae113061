"""The model file: one JSON object, with a version and a checksum. LIBSVM's are read too.

This is the specification of version 1. The file is written in ASCII, and still opens if an editor
adds a byte-order mark. `packing` says how an array is stored. The object has these keys:

format, version
    "svmqp-model", which must be the first key, and 1.
task
    "classification", "regression" or "one-class".
training
    A record that prediction does not use. It has the `svmqp` version, the `formulation`'s label,
    `status`, `reason`, `gap`, `objective`, `backend`, `parameters` (an infinite C is null),
    `subproblems`, `n_support`, `rows`, and any `cv` and `search` scores.
recipe
    How a row of data becomes the features x. See below.
machine
    The predictor, which turns x into decision values f. See below.
sigmoids
    Only with probabilities. A p × 2 array of the slope and the offset of each f, whose positive
    class has the probability 1 / (1 + exp(−slope·f − offset)).
sha256
    The digest of the other keys, as `checksum` computes it.

The recipe has these keys:

version, format, width
    1; "table" or "libsvm"; and d, the length of x.
fields
    For each column of a table, its `name` and its `role`: "number", "category", "label" or
    "dropped". Each of its `categories` has a feature, and its `means` fill a missing cell.
labels
    Whether they are `numeric`, the `classes` as they are spelled, and their `values`. If there is
    a `positive` class, it is coded +1 and the others −1.
missing, decimal, index_base
    The policy for missing cells, the decimal mark, and the first index of LIBSVM text.
precomputed, points
    Whether x is a row of a kernel matrix, and the LIBSVM index of each of its entries.
scaling
    Null, or its `method` and the `features`, counted from 0, that become (x − `centres`) / `sizes`.
    The other features become 0.

The predictor has k classes (k = 1 if there are none), m support vectors and p functions f. For
"ovo" there is an f for each pair (0, 1), (0, 2), …, (1, 2), …, positive for the later class. For
"ovr" there is one for each class. `multiclass.voting` turns them into a class. A one-class model
predicts +1 where f > 0, and −1 elsewhere. The keys are:

kernel
    Its `name` ("linear", "polynomial", "rbf" or "precomputed") and its parameters.
scheme, classes
    "ovo" or "ovr", and the k labels. Both are null if there are no classes.
support, support_counts
    The m training rows, counted from 0 and grouped by class, and the sizes of the k groups. A
    linear model keeps no support vectors.
support_vectors
    m × d, or m × 0 for a precomputed kernel.
coefficients
    The u_j, p × m. For "ovo" they are (k − 1) × m, and the column of a vector holds its u against
    each other class in turn.
intercepts, centre
    p numbers, and a point of d numbers.
weights
    If null, f = Σ u_j K(x_j, x) + intercept. Otherwise there are p rows, dense or sparse, and
    f = row·(φ(x) − φ(centre)) + intercept.
diagonal_coefficient
    If present, this number times K(x, x) is added to f, as an enclosing ball needs.

For the linear kernel, φ(x) = x. For a polynomial, let z be √γ x, followed by √coef0 if that is not
0. Then φ lists the products of `degree` entries of z, in lexicographic order of their sorted
positions, each times the square root of its multinomial coefficient.
"""

from __future__ import annotations

import hashlib
import json
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from svmqp.core import atomic
from svmqp.core.errors import InputError
from svmqp.files.recipe import Recipe
from svmqp.linalg.arrays import Floats
from svmqp.models import libsvm_import, packing
from svmqp.models.libsvm_predictor import LibsvmPredictor
from svmqp.models.packing import Damaged, require
from svmqp.models.predictor_record import predictor_from, predictor_record
from svmqp.models.tasks import TASKS, Task
from svmqp.multiclass import Predictor

#: The fields of a `Model`: its task, training record, recipe, predictor and Platt scaling.
Parts: TypeAlias = tuple[Task, dict[str, Any], Recipe, Predictor | LibsvmPredictor, Floats | None]

FORMAT, VERSION = "svmqp-model", 1
#: The most bytes in a file, and the most numbers in its arrays once they are unpacked (4 GiB).
MAX_BYTES, MAX_ENTRIES = 2**32, 2**29

#: The format's name comes this early, so that another file is refused without being read.
_HEAD = 256
_OURS = re.compile(rf'\s*\{{\s*"format"\s*:\s*"{FORMAT}"')
#: How other files begin, and what to call them.
_OTHERS = {
    rb"solver_type ": "a LIBLINEAR model;",
    rb"\x80[\x02-\x05]": "a pickle, which svmqp never opens;",
    rb"\Z": "empty;",
}
_REMEDY = "give a file written by svmqp train, Model.save or LIBSVM."
_AGAIN = "copy it again, or train it again."


def write(
    path: str | os.PathLike[str],
    task: Task,
    training: Mapping[str, Any],
    recipe: Recipe,
    predictor: Predictor,
    sigmoids: Floats | None,
) -> None:
    stored: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "task": task,
        "training": dict(training),
        "recipe": recipe.to_dict(),
        "machine": predictor_record(predictor),
    }
    if sigmoids is not None:  # a reader that does not know this key still predicts the labels
        stored["sigmoids"] = packing.pack(sigmoids)
    stored["sha256"] = checksum(stored)
    lines = (f'"{key}": {json.dumps(value, allow_nan=False)}' for key, value in stored.items())
    text = "{" + ",\n ".join(lines) + "}\n"
    _require_size("the model", len(text), _entries(stored))
    atomic.write_text(path, text)


def read(path: str | os.PathLike[str]) -> Parts:
    name = repr(os.fspath(path))
    try:
        text = _text(_content(path, name))
        return _read_ours(text, name) if _OURS.match(text) else _read_libsvm(text, name)
    except (Damaged, RecursionError) as error:
        raise InputError(f"{name} is damaged: {error}; {_AGAIN}") from None
    except MemoryError:
        raise InputError(f"there is not enough memory to load {name}; free some.") from None


def _read_ours(text: str, name: str) -> Parts:
    stored = _parsed(text)
    version = stored.get("version")
    require(type(version) is int and version > 0, "it has no version")
    if version > VERSION:
        raise InputError(
            f"{name} is a model of format version {version!r:.20}, and this svmqp reads up to "
            f"version {VERSION}; upgrade svmqp."
        )
    require(stored.pop("sha256", None) == checksum(stored), "its checksum does not match")
    return _parts(stored, name)


def _read_libsvm(text: str, name: str) -> Parts:
    try:
        predictor = libsvm_import.parse(text)
    except Damaged as error:
        raise InputError(f"{name} is a LIBSVM model, but damaged: {error}; {_AGAIN}") from None
    training = {"backend": "libsvm", "n_support": predictor.vectors.shape[0]}
    return predictor.task, training, predictor.recipe, predictor, predictor.sigmoids


def checksum(stored: Mapping[str, Any]) -> str:
    """Of the values and not the bytes, so that a change of line endings does no harm."""
    canonical = json.dumps(stored, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def _content(path: str | os.PathLike[str], name: str) -> bytes:
    try:
        with Path(path).open("rb") as stream:
            head = stream.read(_HEAD)
            _require_a_model(head, name)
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


def _text(content: bytes) -> str:
    return content.decode(json.detect_encoding(content), errors="replace")


def _require_a_model(head: bytes, name: str) -> None:
    text = _text(head)
    if _OURS.match(text) or libsvm_import.is_libsvm_model(text):
        return
    if text and f'{{"format": "{FORMAT}"'.startswith(text):
        raise Damaged("it is cut short")
    for start, what in _OTHERS.items():
        if re.match(start, head):
            raise InputError(f"{name} is {what} {_REMEDY}")
    raise InputError(f"{name} is not an svmqp model; {_REMEDY}")


def _parsed(content: str) -> Any:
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


def _parts(stored: dict[str, Any], name: str) -> Parts:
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
    sigmoids = None
    if classifies and "sigmoids" in stored:
        shape = len(predictor.intercepts), 2
        sigmoids = packing.unpack("sigmoids", stored["sigmoids"], "float64", shape)
    return task, stored["training"], recipe, predictor, sigmoids


def _entries(stored: Mapping[str, Any]) -> int:
    """How many numbers the predictor's arrays hold. The format calls the predictor "machine"."""
    return sum(map(packing.entries, stored["machine"].values()))


def _require_size(name: str, size: int = 0, entries: int = 0) -> None:
    if size > MAX_BYTES or entries > MAX_ENTRIES:
        raise InputError(
            f"{name} is too large: a model file may hold {MAX_ENTRIES:,} numbers in "
            f"{MAX_BYTES:,} bytes; train on fewer rows or features."
        )
