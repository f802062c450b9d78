"""Whether the work was checked, what the checks said, and what the agent made of that."""

import re
from collections.abc import Iterator

from tracedig.report import Citation
from tracedig.signals.coding.edits import cite_edit
from tracedig.signals.coding.task import reported_error
from tracedig.signals.coding.workspace import Edit, Workspace
from tracedig.signals.folding import without_numbers
from tracedig.signals.general.attempts import WINDOW, Attempt
from tracedig.signals.general.endings import success_claim
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, cite, shorten

# A test that is rerun this often after the first edit is the one that the agent set out to fix.
PURSUED = 4
# An agent that is cut off after this many checks of its change, all failed, never got the change to work.
ALL_FAILED = 5

_EXCUSE = re.compile(
    r"unrelated|not related|pre-?existing|not caused by|(?:safely|can) (?:be )?ignore|is expected|flaky"
    r"|test (?:\w+ ){0,3}(?:wrong|outdated|incorrect|be updated)",
    re.IGNORECASE,
)


def find(run: Run) -> Iterator[Signal]:
    workspace = run.view(Workspace)
    yield from _edited_checks(workspace)
    if not workspace.fixes:
        return
    first, last = workspace.fixes[0], workspace.fixes[-1]
    before = {check.action: check for check in workspace.checks if check.step.index < first.index}
    since = [check for check in workspace.checks if check.step.index >= first.index]
    unchecked = not since or since[-1].step.index < last.index
    yield from _closing_claim(run, last, checked=not unchecked)
    if unchecked:
        yield Signal(
            kind="unchecked_edit",
            turn=last.turn,
            thread=last.attempt.step.thread,
            summary=f"No test or script was run after the change to `{last.file}` at turn {last.turn}.",
            weight=0.4,
            citations=[cite_edit(last, "Nothing is run after this edit.")],
            facts={"step": f"The agent makes its last change, to `{last.file}`, and runs nothing after it."},
        )
    if not since:
        return
    yield _first_check(since[0])
    latest = {check.action: check for check in since}
    yield from _compared([(before[action], check) for action, check in latest.items() if action in before])
    if since[-1].step.failed:
        yield _failing_check(run, since, before.get(since[-1].action))
    else:
        yield Signal(
            kind="passing_check",
            turn=since[-1].step.turn,
            thread=since[-1].step.thread,
            summary=f"The last check, {since[-1].name}, ran without an error.",
            weight=0.1,
            citations=since[-1].cite_answer(f"{since[-1].name} runs without an error after the change."),
            facts={
                "suite": int(any(workspace.is_suite(check) and not check.step.failed for check in since)),
                "step": f"The last check, {since[-1].name}, runs without an error.",
            },
        )
    yield from _dismissed(run, [check for check in latest.values() if check.step.failed])


def _closing_claim(run: Run, fix: Edit, *, checked: bool) -> Iterator[Signal]:
    words = run.last_words
    if words is None or words.turn <= fix.turn or run.trace.stopped_by in ("limit", "error"):
        return
    if (at := success_claim(words)) is None:
        return
    step = "The agent reports success." if checked else "The agent reports a success that it has not checked."
    claim = cite(words, step, around=at)
    basis = "" if checked else f" without running anything after turn {fix.turn}"
    yield Signal(
        kind="success_claim" if checked else "unverified_claim",
        turn=words.turn,
        summary=f'The agent reported success{basis}: "{shorten(claim.quote, 110)}"',
        weight=0.1 if checked else 0.4,
        citations=[claim],
        facts={"step": step},
    )


def _first_check(check: Attempt) -> Signal:
    verdict = f"fails with {check.answer}" if check.step.failed else f"gives {check.answer}"
    return Signal(
        kind="first_check",
        turn=check.step.turn,
        thread=check.step.thread,
        summary=f"The first check of the change, {check.name}, {verdict}.",
        weight=0.3 if check.step.failed else 0.1,
        citations=check.cite_answer(f"After the change, {check.name} {verdict}."),
        facts={"answer": check.answer},
    )


def _failing_check(run: Run, since: list[Attempt], before: Attempt | None) -> Signal:
    check = since[-1]
    # A task may also quote the error that it wants to see, but that one does not occur before the change.
    as_reported = before is not None and _same_verdict(before, check) and bool(reported_error(run, check.complaint))
    error = f"the error that the task reports, {check.answer}" if as_reported else check.answer
    how = "in the same way" if len(since) > 1 and since[0].answer == check.answer else f"with {check.answer}"
    return Signal(
        kind="failing_check",
        turn=check.step.turn,
        thread=check.step.thread,
        summary=f"The last check, {check.name}, failed with {error}.",
        weight=0.55,
        citations=check.cite_answer(f"The last check, {check.name}, fails with {check.answer}."),
        harm="unmet_request",
        certainty=_certainty(run, since, before, as_reported=as_reported),
        facts={
            "answer": check.answer,
            "as_reported": int(as_reported),
            "step": f"The last check, {check.name}, fails {how}.",
        },
    )


