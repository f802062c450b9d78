"""Names each error so that other runs can share the name, and tells what the agent did about it."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence

from msgspec import Struct

from tracedig.fleet.calls import content, excerpt, program
from tracedig.fleet.patterns import threads_of
from tracedig.fleet.patterns.occurrence import Result, informed_by, result_of
from tracedig.fleet.patterns.retries import next_try
from tracedig.signals.run import Step
from tracedig.trace import Trace

WITHIN_CALLS = 6
NAME_LENGTH = 90
_EDGE, _LINE = 4000, 300
_EXCEPTION = re.compile(r"^(?:E +|- E\d+ )?(?:\w+\.)*(\w+(?:Error|Exception)\b.*)")
_FAILED_TESTS = re.compile(r"\b[1-9]\d* failed\b|^FAILED\b")
_COMPLAINT = re.compile(r"(?i)error|fail|fatal|not found|no such|denied|cannot|can't|invalid|unknown|timed out")
# Quoted text, and any word with a digit or the shape of a path or an identifier.
_PARTICULAR = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|`[^`]*`|(?<![^\s(])[^\s(]*(?:[\d/]|\w[._]\w)[^\s:,)]*""")
_MISSING_FILE = re.compile(r"(?i)\b(file|directory) \w+(?= not found)")


class Recovery(Struct):
    """A failed call, what was tried next, and how the next try at the same thing went."""

    error: str
    response: str
    result: Result
    trace_id: str
    turn: int
    thread: str | None


def find_recoveries(trace: Trace) -> Iterator[Recovery]:
    for name, thread in threads_of(trace).items():
        user_turns = [event.turn for event in thread.events if event.role == "user"]
        for place, step in enumerate(thread.steps):
            if step.failed and step.result:
                following = [s for s in thread.steps[place + 1 : place + 1 + WITHIN_CALLS] if informed_by(s, step)]
                response, result = _response(step, following, user_turns)
                yield Recovery(error_name(step.result.text), response, result, trace.trace_id, step.turn, name)


def error_name(output: str) -> str:
    """The line that says what went wrong, without the names, paths and numbers of this one case."""
    edges = output if len(output) <= 2 * _EDGE else f"{output[:_EDGE]}\n{output[-_EDGE:]}"
    lines = [line for raw in edges.splitlines() if (line := raw.strip()[:_LINE])]
    if any(_FAILED_TESTS.search(line) for line in lines):
        return "tests failed"
    exceptions = (found[1] for line in reversed(lines) if (found := _EXCEPTION.match(line)))
    message = next(exceptions, None) or next(filter(_COMPLAINT.search, lines), None)
    if message is None:
        return "failed with no error message"
    return excerpt(_MISSING_FILE.sub(r"\1 …", _PARTICULAR.sub("…", message)).partition(". ")[0], NAME_LENGTH)


def _response(failed: Step, following: Sequence[Step], user_turns: Sequence[int]) -> tuple[str, Result]:
    if not following:
        return "made no further call", "unknown"
    again = next_try(failed, following) or _sibling_tool(failed, following[0])
    if again is None:
        escalated = following[0].kind == "escalate"
        return "turned to a person" if escalated else "moved on to something else", "unknown"
    same = content(again.call) == content(failed.call)
    between = [step for step in following if step.index < again.index and not step.failed]
    retried = "repeated the call" if same else "changed the input"
    if not same and program(again.call) != program(failed.call):
        retried = "used another tool"
    user_spoke = bisect(user_turns, failed.turn) < bisect(user_turns, again.turn)
    preparation = "heard from the user" if user_spoke else _preparation(between)
    return f"{preparation}, then {retried}" if preparation else retried, result_of(again)


def _sibling_tool(failed: Step, later: Step) -> Step | None:
    """A tool whose name begins with the same two words, as `find_member_by_name` after `find_member_by_email`."""
    first, second = ((step.call.tool or "").rpartition("__")[2].split("_") for step in (failed, later))
    return later if first != second and len(first) > 2 and first[:2] == second[:2] else None


def _preparation(steps: Sequence[Step]) -> str | None:
    kinds = {step.kind for step in steps} - {"think", "plan"}
    if "revert" in kinds:
        return "undid a change"
    if "edit" in kinds:
        return "edited a file"
    if "wait" in kinds:
        return "waited"
    if kinds - {"read", "search", "browse"}:
        return "ran something else"
    return "looked around" if kinds else None
