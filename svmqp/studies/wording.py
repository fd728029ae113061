"""A study in words, to fit a screen."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, TypeVar

from svmqp.comparator.comparison import count_places, worst
from svmqp.comparator.threshold import NuThreshold, Threshold
from svmqp.core.dataset import describe_data, sorted_labels
from svmqp.core.maps import MATCH
from svmqp.core.solution import Solution
from svmqp.display.summary import Summary, figure
from svmqp.formulations import Classification, NuClassification
from svmqp.proofs.wording import below
from svmqp.studies.classifiers import strictness

if TYPE_CHECKING:
    from svmqp.studies.result import Check, Study

_CLAIMS = {
    "theorem": "{side}: {left} ↔ {right}",
    "votes": "{side}: same votes",
    "far slack": "from a on: η* = 0",
    "squared slack": "ξ² case, C unchanged",
    "below a": "below a: values differ by",
    "above C*": "above C*: values differ by",
    "link": "{left} ↔ {right} at the cost 1/ρ",
    "substitution": "below a: {left} ↔ {right}",
    "duality": "duality: {left} ↔ {right}",
    "wide tube": "ε ≥ 1: w = 0",
}
_TITLES = {
    "holds": "nothing contradicts the theory, and some backend confirmed each claim",
    "fails": "a result contradicts the theory by more than solver error can explain",
    "inconclusive": "nothing contradicts the theory, but some claim could not be settled",
}
_SCHEMES = {"ovo": "one against one", "ovr": "each against the rest"}
#: The pairs of ten classes.
_MOST_LISTED = 45

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


def grouped(items: Sequence[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def summary(study: Study) -> Summary:
    table = [["claim", setting_name(study), *study.backends]]
    for name, checks in study.by_claim().items():
        ordered = sorted(checks, key=lambda check: check.C or check.epsilon or 0)
        shown = [*filter(None, dict.fromkeys(map(setting, ordered)))]
        values = " ".join(shown if len(shown) < 4 else [shown[0], "…", shown[-1]])
        cells = [_cell([c for c in checks if c.backend == b]) for b in study.backends]
        table.append([name, values, *cells])
    closing = [*notes(study), *conclusion(study)]
    return Summary(study.verdict, _TITLES[study.verdict], _facts(study), table, closing, 2)


def digest(study: Study, title: str) -> Summary:
    facts = {name: _facts(study)[name] for name in ("Classifier", "Threshold")}
    for backend, checks in grouped(study.checks, lambda check: check.backend).items():
        held = [check for check in checks if check.verdict == "holds"]
        facts[backend] = f"{len(held)} of {len(checks)} checks hold"
        if errors := [check.error for check in held if check.claim == "theorem"]:
            facts[backend] += f", the theorem to {figure(max(errors))}"
    return Summary(study.verdict, title, facts, notes=[*_problems(study), *conclusion(study)])


def notes(study: Study) -> list[str]:
    lines = ["Cells: the largest relative error. ? n/m: n of m checks were inconclusive."]
    if any(check.verdict != "holds" for check in study.checks):
        lines[0] += " The frame or JSON has each reason."
    if any(check.claim == "above C*" for check in study.checks):
        lines.append("Above C* the theory predicts a difference, so finding one confirms it.")
    if study.subproblems:
        main = "νC ↔ νR" if isinstance(study.threshold, NuThreshold) else "C ↔ R"
        lines.append(
            f"{main} and the votes cover all subproblems; the rest, the one named as Classifier."
        )
    if "native" in study.backends:
        lines.append("On native, one solve serves a primal and its dual.")
    return [*lines, *_problems(study)]


def claim_name(check: Check) -> str:
    left, right = (label.replace("nu", "ν") for label in (check.left, check.right))
    side = "from a on" if check.C is None else "up to C*"
    return _CLAIMS[check.claim].format(side=side, left=left, right=right)


def setting_name(study: Study) -> str:
    return "C" if isinstance(study.threshold, NuThreshold) else "ε"


def setting(check: Check) -> str:
    """The check's ε or C, or nothing if it has neither."""
    if check.C is not None:
        return _cost(check.C)
    return "" if check.epsilon is None else f"{check.epsilon:.10g}"


def threshold_value(found: Threshold, digits: int = 6) -> str:
    """C*, or else a, with more digits as it nears 1."""
    if isinstance(found, NuThreshold):
        return _cost(found.C_star, digits)
    return _epsilon(found.a, found, digits)


def _cost(C: float, digits: int = 6) -> str:
    """Rounded down, so that C* as it is printed is a cost at which the theorem holds."""
    return below(C * (1 + MATCH / 2), digits)


def _epsilon(epsilon: float, found: Threshold, digits: int = 6) -> str:
    return f"{epsilon:.{digits + max(0, -math.ceil(math.log10(max(1 - found.a, 1e-10))))}f}"


