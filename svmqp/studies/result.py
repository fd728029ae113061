"""What a study found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from svmqp.comparator.comparison import Comparison, Verdict, worst
from svmqp.comparator.threshold import NuThreshold, Threshold
from svmqp.core.dataset import Dataset, label_name, sorted_labels
from svmqp.core.kernels import describe
from svmqp.core.solution import Solution
from svmqp.display.plain import plain
from svmqp.display.summary import Displayed, Summary
from svmqp.studies import wording
from svmqp.studies.claims import CLAIMS
from svmqp.studies.classifiers import Part
from svmqp.studies.geometry import Bounds
from svmqp.studies.proof import Proof
from svmqp.studies.wording import grouped

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Check:
    """One claim on one backend.

    Attributes
    ----------
    claim : str
        "theorem", "votes", "far slack", "squared slack", "below a", "above C*", "link",
        "substitution", "duality" or "wide tube". For "below a" and "above C*", "holds" means that
        the values differ, as predicted.
    left, right : str
        The formulations' labels, which are the same where the claim is about one solution.
    error : float
        The largest relative difference. Where the values should differ, the relative excess of the
        regressor's. For "votes", the share of rows that are predicted differently.
    C : float or None
        The ν regressor's cost, which in a ν study takes the place of `epsilon`.
    subproblem : str or None
        With more than two classes, which of them the check is about. The votes are about all.
    """

    claim: str
    left: str
    right: str
    backend: str
    epsilon: float | None
    verdict: Verdict
    error: float
    reason: str
    C: float | None = None
    subproblem: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Study(Displayed):
    """The result of `study`.

    Attributes
    ----------
    classifier : Solution
        Of (C) or (νC). With more than two classes, that of the subproblem which sets the threshold.
    threshold : Threshold
        With `C_star` in a ν study. With more than two classes, the one common to all subproblems.
    bounds : Bounds or None
        The bounds on that classifier's m. A ν study has none.
    correspondence : Comparison or None
        That classifier against the first regressor tried that should match it, with every point's
        place.
    left_out : mapping
        Why a backend took no part, or only part, by its name.
    multiclass : {"ovo", "ovr"} or None
        None for two classes.
    subproblems : tuple
        Each has a `name`, a `classifier` and a `threshold`. Empty for two classes.
    proof : Proof or None
        With `prove`: the `conclusion`, the ε that it is `proven_from`, and the `certificates`.
    """

    data: Dataset
    classifier: Solution
    threshold: Threshold
    bounds: Bounds | None
    checks: tuple[Check, ...]
    correspondence: Comparison | None
    left_out: Mapping[str, str]
    multiclass: str | None = None
    subproblems: tuple[Part, ...] = ()
    proof: Proof | None = None

    @property
    def verdict(self) -> Verdict:
        """Fails on any contradiction, and holds if some backend confirmed each claim."""
        claims = grouped(
            self.checks, lambda c: (c.claim, c.left, c.right, c.epsilon, c.C, c.subproblem)
        )
        verdicts = [_settled([check.verdict for check in checks]) for checks in claims.values()]
        if self.bounds:
            verdicts.append(self.bounds.verdict)
        if self.proof and self.proof.proven_from is None:
            verdicts.append("inconclusive")
        return worst(verdicts)

    def __repr__(self) -> str:
        found = self.threshold
        at = f"C* = {found.C_star:.6g}" if isinstance(found, NuThreshold) else f"a = {found.a:.6g}"
        return f"Study({self.verdict}: {at}, {len(self.checks)} checks)"

    def to_frame(self) -> pd.DataFrame:
        """One row for each check."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.checks), columns=[*Check.__annotations__])

    def to_dict(self) -> dict[str, Any]:
        """Everything that is reported, as plain values."""
        data, svc = self.data, self.classifier.formulation
        labels = sorted_labels(data.y[data.sample_weight > 0])
        places = self.correspondence.places if self.correspondence else None
        values = {
            "verdict": self.verdict,
            "rows": data.X.shape[0],
            "features": data.X.shape[1],
            "kernel": describe(data.kernel),
            "classes": data.class_names or tuple(map(label_name, labels)),
            "C": getattr(svc, "C", None),
            "nu": getattr(svc, "nu", None),
            "slack": getattr(svc, "slack", "linear"),
            "multiclass": self.multiclass,
            "classifier": _classifier(self.classifier, self.threshold),
            "subproblems": [
                {"name": part.name, **_classifier(part.classifier, part.threshold)}
                for part in self.subproblems
            ],
            "bounds": asdict(self.bounds) if self.bounds else None,
            "places": {
                name: dict(Counter(side.tolist()))
                for name, side in zip(("margin", "tube"), places or (), strict=False)
            },
            "checks": [asdict(check) for check in self.checks],
            "left_out": dict(self.left_out),
            "notes": wording.notes(self),
            "proof": self.proof.to_dict() if self.proof else None,
        }
        return plain(values)

    def summary(self) -> Summary:
        return wording.summary(self)

    def digest(self, title: str) -> Summary:
        """A shorter summary, with one line for each backend."""
        return wording.digest(self, title)

    @property
    def backends(self) -> tuple[str, ...]:
        """The names of the backends that took part."""
        return tuple(dict.fromkeys(check.backend for check in self.checks))

    def by_claim(self) -> dict[str, list[Check]]:
        """The checks under the names that the table gives them, in its order."""
        ordered = sorted(self.checks, key=lambda check: CLAIMS.index(check.claim))
        return grouped(ordered, wording.claim_name)


def _classifier(svc: Solution, found: Threshold) -> dict[str, Any]:
    return {
        "status": svc.status,
        "objective": svc.objective,
        "gap": svc.gap,
        "b": svc.b,
        "b_interval": svc.b_interval,
        "n_support": len(svc.support),
        "m": found.m,
        "a": found.a,
        **asdict(found),
    }


def _settled(verdicts: list[Verdict]) -> Verdict:
    return "fails" if "fails" in verdicts else "holds" if "holds" in verdicts else "inconclusive"
