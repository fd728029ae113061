"""Which backends take part in a study, and which checks each of them gets."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from svmqp import backends as registry
from svmqp.core.backend import Backend
from svmqp.core.errors import InputError
from svmqp.studies.backend_run import Bench, size_of
from svmqp.studies.plan import Item

Names: TypeAlias = str | Backend | Iterable[str | Backend] | None

#: The backends tried besides the reference, and the seconds that each of them may spend.
_DEFAULTS: dict[str, tuple[str, ...]] = {
    "native": ("osqp", "ecos", "clarabel"),
    "clarabel": ("ecos",),
}
_ALLOWANCE = 8.0
#: The largest `size_of` that they get through in that time.
_LARGEST = 1.2e7


def named(reference: Bench, names: Names) -> list[Bench] | None:
    """The backends that were asked for, which have no limit. "auto" is the reference."""
    if names is None:
        return None
    names = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    backends = (reference.backend if name == "auto" else registry.get(name) for name in names)
    chosen = {id(backend): backend for backend in backends}
    if not chosen:
        raise InputError("backends is empty; name at least one, or leave it out.")
    return [_bench(reference, backend, math.inf) for backend in chosen.values()]


def assigned(
    reference: Bench, benches: Sequence[Bench] | None, agenda: Sequence[Item]
) -> tuple[list[tuple[Bench, Item]], dict[str, str]]:
    """Each backend with each item that it can take, and why any was left out."""
    work: list[tuple[Bench, Item]] = []
    left_out: dict[str, str] = {}
    if benches is None:
        others = _DEFAULTS[reference.backend.name]
        if _size(agenda) > _LARGEST:
            too_big = "the data is too big to finish in time; --backend runs one regardless"
            others, left_out = (), dict.fromkeys(others, too_big)
        benches = [*(_bench(reference, registry.get(n), _ALLOWANCE) for n in others), reference]
    for bench in benches:
        objections = [bench.objection(item.claim, item.sets[0]) for item in agenda]
        work += [(bench, item) for item, no in zip(agenda, objections, strict=True) if not no]
        if objection := next(filter(None, objections), None):
            name = bench.backend.name
            if all(objections) and math.isinf(bench.allowance):
                raise InputError(f"{name} cannot take part: {objection}.")
            left_out[name] = objection if all(objections) else f"in part, since {objection}"
    return work, left_out


def _bench(reference: Bench, backend: Backend, allowance: float) -> Bench:
    if backend is reference.backend:
        return reference
    native = reference if reference.backend.name == "native" else None
    return Bench(backend, reference.tol, reference.time_limit, allowance, native)


def _size(agenda: Sequence[Item]) -> float:
    """One subproblem is studied in full. Each of the others needs a fraction of its solves."""
    *others, largest = sorted(map(size_of, {item.sets[0] for item in agenda}))
    return largest + sum(others) / 8
