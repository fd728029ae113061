"""A study in words, to fit a screen."""

from __future__ import annotations

from collections.abc import Sequence

from svmqp import backends
from svmqp.comparator.comparison import worst
from svmqp.display.summary import Summary, figure
from svmqp.display.titles import parameters_of
from svmqp.display.words import listed, plural
from svmqp.runner.advice import scale_or
from svmqp.studies.backend_run import uses_builders
from svmqp.studies.claims import CLAIMS
from svmqp.studies.facts import cost_text, facts_of, threshold_value
from svmqp.studies.findings import (
    Check,
    Findings,
    across_backends,
    claims_of,
    combined_verdict,
    grouped,
    names_of,
    setting_of,
)
from svmqp.studies.scope import Names

#: Each kind of claim, as a row of the table.
_ROWS = {
    "theorem": "{inside}: {left} ↔ {right}",
    "votes": "{inside}: same votes",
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
    "holds": "nothing contradicts the theorem, and some backend confirmed each claim",
    "fails": "a result contradicts the theory by more than solver error can explain",
    "inconclusive": "nothing contradicts the theorem, but some claim could not be settled",
}


def summary(study: Findings) -> Summary:
    table = [["claim", names_of(study).parameter, *study.backends]]
    for name, checks in by_claim(study).items():
        by_backend = grouped(checks, lambda check: check.backend)
        cells = [_cell(by_backend.get(backend, [])) for backend in study.backends]
        table.append([name, _settings(checks), *cells])
    closing = [*notes(study), *conclusion(study)]
    title = f"{headline(study)} ({parameters(study)})"
    return Summary(badge(study), title, facts_of(study), table, closing, text_columns=2)


def digest(study: Findings, title: str) -> Summary:
    """What was checked and who confirmed it. A backend's miss is detailed only if it matters."""
    all_facts = facts_of(study)
    facts = {name: all_facts[name] for name in ("Classifier", "Threshold")}
    facts["Checked"] = _main_claims(study)
    facts["Confirmed"] = _confirmed(study)
    facts["Fell short"] = _fell_short(study)
    if any(check.verdict != "agrees" for check in study.builders):
        facts["Builders"] = all_facts["Builders"]

    claims = across_backends(study.checks)
    unconfirmed = [c for checks in claims if combined_verdict(checks) != "holds" for c in checks]
    closing = [*_problems(study, unconfirmed), *conclusion(study)]
    return Summary(badge(study), title, {k: v for k, v in facts.items() if v}, notes=closing)


def notes(study: Findings) -> list[str]:
    legend, outside = "Cells: the largest relative error", names_of(study).outside
    if outside in claims_of(study):
        legend += f"; but {outside} the theory predicts a difference in the optimal values"
    lines = [f"{legend}."]
    if any(check.verdict == "inconclusive" for check in study.checks):
        lines.append("? n/m: n of m checks were inconclusive.")
    if study.subproblems:
        lines.append(
            "The regressor and the votes are checked on all subproblems; the rest, on the one "
            "named as Classifier."
        )
    reference = study.classifier.backend
    if reference in study.backends and not uses_builders(backends.get(reference)):
        lines.append(f"On {reference}, one solve serves a primal and its dual.")
    return [*lines, *_problems(study, list(study.checks))]


def conclusion(study: Findings) -> list[str]:
    return [f"Proof: {study.proof.conclusion}"] if study.proof else []


def by_claim(study: Findings) -> dict[str, list[Check]]:
    names = names_of(study)
    ordered = sorted(study.checks, key=lambda check: CLAIMS.index(check.claim))
    return grouped(ordered, lambda check: _row_name(check, names))


def setting(check: Check) -> str:
    """The check's ε or C, or nothing if it has neither."""
    if check.C is not None:
        return cost_text(check.C)
    return "" if check.epsilon is None else f"{check.epsilon:.10g}"


def parameters(study: Findings) -> str:
    """The classifier's parameters and the values checked, as in "C = 5, ε = 0.2 and 0.9"."""
    values = f"{names_of(study).parameter} = {_settings(study.checks, ' and ', most=2)}"
    return ", ".join([*parameters_of(study.classifier.formulation), values])


def badge(study: Findings) -> str:
    """The verdict, unless "holds" would suggest that the theorem was tested when it was not."""
    if study.verdict == "holds" and "theorem" not in claims_of(study):
        return "theorem not tested"
    return study.verdict


