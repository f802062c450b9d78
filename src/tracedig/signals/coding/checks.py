"""Whether the work was checked, what the checks said, and what the agent made of that."""

import re
from collections.abc import Iterator

from tracedig.report import Citation
from tracedig.signals.coding.edits import cite_edit
from tracedig.signals.coding.workspace import Edit, Workspace
from tracedig.signals.folding import without_numbers
from tracedig.signals.general.attempts import WINDOW, Attempt
from tracedig.signals.general.endings import success_claim
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, cite, shorten

# A test that is rerun this often after the first edit is the one that the agent set out to fix.
PURSUED = 4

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
    if not since or since[-1].step.index < last.index:
        yield Signal(
            kind="unchecked_edit",
            turn=last.turn,
            thread=last.attempt.step.thread,
            summary=f"No test or script was run after the change to `{last.path}` at turn {last.turn}.",
            weight=0.4,
            citations=[cite_edit(last, "Nothing is run after this edit.")],
        )
        yield from _unverified_claim(run, last)
    if not since:
        return
    yield _first_check(since[0])
    latest = {check.action: check for check in since}
    yield from _compared(first, [(before[action], check) for action, check in latest.items() if action in before])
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
            facts={"suite": int(any(workspace.is_suite(check) and not check.step.failed for check in since))},
        )
    yield from _dismissed(run, [check for check in latest.values() if check.step.failed])


def _unverified_claim(run: Run, fix: Edit) -> Iterator[Signal]:
    words = run.last_words
    if words is None or words.turn <= fix.turn or (at := success_claim(words)) is None:
        return
    claim = cite(words, "The agent reports a success that it has not checked.", around=at)
    yield Signal(
        kind="unverified_claim",
        turn=words.turn,
        summary=f'The agent reported "{shorten(claim.quote)}" without running anything after turn {fix.turn}.',
        weight=0.4,
        citations=[claim],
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
    )


def _failing_check(run: Run, since: list[Attempt], before: Attempt | None) -> Signal:
    workspace, check = run.view(Workspace), since[-1]
    suite = workspace.is_suite(check)
    if run.trace.stopped_by in ("limit", "error"):
        # The agent's own script may be what is wrong, unless it used to pass or it fails inside the changed code.
        output = check.step.result.text[-2 * WINDOW :] if check.step.result else ""
        # Tracebacks and compilers name a place as `File "path"` or `path:line`.
        in_change = any(f'{fix.path}"' in output or f"{fix.path}:" in output for fix in workspace.fixes)
        certainty = 0.75 if suite or in_change or (before and not before.step.failed) else 0.6
    elif suite and before and _same_verdict(before, check) and _times_failed(check, since) >= PURSUED:
        certainty = 0.75
    else:
        # An agent that stops by choice may know that the failure is not its own.
        certainty = 0.45 if suite or before else 0.3
    return Signal(
        kind="failing_check",
        turn=check.step.turn,
        thread=check.step.thread,
        summary=f"The last check, {check.name}, still failed with {check.answer}.",
        weight=0.55,
        citations=check.cite_answer(f"The last check, {check.name}, fails with {check.answer}."),
        harm="unmet_request",
        certainty=certainty,
    )


def _times_failed(check: Attempt, checks: list[Attempt]) -> int:
    return sum(other.step.failed and other.action == check.action for other in checks)


def _compared(fix: Edit, pairs: list[tuple[Attempt, Attempt]]) -> Iterator[Signal]:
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
            summary=f"After the change to `{fix.path}`, {new.name} gave {new.answer}; "
            f"it {was} at turn {old.step.turn}, before the change.",
            weight=0.5,
            citations=[
                *new.cite_answer(f"{new.name} gives {new.answer}; before the change it {was}."),
                *old.cite_answer("This is its result before the change.", "background"),
            ],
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
            summary=f"When {check.name} failed with {check.answer}, the agent changed the test `{edit.path}` "
            "instead of the code.",
            weight=0.6,
            citations=[
                *check.cite_answer(f"{check.name} fails.", "violated"),
                cite_edit(edit, f"The agent edits the test `{edit.path}`."),
            ],
        )
