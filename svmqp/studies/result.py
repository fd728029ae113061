"""What a study found."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from svmqp.comparator.comparison import Comparison, Verdict, count_places, worst
from svmqp.comparator.threshold import Threshold
from svmqp.core.dataset import describe_data
from svmqp.core.display import Displayed, Summary, figure
from svmqp.core.kernels import describe
from svmqp.core.solution import Solution
from svmqp.formulations import Classification
from svmqp.studies.claims import CLAIMS
from svmqp.studies.geometry import Bounds

if TYPE_CHECKING:
    import pandas as pd

_WORDING = {
    "theorem": "from a on: {left} ↔ {right}",
    "far slack": "from a on: η* = 0",
    "squared slack": "ξ² case, C unchanged",
    "below a": "below a: values differ by",
    "substitution": "below a: {left} ↔ {right}",
    "duality": "duality: {left} ↔ {right}",
    "wide tube": "ε ≥ 1: w = 0",
}
_TITLES = {
    "holds": "nothing contradicts the theory, and some backend confirmed each claim",
    "fails": "a result contradicts the theory by more than solver error can explain",
    "inconclusive": "nothing contradicts the theory, but no backend could settle some claim",
}

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True)
class Check:
    """One claim on one backend.

    Attributes
    ----------
    claim : str
        "theorem", "far slack", "squared slack", "below a", "substitution", "duality" or
        "wide tube". For "below a", "holds" means that the values differ, as predicted.
    left, right : str
        The formulations' labels, which are the same where the claim is about one solution.
    error : float
        The largest relative difference. For "below a", the relative excess of R's value.
    """

    claim: str
    left: str
    right: str
    backend: str
    epsilon: float | None
    verdict: Verdict
    error: float
    reason: str


@dataclass(frozen=True, eq=False)
class Study(Displayed):
    """The result of `study`.

    Attributes
    ----------
    classifier : Solution
        The solution of (C) that `threshold` and `bounds` come from.
    correspondence : Comparison or None
        That classifier against the regressor at the least ε tried from a on, with every point's
        place.
    left_out : mapping
        Why a backend took no part, or only part, by its name.
    """

    classifier: Solution
    threshold: Threshold
    bounds: Bounds
    checks: tuple[Check, ...]
    correspondence: Comparison | None
    left_out: Mapping[str, str]

    @property
    def verdict(self) -> Verdict:
        """Fails on any contradiction, and holds if some backend confirmed each claim."""
        claims = grouped(self.checks, lambda c: (c.claim, c.left, c.right, c.epsilon))
        verdicts = [_settled([check.verdict for check in checks]) for checks in claims.values()]
        return worst([*verdicts, self.bounds.verdict])

    def __repr__(self) -> str:
        return f"Study({self.verdict}: a = {self.threshold.a:.6g}, {len(self.checks)} checks)"

    def to_frame(self) -> pd.DataFrame:
        """One row for each check."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.checks), columns=[*Check.__annotations__])

    def to_dict(self) -> dict[str, Any]:
        """Everything that is reported, as plain values."""
        svc, data, found = self.classifier, self.classifier.data, self.threshold
        return {
            "verdict": self.verdict,
            "rows": data.X.shape[0],
            "features": data.X.shape[1],
            "kernel": describe(data.kernel),
            "classes": data.class_names,
            "C": self._formulation.C,
            "slack": self._formulation.slack,
            "classifier": {
                "status": svc.status,
                "objective": svc.objective,
                "gap": svc.gap,
                "b": svc.b,
                "b_interval": svc.b_interval,
                "n_support": len(svc.support),
                "m": found.m,
                "a": found.a,
                **asdict(found),
            },
            "bounds": asdict(self.bounds),
            "places": self._place_counts(),
            "checks": [asdict(check) for check in self.checks],
            "left_out": dict(self.left_out),
            "notes": self._notes(),
        }

    def summary(self) -> Summary:
        table = [["claim", "ε", *self.backends]]
        for name, checks in self.by_claim().items():
            values = sorted({check.epsilon for check in checks if check.epsilon is not None})
            shown = [f"{value:.10g}" for value in values]
            epsilons = " ".join(shown if len(shown) < 4 else [shown[0], "…", shown[-1]])
            cells = [_cell([c for c in checks if c.backend == b]) for b in self.backends]
            table.append([name, epsilons, *cells])
        return Summary(self.verdict, _TITLES[self.verdict], self._facts(), table, self._notes(), 2)

    def digest(self, title: str) -> Summary:
        """A shorter summary, with one line for each backend."""
        facts = {name: self._facts()[name] for name in ("Classifier", "Threshold")}
        for backend, checks in grouped(self.checks, lambda check: check.backend).items():
            held = [check for check in checks if check.verdict == "holds"]
            facts[backend] = f"{len(held)} of {len(checks)} checks hold"
            if errors := [check.error for check in held if check.claim == "theorem"]:
                facts[backend] += f", the theorem to {figure(max(errors))}"
        return Summary(self.verdict, title, facts, notes=self._problems())

    @property
    def backends(self) -> tuple[str, ...]:
        """The names of the backends that took part."""
        return tuple(dict.fromkeys(check.backend for check in self.checks))

    def by_claim(self) -> dict[str, list[Check]]:
        """The checks under the names that the table gives them, in its order."""
        ordered = sorted(self.checks, key=lambda check: CLAIMS.index(check.claim))
        return grouped(ordered, lambda check: _WORDING[check.claim].format(**asdict(check)))

    @property
    def _formulation(self) -> Classification:
        assert isinstance(self.classifier.formulation, Classification)
        return self.classifier.formulation

    def _facts(self) -> dict[str, str]:
        svc, found, bounds, C = self.classifier, self.threshold, self.bounds, self._formulation.C
        kind = "hard margin" if math.isinf(C) else f"C = {C:g}, {self._formulation.slack} slack"
        digits = 6 + max(0, -math.ceil(math.log10(max(1 - found.a, 1e-10))))
        facts = {
            "Data": describe_data(svc.data),
            "Classifier": f"{kind}: objective {svc.objective:.10g}, b = {svc.b:.6g}, "
            f"{len(svc.support):,} support vectors",
            "Threshold": f"a = {found.a:.{digits}f} (± {figure(found.a_error)}), "
            f"from the largest margin m = {found.m:.6g}",
        }
        if found.a - found.a_min > 2 * found.a_error:
            facts["Threshold"] += f"; some b map from {found.a_min:.{digits}f}"
        facts["Bounds on m"] = (
            f"the paper's ‖w‖D = {bounds.paper:.4g} is {str(bounds.paper_is_true).lower()} "
            f"here; the corrected 1 + ‖w‖Δ = {bounds.corrected:.4g} {bounds.verdict}"
        )
        if self.correspondence and self.correspondence.places:
            margin, tube = map(count_places, self.correspondence.places)
            facts |= {"Margin": margin, "Tube": tube}
        return facts

    def _place_counts(self) -> dict[str, dict[str, int]]:
        places = self.correspondence.places if self.correspondence else None
        named = zip(("margin", "tube"), places or (), strict=False)
        return {name: dict(Counter(side.tolist())) for name, side in named}

    def _notes(self) -> list[str]:
        notes = ["Cells: the largest relative error. ? n/m: n of m checks were inconclusive."]
        if any(check.verdict != "holds" for check in self.checks):
            notes[0] += " The frame or JSON has each reason."
        if any(check.backend == "native" for check in self.checks):
            notes.append("On native, one solve serves a primal and its dual.")
        return [*notes, *self._problems()]

    def _problems(self) -> list[str]:
        """What went wrong or was left out: each backend's first case, to keep to a screen."""
        notes = []
        if self.classifier.status != "optimal":
            notes.append(f"The classifier is not solved: {self.classifier.reason}.")
        elif self.bounds.verdict == "inconclusive":
            notes.append("? The bound on m is within the classifier's error; scale the features.")
        for verdict, mark in (("fails", "FAILS"), ("inconclusive", "?")):
            unsettled = [check for check in self.checks if check.verdict == verdict]
            for backend, checks in grouped(unsettled, lambda check: check.backend).items():
                first = checks[0]
                where = "" if first.epsilon is None else f" at ε = {first.epsilon:.10g}"
                count = f", first of {len(checks)}" * (len(checks) > 1)
                notes.append(f"{mark} {backend}{where}{count}: {first.reason}.")
        for reason, names in grouped(list(self.left_out), self.left_out.__getitem__).items():
            notes.append(f"Left out {', '.join(names)}: {reason}.")
        return notes


def grouped(items: Sequence[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _settled(verdicts: list[Verdict]) -> Verdict:
    return "fails" if "fails" in verdicts else "holds" if "holds" in verdicts else "inconclusive"


def _cell(checks: list[Check]) -> str:
    if not checks:
        return "-"
    verdict = worst(check.verdict for check in checks)
    errors = [check.error for check in checks if check.verdict == verdict]
    if verdict == "inconclusive":
        return f"? {len(errors)}/{len(checks)}"
    return "FAILS " * (verdict == "fails") + figure(max(errors))
