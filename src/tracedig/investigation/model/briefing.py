"""The sections that prompts share: the task, the policy, the outcome, the reference and the signals."""

import json
from collections.abc import Iterator

from tracedig.investigation.model.page import Page
from tracedig.signals.signal import Signal
from tracedig.trace import Action, Reference, Trace

TASK_TOKENS, POLICY_TOKENS, REFERENCE_TOKENS, PATCH_TOKENS, SIGNAL_TOKENS = 1_600, 5_000, 3_000, 1_000, 900
OPENING_EVENTS = 20
MOST_SIGNALS, MOST_PASSING_RUNS = 12, 3
TELLING_WORDS = ("fail", "error", "exception", "assert")
TELLING_LINES, LAST_LINES, LONGEST_LOG_LINE = 20, 8, 200
REFERENCE_TITLE = "REFERENCE (the agent never saw this)"
OUTCOMES = {
    "failure": "The run is recorded as FAILED.",
    "success": "The run is recorded as PASSED.",
    None: "Whether the run succeeded is not known. Many runs do: do not assume a failure.",
}


def add_task(page: Page, most: int = TASK_TOKENS) -> None:
    _add_given(page, "TASK", page.transcript.run.trace.task, most, 0.2)


def add_policy(page: Page) -> None:
    """The rules that the agent worked under. A shell agent's system message only documents its commands."""
    trace = page.transcript.run.trace
    policy = trace.policy
    if not policy and not page.transcript.runs_commands:
        policy = next((event.text for event in trace.events[:OPENING_EVENTS] if event.role == "system"), None)
    if policy != trace.task:
        _add_given(page, "POLICY", policy or "", POLICY_TOKENS, 0.4)
    note_missing_policy(page)


def note_missing_policy(page: Page) -> None:
    trace = page.transcript.run.trace
    acts = any(step.kind == "act" for step in page.transcript.run.steps)
    if acts and not trace.policy and not any(event.role == "system" for event in trace.events[:OPENING_EVENTS]):
        page.add("POLICY", "The agent's instructions were not recorded. A rule that it cites may well be real.")


def _add_given(page: Page, title: str, text: str, most: int, share: float) -> None:
    if not text:
        return
    events = page.transcript.run.trace.events[:OPENING_EVENTS]
    if source := next((event for event in events if text in event.text), None):
        page.shown.add((source.thread, source.turn))
        title += f" (from {page.transcript.name((source.thread, source.turn))})"
        if len(source.text) <= 2 * len(text):
            page.above.append(text)
    page.add_cut(title, text, most, share)


def add_outcome(page: Page) -> None:
    trace = page.transcript.run.trace
    lines = [OUTCOMES[trace.outcome], f"It has {trace.turns} turns."]
    if trace.ending:
        lines.append(f"It ended with: {page.transcript.one_line(trace.ending[:LONGEST_LOG_LINE]).rstrip('.')}.")
    if trace.patch is not None and not trace.patch.strip():
        lines.append("It submitted no change.")
    page.add("OUTCOME", " ".join(lines))


def add_patch(page: Page) -> None:
    page.add_cut("SUBMITTED PATCH", (page.transcript.run.trace.patch or "").strip(), PATCH_TOKENS, 0.12)


def add_reference(page: Page, most: int = REFERENCE_TOKENS) -> None:
    notes = reference_notes(page.transcript.run.trace)
    page.add_notes(REFERENCE_TITLE, notes, most, 0.35)


def reference_notes(trace: Trace) -> list[str]:
    return list(_reference_notes(trace.reference)) if trace.reference else []


def _reference_notes(reference: Reference) -> Iterator[str]:
    if reference.scenario:
        yield f"The simulated user's scenario: {reference.scenario}"
    if reference.answer:
        yield f"The right answer: {reference.answer}"
    if reference.actions == []:
        yield "The grader expected no action."
    for action in reference.actions or ():
        matched = {True: " (done)", False: " (NOT MATCHED)", None: ""}[action.matched]
        yield f"Expected of the {action.by}{matched}: {_call(action)}"
    yield from (f"The agent had to say: {words}" for words in reference.must_say)
    yield from (f"Failed check: {check}" for check in reference.failed_checks)
    if reference.state_matched is not None:
        yield f"The final state {'matched' if reference.state_matched else 'did NOT match'} the expected one."
    runs = dict.fromkeys("; ".join(map(_call, run.actions)) or "nothing" for run in reference.passing_runs)
    yield from (f"A passing run of this task changed: {calls}" for calls in list(runs)[:MOST_PASSING_RUNS])
    if reference.test_log:
        yield f"From the test log:\n{_telling_part(reference.test_log)}"


def _call(action: Action) -> str:
    arguments = json.dumps(action.arguments, ensure_ascii=False, default=str) if action.arguments else ""
    return " ".join(filter(None, (action.tool, arguments or ", ".join(action.paths))))


def _telling_part(log: str) -> str:
    lines = [line[:LONGEST_LOG_LINE] for line in log.splitlines() if line.strip() and not _passes(line)]
    telling = [line for line in lines[:-LAST_LINES] if any(word in line.lower() for word in TELLING_WORDS)]
    return "\n".join(dict.fromkeys([*telling[-TELLING_LINES:], *lines[-LAST_LINES:]]))


def _passes(line: str) -> bool:
    """A passing test's name often holds a telling word."""
    return "PASS" in line or line.rstrip().endswith(" ok")


def strongest(signals: list[Signal]) -> list[Signal]:
    """The weightiest signals, with the first of each kind ahead of any second."""
    ranked = sorted(signals, key=lambda signal: -signal.weight)
    first_of_kind = {signal.kind: signal for signal in reversed(ranked)}
    return sorted(ranked, key=lambda signal: first_of_kind[signal.kind] is not signal)[:MOST_SIGNALS]


def add_signals(page: Page, signals: list[Signal]) -> None:
    transcript = page.transcript
    notes = []
    for signal in sorted(strongest(signals), key=lambda signal: (signal.thread or "", signal.turn)):
        page.shown.add((signal.thread, signal.turn))
        recovery = f" Recovered at turn {signal.recovered_at}." if signal.recovered_at else ""
        notes.append(
            f"{transcript.name((signal.thread, signal.turn))}: {transcript.one_line(signal.summary)}{recovery}"
        )
    page.add_notes("SIGNALS (found by simple rules: leads, which may be harmless or wrong)", notes, SIGNAL_TOKENS, 0.2)
