"""The names and types of a converted estimator's outputs, as skl2onnx has them for its own SVMs."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from skl2onnx import get_model_alias
from skl2onnx.common import data_types as types
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.utils.validation import check_is_fitted

from svmqp.core.errors import InputError


def declare(scope: Any, estimator: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    """skl2onnx's parser: add the estimator to the graph, and name its outputs."""
    check_is_fitted(estimator)
    names = ["variable"]
    if is_outlier_detector(estimator):
        names = ["label", "scores"]
    elif is_classifier(estimator) and gives_dictionaries(scope, estimator):
        names = ["output_label", "output_probability"]
    elif is_classifier(estimator):
        names = ["label", "probabilities"]
    operator = scope.declare_local_operator(get_model_alias(type(estimator)), estimator)
    operator.inputs = inputs
    for name in names:  # `set_types` gives each its true type
        operator.outputs.append(scope.declare_local_variable(name, types.FloatTensorType()))
    return operator.outputs


def set_types(operator: Any) -> None:
    """skl2onnx's shape calculator. The numbers are float64 if the input is, and else float32."""
    estimator, outputs = operator.raw_operator, operator.outputs
    shape = operator.inputs[0].type.shape
    if shape and shape[-1] not in (None, estimator.n_features_in_):
        raise InputError(
            f"the input has {shape[-1]} columns, but the estimator has {estimator.n_features_in_} "
            "features; give to_onnx a row like those it was fitted on."
        )
    real = types.DoubleTensorType if takes_doubles(operator) else types.FloatTensorType
    if not is_classifier(estimator):
        outputs[-1].type = real([None, 1])
        if is_outlier_detector(estimator):
            outputs[0].type = types.Int64TensorType([None, 1])
        return
    whole = labels(estimator).dtype == np.int64
    label = types.Int64TensorType if whole else types.StringTensorType
    outputs[0].type = label([None])
    if gives_dictionaries(operator.scope_inst, estimator):
        by_class = types.DictionaryType(label([None]), types.FloatTensorType())
        outputs[1].type = types.SequenceType(by_class)
    else:
        outputs[1].type = real([None, len(estimator.classes_)])


def takes_doubles(operator: Any) -> bool:
    return isinstance(operator.inputs[0].type, types.DoubleTensorType)


def has_probabilities(classifier: Any) -> bool:
    return hasattr(classifier, "predict_proba") and classifier._sigmoids is not None


def gives_dictionaries(scope: Any, classifier: Any) -> bool:
    """Whether each row's probabilities come as a dictionary from the labels, as by default."""
    wanted = scope.get_options(classifier, {"zipmap": True})["zipmap"]
    return bool(wanted) and has_probabilities(classifier)


def labels(classifier: Any) -> NDArray[Any]:
    """ONNX's labels are whole numbers or text."""
    classes = np.array(classifier.classes_.tolist())
    if classes.dtype.kind in "biuf" and (classes == classes.astype(np.int64)).all():
        return classes.astype(np.int64)
    return classes.astype(str)
