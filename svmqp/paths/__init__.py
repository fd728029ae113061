"""Exact solution paths: the regressor as ε falls, and the classifier as C rises."""

from svmqp.paths.cost import CostPath, cost_path
from svmqp.paths.epsilon import EpsilonPath, epsilon_path
from svmqp.paths.held_out_error import Validation
from svmqp.paths.result import Event, SolutionPath

__all__ = [
    "CostPath",
    "EpsilonPath",
    "Event",
    "SolutionPath",
    "Validation",
    "cost_path",
    "epsilon_path",
]
