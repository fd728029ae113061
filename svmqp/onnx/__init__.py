"""Importing this module lets `skl2onnx.to_onnx` convert the estimators. See docs/models.md.

The outputs are named as for scikit-learn's SVMs. A classifier gives its label and a score for each
class. With ``probability=True`` it gives probabilities in place of the scores, as dictionaries
unless the conversion has ``options={"zipmap": False}``.
"""

try:
    import skl2onnx
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "svmqp.onnx needs skl2onnx; install it with pip install 'svmqp[onnx]'.", name=error.name
    ) from error

from sklearn.base import ClassifierMixin

from svmqp import estimators
from svmqp.onnx import converter, outputs

__all__: list[str] = []

_CLASSIFIER_OPTIONS = {"zipmap": [True, False], "raw_scores": [False, True]}

for _name in estimators.__all__:
    _kind = getattr(estimators, _name)
    skl2onnx.update_registered_converter(
        _kind,
        f"Svmqp{_name}",
        outputs.set_types,
        converter.convert,
        parser=outputs.declare,
        options=_CLASSIFIER_OPTIONS if issubclass(_kind, ClassifierMixin) else None,
    )
