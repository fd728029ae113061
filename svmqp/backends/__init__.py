"""The backends by name, and what it takes to write another."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from svmqp.backends.cvxpy import solvers
from svmqp.backends.cvxpy.backend import CvxpyBackend
from svmqp.backends.libsvm import Libsvm
from svmqp.backends.native import Native
from svmqp.core import validation
from svmqp.core.backend import Answer, Backend, Task
from svmqp.core.groups import NO_GROUP
from svmqp.core.terms import Terms
from svmqp.linalg.arrays import disjoint_columns, entries_by_row
from svmqp.recognition.recognise import RecognisedTerms

__all__ = ["NAMES", "Answer", "Backend", "CvxpyBackend", "Task", "get", "installed"]

#: Past this order, a sparse factor of the whole problem is likely to beat the native dense one.
_MOST_IF_DENSE, _MOST_IF_SPARSE = 1_500, 300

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
    if task.options is not None:  # those that come with a user's own builder are Clarabel's
        return solvers.CLARABEL
    most = _MOST_IF_SPARSE if sparse.issparse(task.terms.E) else _MOST_IF_DENSE
    return _NATIVE if dense_order(task.terms) <= most else solvers.CLARABEL


def dense_order(terms: Terms) -> int:
    """About the order of the dense matrix that the native backend factors in each step."""
    groups = terms.groups
    if groups is not None and (not len(groups) or NO_GROUP not in groups.label[terms.has_row]):
        return 0  # decomposition needs none
    unpenalised = len(terms.q)
    if sparse.issparse(terms.E):
        unpenalised -= int(np.count_nonzero(disjoint_columns(terms.E)))
    if terms.features is None:
        return unpenalised
    shared = int(np.count_nonzero(entries_by_row(terms.features) > 1))
    return unpenalised + min(shared, terms.features.shape[1])


def installed() -> tuple[str, ...]:
    """The names of the backends that can run here."""
    return tuple(
        name
        for name, backend in _BACKENDS.items()
        if not isinstance(backend, CvxpyBackend) or backend.installed
    )
