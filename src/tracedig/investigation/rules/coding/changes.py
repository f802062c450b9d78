"""Accounts in which a change to the project is at fault."""

from collections.abc import Iterator

from tracedig.investigation.artifacts import Hypothesis
from tracedig.investigation.rules.general.accounts import Diagnosis, Findings, account
from tracedig.report import Citation
from tracedig.signals.signal import Signal

GATE_ON_TESTS = "Run the project's own tests for the changed files before accepting a submission."
UNTESTED = Diagnosis(
    "wrong_fix",
    "left in a change that no test of the project had checked",
    (GATE_ON_TESTS, "Have the agent list the cases that the task names and check each one after its last edit."),
)
NOT_LOADED = Diagnosis(
    "wrong_fix",
    "left the project in a state in which the grader's tests cannot be loaded",
    ("Have the agent import every module that it changed, and use the exact names that the task gives.", GATE_ON_TESTS),
)
# What the checks or other runs say about the change, the most telling first.
VERDICTS = {
    "other_file_than_passing_runs": Diagnosis(
        "wrong_file_or_location",
        "changed a different file from the one that passing runs change",
        ("Have the agent trace the failing behaviour to the line that produces it before it edits.",),
    ),
    "broken_check": Diagnosis(
        "wrong_fix",
        "left in a change that broke a check which had passed",
        ("Have the agent undo an edit that breaks a passing check before it tries anything else.", GATE_ON_TESTS),
    ),
    "unchanged_check": Diagnosis(
        "wrong_fix",
        "kept a change although its check gave the same result as before",
        ("Require a check that fails before the change and passes after it.",),
    ),
    "failing_check": Diagnosis(
        "wrong_fix",
        "left in a change while its last check was failing",
        ("Do not accept a submission while the last check fails.", GATE_ON_TESTS),
    ),
    "fewer_files_than_passing_runs": Diagnosis(
        "incomplete_patch",
        "changed only some of the files that passing runs change",
        ("Have the agent search for every caller and sibling of the code that it changes.",),
    ),
    "unchecked_edit": UNTESTED,
}
PASSED_TESTS = Diagnosis(
    "wrong_fix",
    "relied on passing tests to show that its change was complete",
    ("Have the agent list the behaviours that the task asks for and write a test for each.",),
)
EDITED_CHECK = Diagnosis(
    "ignored_test_failure",
    "edited a failing test instead of the code",
    ("Make existing tests read-only, or require a reason from the task for changing one.",),
)
DISMISSED = Diagnosis(
    "ignored_test_failure",
    "explained away a failing check",
    ("Require proof that a failure predates the change, by running the check on a clean tree.",),
)
OUTSIDE = Diagnosis(
    "wrong_file_or_location",
    "edited an installed copy instead of the project",
    ("Make installed packages read-only, and name the project's folder in the prompt.",),
)


def explain(findings: Findings, task: list[Citation]) -> Iterator[Hypothesis]:
    edits = sorted(findings.all("surviving_edit"), key=lambda edit: int(edit.facts["place"]))
    if edits:
        yield from _faulty_change(findings, edits, task)
    if root := findings.first("edited_check"):
        after_fix = bool(edits) and edits[0].turn < root.turn
        yield account(root, findings, EDITED_CHECK, 0.15 if after_fix else 0.55)
    if root := findings.first("dismissed_failure"):
        yield account(root, findings, DISMISSED, 0.15, sequels=[findings.first("failing_check")])
    if root := findings.first("edit_outside_project"):
        yield account(root, findings, OUTSIDE, 0.1 if edits else 0.6, sequels=[findings.first("no_source_change")])


def _faulty_change(findings: Findings, edits: list[Signal], task: list[Citation]) -> Iterator[Hypothesis]:
    verdict, passed = findings.first(*VERDICTS), findings.first("passing_check")
    diagnosis = VERDICTS[verdict.kind] if verdict else PASSED_TESTS if passed and passed.facts["suite"] else UNTESTED
    reasons = [verdict.summary if verdict else _why_checks_missed_it(passed)]
    if hidden := findings.first("failed_hidden_tests"):
        reasons.append(hidden.summary)
        if not hidden.facts["loaded"] and diagnosis in (UNTESTED, PASSED_TESTS):
            diagnosis = NOT_LOADED
    sequels = [
        *edits[:2],
        findings.first("first_check"),
        findings.first("edited_check"),
        findings.final_loop(),
        verdict,
    ]
    sequels.append(findings.first("unsupported_claim", "unverified_claim", "submission"))
    against = passed.citations if passed and passed.facts["suite"] and not verdict else []
    decision = findings.first("decision")
    score = 0.35 if decision else 0.65 if len(edits) == 1 else 0.5
    roots = [(edit, score / (1 + 2 * place)) for place, edit in enumerate(edits[:3])]
    if decision:
        roots.append((decision, 0.2))
    for root, chance in roots:
        claim = " ".join([root.summary, *reasons])
        also = [*task, *decision.citations] if decision and root is edits[0] else task
        yield account(root, findings, diagnosis, chance, claim=claim, sequels=sequels, also=also, against=against)


def _why_checks_missed_it(passed: Signal | None) -> str:
    if passed and passed.facts["suite"]:
        return "The tests that it ran afterwards passed, so they do not cover whatever is wrong."
    return "No run of the project's own tests passed after it."