def headline(study: Findings) -> str:
    """What follows the badge."""
    if badge(study) in _TITLES:
        return _TITLES[study.verdict]
    if names_of(study).outside in claims_of(study):
        where = f"{names_of(study).outside} = {threshold_value(study.threshold)}"
        return f"{where}, the regressor differs from the classifier, as predicted"
    return "from ε = 1 on, w = 0, as predicted"


def _main_claims(study: Findings) -> str:
    names = names_of(study)
    in_words = {
        "theorem": f"{names.inside}, the regressor is the classifier rescaled",
        names.outside: f"{names.outside}, the two differ",
        "duality": "each dual matches its primal",
    }
    return "; ".join(words for claim, words in in_words.items() if claim in claims_of(study))


def _row_name(check: Check, names: Names) -> str:
    left, right = (label.replace("nu", "ν") for label in (check.left, check.right))
    return _ROWS[check.claim].format(inside=names.inside, left=left, right=right)


def _settings(checks: Sequence[Check], between: str = " ", most: int = 3) -> str:
    """The values of ε or C in rising order, or only the ends if there are many."""
    ordered = sorted(checks, key=setting_of)
    values = [value for value in dict.fromkeys(map(setting, ordered)) if value]
    return between.join(values) if len(values) <= most else f"{values[0]} … {values[-1]}"


def _cell(checks: list[Check]) -> str:
    if not checks:
        return "-"
    verdict = worst(check.verdict for check in checks)
    errors = [check.error for check in checks if check.verdict == verdict]
    if verdict == "inconclusive":
        return f"? {len(errors)}/{len(checks)}"
    return f"FAILS {figure(max(errors))}" if verdict == "fails" else figure(max(errors))


def _confirmed(study: Findings) -> str:
    claims = across_backends(study.checks)
    confirmed = [checks for checks in claims if combined_verdict(checks) == "holds"]
    text = f"{len(confirmed)} of {plural(len(claims), 'check')}"
    held = [check for checks in confirmed for check in checks if check.verdict == "holds"]
    by_backend = grouped(held, lambda check: check.backend)
    complete = [name for name, checks in by_backend.items() if len(checks) == len(claims)]
    if complete:
        text += f", all of them on {listed(complete)}"
    errors = [check.error for check in held if check.claim == "theorem"]
    if errors:
        text += f"; the theorem to {figure(max(errors))} or better"
    return text


def _fell_short(study: Findings) -> str:
    inconclusive = [check for check in study.checks if check.verdict == "inconclusive"]
    by_backend = grouped(inconclusive, lambda check: check.backend)
    if not by_backend:
        return ""
    counts = [f"{name} on {len(checks)}" for name, checks in by_backend.items()]
    return f"{listed(counts)}: too slow or too inexact to tell, which is no contradiction"


def _problems(study: Findings, checks: list[Check]) -> list[str]:
    """What went wrong among these checks, or was left out. Each backend gives its first case."""
    lines = _problem_with_classifiers(study)
    for verdict, mark in (("fails", "FAILS"), ("inconclusive", "?")):
        with_verdict = [check for check in checks if check.verdict == verdict]
        for backend, cases in grouped(with_verdict, lambda check: check.backend).items():
            first, line = cases[0], f"{mark} {backend}"
            if setting(first):
                line += f" at {names_of(study).parameter} = {setting(first)}"
            if first.subproblem:
                line += f" for {first.subproblem}"
            if len(cases) > 1:
                line += f", first of {len(cases)}"
            lines.append(f"{line}: {first.reason}.")
    for reason, names in grouped(study.left_out, lambda name: study.left_out[name]).items():
        lines.append(f"Left out {listed(names)}: {reason}.")
    return lines


def _problem_with_classifiers(study: Findings) -> list[str]:
    for each in study.subproblems:
        if each.classifier.status != "optimal":
            return [f"The classifier for {each.name} is not solved: {each.classifier.reason}."]
    if study.classifier.status != "optimal":
        return [f"The classifier is not solved: {study.classifier.reason}."]
    if study.bounds and study.bounds.verdict == "inconclusive":
        remedy = scale_or(study.data, "use a smaller tol")
        return [f"? The bound on m is within the classifier's error; {remedy}."]
    return []
