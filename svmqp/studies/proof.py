"""Combine the certificates of a study's binary classifiers into one conclusion."""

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
    """What is rigorously proven of the ε above which regression on the labels is classification.

    The proof uses exact arithmetic and ball arithmetic, which is a form of interval arithmetic.

    Attributes
    ----------
    proven_from : float or None
        From this ε on, every regressor is its classifier times 1 − ε. None if nothing is proven.
    conclusion : str
        That in words, or why there is no proof.
    certificates : tuple of Certificate
        One for each binary classification problem in the study.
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
    """Raise `InputError` if no proof covers this classifier. Call it before solving anything."""
    if isinstance(svc, fm.NuClassification):
        raise InputError("no proof covers the ν forms; leave out `prove=True`, or `nu=...`.")
    if is_conic(svc):
        raise InputError("proofs cover only linear and squared slack; leave out `prove=True`.")


def proof_of(certificates: Sequence[Certificate], names: Sequence[str]) -> Proof:
    """What holds for every problem: the conclusion of the certificate that needs the largest ε.

    `names` names the problems. A certificate may have added a small shift to the diagonal of the
    kernel matrix, to prove it positive semidefinite. The conclusion reports the largest shift.
    """
    epsilons = [math.inf if c.proven_from is None else c.proven_from for c in certificates]
    weakest = epsilons.index(max(epsilons))
    shift = max(each.kernel_shift for each in certificates)
    joint = replace(certificates[weakest], kernel_shift=shift)
    conclusion = joint.conclusion
    if joint.proven_from is None and len(names) > 1:
        conclusion = f"for {names[weakest]}, {conclusion}"
    return Proof(joint.proven_from, conclusion, tuple(certificates))
