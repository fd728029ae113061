"""The facts at the head of a study's summary: its data, classifier, threshold and bounds."""

from __future__ import annotations

import math

from svmqp.comparator.comparison import count_places
from svmqp.comparator.threshold import NuThreshold, Threshold
from svmqp.core.dataset import describe_data, sorted_labels
from svmqp.core.maps import MATCH
from svmqp.core.solution import Solution
from svmqp.display.summary import figure
from svmqp.display.words import listed, plural
from svmqp.formulations import Classification, NuClassification
from svmqp.proofs.wording import below
from svmqp.studies.classifiers import strictest_first
from svmqp.studies.findings import Findings, grouped, names_of
from svmqp.studies.geometry import Bounds
from svmqp.studies.scope import scope_of

_SCHEMES = {"ovo": "one against one", "ovr": "each against the rest"}
#: The pairs of ten classes.
_MOST_LISTED = 45


def facts_of(study: Findings) -> dict[str, str]:
    facts = {"Data": describe_data(study.data)}
    classifier, threshold = _classifier(study.classifier), _threshold(study.threshold)
    if study.subproblems:
        facts |= _classes(study)
        facts["Classifier"] = f"{strictest_first(study.subproblems)[0].name}, with {classifier}"
        facts["Threshold"] = f"for all subproblems, {threshold}"
        facts["Predictions"] = _predictions(study)
    else:
        facts |= {"Classifier": classifier, "Threshold": threshold}
    if study.bounds:
        facts["Bounds on m"] = _bounds(study.bounds)
    if study.correspondence and study.correspondence.places:
        for name, places in zip(("Margin", "Tube"), study.correspondence.places, strict=True):
            points = plural(int((places != "absent").sum()), "point")
            facts[name] = f"of {points}, {count_places(places)}"
    if study.builders:
        facts["Builders"] = _builders(study)
    return facts


def named_threshold(found: Threshold) -> str:
    return f"{scope_of(found).names.threshold} = {threshold_value(found)}"


def threshold_value(found: Threshold, digits: int = 6) -> str:
    """C*, or else a."""
    if isinstance(found, NuThreshold):
        return cost_text(found.C_star, digits)
    return _epsilon_text(found.a, found, digits)


def cost_text(C: float, digits: int = 6) -> str:
    """Rounded down, so that C* as it is printed is a cost at which the theorem holds."""
    return below(C * (1 + MATCH / 2), digits)


def _epsilon_text(epsilon: float, found: Threshold, digits: int = 6) -> str:
    """With one more digit for each leading 9 of a."""
    nines = -math.ceil(math.log10(max(1 - found.a, 1e-10)))
    return f"{epsilon:.{digits + nines}f}"


def _classifier(svc: Solution) -> str:
    problem = svc.formulation
    values = [f"objective {svc.objective:.10g}", f"b = {svc.b:.6g}"]
    if isinstance(problem, NuClassification):
        kind = f"ν = {problem.nu:g}"
        values.append(f"ρ = {svc.variables['rho']:.6g}")
    else:
        assert isinstance(problem, Classification)
        kind = _cost_and_slack(problem)
    values.append(plural(len(svc.support), "support vector"))
    return f"{kind}: {', '.join(values)}"


def _cost_and_slack(svc: Classification) -> str:
    if math.isinf(svc.C):
        return "hard margin"
    if isinstance(svc.slack, str):
        return f"C = {svc.C:g}, {svc.slack} slack"
    return f"C = {svc.C:g}, slack to the power {svc.slack:g}"


def _threshold(found: Threshold) -> str:
    text = f"{named_threshold(found)} (± {figure(scope_of(found).error)})"
    if isinstance(found, NuThreshold):
        if found.C_all > 0 and found.C_star - found.C_all > 2 * found.C_error:
            text += f"; every optimal b and ρ maps up to {cost_text(found.C_all)}"
        return text
    text += f", from the largest margin m = {found.m:.6g}"
    if found.a - found.a_min > 2 * found.a_error:
        a_min = _epsilon_text(found.a_min, found)
        text += f"; b is an interval, and for some b in it the theorem holds from a_min = {a_min}"
    return text


def _bounds(bounds: Bounds) -> str:
    status = "is inconclusive" if bounds.verdict == "inconclusive" else bounds.verdict
    corrected = (
        f"m ≤ 1 + ‖w‖Δ = {bounds.corrected:.4g} {status}, where Δ is the largest distance within "
        "a class."
    )
    paper = (
        f"The paper's bound is ‖w‖D = {bounds.paper:.4g}, where D is the diameter of the smallest "
        "ball around the points."
    )
    if bounds.paper_is_true:
        return f"{corrected} {paper} It holds too."
    return (
        f"{corrected} {paper} It is below m here. That is a known slip in the paper, on which the "
        "theorem does not depend: see “The bound on m” in docs/errata.md."
    )


def _builders(study: Findings) -> str:
    by_verdict = grouped(study.builders, lambda check: check.verdict)
    agree = len(by_verdict.get("agrees", []))
    parts = [f"{agree} of {len(study.builders)} CVXPY problems agree with their stated terms"]
    if "differs" in by_verdict:
        parts.append(plural(len(by_verdict["differs"]), "differs", "differ"))
    unchecked = grouped(by_verdict.get("not checked", []), lambda check: check.reason)
    parts += [f"{len(checks)} not checked, as {reason}" for reason, checks in unchecked.items()]
    return "; ".join(parts)


def _classes(study: Findings) -> dict[str, str]:
    count = len(sorted_labels(study.data.y[study.data.sample_weight > 0]))
    thresholds = []
    for each in strictest_first(study.subproblems):
        short_name = each.name.replace(" against ", "/").replace("/the rest", "")
        thresholds.append(f"{short_name} {threshold_value(each.threshold, 3)}")
    return {
        "Classes": f"{count}, {_SCHEMES[str(study.multiclass)]}: {len(thresholds):,} subproblems",
        f"Each {names_of(study).threshold}": listed(thresholds, _MOST_LISTED),
    }


def _predictions(study: Findings) -> str:
    """A failure if there is one, else the check that held with the fewest ties."""
    checks = [check for check in study.checks if check.claim == "votes"]
    if not checks:
        return f"not compared: the theorem applies to all at no {names_of(study).parameter} given"
    order = ("fails", "holds", "inconclusive")
    # A reason is longer where it has ties to report.
    return min(checks, key=lambda check: (order.index(check.verdict), len(check.reason))).reason
