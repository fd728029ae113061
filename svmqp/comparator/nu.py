"""The link from a ν form to the plain form that it is at its own ρ or ε."""

from __future__ import annotations

import math

from svmqp.comparator.mapped_solution import MappedSolution
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.maps import MATCH, Map, descents
from svmqp.core.solution import Solution, has_model
from svmqp.formulations import Classification, NuClassification, NuRegression, Regression
from svmqp.formulations.maps import FixWidth


def margin(solution: Solution) -> float:
    """ρ of a solved ν classifier. Raises `InputError`, with the valid range, if there is none."""
    if solution.witness is not None:
        raise InputError(f"{solution.reason}.")
    rho = MappedSolution(solution).unit
    if not rho > 0:
        raise InputError(f"the solve found no margin, and so no classifier: {solution.reason}.")
    return rho


def link(first: Solution, second: Solution, data: Dataset) -> Map | None:
    """The map from the first to the second, if one is a ν form and the other a plain form.

    Raises
    ------
    InputError
        If the plain form's C or ε is not one that the ν form arrived at.
    """
    for one, other in ((first, second), (second, first)):
        for nu_form, plain in ((NuRegression, Regression), (NuClassification, Classification)):
            if (down := _descent(one, data, nu_form)) and (up := _descent(other, data, plain)):
                route = down.then(_fixed(MappedSolution(one, down), up.target, data)).then(
                    up.inverse()
                )
                return route if one is first else route.inverse()
    return None


def _descent(solution: Solution, data: Dataset, kind: type[Formulation]) -> Map | None:
    """The map to the formulation of this kind that the solution's reduces to, if there is one."""
    routes, _ = descents(solution.formulation, data)
    return next((route for route in routes if isinstance(route.target, kind)), None)


def _fixed(side: MappedSolution, target: Formulation, data: Dataset) -> Map:
    """Hold ρ or ε at the value that `target` stands for, which must be optimal for the ν form."""
    assert side.route is not None
    source, C = side.route.target, getattr(target, "C", math.inf)
    terms = source.terms(data)
    assert terms is not None
    if getattr(target, "power", 1) != 1 or math.isinf(C):
        raise InputError(f"no map joins a ν form and {target!r}; give linear slack and a finite C.")
    if isinstance(target, Regression):
        name, value, scale, wanted = "epsilon", target.epsilon, 1.0, terms.unit - target.epsilon
    else:
        name, value, scale, wanted = "rho", 1 / C, C, 1 / C
    priced = float(terms.q[terms.names.index(name)]) * value
    route = FixWidth(source, target, scale, value_shift=-priced * scale**2, name=name, value=value)
    if not has_model(side.solution):
        return route

    own_value = terms.unit - side.unit
    room = float(side.f_error[side.kept].max()) + MATCH * abs(own_value)
    least, most = side.unit_interval
    fits = least - room <= wanted <= most + room
    if isinstance(source, NuRegression):
        fits &= math.isclose(C, source.C, rel_tol=MATCH)
        partner = f"its partner is Regression(C={source.C!r}, epsilon={max(own_value, 0.0)!r})"
    elif side.unit > 0:
        partner = f"its partner is Classification(C={1 / side.unit!r}), with C = 1/ρ"
    else:
        fits, partner = False, f"it has no margin, and so no partner: {side.solution.reason}"
    if not fits:
        raise InputError(f"no map joins {side.solution.formulation!r} and {target!r}; {partner}.")
    return route
