"""The backends by name, and what it takes to write another."""

from __future__ import annotations

from svmqp.backends.cvxpy import solvers
from svmqp.backends.cvxpy.backend import CvxpyBackend
from svmqp.backends.libsvm import Libsvm
from svmqp.backends.native import Native
from svmqp.core import validation
from svmqp.core.backend import Answer, Backend, Task
from svmqp.core.terms import Terms
from svmqp.recognition.recognise import RecognisedTerms

__all__ = ["NAMES", "Answer", "Backend", "CvxpyBackend", "Task", "get", "installed"]

#: Past these numbers of variables, recognised terms are a general sparse problem.
_MOST_UNPENALISED, _MOST_PENALISED = 500, 2_000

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
    if _NATIVE.objection(task):
        return solvers.CLARABEL
    if not isinstance(task.terms, RecognisedTerms):
        return _NATIVE
    # Raw options that come with a user's own builder are Clarabel's.
    return _NATIVE if task.options is None and suits_native(task.terms) else solvers.CLARABEL


def suits_native(terms: Terms) -> bool:
    """Whether the native backend's dense factors are likely to beat a sparse one of everything."""
    if len(terms.q) > _MOST_UNPENALISED:
        return False
    return (
        terms.features is None
        or terms.groups is not None
        or terms.features.shape[1] <= _MOST_PENALISED
    )


def installed() -> tuple[str, ...]:
    """The names of the backends that can run here."""
    return tuple(
        name
        for name, backend in _BACKENDS.items()
        if not isinstance(backend, CvxpyBackend) or backend.installed
    )