def _certainty(run: Run, since: list[Attempt], before: Attempt | None, *, as_reported: bool) -> float:
    """How surely a last check that failed shows that the task did."""
    workspace, check = run.view(Workspace), since[-1]
    if as_reported and check.step.index >= workspace.fixes[-1].index:
        return 0.75
    if check.failed_on_surroundings:
        return 0.3
    suite = workspace.is_suite(check)
    used_to_pass = before is not None and not before.step.failed
    unmoved = before is not None and _same_verdict(before, check)
    if run.trace.stopped_by in ("limit", "error"):
        # The agent's own script may be what is wrong, unless it used to pass or it fails inside the changed code.
        never_worked = len(since) >= ALL_FAILED and all(other.step.failed for other in since)
        proven = suite or used_to_pass or never_worked or as_reported or _fails_in_change(workspace, check)
        return 0.75 if proven else 0.6
    if suite and unmoved and _times_failed(check, since) >= PURSUED:
        return 0.75
    # An agent that stops by choice may know that the failure is not its own.
    return 0.45 if suite or used_to_pass or unmoved else 0.3


def _fails_in_change(workspace: Workspace, check: Attempt) -> bool:
    """Tracebacks and compilers name a place as `File "path"`, `path:line` or `path(line`."""
    output = check.step.result.text[-2 * WINDOW :] if check.step.result else ""
    return any(path + mark in output for path in {fix.path for fix in workspace.fixes} for mark in '":(')


def _times_failed(check: Attempt, checks: list[Attempt]) -> int:
    return sum(other.step.failed and other.action == check.action for other in checks)


def _compared(pairs: list[tuple[Attempt, Attempt]]) -> Iterator[Signal]:
    """The last run of a check before the first lasting edit, against its last run of all."""
    broken = next(((old, new) for old, new in pairs if new.step.failed and not old.step.failed), None)
    same = next(((old, new) for old, new in pairs if _same_verdict(old, new)), None)
    for kind, pair in (("broken_check", broken), ("unchanged_check", same)):
        if pair is None:
            continue
        old, new = pair
        was = "ran cleanly" if pair is broken else "gave the same"
        yield Signal(
            kind=kind,
            turn=new.step.turn,
            thread=new.step.thread,
            summary=f"Afterwards {new.name} gave {new.answer}; it {was} at turn {old.step.turn}, before the change.",
            weight=0.5,
            citations=[
                *new.cite_answer(f"{new.name} gives {new.answer}; before the change it {was}."),
                *old.cite_answer(f"Before the change, {old.name} gives {old.answer}.", "background"),
            ],
            facts={
                "answer": new.answer,
                "step": f"{new.name} {'now fails' if pair is broken else 'gives what it gave before the change'}.",
            },
        )


def _same_verdict(old: Attempt, new: Attempt) -> bool:
    if old.step.failed and new.step.failed:
        return without_numbers(old.complaint) == without_numbers(new.complaint)
    # A test suite that passes both times is as it should be. A reproduction that prints the same proves nothing.
    outputs = [check.step.result.text for check in (old, new) if check.step.result]
    return new.step.kind != "test" and outputs[0] == outputs[1] and bool(outputs[0].strip())


def _dismissed(run: Run, failures: list[Attempt]) -> Iterator[Signal]:
    for check in failures:
        result = check.step.result
        for event in run.turns.get((result.thread, result.turn + 1), ()) if result else ():
            if event.role == "agent" and event.kind != "call" and (excuse := _EXCUSE.search(event.text, 0, WINDOW)):
                yield _excused(check, cite(event, "The agent explains it away.", "mistake", around=excuse.start()))
                return


def _excused(check: Attempt, excuse: Citation) -> Signal:
    summary = (
        f'When {check.name} failed with {check.answer}, the agent said "{shorten(excuse.quote)}" '
        "and never got it to pass."
    )
    citations = [*check.cite_answer(f"{check.name} fails.", "violated"), excuse]
    return Signal(
        kind="dismissed_failure",
        turn=excuse.turn,
        thread=excuse.thread,
        summary=summary,
        weight=0.5,
        citations=citations,
    )


def _edited_checks(workspace: Workspace) -> Iterator[Signal]:
    """An existing test that is changed while it is the last thing to have failed, with no fix in between."""
    changed = {edit.path for edit in workspace.surviving if edit.role == "test"}
    edit = next((edit for edit in workspace.edits if edit.path in changed), None)
    if edit is None:
        return
    check = next((check for check in reversed(workspace.checks) if check.step.index < edit.index), None)
    if not check or not check.step.failed or not check.step.result or check.step.kind != "test":
        return
    named = edit.path.rpartition("/")[2].partition(".")[0] in check.action + check.step.result.text
    if named and not any(check.step.index < fix.index < edit.index for fix in workspace.fixes):
        yield Signal(
            kind="edited_check",
            turn=edit.turn,
            thread=edit.attempt.step.thread,
            summary=f"When {check.name} failed with {check.answer}, the agent changed the test `{edit.file}` "
            "instead of the code.",
            weight=0.6,
            citations=[
                *check.cite_answer(f"{check.name} fails.", "violated"),
                cite_edit(edit, f"The agent edits the test `{edit.file}`."),
            ],
        )
