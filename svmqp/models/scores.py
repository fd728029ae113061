"""How close predictions come to the labels."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from svmqp.display.words import plural
from svmqp.linalg.arrays import Floats
from svmqp.models.tasks import Task


def score(
    task: Task, y: NDArray[Any], predicted: NDArray[Any], weight: Floats | None = None
) -> dict[str, Any]:
    """In JSON values. R² is None where the labels are all the same."""
    if task == "regression":
        with np.errstate(all="ignore"):
            rmse, mae = root_mean_square(y - predicted), float(np.abs(y - predicted).mean())
            r2 = float(1 - np.square(np.divide(rmse, root_mean_square(y - y.mean()))))
        defined = y.min() < y.max() and math.isfinite(r2)
        return {"rows": len(y), "rmse": rmse, "mae": mae, "r2": r2 if defined else None}
    right = y == predicted
    result = {"rows": len(y), "correct": int(right.sum()), "accuracy": float(right.mean())}
    if weight is not None:
        result["weighted_accuracy"] = math.fsum(weight[right]) / math.fsum(weight)
    return result


def root_mean_square(values: Floats) -> float:
    """By BLAS's norm, which neither overflows nor underflows where a sum of squares would."""
    return float(linalg.norm(values, check_finite=False)) / math.sqrt(len(values))


def criterion(score: Mapping[str, Any]) -> str:
    """The entry that a search goes by."""
    return next(name for name in ("rmse", "weighted_accuracy", "accuracy") if name in score)


def loss(score: Mapping[str, Any]) -> float:
    """What a search minimises."""
    name = criterion(score)
    return float(score[name] if name == "rmse" else -score[name])


def in_words(score: Mapping[str, Any]) -> str:
    if "rmse" in score:
        rows = plural(score["rows"], "row")
        r2 = "" if score["r2"] is None else f", R² {score['r2']:.4f}"
        return f"RMSE {score['rmse']:.6g}, MAE {score['mae']:.6g}{r2} ({rows})"
    text = f"accuracy {score['accuracy']:.2%} ({score['correct']}/{score['rows']})"
    if "weighted_accuracy" in score:
        text += f", or {score['weighted_accuracy']:.2%} with the class weights"
    return text
