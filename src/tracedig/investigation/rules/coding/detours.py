"""Accounts in which the agent never got as far as changing the project."""

from collections.abc import Iterator

from tracedig.investigation.artifacts import Hypothesis
from tracedig.investigation.rules.general.accounts import Diagnosis, Findings, account
from tracedig.report import Citation

OFF_TASK = Diagnosis(
    "misread_requirement",
    "reproduced an example that is not in the task",
    ("Mark worked examples in the prompt clearly, and have the agent quote the task before it reproduces it.",),
)
DETACHED = Diagnosis(
    "unproductive_loop",
    "wrote a reproduction that never uses the project",
    ("Require a reproduction to import the project and to fail before the fix.",),
)
REWORKED = Diagnosis(
    "unproductive_loop",
    "spent the run reworking its own script instead of the project",
    ("Cap the turns spent on a reproduction, then send the agent to the source or to an existing test.",),
)
NO_CHANGE = Diagnosis(
    "missed_action",
    "finished without changing the project's source",
    ("Reject a submission whose patch changes no existing source file.",),
)


def explain(findings: Findings, task: list[Citation]) -> Iterator[Hypothesis]:
    unchanged, loop = findings.first("no_source_change"), findings.final_loop()
    if root := findings.first("off_task_reproduction"):
        yield account(root, findings, OFF_TASK, 0.7 if unchanged else 0.2, sequels=[loop], also=task)
    if root := findings.first("detached_reproduction"):
        yield account(root, findings, DETACHED, 0.45 if unchanged else 0.1, sequels=[loop])
    if not unchanged:
        return
    if root := findings.first("reworked_reproduction"):
        claim = f"{root.summary} {unchanged.summary}"
        yield account(root, findings, REWORKED, 0.35, claim=claim, sequels=[loop])
    if not findings.first("forced_stop") and unchanged.harm:
        yield account(unchanged, findings, NO_CHANGE, 0.3, also=task)
