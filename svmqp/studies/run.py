"""Run the theory's claims on a data set."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from svmqp import formulations as fm
from svmqp.backends import default_for
from svmqp.comparator.comparison import Comparison, compare
from svmqp.core import validation
from svmqp.core.backend import Backend, Task
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.frozen import FrozenMapping
from svmqp.formulations.parameters import Slack, checked_cost, checked_epsilon
from svmqp.multiclass import Split
from svmqp.proofs import certify
from svmqp.studies import geometry
from svmqp.studies.backend_run import BackendRun
from svmqp.studies.backend_selection import CONIC, QUADRATIC, requested_runs
from svmqp.studies.checklist import Checklist, Progress, with_progress
from svmqp.studies.claims import is_conic
from svmqp.studies.classifiers import (
    SolvedSubproblem,
    split_classes,
    strictest_first,
    with_thresholds,
)
from svmqp.studies.nu_range import nu_classifier
from svmqp.studies.plan import PlannedCheck, plan_checks
from svmqp.studies.proof import Proof, proof_of, require_provable
from svmqp.studies.result import Study
from svmqp.studies.scope import common_threshold


def study(
    data: Dataset,
    C: float | Iterable[float] | None = None,
    *,
    slack: Slack = "linear",
    epsilon: float | Iterable[float] | None = None,
    nu: float | None = None,
    multiclass: Literal["ovo", "ovr"] | None = None,
    prove: bool = False,
    backends: str | Backend | Iterable[str | Backend] | None = None,
    tol: float | None = None,
    rtol: float | None = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Study:
    """Check every claim of the paper, or the ν theorem, on labelled data.

    Both sides of each comparison are solved independently, from cold starts.

    Parameters
    ----------
    C : float, optional
        The classifier's cost, 1 by default. With `nu`, one or more costs for the ν regressor: by
        default below, at and above C*.
    slack : {"linear", "squared"} or float
        Or any power p ≥ 1, which needs a conic backend.
    epsilon : float or sequence of float, optional
        By default: below a, just above a, nearer 1, and 1.
    nu : float, optional
        Check the ν theorem for this ν. It goes with none of `slack`, `epsilon` and `prove`.
    multiclass : {"ovo", "ovr"}, optional
        How more than two classes are split: in pairs, by default, or each against the rest. The
        subproblem that sets the common threshold gets every claim, and the others the theorem.
    prove : bool
        Also `certify` each classifier. The study then holds only if a proof is found.
    backends : sequence of str or Backend, optional
        By default osqp, ecos, clarabel and native, or for a power other than 1 and 2, ecos and
        clarabel, which tries any claim left open again without its own scaling. All but the one
        that "auto" stands for get eight seconds each, and are left out if the data is too big for
        them. Backends that you name have neither limit.
    tol, time_limit : float, optional
        For each solve, as in `solve`. `tol` is 1e-8, or 1e-6 for a power other than 1 and 2.
    rtol : float, optional
        As in `compare`. It is 1e-5, or 1e-3 for a power other than 1 and 2.
    progress : callable, optional
        Called before each check with how many are done, how many there are, and what comes next.
        The classifiers of several classes, and the proofs, are counted apart.

    Raises
    ------
    InputError
        For bad input, a hard margin on classes that overlap, and a ν outside its valid range.
    """
    validation.instance("data", data, Dataset, "svmqp.Dataset(X, y)")
    split = split_classes(data, multiclass)
    if nu is None:
        svc, settings = _classifier_and_epsilons(C, slack, epsilon)
    else:
        svc, settings = _nu_classifier_and_costs(split, nu, C, slack, epsilon)
    if prove:
        require_provable(svc)
    defaults = CONIC if is_conic(svc) else QUADRATIC
    tol = validation.positive("tol", defaults.tol if tol is None else tol)
    rtol = validation.positive("rtol", defaults.rtol if rtol is None else rtol)
    backend = default_for(Task.of(svc, split.subproblems[0].data, tol))
    reference = BackendRun(backend, tol, validation.time_limit(time_limit))
    requested = requested_runs(reference, backends)

    subproblems = _solve_classifiers(svc, split, reference, progress)
    planned = plan_checks(split, subproblems, settings, reference.solution)
    checklist = Checklist(planned, reference, rtol, progress)
    if requested:
        checklist.run(requested, planned)
    else:
        checklist.run_defaults(defaults)

    strictest, several = strictest_first(subproblems)[0], len(subproblems) > 1
    bounds = None
    if nu is None:
        bounds = geometry.bounds(strictest.classifier, strictest.threshold, rtol, time_limit)
    return Study(
        data=data,
        classifier=strictest.classifier,
        threshold=common_threshold([each.threshold for each in subproblems]),
        bounds=bounds,
        checks=tuple(checklist.checks),
        builders=tuple(checklist.builders.values()),
        correspondence=_correspondence(reference, planned, rtol),
        left_out=FrozenMapping(checklist.left_out),
        multiclass=split.scheme if several else None,
        subproblems=tuple(subproblems) if several else (),
        proof=_proof(subproblems, progress) if prove else None,
    )


def _classifier_and_epsilons(
    C: Any, slack: Slack, epsilon: Any
) -> tuple[Formulation, list[float] | None]:
    costs = _values("C", C, partial(checked_cost, hard=True)) or [1.0]
    if len(costs) > 1:
        raise InputError(
            f"C has {len(costs)} values, and a classifier one cost; give one, or `nu=...`."
        )
    return fm.Classification(costs[0], slack), _values("epsilon", epsilon, checked_epsilon)


def _nu_classifier_and_costs(
    split: Split, nu: float, C: Any, slack: Slack, epsilon: Any
) -> tuple[Formulation, list[float] | None]:
    if epsilon is not None:
        raise InputError(
            "the ν regressor finds its own ε; leave out `epsilon=...`, and vary `C=...`."
        )
    if fm.Classification(slack=slack).slack != "linear":
        raise InputError(f"slack is {slack!r}, but the ν forms have only linear; leave it out.")
    costs = _values("C", C, partial(checked_cost, hard=False))
    return nu_classifier(split, validation.number("nu", nu)), costs


def _values(name: str, given: Any, checked: Callable[[Any], float]) -> list[float] | None:
    """One number or several, checked and sorted. None if the argument was left out."""
    if given is None:
        return None
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    values = sorted(set(map(checked, given)))
    if not values:
        raise InputError(f"{name} is empty; give at least one value, or leave it out.")
    return values


def _solve_classifiers(
    svc: Formulation, split: Split, reference: BackendRun, progress: Progress | None
) -> list[SolvedSubproblem]:
    if len(split.subproblems) == 1:
        progress = None
    steps = with_progress(split.subproblems, progress, lambda each: f"solving {each.name}")
    return with_thresholds(split, [reference.solution(svc, each.data) for each in steps])


def _correspondence(
    reference: BackendRun, planned: Sequence[PlannedCheck], rtol: float
) -> Comparison | None:
    """The first check of the theorem, in full."""
    for check in planned:
        if check.claim.name == "theorem":
            classifier, regressor = (reference.solution(*problem) for problem in check.problems)
            return compare(classifier, regressor, rtol)
    return None


def _proof(subproblems: Sequence[SolvedSubproblem], progress: Progress | None) -> Proof:
    steps = with_progress(subproblems, progress, lambda s: f"proving the threshold of {s.name}")
    try:
        certificates = [certify(each.classifier) for each in steps]
    except InputError as error:  # such as a kernel that no proof covers
        return Proof(None, f"the correspondence is not proven: {str(error).rstrip('.')}")
    return proof_of(certificates, [each.name for each in subproblems])
