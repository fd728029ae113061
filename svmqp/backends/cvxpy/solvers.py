"""The option table of each CVXPY solver."""

from __future__ import annotations

from operator import attrgetter, itemgetter
from typing import Any

from svmqp.backends.cvxpy.backend import CvxpyBackend


def _ecos_status(raw: Any) -> object:
    return raw["info"]["infostring"]


def _scs_status(raw: Any) -> object:
    return raw["info"]["status"]


def _piqp_status(raw: Any) -> object:
    return raw.info.status.name


OSQP = CvxpyBackend(
    "OSQP",
    relative=("eps_rel",),
    absolute=("eps_abs",),
    iterations=("max_iter", 100_000),
    time_limit="time_limit",
    own_status=attrgetter("info.status"),
)
ECOS = CvxpyBackend(
    "ECOS",
    relative=("reltol", "feastol"),
    absolute=("abstol",),
    headroom=1000,  # it sees the objective as a cone, which costs w another digit
    iterations=("max_iters", 200),
    own_status=_ecos_status,
)
CLARABEL = CvxpyBackend(
    "CLARABEL",
    relative=("tol_gap_rel", "tol_feas"),
    absolute=("tol_gap_abs",),
    iterations=("max_iter", 200),
    time_limit="time_limit",
    own_status=attrgetter("status"),
)
SCS = CvxpyBackend(
    "SCS",
    relative=("eps_rel",),
    absolute=("eps_abs",),
    iterations=("max_iters", 100_000),
    time_limit="time_limit_secs",
    own_status=_scs_status,
)
HIGHS = CvxpyBackend(
    "HIGHS",
    absolute=("primal_feasibility_tolerance", "dual_feasibility_tolerance"),
    least_tolerance=1e-10,
    iterations=("qp_iteration_limit", 100_000),
    time_limit="time_limit",
    # The default of 1e-7 changes the problem, and makes an unbounded dual look optimal.
    fixed={"qp_regularization_value": 1e-12},
    own_status=itemgetter("model_status"),
)
PIQP = CvxpyBackend(
    "PIQP",
    relative=("eps_rel", "eps_duality_gap_rel"),
    absolute=("eps_abs", "eps_duality_gap_abs"),
    iterations=("max_iter", 250),
    own_status=_piqp_status,
)
