"""Read the text of a LIBSVM model: lines of a key and its values, "SV", and the support vectors."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from scipy import sparse

from svmqp.core import limits
from svmqp.core.kernels import RBF, Kernel, Linear, Polynomial, Precomputed, Sigmoid
from svmqp.display.words import listed, plural, quoted
from svmqp.linalg.arrays import Floats, Matrix
from svmqp.models.libsvm_predictor import LibsvmPredictor, by_pair
from svmqp.models.packing import Damaged
from svmqp.models.tasks import Task

_TASKS: dict[str, Task] = {
    "c_svc": "classification",
    "nu_svc": "classification",
    "one_class": "one-class",
    "epsilon_svr": "regression",
    "nu_svr": "regression",
}
_KERNELS = "linear", "polynomial", "rbf", "sigmoid", "precomputed"
_KEYS = (
    *("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"),
    *("label", "probA", "probB", "prob_density_marks", "nr_sv"),
)
_DENSITY_MARKS = 10
#: No precomputed kernel has this many rows, and a larger number would only fill the memory.
_MOST_KERNEL_COLUMNS = 10**7
_PAIR = re.compile(r"([0-9]{1,18}):(.+)")


@dataclass(frozen=True)
class _ModelLine:
    """The words of one line, and the errors that name it."""

    number: int
    words: list[str]

    def refuse(self, fault: str) -> NoReturn:
        raise Damaged(f"line {self.number}: {fault}")

    def real(self, word: str) -> float:
        try:
            value = float(word)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            self.refuse(f"{quoted(word)} is not a finite number")
        return value

    def reals(self, count: int) -> Floats:
        """The `count` numbers that follow the key."""
        key, *values = self.words
        if len(values) != count:
            self.refuse(f"{key} has {plural(len(values), 'value')}, and should have {count:,}")
        return np.array([self.real(value) for value in values])

    def integers(self, count: int, least: int) -> list[int]:
        values = self.reals(count)
        for word, value in zip(self.words[1:], values, strict=True):
            if not (value.is_integer() and least <= value < 2**31):
                self.refuse(f"{self.words[0]} cannot be {quoted(word)}")
        return [int(value) for value in values]

    def choice(self, names: Sequence[str]) -> str:
        key, value = self.words[0], " ".join(self.words[1:])
        if value not in names:
            self.refuse(f"{key} is {quoted(value)}, and not one of {listed(names)}")
        return value


class _Header:
    """The lines before "SV", by their keys."""

    def __init__(self, lines: Iterator[_ModelLine]) -> None:
        self._lines: dict[str, _ModelLine] = {}
        for line in lines:
            key, self.last = line.words[0], line
            if line.words == ["SV"]:
                return
            if key not in _KEYS:
                line.refuse(f"{quoted(key)} is neither a key of LIBSVM's nor the line SV")
            if key in self._lines:
                line.refuse(f"{key} is given twice")
            self._lines[key] = line
        self.last.refuse("the file ends here, before the line SV")

    def __contains__(self, key: str) -> bool:
        return key in self._lines

    def __getitem__(self, key: str) -> _ModelLine:
        if key not in self._lines:
            self.last.refuse(f"the header ends without {key}")
        return self._lines[key]


def is_libsvm_model(head: str) -> bool:
    """Whether one of the first lines has a key that every model has."""
    return bool(re.search(r"(?m)^\s*(svm_type|kernel_type)\s", head))


def parse(text: str) -> LibsvmPredictor:
    """Raises `Damaged`, with the number of the line, unless the text is a whole model."""
    numbered = enumerate(text.splitlines(), 1)
    lines = (_ModelLine(number, line.split()) for number, line in numbered if line.strip())
    header = _Header(lines)
    task = _TASKS[header["svm_type"].choice(list(_TASKS))]
    kernel = _kernel(header)
    labels, counts = _classes(header, task)
    pairs = math.comb(len(counts), 2)
    optional = {}
    if task == "classification" and ("probA" in header or "probB" in header):
        optional = {key: header[key].reals(pairs) for key in ("probA", "probB")}
    if task == "one-class" and "prob_density_marks" in header:
        optional = {"density_marks": header["prob_density_marks"].reals(_DENSITY_MARKS)}
    rho = header["rho"].reals(pairs)

    body = list(lines)
    _require_whole(text, header, body, sum(counts))
    coefficients, vectors = _support_vectors(body, len(counts) - 1, isinstance(kernel, Precomputed))
    return LibsvmPredictor(
        text=text,
        task=task,
        kernel=kernel,
        labels=labels,
        vectors=vectors,
        coefficients=by_pair(coefficients, counts),
        rho=rho,
        **optional,
    )


def _kernel(header: _Header) -> Kernel:
    name = header["kernel_type"].choice(_KERNELS)
    if name == "linear":
        return Linear()
    if name == "precomputed":
        return Precomputed()
    (gamma,) = header["gamma"].reals(1)
    if gamma <= 0:
        header["gamma"].refuse(f"gamma is {gamma:g}, and not above 0")
    if name == "rbf":
        return RBF(gamma)
    (coef0,) = header["coef0"].reals(1)
    if name == "sigmoid":
        return Sigmoid(gamma, coef0)
    (degree,) = header["degree"].integers(1, least=1)
    return Polynomial(degree, gamma, coef0)


def _classes(header: _Header, task: Task) -> tuple[Floats | None, list[int]]:
    """The labels, and each one's number of vectors. A model with no classes counts as a pair."""
    (classes,) = header["nr_class"].integers(1, least=1)
    (total,) = header["total_sv"].integers(1, least=0)
    if task != "classification":
        if classes != 2:
            header["nr_class"].refuse(f"nr_class is {classes}, where a {task} model has 2")
        return None, [total, 0]
    labels = header["label"].integers(classes, least=-(2**31))
    if len(set(labels)) < classes:
        header["label"].refuse("a label is given twice")
    counts = header["nr_sv"].integers(classes, least=0)
    if sum(counts) != total:
        header["nr_sv"].refuse(f"nr_sv adds up to {sum(counts):,}, but total_sv is {total:,}")
    return np.array(labels, dtype=np.float64), counts


