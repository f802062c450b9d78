"""Accounts for runs that work on files."""

from collections.abc import Iterator

from tracedig.investigation.artifacts import Hypothesis
from tracedig.investigation.rules.coding import changes, detours
from tracedig.investigation.rules.general.accounts import Findings
from tracedig.report import Citation
from tracedig.signals.coding.task import request_of
from tracedig.signals.coding.workspace import Workspace
from tracedig.signals.general.endings import converses
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, cite

# A request is often wrapped in a preamble, which ends with a heading or a tag on a line of its own.
PREAMBLE = 400


def explain(run: Run, signals: list[Signal]) -> Iterator[Hypothesis]:
    if run.view(Workspace).works_on_files and not run.view(converses):
        findings, task = Findings(signals), _request(run)
        yield from changes.explain(findings, task)
        yield from detours.explain(findings, task)


def _request(run: Run) -> list[Citation]:
    opening = run.trace.task[:PREAMBLE]
    event = run.view(request_of)
    if event is None or not opening.strip():
        return []
    lines = opening.split("\n")
    headings = [place for place, line in enumerate(lines[:2]) if line.rstrip().endswith((":", ">"))]
    request = next((line for line in lines[headings[-1] + 1 if headings else 0 :] if line.strip()), opening)
    return [cite(event, "The task is set.", "violated", around=request)]
