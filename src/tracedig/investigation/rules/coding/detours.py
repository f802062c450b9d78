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
WORKED_AROUND = Diagnosis(
    "wrong_file_or_location",
    "reproduced the error and then changed its own script instead of the project",
    ("Once the reported error is reproduced, freeze the script and send the agent to the last frame of the error.",),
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
        # A loop of edits and reruns is only the tail of the struggle with a script that never ran.
        ends_in_it = root.facts["never_ran"] and loop is not None and loop.facts["manner"] == "edit_and_rerun"
        yield account(root, findings, REWORKED, 0.5 if ends_in_it else 0.35, sequels=[loop])
    if root := findings.first("worked_around_reproduction"):
        yield account(root, findings, WORKED_AROUND, 0.55, sequels=[loop])
    if not findings.first("forced_stop") and unchanged.harm:
        yield account(unchanged, findings, NO_CHANGE, 0.3, also=task)
