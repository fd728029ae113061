"""Turn a backend's answer into a `Solution`, believing only what the checks recompute."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.checks import gap, nu, products
from svmqp.checks.least_nu import no_margin
from svmqp.checks.witness import witness
from svmqp.core import limits
from svmqp.core.backend import Answer, Task
from svmqp.core.band import Band, NuBand
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.feature_space import Coordinates
from svmqp.core.kernels import Linear
from svmqp.core.solution import DecisionFunction, Solution
from svmqp.linalg.arrays import Floats, frozen
from svmqp.runner.verify_conic import verify_conic


def verify(task: Task, backend: str, answer: Answer) -> Solution:
    solution = Solution(
        formulation=task.formulation,
        data=task.data,
        status="limit" if answer.outcome == "limit" else "failed",
        reason=_no_point(task, backend, answer),
        tol=task.tol,
        backend=backend,
        backend_status=answer.status,
        options=dict(answer.options),
        iterations=answer.iterations,
        timings={},
    )
    band = task.band
    if band is None:
        return _with_decision_function(verify_conic(solution, answer))
    if answer.ray is not None:
        return _by_witness(solution, band, answer.ray)
    u = _usable(backend, "dual_coef", answer.dual_coef, len(task.data))
    if u is None:
        return solution
    w = _usable(backend, "w", answer.w, task.data.space.points.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        return _by_gap(solution, task, answer, u, w)


def _usable(backend: str, name: str, values: Any, size: int) -> Floats | None:
    if values is None:
        return None
    array = np.array(values, dtype=np.float64).ravel()
    if len(array) != size:
        raise InputError(f"{backend} returned {len(array)} values as {name}; it must give {size}.")
    return array if (np.abs(array) < 1e100).all() else None


def _by_gap(
    solution: Solution, task: Task, answer: Answer, u: Floats, w: Floats | None
) -> Solution:
    data, formulation, band = solution.data, solution.formulation, task.band
    assert band is not None
    if isinstance(band, NuBand):
        found = nu.certificate(band, data.space, u, w)
    else:
        found = gap.certificate(band, data.space, u, w, task.tol)
    if not math.isfinite(found.gap):
        return solution
    about_origin = found.shifted(-products.at_origin(data.space, found.w))
    model = _model(found.w, found.b, about_origin.b)
    w = _weights(data, model.vector)

    primal: dict[str, Any] = {"b": model.b} if w is None else {"w": w, "b": model.b}
    dual: dict[str, Any] = {}
    if symbols := formulation.symbols(data):
        if isinstance(band, NuBand) and symbols.widening:
            name, sign = symbols.widening
            primal[name] = sign * (model.b if band.one_sided else found.widening) + 0.0
            band = band.at(found.widening)
        primal |= symbols.name_slacks(band, model.fitted)
        dual = symbols.name_multipliers(found.u)
    solution = replace(
        solution,
        objective=found.dual if formulation.is_dual else found.primal,
        gap=found.gap,
        w=w,
        w_error=found.w_error,
        b=model.b,
        b_interval=about_origin.b_interval,
        witness=found.witness,
        dual_coef=frozen(found.u),
        variables=dual if formulation.is_dual else primal,
        multipliers=primal if formulation.is_dual else dual,
        _model=model,
    )
    if found.witness is not None and isinstance(task.band, NuBand) and found.gap <= task.tol:
        return replace(
            solution, status="optimal", reason=no_margin(task.band, data, task.seconds_left)
        )
    return _with_status(
        solution, task, answer, at_rounding=solution.tol < found.gap <= found.rounding()
    )


def _by_witness(solution: Solution, band: Band, ray: Floats) -> Solution:
    found = witness(band, solution.data.space, ray)
    if found is None:
        return solution
    if np.isinf(band.hi - band.lo).all():
        what = "the classes are not separable: one point lies in both of their convex hulls"
        remedy = "give a finite C"
    else:
        what, remedy = "no f keeps every point in the tube", "give a finite C or a larger epsilon"
    dual = solution.formulation.is_dual
    return replace(
        solution,
        status="unbounded" if dual else "infeasible",
        reason=f"{what}; {remedy}",
        objective=math.inf,
        witness=found,
    )


def _with_decision_function(solution: Solution) -> Solution:
    """Let a solution predict, if it has variables named w and b."""
    variables = solution.variables
    data, w, b = solution.data, variables.get("w"), variables.get("b", 0.0)
    if w is not None and np.size(w) == data.features.shape[1] and np.size(b) == 1:
        w, b = np.ravel(w), float(np.sum(b))
        vector = products.vector(data.space, data.vector(w))
        model = _model(vector, b + products.at_origin(data.space, vector), b)
        w = _weights(data, w)
        solution = replace(solution, w=w, b=b, b_interval=(b, b), _model=model)
    return solution


def _weights(data: Dataset, vector: Floats) -> Floats | None:
    """w with an entry for each column of X, for the linear kernel."""
    space = data.space
    if not (isinstance(data.kernel, Linear) and isinstance(space, Coordinates)):
        return None
    if space.columns is None:
        return vector
    if (width := data.X.shape[1]) > limits.MAX_PADDED_WEIGHTS:
        return None
    w = np.zeros(width)
    w[space.columns] = vector
    return frozen(w)


def _model(w: products.Vector, intercept: float, b: float) -> DecisionFunction:
    return DecisionFunction(w.entries, intercept, b, w.g + intercept, math.sqrt(w.squared_norm))


def _with_status(solution: Solution, task: Task, answer: Answer, at_rounding: bool) -> Solution:
    gap, tol, backend = solution.gap, solution.tol, solution.backend
    if gap <= tol:
        return replace(solution, status="optimal", reason=f"the gap, {gap:.1e}, is within {tol:g}")
    missed = f"the gap is {gap:.1e}, above {tol:g}"
    if answer.outcome == "limit":
        remedy = "raise it" + f", or {_other_backend(task)}" * (backend != "native")
        reason = f"{backend} stopped at a limit ({answer.status}) and {missed}; {remedy}"
        return replace(solution, status="limit", reason=reason)
    if at_rounding or backend == "native":
        why = "float64 rounding hides the rest" if at_rounding else "the solver can get no closer"
        reason = f"{missed}, and {why}; {_easier(task)}, or accept a larger tol"
    else:
        remedy = f"{_other_backend(task)}, or scale the features"
        reason = f"{backend} said {answer.status!r}, but {missed}; {remedy}"
    return replace(solution, status="inaccurate", reason=reason)


def _no_point(task: Task, backend: str, answer: Answer) -> str:
    remedy = _easier(task) if backend == "native" or task.band is None else _other_backend(task)
    gave_up = backend == "native" and answer.outcome == "solved"
    if answer.ray is not None or (gave_up and task.band and task.band.hard):
        return "float64 cannot tell whether any f meets this hard margin or tube; give a finite C"
    if answer.outcome == "infeasible":
        return f"{backend} said {answer.status!r}, but no witness bears that out; {remedy}"
    return f"{backend} ended with {answer.status!r} and no usable point; {remedy}"


def _other_backend(task: Task) -> str:
    native = task.band is not None and task.band.power in {1, 2}
    return "use the native backend" if native else "try another backend"


def _easier(task: Task) -> str:
    has_cost = not isinstance(task.band, NuBand) or task.band.tube
    return f"scale the features (--scale standard) or {'lower C' if has_cost else 'raise nu'}"
