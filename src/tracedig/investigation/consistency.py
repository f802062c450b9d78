"""Checks by code that a report holds together."""

from collections.abc import Iterator
from itertools import pairwise

from tracedig.investigation.artifacts import Control
from tracedig.report import Report
from tracedig.signals.run import Run


def find_inconsistencies(report: Report, run: Run, control: Control | None) -> list[str]:
    issues = [
        f"the quote from turn {citation.turn} is not in that turn"
        for citation in (*report.evidence, *report.context)
        if not run.has_quote(citation.turn, citation.quote, citation.thread)
    ]
    if control and "failure" in (control.verdict, report.verdict) and control.verdict != report.verdict:
        issues.append(f"the verdict is {report.verdict}, but the verifier said {control.verdict}")
    if report.first_failure_turn is not None:
        issues += _order_issues(report, run, report.first_failure_turn)
    return issues


def _order_issues(report: Report, run: Run, turn: int) -> Iterator[str]:
    thread = report.first_failure_thread
    chain = [link.turn for link in report.causal_chain if link.thread == thread]
    if (thread, turn) not in run.turns:
        yield f"turn {turn} is not in the trace"
    if report.first_visible_turn is not None and report.first_visible_turn < turn:
        yield f"the first symptom (turn {report.first_visible_turn}) comes before its cause (turn {turn})"
    if any(later < earlier for earlier, later in pairwise(chain)):
        yield "the causal chain is not in order"
    if turn not in chain:
        yield f"the causal chain does not pass through turn {turn}"
    if not any((citation.thread, citation.turn) == (thread, turn) for citation in report.evidence):
        yield f"no evidence is quoted from turn {turn}"
