"""Run the theory's claims on a data set."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, TypeVar

import numpy as np

from svmqp import backends as registry
from svmqp import formulations as fm
from svmqp.comparator.comparison import Comparison, compare
from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.frozen import FrozenMapping
from svmqp.formulations.parameters import Slack, checked_cost, checked_epsilon
from svmqp.multiclass import Split
from svmqp.proofs import certify
from svmqp.studies import backend_selection, classifiers, geometry
from svmqp.studies.backend_run import Bench
from svmqp.studies.claims import is_conic
from svmqp.studies.classifiers import Part
from svmqp.studies.plan import Item, agenda
from svmqp.studies.proof import Proof, proof_of, require_provable
from svmqp.studies.result import Check, Study

Progress = Callable[[int, int, str], object]
_Step = TypeVar("_Step")

#: The backend whose classifier fixes the threshold, and the default `tol` and `rtol`.
_QUADRATIC, _CONIC = ("native", 1e-8, 1e-5), ("clarabel", 1e-6, 1e-3)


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
        clarabel. All but the last get eight seconds each, and are left out if the data is too big
        for them. Backends that you name have neither limit.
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
    split = classifiers.divided(data, multiclass)
    svc, settings = _plain(C, slack, epsilon) if nu is None else _nu(split, nu, C, slack, epsilon)
    if prove:
        require_provable(svc)
    name, usual_tol, usual_rtol = _CONIC if is_conic(svc) else _QUADRATIC
    tol = validation.positive("tol", usual_tol if tol is None else tol)
    rtol = validation.positive("rtol", usual_rtol if rtol is None else rtol)
    reference = Bench(registry.get(name), tol, validation.time_limit(time_limit))
    benches, several = backend_selection.named(reference, backends), len(split.subproblems) > 1

    steps = _told(split.subproblems, progress if several else None, lambda s: f"solving {s.name}")
    parts = classifiers.measured(split, [reference.solution(svc, s.data) for s in steps])
    deciding = max(parts, key=classifiers.strictness)
    items = agenda(split, parts, settings, reference)
    work, left_out = backend_selection.assigned(reference, benches, items)
    checks = tuple(_check(*job, rtol) for job in _told(work, progress, _describe))
    bounds = None
    if nu is None:
        bounds = geometry.bounds(deciding.classifier, deciding.threshold, rtol, time_limit)
    return Study(
        data=data,
        classifier=deciding.classifier,
        threshold=classifiers.common(parts),
        bounds=bounds,
        checks=checks,
        correspondence=_correspondence(reference, items, rtol),
        left_out=FrozenMapping(left_out),
        multiclass=split.scheme if several else None,
        subproblems=tuple(parts) if several else (),
        proof=_proof(parts, progress) if prove else None,
    )


def _plain(C: Any, slack: Slack, epsilon: Any) -> tuple[Formulation, tuple[float, ...] | None]:
    """The classifier, and the values of ε if any were chosen."""
    costs = _values("C", C, lambda value: checked_cost(value, hard=True)) or (1.0,)
    if len(costs) > 1:
        raise InputError(
            f"C has {len(costs)} values, and a classifier one cost; give one, or --nu."
        )
    return fm.Classification(costs[0], slack), _values("epsilon", epsilon, checked_epsilon)


def _nu(
    split: Split, nu: float, C: Any, slack: Slack, epsilon: Any
) -> tuple[Formulation, tuple[float, ...] | None]:
    """The ν classifier, and the regressor's costs if any were chosen."""
    if epsilon is not None:
        raise InputError("the ν regressor finds its own ε; leave out --epsilon, and vary --C.")
    if fm.Classification(slack=slack).slack != "linear":
        raise InputError(f"slack is {slack!r}, but the ν forms have only linear; leave it out.")
    costs = _values("C", C, lambda value: checked_cost(value, hard=False))
    return classifiers.nu_classifier(split, validation.number("nu", nu)), costs


def _values(name: str, given: Any, checked: Callable[[Any], float]) -> tuple[float, ...] | None:
    if given is None:
        return None
    given = given.tolist() if isinstance(given, np.ndarray) else given
    values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not (result := tuple(sorted(set(map(checked, values))))):
        raise InputError(f"{name} is empty; give at least one value, or leave it out.")
    return result


def _told(
    steps: Sequence[_Step], progress: Progress | None, describe: Callable[[_Step], str]
) -> Iterator[_Step]:
    for done, step in enumerate(steps):
        if progress:
            progress(done, len(steps), describe(step))
        yield step


def _describe(job: tuple[Bench, Item]) -> str:
    bench, item = job
    return f"{bench.backend.name}: {item.claim.name}, {item.subproblem or item.claim.right.label}"


def _check(bench: Bench, item: Item, rtol: float) -> Check:
    claim, (verdict, error, reason) = item.claim, bench.check(item.claim, item.sets, rtol)
    what = claim.name, claim.left.label, claim.right.label, bench.backend.name, claim.epsilon
    return Check(*what, verdict, error, reason, claim.C, item.subproblem)


def _correspondence(reference: Bench, items: Sequence[Item], rtol: float) -> Comparison | None:
    for item in items:
        if item.claim.name == "theorem":
            sides = (reference.solution(f, *item.sets) for f in (item.claim.left, item.claim.right))
            return compare(next(sides), next(sides), rtol)
    return None


def _proof(parts: Sequence[Part], progress: Progress | None) -> Proof:
    steps = _told(parts, progress, lambda part: f"proving the threshold of {part.name}")
    try:
        return proof_of([certify(part.classifier) for part in steps], [p.name for p in parts])
    except InputError as error:  # such as a kernel that no proof covers
        return Proof(None, f"the correspondence is not proven: {str(error).rstrip('.')}")
