"""Add a fitted estimator's predictions to skl2onnx's graph."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto
from sklearn.base import is_classifier, is_outlier_detector

from svmqp.estimators import LinearSVC, LinearSVR
from svmqp.linalg.arrays import dense
from svmqp.onnx import outputs, prediction
from svmqp.onnx.graph import Tensor


def convert(scope: Any, operator: Any, container: Any) -> None:
    """skl2onnx's converter: fill the outputs that `outputs.declare` named."""
    estimator = operator.raw_operator
    X = Tensor(operator.inputs[0].full_name, scope, container).cast(TensorProto.DOUBLE)
    numbers = _decisions(estimator, X)
    if is_classifier(estimator):
        raw_scores = container.get_options(estimator, {"raw_scores": False})["raw_scores"]
        label, numbers = _classified(estimator, numbers, raw_scores)
        label.write_to(operator.outputs[0])
    elif is_outlier_detector(estimator):
        numbers = _with_exact_zeros(numbers, estimator._resolution)
        outside = numbers.apply("Less", 0.0).cast(TensorProto.INT64)
        label = X.constant(np.array([1, -1], np.int64)).apply("Gather", outside)
        label.write_to(operator.outputs[0])

    if is_classifier(estimator) and outputs.gives_dictionaries(scope, estimator):
        _write_dictionaries(numbers, outputs.labels(estimator), operator.outputs[1])
    else:
        real = TensorProto.DOUBLE if outputs.takes_doubles(operator) else TensorProto.FLOAT
        numbers.cast(real).write_to(operator.outputs[-1])


def _decisions(estimator: Any, X: Tensor) -> Tensor:
    if isinstance(estimator, LinearSVC | LinearSVR):  # whose attributes the user may change
        return X @ np.atleast_2d(dense(estimator.coef_)).T + np.asarray(estimator.intercept_, float)
    return prediction.decisions(estimator._predictor, X)


def _classified(estimator: Any, f: Tensor, raw_scores: bool) -> tuple[Tensor, Tensor]:
    """Each row's label; and its probabilities if the estimator has them, or else its scores."""
    sides, resolution = estimator._predictor.sides, estimator._resolution
    f = _with_exact_zeros(f, resolution)
    scores = prediction.scores(f, sides)
    # As in the estimator, the first class that is within rounding of the best one wins.
    best = scores.apply("GatherElements", scores.apply("ArgMax", axis=1), axis=1)
    winner = scores.apply("Min", best - resolution).apply("ArgMax", axis=1, keepdims=0)
    label = f.constant(outputs.labels(estimator)).apply("Gather", winner)
    if raw_scores or not outputs.has_probabilities(estimator):
        return label, scores
    return label, prediction.probabilities(f, estimator._sigmoids, sides)


def _with_exact_zeros(f: Tensor, resolution: Any) -> Tensor:
    return f * f.apply("Abs").apply("Greater", resolution).cast(TensorProto.DOUBLE)


def _write_dictionaries(numbers: Tensor, labels: NDArray[Any], output: Any) -> None:
    """ONNX's ZipMap takes only float32."""
    key = "classlabels_int64s" if labels.dtype == np.int64 else "classlabels_strings"
    attributes = {"op_domain": "ai.onnx.ml", key: labels.tolist()}
    numbers.cast(TensorProto.FLOAT).write_to(output, "ZipMap", **attributes)
