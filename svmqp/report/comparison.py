"""The report of ``svmqp compare``."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from svmqp import formulations as fm
from svmqp.comparator.comparison import worst
from svmqp.core.dataset import Dataset, label_name, sorted_labels
from svmqp.core.kernels import describe
from svmqp.display.summary import figure, printable
from svmqp.display.words import listed, plural
from svmqp.linalg.arrays import Mask
from svmqp.proofs.wording import above, interval
from svmqp.report import curves, page
from svmqp.report.page import Block, Section, TextTable, VerdictLine
from svmqp.report.pictures import pictures
from svmqp.studies import wording
from svmqp.studies.facts import threshold_value
from svmqp.studies.findings import claims_of, names_of
from svmqp.studies.proof import Proof
from svmqp.studies.result import Study
from svmqp.studies.scope import NU, PAPER

_THEOREMS = {
    PAPER: (
        "Pontil, Rifkin and Evgeniou, “From Regression to Classification in Support Vector "
        "Machines”, show that on labels ±1 a support vector regressor is the classifier scaled by "
        "1 − ε, once its tube's half-width ε reaches a threshold a."
    ),
    NU: (
        "On labels ±1 the ν regressor with cost C is the ν classifier times C, for every C up to a "
        "threshold C* and for no larger one."
    ),
}
_SYMBOLS = {
    PAPER: (
        "φ is a point in feature space, s is its weight, and brackets name multipliers. (R′) sorts "
        "the slacks of (R) by class, (R″) divides by 1 − ε, and (C′) drops the far edge, which "
        "leaves (C). Each primal is followed by its dual."
    ),
    NU: (
        "φ is a point in feature space, s is its weight, S is the sum of the weights, and brackets "
        "name multipliers. Each primal is followed by its dual."
    ),
}
_METHOD = "Here both sides are solved independently, and every answer is checked against the data."
_NOT_TESTED = "No value in that range was given, so this run checks only what happens outside it."
_RESTATED = "R'", "R''", "C'"
_MOST_NAMES, _MOST_ROWS = 30, 12


Reword = Callable[[str], str]


@dataclass(frozen=True)
class Invocation:
    """How the command was run."""

    command: str
    #: The value of each flag.
    options: Mapping[str, str]
    notices: Sequence[str]
    #: Puts one of the library's messages in the terms of the command line.
    reword: Reword


def render(
    studies: Mapping[str, Study], invocation: Invocation, progress: curves.Progress | None = None
) -> str:
    """The page for one study, or for several, by their titles."""
    reword = invocation.reword
    verdict = worst(study.verdict for study in studies.values())
    decisive = next(study for study in studies.values() if study.verdict == verdict)
    source, first = next(iter(studies.items()))
    tested = any("theorem" in claims_of(study) for study in studies.values())
    introduction = f"{_THEOREMS[names_of(first)]} {_METHOD if tested else _NOT_TESTED}"
    if len(studies) == 1:
        subject, heading = f"{_subject(source)}, {wording.parameters(first)}", "Formulations"
        sections = [Section(*part) for part in _parts(first, progress, reword)]
    else:
        subject, heading = f"{len(studies)} examples", "Formulations, as in the first example"
        sections = _example_sections(studies, progress, reword)
    sections[0] = replace(sections[0], blocks=[introduction, *sections[0].blocks])
    if invocation.notices:
        sections.append(Section("Notices", list(dict.fromkeys(map(reword, invocation.notices)))))
    sections.append(Section(heading, [_SYMBOLS[names_of(first)], *_statements(first)]))
    sections.append(Section("Options", [invocation.options]))
    title = f"Classification as regression: {subject}"
    command = printable(invocation.command)
    headline = reword(wording.headline(decisive))
    return page.render(title, wording.badge(decisive), headline, sections, command)


def _subject(source: str) -> str:
    name = "standard input" if source == "-" else printable(Path(source).name)
    if name.replace("_", "-") in {"paper-separable", "paper-nonseparable"}:
        return f"{name} (reconstructed from the paper's description)"
    return name


def _example_sections(
    studies: Mapping[str, Study], progress: curves.Progress | None, reword: Reword
) -> list[Section]:
    """The verdicts together, and then a section for each study."""
    verdicts: list[Block] = []
    sections = []
    for title, study in studies.items():
        verdicts.append(VerdictLine(wording.badge(study), title))
        verdicts += map(reword, wording.conclusion(study))
        blocks = [block for _, part in _parts(study, progress, reword) for block in part]
        sections.append(Section(title[0].upper() + title[1:], blocks))
    return [Section("Result", verdicts), *sections]


def _parts(
    study: Study, progress: curves.Progress | None, reword: Reword
) -> Iterator[tuple[str, list[Block]]]:
    summary, solved = study.summary().reworded(reword), curves.gather(study, progress)
    proof = {"Proof": reword(study.proof.conclusion)} if study.proof else {}
    yield "Result", [{**summary.facts, **proof}]
    drawn: list[Block] = [*pictures(study, solved)]
    if study.subproblems:
        yield "Subproblems", [_subproblems(study)]
        drawn.insert(0, "The data and curves are those of the subproblem that sets the threshold.")
    if solved.cut_short:
        drawn.append(
            f"Each curve gets {curves.SECONDS:g} seconds, and what was not solved by then is left "
            "out. The verdict does not depend on the curves."
        )
    yield "Plots", drawn
    table = TextTable(summary.table, summary.text_columns)
    yield "Checks", [table, *map(reword, wording.notes(study)), _checks(study, reword)]
    if study.proof and study.proof.certificates:
        yield "Proof", [*_proof(study, study.proof, reword)]
    yield "Data", [_data(study.data)]


def _subproblems(study: Study) -> TextTable:
    rows = [
        ("subproblem", "status", "rows", "support vectors", "objective", names_of(study).threshold)
    ]
    for part in study.subproblems:
        svc, value = part.classifier, threshold_value(part.threshold)
        numbers = f"{len(svc.data):,}", f"{len(svc.support):,}", f"{svc.objective:.8g}", value
        rows.append((printable(part.name), svc.status, *numbers))
    return _folded_if_long(rows, 2, "subproblems")


def _proof(study: Study, proof: Proof, reword: Reword) -> Iterator[Block]:
    yield (
        "These bounds hold for the true optimum. They come from exact and ball arithmetic, and "
        "are rounded outward. The theorem applies from the upper end for a."
    )
    rows: list[Sequence[str]] = [("classifier", "a", "objective", "‖w − w*‖ at most")]
    names = [part.name for part in study.subproblems] or [study.classifier.formulation.label]
    for name, found in zip(names, proof.certificates, strict=True):
        bounds = (interval(pair, 12) for pair in (found.a or (0, 1), found.objective))
        rows.append((printable(name), *bounds, above(found.radius)))
    yield _folded_if_long(rows, 3, "certificates")
    yield from dict.fromkeys(reword(note) for found in proof.certificates for note in found.notes)


def _folded_if_long(rows: Sequence[Sequence[str]], text_columns: int, what: str) -> TextTable:
    if len(rows) <= _MOST_ROWS:
        return TextTable(rows, text_columns)
    return TextTable(rows, text_columns, folded=f"All {len(rows) - 1:,} {what}")


def _checks(study: Study, reword: Reword) -> TextTable:
    header = "claim", "backend", names_of(study).parameter, "verdict", "error", "reason"
    rows = [header]
    for claim, checks in study.by_claim().items():
        for check in checks:
            name = f"{claim}, for {printable(check.subproblem)}" if check.subproblem else claim
            setting, error = wording.setting(check), figure(check.error)
            rows.append((name, check.backend, setting, check.verdict, error, reword(check.reason)))
    return TextTable(rows, text_columns=6, folded=f"All {len(study.checks):,} checks, with reasons")


def _data(data: Dataset) -> dict[str, str]:
    def rows(chosen: Mask) -> str:
        return plural(int(chosen.sum()), "row")

    facts = {"Rows": f"{len(data):,}", "Features": f"{data.X.shape[1]:,}"}
    if data.feature_names:
        facts["Features"] += f": {_first(data.feature_names)}"
    if data.class_names:
        negative, positive = data.class_names
        for heading, name, sign in (("Class +1", positive, 1), ("Class −1", negative, -1)):
            facts[heading] = f"“{printable(name)}”, {rows(data.signs == sign)}"
    else:
        labels = sorted_labels(data.y[data.sample_weight > 0])
        facts["Classes"] = _first([f"“{label_name(y)}” ({rows(data.y == y)})" for y in labels])
    return facts | {"Kernel": describe(data.kernel)}


def _first(names: Sequence[str]) -> str:
    return printable(listed(names, _MOST_NAMES))


def _statements(study: Study) -> Iterator[Block]:
    """Each primal and its dual, at the ε or C of the regressor that is drawn."""
    R = curves.regressor(study, curves.checked_setting(study))
    primals: list[Any] = [study.classifier.formulation, R]
    if isinstance(R, fm.Regression):
        primals += [fm.get(name, C=R.C, epsilon=R.epsilon, slack=R.slack) for name in _RESTATED]
    for primal in primals:
        yield from filter(None, (primal.statement(), primal.dual().statement()))
