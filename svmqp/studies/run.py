"""Run the paper's claims on a data set."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from svmqp import backends as registry
from svmqp import formulations as fm
from svmqp.comparator.comparison import Comparison, compare
from svmqp.comparator.threshold import measure
from svmqp.core import validation
from svmqp.core.backend import Backend
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.frozen import FrozenMapping
from svmqp.formulations._base import Slack, checked_epsilon
from svmqp.studies import geometry
from svmqp.studies.bench import Bench, size_of
from svmqp.studies.claims import CLAIMS, Claim, claims, default_epsilons, squared_claim
from svmqp.studies.result import Check, Study

#: The backends tried besides native, and the seconds that each of them may spend.
_DEFAULTS, _ALLOWANCE = ("osqp", "ecos", "clarabel"), 8.0
#: The largest `size_of` that they get through in that time.
_LARGEST = 1.2e7


def study(
    data: Dataset,
    C: float = 1.0,
    *,
    slack: Slack = "linear",
    epsilon: float | Iterable[float] | None = None,
    backends: str | Backend | Iterable[str | Backend] | None = None,
    tol: float = 1e-8,
    rtol: float = 1e-5,
    time_limit: float | None = None,
    progress: Callable[[int, int, str], object] | None = None,
) -> Study:
    """Check every claim of the paper on two-class data.

    Both sides of each comparison are solved independently, from cold starts.

    Parameters
    ----------
    C, slack
        Those of the classifier.
    epsilon : float or sequence of float, optional
        By default: below a, just above a, nearer 1, and 1.
    backends : sequence of str or Backend, optional
        By default osqp, ecos, clarabel and native. The first three get eight seconds each, and are
        left out if the data is too big for them. Backends that you name have neither limit.
    tol, time_limit
        For each solve, as in `solve`.
    rtol : float
        As in `compare`.
    progress : callable, optional
        Called before each check with how many are done, how many there are, and what comes next.

    Raises
    ------
    InputError
        For bad input, and for a hard margin on classes that overlap.
    """
    validation.instance("data", data, Dataset, "svmqp.Dataset(X, y)")
    data, svc = data.signed(), fm.Classification(C, slack)
    tol, rtol = validation.positive("tol", tol), validation.positive("rtol", rtol)
    native = Bench(registry.get("native"), data, tol, validation.time_limit(time_limit))
    chosen = None if epsilon is None else _epsilons(epsilon)
    benches, left_out = _benches(native, backends)

    classifier = native.solution(svc)
    found = measure(classifier)
    agenda = list(claims(svc, found, chosen or default_epsilons(found)))
    if svc.power == 1 and math.isfinite(svc.C) and chosen is None:
        squared = fm.Classification(C, "squared")
        agenda.append(squared_claim(squared, measure(native.solution(squared))))

    agenda.sort(key=lambda claim: CLAIMS.index(claim.name))

    work = _work(benches, agenda, left_out)
    checks = []
    for done, (bench, claim) in enumerate(work):
        left, right, name = claim.left.label, claim.right.label, bench.backend.name
        if progress:
            progress(done, len(work), f"{name}: {claim.name}, {right}")
        checks.append(
            Check(claim.name, left, right, name, claim.epsilon, *bench.check(claim, rtol))
        )
    return Study(
        classifier,
        found,
        geometry.bounds(classifier, found, rtol, time_limit),
        tuple(checks),
        _correspondence(native, agenda, rtol),
        FrozenMapping(left_out),
    )


def _epsilons(epsilon: float | Iterable[float]) -> tuple[float, ...]:
    epsilon = epsilon.tolist() if isinstance(epsilon, np.ndarray) else epsilon
    values = (
        epsilon if isinstance(epsilon, Iterable) and not isinstance(epsilon, str) else [epsilon]
    )
    result = tuple(np.unique([checked_epsilon(value) for value in values]).tolist())
    if not result:
        raise InputError("epsilon is empty; give at least one value, or leave it out.")
    return result


def _benches(
    native: Bench, names: str | Backend | Iterable[str | Backend] | None
) -> tuple[list[Bench], dict[str, str]]:
    def bench(backend: Backend, allowance: float = math.inf) -> Bench:
        if backend is native.backend:
            return native
        return Bench(backend, native.data, native.tol, native.time_limit, allowance, native)

    if names is None:
        if size_of(native.data) > _LARGEST:
            too_big = "the data is too big to finish in time; --backend runs one regardless"
            return [native], dict.fromkeys(_DEFAULTS, too_big)
        return [*(bench(registry.get(name), _ALLOWANCE) for name in _DEFAULTS), native], {}
    names = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    chosen = {id(b): b for b in (registry.get("native" if n == "auto" else n) for n in names)}
    if not chosen:
        raise InputError("backends is empty; name at least one, or leave it out.")
    return [bench(backend) for backend in chosen.values()], {}


def _work(
    benches: Sequence[Bench], agenda: Sequence[Claim], left_out: dict[str, str]
) -> list[tuple[Bench, Claim]]:
    """Each backend with each claim that it can take. What it cannot is noted in `left_out`."""
    work = []
    for bench in benches:
        objections = [bench.objection(claim) for claim in agenda]
        work += [(bench, claim) for claim, no in zip(agenda, objections, strict=True) if not no]
        if objection := next(filter(None, objections), None):
            name = bench.backend.name
            if all(objections) and math.isinf(bench.allowance):
                raise InputError(f"{name} cannot take part: {objection}.")
            left_out[name] = objection if all(objections) else f"in part, since {objection}"
    return work


def _correspondence(native: Bench, agenda: Sequence[Claim], rtol: float) -> Comparison | None:
    for claim in agenda:
        if claim.name == "theorem":
            return compare(native.solution(claim.left), native.solution(claim.right), rtol)
    return None
