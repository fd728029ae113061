"""The report of ``svmqp compare``."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from svmqp import formulations as fm
from svmqp.comparator.comparison import worst
from svmqp.core.dataset import Dataset
from svmqp.core.display import Summary, figure, printable
from svmqp.core.kernels import describe
from svmqp.formulations._base import Primal
from svmqp.report import curves, page
from svmqp.report.invocation import Invocation
from svmqp.report.page import Block, Section, Table
from svmqp.report.pictures import pictures
from svmqp.studies.claims import just_above
from svmqp.studies.result import Study

_THEOREM = (
    "Pontil, Rifkin and Evgeniou, “From Regression to Classification in Support Vector Machines”, "
    "show that on labels ±1 a support vector regressor is the classifier scaled by 1 − ε, once its "
    "tube's half-width ε reaches a threshold a. Here both sides are solved independently, and "
    "every answer is checked against the data."
)
_SYMBOLS = (
    "φ is a point in feature space, s is its weight, and brackets name multipliers. (R′) sorts the "
    "slacks of (R) by class, (R″) divides by 1 − ε, and (C′) drops the far edge, which leaves (C). "
    "Each primal is followed by its dual."
)
_MOST_NAMES = 30


def render(
    studies: Mapping[str, Study], invocation: Invocation, progress: curves.Progress | None = None
) -> str:
    """The page for one study, or for several, by their titles."""
    verdict = worst(study.verdict for study in studies.values())
    headline = next(s.summary().title for s in studies.values() if s.verdict == verdict)
    first = next(iter(studies.values()))
    if len(studies) == 1:
        source = next(iter(studies))
        subject = "standard input" if source == "-" else printable(Path(source).name)
        sections = [Section(*part) for part in _parts(first, progress)]
        sections[0] = replace(sections[0], blocks=[_THEOREM, *sections[0].blocks])
        if subject.replace("_", "-") in {"paper-separable", "paper-nonseparable"}:
            subject += " (reconstructed from the paper's description)"
    else:
        subject = f"{len(studies)} examples"
        verdicts = [Summary(study.verdict, title) for title, study in studies.items()]
        sections = [Section("Result", [_THEOREM, *verdicts])]
        for title, study in studies.items():
            blocks = [block for _, part in _parts(study, progress) for block in part]
            sections.append(Section(title[0].upper() + title[1:], blocks))
    if invocation.notices:
        sections.append(Section("Notices", list(dict.fromkeys(invocation.notices))))
    heading = "Formulations" + ", as in the first example" * (len(studies) > 1)
    sections.append(Section(heading, [_SYMBOLS, *_statements(first)]))
    sections.append(Section("Options", [invocation.options]))
    title = f"Classification as regression: {subject}"
    return page.render(title, verdict, headline, sections, printable(invocation.command))


def _parts(study: Study, progress: curves.Progress | None) -> Iterator[tuple[str, list[Block]]]:
    summary, solved = study.summary(), curves.gather(study, progress)
    names = study.classifier.data.feature_names or ()
    yield "Result", [summary.facts]
    drawn: list[Block] = [*pictures(study, solved, names)]
    if solved.cut_short:
        drawn.append(
            f"Each curve gets {curves.SECONDS:g} seconds, and what was not solved by then is left "
            "out. The verdict does not depend on the curves."
        )
    yield "Plots", drawn
    yield "Checks", [Table(summary.table, summary.text_columns), *summary.notes, _checks(study)]
    yield "Data", [_data(study.classifier.data, names)]


def _checks(study: Study) -> Table:
    rows = [("claim", "backend", "ε", "verdict", "error", "reason")]
    for claim, checks in study.by_claim().items():
        for check in checks:
            epsilon = "" if check.epsilon is None else f"{check.epsilon:.10g}"
            error = figure(check.error)
            rows.append((claim, check.backend, epsilon, check.verdict, error, check.reason))
    return Table(rows, text_columns=6, folded=f"All {len(study.checks)} checks, with reasons")


def _data(data: Dataset, names: Sequence[str]) -> dict[str, str]:
    facts = {"Rows": f"{len(data):,}", "Features": f"{data.X.shape[1]:,}"}
    if names:
        shown = ", ".join(map(printable, names[:_MOST_NAMES]))
        facts["Features"] += f": {shown}" + ", …" * (len(names) > _MOST_NAMES)
    negative, positive = data.class_names or ("-1", "1")
    for heading, name, sign in (("Class +1", positive, 1), ("Class −1", negative, -1)):
        count = int((data.signs == sign).sum())
        facts[heading] = f"“{printable(name)}”, {count:,} row{'s' * (count != 1)}"
    return facts | {"Kernel": describe(data.kernel)}


def _statements(study: Study) -> Iterator[Block]:
    """All ten, at the first ε at which the theorem was checked."""
    svc = study.classifier.formulation
    assert isinstance(svc, fm.Classification)
    checked = [check.epsilon for check in study.checks if check.claim == "theorem"]
    R = svc.as_regression(next(iter(checked), None) or min(just_above(study.threshold), 1 - 1e-12))
    restated = (fm.get(name, C=R.C, epsilon=R.epsilon, slack=R.slack) for name in fm.LABELS[1:5])
    for primal in (svc, *restated):
        assert isinstance(primal, Primal)
        yield from filter(None, (primal.statement(), primal.dual().statement()))