def _facts(study: Study) -> dict[str, str]:
    facts = {"Data": describe_data(study.data)}
    if study.subproblems:
        facts |= _of_classes(study)
    facts |= {"Classifier": _classifier(study.classifier), "Threshold": _threshold(study.threshold)}
    if study.subproblems:
        name = max(study.subproblems, key=strictness).name
        facts["Classifier"] = f"{name}, with {facts['Classifier']}"
        facts["Threshold"] = f"for all subproblems, {facts['Threshold']}"
        facts["Predictions"] = _predictions(study)
    if bounds := study.bounds:
        facts["Bounds on m"] = (
            f"the paper's ‖w‖D = {bounds.paper:.4g} is {str(bounds.paper_is_true).lower()} "
            f"here; the corrected 1 + ‖w‖Δ = {bounds.corrected:.4g} {bounds.verdict}"
        )
    if study.correspondence and study.correspondence.places:
        margin, tube = map(count_places, study.correspondence.places)
        facts |= {"Margin": margin, "Tube": tube}
    return facts


def _classifier(svc: Solution) -> str:
    problem = svc.formulation
    if isinstance(problem, NuClassification):
        kind = f"ν = {problem.nu:g}"
    else:
        assert isinstance(problem, Classification)
        power = problem.slack
        slack = f"{power} slack" if isinstance(power, str) else f"slack to the power {power:g}"
        kind = "hard margin" if math.isinf(problem.C) else f"C = {problem.C:g}, {slack}"
    rho = f"ρ = {svc.variables['rho']:.6g}, " if "rho" in svc.variables else ""
    return (
        f"{kind}: objective {svc.objective:.10g}, b = {svc.b:.6g}, {rho}"
        f"{len(svc.support):,} support vectors"
    )


def _threshold(found: Threshold) -> str:
    value = threshold_value(found)
    if isinstance(found, NuThreshold):
        text = f"C* = {value} (± {figure(found.C_error)})"
        if found.C_all == 0 or found.C_star - found.C_all <= 2 * found.C_error:
            return text
        return f"{text}; every optimal b and ρ maps up to {_cost(found.C_all)}"
    text = f"a = {value} (± {figure(found.a_error)}), from the largest margin m = {found.m:.6g}"
    if found.a - found.a_min > 2 * found.a_error:
        text += f"; some b map from {_epsilon(found.a_min, found)}"
    return text


def _of_classes(study: Study) -> dict[str, str]:
    parts = sorted(study.subproblems, key=strictness, reverse=True)
    count = len(sorted_labels(study.data.y[study.data.sample_weight > 0]))
    each = [
        f"{part.name.replace(' against ', '/').replace('/the rest', '')} "
        f"{threshold_value(part.threshold, 3)}"
        for part in parts[:_MOST_LISTED]
    ]
    if len(parts) > _MOST_LISTED:
        each.append(f"and {len(parts) - _MOST_LISTED:,} more, which the JSON lists")
    return {
        "Classes": f"{count}, {_SCHEMES[str(study.multiclass)]}: {len(parts):,} subproblems",
        "Each C*" if isinstance(study.threshold, NuThreshold) else "Each a": ", ".join(each),
    }


def _predictions(study: Study) -> str:
    """A failure if there is one, else the check that held with the fewest ties."""
    checks = [check for check in study.checks if check.claim == "votes"]
    if not checks:
        return f"not compared: the theorem applies to all at no {setting_name(study)} given"
    order = ("fails", "holds", "inconclusive")
    return min(checks, key=lambda check: (order.index(check.verdict), len(check.reason))).reason


def _problems(study: Study) -> list[str]:
    """What went wrong or was left out: each backend's first case, to keep to a screen."""
    lines = []
    named = [(f" for {part.name}", part.classifier) for part in study.subproblems]
    unsolved = [pair for pair in named or [("", study.classifier)] if pair[1].status != "optimal"]
    if unsolved:
        lines.append(f"The classifier{unsolved[0][0]} is not solved: {unsolved[0][1].reason}.")
    elif study.bounds and study.bounds.verdict == "inconclusive":
        lines.append("? The bound on m is within the classifier's error; scale the features.")
    for verdict, mark in (("fails", "FAILS"), ("inconclusive", "?")):
        unsettled = [check for check in study.checks if check.verdict == verdict]
        for backend, checks in grouped(unsettled, lambda check: check.backend).items():
            first = checks[0]
            where = f" at {setting_name(study)} = {setting(first)}" * bool(setting(first))
            where += f" for {first.subproblem}" * bool(first.subproblem)
            count = f", first of {len(checks)}" * (len(checks) > 1)
            lines.append(f"{mark} {backend}{where}{count}: {first.reason}.")
    for reason, names in grouped(list(study.left_out), study.left_out.__getitem__).items():
        lines.append(f"Left out {', '.join(names)}: {reason}.")
    return lines


def conclusion(study: Study) -> list[str]:
    return [f"Proof: {study.proof.conclusion}"] if study.proof else []


def _cell(checks: list[Check]) -> str:
    if not checks:
        return "-"
    verdict = worst(check.verdict for check in checks)
    errors = [check.error for check in checks if check.verdict == verdict]
    if verdict == "inconclusive":
        return f"? {len(errors)}/{len(checks)}"
    return "FAILS " * (verdict == "fails") + figure(max(errors))
