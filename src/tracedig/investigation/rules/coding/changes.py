"""Accounts in which a change to the project is at fault."""

from collections.abc import Iterator

from tracedig.investigation.artifacts import Hypothesis
from tracedig.investigation.rules.general.accounts import CLAIMS, Diagnosis, Findings, account
from tracedig.report import Citation
from tracedig.signals.signal import Signal

GATE_ON_TESTS = "Run the project's own tests for the changed files before accepting a submission."
UNTESTED = Diagnosis(
    "wrong_fix",
    "left in a change that no test of the project had checked",
    (GATE_ON_TESTS, "Have the agent list the cases that the task names and check each one after its last edit."),
)
SAME_ERROR = Diagnosis(
    "wrong_fix",
    "left in a change under which the reported error still occurs",
    ("Require the task's own example to run without its error before accepting a submission.",),
)
NAMED_ELSEWHERE = Diagnosis(
    "wrong_file_or_location",
    "changed a different file from the one that the task names",
    ("Have the agent rule out the code that the task names before it may edit another file.",),
)
UNFIXED = Diagnosis(
    "wrong_fix",
    "submitted a change that does not give the behaviour that the grader tests",
    ("Have the agent turn each behaviour that the task asks for into a test, and see it fail and then pass.",),
)
# What the grader's tests say is wrong, by fault. These outrank the agent's own checks.
GRAVE_FAULTS = {
    "not_applied": Diagnosis(
        "wrong_fix",
        "submitted a patch that does not apply",
        ("Apply the patch to a clean checkout before accepting it, and leave generated files out of it.",),
    ),
    "broke_loading": Diagnosis(
        "wrong_fix",
        "left an error in a changed file that stops the tests from loading",
        ("Import or compile every changed file after each edit, and undo an edit that fails this.", GATE_ON_TESTS),
    ),
    "regressed": Diagnosis("wrong_fix", "broke tests that passed before its change", (GATE_ON_TESTS,)),
    "nearly_all": Diagnosis("wrong_fix", "submitted a change under which nearly every test fails", (GATE_ON_TESTS,)),
    "same_error": SAME_ERROR,
}
FAULTS = {
    "lacking": Diagnosis(
        "incomplete_patch",
        "submitted code that lacks a name or parameter that the grader's tests use",
        ("Have the agent use the task's exact names. If the task does not give this one, add it to the task.",),
    ),
    "crashed": Diagnosis(
        "wrong_fix",
        "submitted a change under which the grader's tests raise an error",
        (GATE_ON_TESTS, "Have the agent run the changed code on each kind of input that its callers pass."),
    ),
    "not_loaded": Diagnosis(
        "wrong_fix",
        "submitted a patch with which the grader's tests did not load",
        ("Load the grader's tests with a known good patch: if that fails too, the fault is the environment's.",),
    ),
    "unfixed": UNFIXED,
}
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
    verdict, passed = findings.first(*VERDICTS, "unchecked_edit"), findings.first("passing_check")
    hidden, claimed = findings.first("failed_hidden_tests"), findings.first(*CLAIMS)
    misplaced = _misplaced(findings)
    diagnosis = _diagnosis(findings, verdict, hidden)
    if misplaced:
        advice = (*NAMED_ELSEWHERE.interventions, str(misplaced.facts["advice"]))
        diagnosis = NAMED_ELSEWHERE._replace(interventions=advice)
    reason = misplaced or verdict
    outcome = hidden or (verdict if misplaced else None) or claimed
    checks = [findings.first("first_check"), findings.first("edited_check")]
    sequels = [*edits[:2], *checks, findings.final_loop(), claimed, verdict, findings.first("submission"), passed]
    against = passed.citations if passed and passed.facts["suite"] and not verdict else []
    decision = findings.first("decision")
    for root, chance in _roots(edits, decision):
        also = misplaced.citations[:1] if misplaced else task
        yield account(
            root,
            findings,
            diagnosis,
            chance,
            claim=f"{root.summary} {reason.summary if reason else _why_checks_missed_it(findings)}",
            consequence=outcome.summary if outcome else None,
            sequels=sequels,
            also=[*also, *decision.citations] if decision and root is edits[0] else also,
            against=against,
        )


def _roots(edits: list[Signal], decision: Signal | None) -> list[tuple[Signal, float]]:
    """An edit is the likelier root, unless it only carries out a reading of the task that was argued out before."""
    argued = decision is not None and decision.facts.get("on_the_task")
    score = 0.25 if argued else 0.35 if decision else 0.65 if len(edits) == 1 else 0.5
    roots = [(edit, score / (1 + 2 * place)) for place, edit in enumerate(edits[:3])]
    return [*roots, (decision, 0.35 if argued else 0.2)] if decision else roots


def _misplaced(findings: Findings) -> Signal | None:
    """A bare file or function name may only say where the fault shows, so the change must also have had no effect."""
    named = findings.first("other_file_than_named")
    if named is None or findings.first("other_file_than_passing_runs"):
        return None
    return named if named.facts["exact"] or findings.first("unchanged_check") else None


def _diagnosis(findings: Findings, verdict: Signal | None, hidden: Signal | None) -> Diagnosis:
    fault, kind = str(hidden.facts["fault"]) if hidden else "", verdict.kind if verdict else ""
    if fault in GRAVE_FAULTS and kind != "other_file_than_passing_runs":
        return GRAVE_FAULTS[fault]
    failing, passed = findings.first("failing_check"), findings.first("passing_check")
    if kind in ("unchanged_check", "failing_check") and failing and failing.facts["as_reported"]:
        return SAME_ERROR
    covered = passed is not None and passed.facts["suite"] and not verdict
    return VERDICTS.get(kind) or FAULTS.get(fault) or (PASSED_TESTS if covered else UNTESTED)


def _why_checks_missed_it(findings: Findings) -> str:
    passed = findings.first("passing_check")
    if passed and passed.facts["suite"]:
        return "The tests that it ran afterwards passed, so they do not cover whatever is wrong."
    return "No run of the project's own tests passed after it."
