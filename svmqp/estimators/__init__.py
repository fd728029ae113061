"""scikit-learn estimators that are solved to a checked optimum. See docs/estimators.md."""

from svmqp.estimators._classifiers import SVC, FormulationClassifier, NuSVC
from svmqp.estimators._linear_classifier import LinearSVC
from svmqp.estimators._linear_regressor import LinearSVR
from svmqp.estimators._one_class import OneClassSVM
from svmqp.estimators._regressors import SVR, FormulationRegressor, NuSVR

__all__ = [
    "SVC",
    "SVR",
    "FormulationClassifier",
    "FormulationRegressor",
    "LinearSVC",
    "LinearSVR",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
]