def _require_whole(text: str, header: _Header, body: list[_ModelLine], total: int) -> None:
    last = body[-1] if body else header.last
    if len(body) < total:
        last.refuse(f"the file ends here, after {len(body):,} of {total:,} support vectors")
    if len(body) > total:
        body[total].refuse(f"total_sv is {total:,}, and this line is one more")
    if not text[-1].isspace():  # what is left of a number would pass for the whole of it
        last.refuse("the line may be cut short, since neither a space nor a newline ends it")


def _support_vectors(
    body: list[_ModelLine], leading: int, precomputed: bool
) -> tuple[Floats, Matrix]:
    """Each line has `leading` coefficients, and then a vector's entries as index:value."""
    coefficients = np.zeros((len(body), leading))
    indices: list[int] = []
    values: list[float] = []
    starts = [0]
    for row, line in enumerate(body):
        if len(line.words) < leading or any(":" in word for word in line.words[:leading]):
            line.refuse(f"it should begin with {plural(leading, 'coefficient')}")
        coefficients[row] = [line.real(word) for word in line.words[:leading]]
        entries = _entries(line, line.words[leading:])
        if precomputed:
            _require_row_number(line, entries)
        indices += entries.keys()
        values += entries.values()
        starts.append(len(values))
    shape = len(body), max(indices, default=0) + 1
    return coefficients, sparse.csr_array((values, indices, starts), shape, dtype=np.float64)


def _entries(line: _ModelLine, words: list[str]) -> dict[int, float]:
    pairs = []
    for word in words:
        pair = _PAIR.fullmatch(word)
        if pair is None or int(pair[1]) > limits.MAX_INDEX:
            line.refuse(f"{quoted(word)} is not an index:value pair")
        pairs.append((int(pair[1]), line.real(pair[2])))
    for (previous, _), (index, _) in itertools.pairwise(pairs):
        if index <= previous:
            line.refuse(f"index {index} is repeated or out of order")
    return dict(pairs)


def _require_row_number(line: _ModelLine, entries: dict[int, float]) -> None:
    number = entries.get(0, 0.0)
    if len(entries) != 1 or not number.is_integer() or not 1 <= number <= _MOST_KERNEL_COLUMNS:
        line.refuse("with a precomputed kernel, a vector is 0:N, for the training row N")
