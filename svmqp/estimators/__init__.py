"""scikit-learn's five SVM estimators, solved to a checked optimum. See docs/estimators.md."""

from svmqp.estimators._classifiers import SVC, NuSVC
from svmqp.estimators._one_class import OneClassSVM
from svmqp.estimators._regressors import SVR, NuSVR

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]
