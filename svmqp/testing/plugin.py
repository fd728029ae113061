"""Fixtures for pytest, each of which runs a test once for every value.

Opt in with ``pytest_plugins = ["svmqp.testing.plugin"]`` in the top conftest.py, or with
``pytest -p svmqp.testing.plugin``.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, Any

import pytest

from svmqp import backends
from svmqp.core.errors import InputError, Unsupported
from svmqp.scorecard import suite
from svmqp.scorecard.score import tol_text
from svmqp.sweeps.arguments import checked_backends, checked_tols

if TYPE_CHECKING:
    from svmqp.scorecard import Case


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("svmqp")
    group.addoption(
        "--svmqp-backend",
        action="append",
        metavar="NAMES",
        help="values of svm_backend, with commas (default: all that are installed)",
    )
    group.addoption(
        "--svmqp-tol",
        action="append",
        metavar="FLOATS",
        help="values of svm_tol, with commas (default: 1e-4,1e-6,1e-8)",
    )
    group.addoption(
        "--svmqp-suite",
        choices=tuple(suite.TOLS),
        default="full",
        help="the problems of svm_case (default: full)",
    )


def pytest_configure(config: pytest.Config) -> None:
    """A bad value is reported once, and not by every test file."""
    try:
        _tols(config)
        if config.getoption("--svmqp-backend"):
            _backends(config)
    except InputError as error:
        raise pytest.UsageError(f"svmqp: {error}") from None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    config = metafunc.config
    if _needs_values(metafunc, "svm_backend"):
        metafunc.parametrize("svm_backend", _backends(config), indirect=True)
    if _needs_values(metafunc, "svm_tol"):
        metafunc.parametrize("svm_tol", _tols(config), indirect=True, ids=tol_text)
    if _needs_values(metafunc, "svm_case"):
        cases = suite.cases(config.getoption("--svmqp-suite"))
        metafunc.parametrize("svm_case", cases, indirect=True, ids=[c.name for c in cases])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Skip where the backend that `svm_backend` gave cannot take the test's formulation."""
    try:
        return (yield)
    except Unsupported as refusal:
        backend = getattr(item, "funcargs", {}).get("svm_backend")
        if not str(refusal).startswith(f"{backend} cannot"):
            raise
        pytest.skip(str(refusal))


@pytest.fixture
def svm_backend(request: pytest.FixtureRequest) -> str:
    """The name of each installed backend. A test is skipped if it cannot take the formulation."""
    return str(request.param)


@pytest.fixture
def svm_tol(request: pytest.FixtureRequest) -> float:
    """Each of a few tolerances, from loose to tight."""
    return float(request.param)


@pytest.fixture
def svm_case(request: pytest.FixtureRequest) -> Case:
    """Each of the scorecard's problems, with its data, classifier and regressor."""
    case: Case = request.param
    return case


def _needs_values(metafunc: pytest.Metafunc, name: str) -> bool:
    """Whether the test uses this fixture, and has not chosen its values itself."""
    for mark in metafunc.definition.iter_markers("parametrize"):
        names = mark.args[0] if mark.args else mark.kwargs["argnames"]
        if isinstance(names, str):
            names = _split([names])
        if name in names:
            return False
    return name in metafunc.fixturenames


def _backends(config: pytest.Config) -> list[Any]:
    given = _split(config.getoption("--svmqp-backend") or ())
    return checked_backends(given or backends.installed())


def _tols(config: pytest.Config) -> list[float]:
    given = _split(config.getoption("--svmqp-tol") or ())
    try:
        values = [float(text) for text in given]
    except ValueError:
        raise InputError(f"--svmqp-tol is {','.join(given)!r}; give numbers.") from None
    return checked_tols(values or suite.TOLS["quick"])


def _split(values: Sequence[str]) -> list[str]:
    """The items of several lists, each written with commas."""
    return [item.strip() for value in values for item in value.split(",")]
