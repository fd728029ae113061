"""The map along which two solutions are compared."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from svmqp.comparator import nu
from svmqp.core import validation
from svmqp.core.dataset import Dataset
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.core.maps import Map, descents, find_map, same_data, same_formulation
from svmqp.core.solution import Solution

_TRY_MATCH = "To search for a correspondence, use `svmqp.match`."


def route_between(first: Solution, second: Solution, via: Map | None) -> Map:
    """The map from the first formulation to the second: `via`, or else the one that is found."""
    if via is not None:
        validation.instance("via", via, Map, "fm.Map(source, target)")
        return _checked(via, first, second)
    try:
        data = _common_data(first, second)
    except InputError as different:
        try:  # a reduction may lead from the one data set to the other
            return find_map(
                first.formulation, second.formulation, first.data, target_data=second.data
            )
        except InputError:
            raise different from None
    link = nu.link(first, second, data)
    if link is not None:
        return link
    try:
        return find_map(first.formulation, second.formulation, data)
    except InputError as error:
        raise InputError(f"{error} {_TRY_MATCH}") from None


def _checked(via: Map, first: Solution, second: Solution) -> Map:
    """`via` must join the two formulations, or two that they reduce to, as a dual does."""
    down, up = _reduction_to(via.source, first), _reduction_to(via.target, second)
    if down is None or up is None:
        remedy = "give a Map from the first to the second"
        if _reduction_to(via.target, first) and _reduction_to(via.source, second):
            remedy = "give its inverse()"
        raise InputError(
            f"via joins {via.source!r} to {via.target!r}, but the solutions are of "
            f"{first.formulation!r} and {second.formulation!r}; {remedy}."
        )
    route = via
    if down.target is not down.source:
        route = down.then(route)
    if up.target is not up.source:
        route = route.then(up.inverse())
    if route.data and not all(map(same_data, route.data, (first.data, second.data))):
        raise InputError("via joins other data than the solutions'; solve on the two in via.data.")
    return route


def _reduction_to(formulation: Formulation, solution: Solution) -> Map | None:
    if same_formulation(solution.formulation, formulation):
        return Map(solution.formulation, solution.formulation)
    routes, _ = descents(solution.formulation, solution.data)
    return next((route for route in routes if same_formulation(route.target, formulation)), None)


def _common_data(first: Solution, second: Solution) -> Dataset:
    if what := first.data.difference(second.data):
        raise InputError(
            f"the solutions are on data with different {what}; solve both on the same."
        )
    kept = first.data.sample_weight > 0
    left, right = _labels(first)[kept], _labels(second)[kept]
    if np.array_equal(left, right):
        return first.data if np.array_equal(first.data.y[kept], left) else second.data
    if any(len(np.unique(y)) != 2 for y in (left, right)) or not np.array_equal(
        left == left.max(), right == right.max()
    ):
        raise InputError("the solutions are on data with different labels; solve both on the same.")
    # A formulation that reads only the signs is the same problem on the other's targets, μ ± h.
    for one, own, other in ((first, left, second), (second, right, first)):
        targets = one.formulation.targets(other.data)
        if targets is not None and np.array_equal(targets[kept], own):
            return other.data
    raise InputError("the two are on different targets; solve both on data.signed().")


def _labels(solution: Solution) -> NDArray[np.generic]:
    data = solution.data
    targets = solution.formulation.targets(data)
    return targets if targets is not None else data.signs if data.class_names else data.y
