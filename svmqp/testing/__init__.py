"""Assertions for test suites, whose failures show the rows at fault.

They need no test framework. For pytest's fixtures, see `svmqp.testing.plugin`.
"""

from svmqp.testing.assertions import assert_corresponds, assert_no_regression, assert_optimal

__all__ = ["assert_corresponds", "assert_no_regression", "assert_optimal"]
