"""The result of a study, with its ways of showing itself."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from svmqp.comparator.threshold import Threshold
from svmqp.core.dataset import label_name, sorted_labels
from svmqp.core.kernels import describe
from svmqp.core.solution import Solution
from svmqp.display.plain import plain
from svmqp.display.summary import Displayed, Summary
from svmqp.studies import wording
from svmqp.studies.facts import named_threshold
from svmqp.studies.findings import Check, Findings

if TYPE_CHECKING:
    import pandas as pd


class Study(Findings, Displayed):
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
    builders : tuple
        For each problem that a CVXPY backend was given: the `formulation`, and the `verdict` on
        whether its builder "agrees" with its terms, "differs" or was "not checked", with the
        `error` and the `reason`.
    """

    def __repr__(self) -> str:
        threshold = named_threshold(self.threshold)
        return f"Study({self.verdict}: {threshold}, {len(self.checks)} checks)"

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
            "classifier": _classifier_values(self.classifier, self.threshold),
            "subproblems": [
                {"name": part.name, **_classifier_values(part.classifier, part.threshold)}
                for part in self.subproblems
            ],
            "bounds": asdict(self.bounds) if self.bounds else None,
            "places": {
                name: dict(Counter(side.tolist()))
                for name, side in zip(("margin", "tube"), places or (), strict=False)
            },
            "checks": [asdict(check) for check in self.checks],
            "builders": [asdict(check) for check in self.builders],
            "left_out": dict(self.left_out),
            "notes": wording.notes(self),
            "proof": self.proof.to_dict() if self.proof else None,
        }
        return plain(values)

    def summary(self) -> Summary:
        return wording.summary(self)

    def digest(self, title: str) -> Summary:
        """A shorter summary, which says what was checked and which backends confirmed it."""
        return wording.digest(self, title)

    def by_claim(self) -> dict[str, list[Check]]:
        """The checks under the names that the table gives them, in its order."""
        return wording.by_claim(self)


def _classifier_values(svc: Solution, found: Threshold) -> dict[str, Any]:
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
