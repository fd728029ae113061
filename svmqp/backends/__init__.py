"""The backends by name, and what it takes to write another."""

from __future__ import annotations

from svmqp.backends.cvxpy import solvers
from svmqp.backends.cvxpy.backend import CvxpyBackend
from svmqp.backends.libsvm import Libsvm
from svmqp.backends.native import Native
from svmqp.core import validation
from svmqp.core.backend import Answer, Backend, Task

__all__ = ["NAMES", "Answer", "Backend", "CvxpyBackend", "Task", "get", "installed"]

_NATIVE = Native()
_BACKENDS = {
    backend.name: backend
    for backend in (
        solvers.OSQP,
        solvers.ECOS,
        solvers.CLARABEL,
        solvers.SCS,
        solvers.HIGHS,
        solvers.PIQP,
        Libsvm(),
        _NATIVE,
    )
}

#: Every backend that has a name, installed or not.
NAMES = tuple(_BACKENDS)


def get(backend: str | Backend) -> Backend:
    """The backend of this name. A `Backend` is returned as it is."""
    if isinstance(backend, Backend):
        return backend
    name = backend.lower() if isinstance(backend, str) else backend
    return _BACKENDS[validation.choice("backend", name, NAMES)]


def default_for(task: Task) -> Backend:
    """The backend that "auto" stands for."""
    return solvers.CLARABEL if _NATIVE.objection(task) else _NATIVE


def installed() -> tuple[str, ...]:
    """The names of the backends that can run here."""
    return tuple(
        name
        for name, backend in _BACKENDS.items()
        if not isinstance(backend, CvxpyBackend) or backend.installed
    )
