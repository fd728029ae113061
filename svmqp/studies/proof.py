"""One statement from the certificates of a study's classifiers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from svmqp import formulations as fm
from svmqp.core.errors import InputError
from svmqp.core.formulation import Formulation
from svmqp.proofs.certificate import Certificate
from svmqp.studies.claims import is_conic


@dataclass(frozen=True, eq=False)
class Proof:
    """What exact and ball arithmetic prove of a study's threshold.

    Attributes
    ----------
    proven_from : float or None
        From this ε on, every regressor is its classifier times 1 − ε. None if nothing is proven.
    conclusion : str
        That in words, or why there is no proof.
    certificates : tuple of Certificate
        One for each subproblem.
    """

    proven_from: float | None
    conclusion: str
    certificates: tuple[Certificate, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The conclusion, and each certificate without its lists of rows."""
        return {
            "proven_from": self.proven_from,
            "conclusion": self.conclusion,
            "certificates": [
                {k: v for k, v in each.to_dict().items() if k not in {"inside", "outside"}}
                for each in self.certificates
            ],
        }


def require_provable(svc: Formulation) -> None:
    """Refuse before the work starts."""
    if isinstance(svc, fm.NuClassification):
        raise InputError("no proof covers the ν forms; leave out `prove=True`, or `nu=...`.")
    if is_conic(svc):
        raise InputError("proofs cover only linear and squared slack; leave out `prove=True`.")


def proof_of(certificates: Sequence[Certificate], names: Sequence[str]) -> Proof:
    """The conclusion of the weakest certificate, with the largest change that any made to K."""
    starts = [math.inf if c.proven_from is None else c.proven_from for c in certificates]
    weakest = starts.index(max(starts))
    shift = max(each.kernel_shift for each in certificates)
    joint = replace(certificates[weakest], kernel_shift=shift)
    conclusion = joint.conclusion
    if joint.proven_from is None and len(names) > 1:
        conclusion = f"for {names[weakest]}, {conclusion}"
    return Proof(joint.proven_from, conclusion, tuple(certificates))
