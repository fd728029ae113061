"""The link from a ν form to the plain form that it is at its own ρ or ε."""

from __future__ import annotations

import math

from svmqp.comparator.side import Side
from svmqp.core.band import NuBand
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.maps import MATCH, Map, descents, find_map
from svmqp.core.solution import Solution, has_model
from svmqp.formulations import Classification, NuClassification, NuRegression, Regression
from svmqp.formulations.maps import FixWidth


def margin(solution: Solution) -> float:
    """ρ of a solved ν classifier. Raises `InputError`, with the valid range, if there is none."""
    if solution.witness is not None:
        raise InputError(f"{solution.reason}.")
    rho = float({**solution.variables, **solution.multipliers}.get("rho", math.nan))
    if not rho > 0:
        raise InputError(f"the solve found no margin, and so no classifier: {solution.reason}.")
    return rho


def link(first: Solution, second: Solution, data: Dataset) -> Map | None:
    """The map from the first to the second, if one is a ν form and the other its plain form.

    Raises
    ------
    InputError
        If the plain form's C or ε is not one that the ν form arrived at.
    """
    for one, other in ((first, second), (second, first)):
        source = _reached(one, data, NuClassification | NuRegression)
        kind = Regression if isinstance(source, NuRegression) else Classification
        if source and (target := _reached(other, data, kind)):
            route = find_map(one.formulation, source, data)
            route = route.then(_fixed(one, source, target))
            route = route.then(find_map(target, other.formulation, data))
            return route if one is first else route.inverse()
    return None


def _reached(solution: Solution, data: Dataset, kind: object) -> Formulation | None:
    ends = (route.target for route in descents(solution.formulation, data)[0])
    return next((end for end in ends if isinstance(end, kind)), None)  # type: ignore[arg-type]


def _fixed(solution: Solution, source: Formulation, target: Formulation) -> Map:
    side = Side(solution)
    assert isinstance(side.stated, NuBand)
    assert isinstance(target, Classification | Regression)
    price, C = side.stated.price, target.C
    if target.power != 1 or math.isinf(C):
        raise InputError(f"no map joins a ν form and {target!r}; give linear slack and a finite C.")
    if isinstance(target, Regression):
        epsilon = target.epsilon
        route = FixWidth(
            source, target, value_shift=-price * epsilon, name="epsilon", value=epsilon
        )
        delta, fits = epsilon, math.isclose(C, side.stated.C, rel_tol=MATCH)
    else:
        route = FixWidth(source, target, C, value_shift=price * C, name="rho", value=1 / C)
        delta, fits = -1 / C, True
    if not has_model(solution):
        return route
    own = side.stated.unit - side.unit
    if isinstance(target, Regression):
        wanted = f"Regression(C={side.stated.C!r}, epsilon={own!r})"
    else:
        wanted = f"Classification(C={1 / margin(solution)!r}), with C = 1/ρ"
    room = float(side.f_error[side.kept].max()) + MATCH * abs(own)
    if not (fits and -side.widths[0] - room <= delta - own <= side.widths[1] + room):
        raise InputError(f"no map joins this {source!r} and {target!r}; its partner is {wanted}.")
    return route
