"""A predictor in the JSON values that `storage` specifies, and back.

Every release must read what earlier ones wrote. If `Predictor` changes, translate here.
"""

from __future__ import annotations

import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.core.kernels import RBF, Kernel, Linear, Polynomial, Precomputed
from svmqp.files.recipe import Recipe
from svmqp.models.packing import Damaged, pack, require, unpack, unpack_matrix
from svmqp.multiclass import SCHEMES, Predictor

_KERNELS: dict[str, Any] = {
    "linear": Linear,
    "polynomial": Polynomial,
    "rbf": RBF,
    "precomputed": Precomputed,
}
#: The highest degree at which a polynomial kernel may be written out in monomials.
_MAX_EXPANDED_DEGREE = 100


def kernel_record(kernel: Any) -> dict[str, Any]:
    for name, kind in _KERNELS.items():
        if type(kernel) is kind:
            return {"name": name, **asdict(kernel)}
    what = "code, which a model never holds" if callable(kernel) else f"{kernel!r:.40}"
    raise InputError(
        f"kernel is {what}; give svmqp.Linear(), svmqp.Polynomial(...), svmqp.RBF(...) or "
        "svmqp.Precomputed()."
    )


def predictor_record(predictor: Predictor) -> dict[str, Any]:
    if isinstance(predictor.kernel, Linear):  # w says all, however many support vectors there are
        predictor = replace(
            predictor,
            support=predictor.support[:0],
            support_counts=np.zeros_like(predictor.support_counts),
            support_vectors=predictor.support_vectors[:0],
            coefficients=predictor.coefficients[:, :0],
        )
    record = {
        "kernel": kernel_record(predictor.kernel),
        "scheme": predictor.scheme,
        "classes": None if predictor.classes is None else predictor.classes.tolist(),
        "intercepts": pack(predictor.intercepts),
        "centre": pack(predictor.centre),
        "weights": None if predictor.weights is None else pack(predictor.weights),
        "support": pack(predictor.support),
        "support_counts": pack(predictor.support_counts),
        "coefficients": pack(predictor.coefficients),
        "support_vectors": pack(predictor.support_vectors),
    }
    if predictor.diagonal_coefficient:
        record["diagonal_coefficient"] = predictor.diagonal_coefficient
    return record


def predictor_from(stored: dict[str, Any], recipe: Recipe, *, classifies: bool) -> Predictor:
    """Raises `Damaged` unless every part fits the others and the recipe."""
    kernel, scheme, width = _kernel(stored.get("kernel")), stored.get("scheme"), recipe.width
    require(isinstance(kernel, Precomputed) == recipe.precomputed, "kernel does not fit the recipe")
    require(scheme in (SCHEMES if classifies else [None]), "scheme does not fit the task")
    classes = _classes(stored.get("classes"), recipe) if classifies else None
    groups = 1 if classes is None else len(classes)
    require(groups != 2 or scheme == "ovo", "scheme does not fit two classes")
    functions = math.comb(groups, 2) if scheme == "ovo" else groups
    coefficient_rows = groups - 1 if scheme == "ovo" else groups

    def array(name: str, kind: str, *shape: int | None) -> NDArray[Any]:
        return unpack(name, stored.get(name), kind, shape)

    support, counts = array("support", "int64", None), array("support_counts", "int64", groups)
    require(counts.min() >= 0 and sum(counts.tolist()) == len(support), "support_counts are wrong")
    rows = width if recipe.precomputed else math.inf
    require(((support >= 0) & (support < rows)).all(), "support is out of range")
    weights = None
    if isinstance(kernel, Linear) or stored.get("weights") is not None:
        size = functions, _coordinates(kernel, width)
        weights = unpack_matrix("weights", stored.get("weights"), size)
    shape = len(support), 0 if recipe.precomputed else width
    diagonal = stored.get("diagonal_coefficient", 0.0)
    require(type(diagonal) is float and math.isfinite(diagonal), "diagonal_coefficient is wrong")
    return Predictor(
        kernel=kernel,
        scheme=scheme,
        classes=classes,
        support=support,
        support_counts=counts,
        support_vectors=unpack_matrix("support_vectors", stored.get("support_vectors"), shape),
        coefficients=array("coefficients", "float64", coefficient_rows, len(support)),
        centre=array("centre", "float64", width),
        weights=weights,
        intercepts=array("intercepts", "float64", functions),
        diagonal_coefficient=diagonal,
    )


def _kernel(stored: Any) -> Kernel:
    try:
        kernel: Kernel = _KERNELS[stored["name"]](**{k: stored[k] for k in stored if k != "name"})
    except (InputError, KeyError, OverflowError, TypeError):
        raise Damaged("kernel is not one of the four, with its parameters") from None
    whole = kernel_record(kernel) == stored and stored.get("gamma") != "scale"
    require(whole, "kernel lacks a parameter")
    return kernel


def _classes(stored: Any, recipe: Recipe) -> NDArray[Any]:
    kind = float if recipe.labels.numeric or recipe.labels.positive is not None else str
    listed = isinstance(stored, list) and all(type(label) is kind for label in stored)
    require(listed, "classes do not fit the recipe")
    require(2 <= len(set(stored)) == len(stored), "classes are too few, or repeat")
    require(len(stored) <= limits.MAX_CLASSES, "classes are too many")
    return np.array(stored, dtype=object if kind is str else float)


def _coordinates(kernel: Kernel, width: int) -> int:
    """The length of φ(x), for a kernel that has explicit features."""
    if isinstance(kernel, Linear):
        return width
    if isinstance(kernel, Polynomial) and kernel.coef0 >= 0:
        require(kernel.degree <= _MAX_EXPANDED_DEGREE, "weights do not fit the degree")
        factors = width + 1 if kernel.coef0 > 0 else width
        return math.comb(factors + kernel.degree - 1, kernel.degree)
    raise Damaged("weights do not fit the kernel")
