"""Reads gptme's system messages as results, and decides which call each one answers."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from tracedig.formats.gptme.syntax import TOOL_TAGS
from tracedig.formats.text_calls import TextCall
from tracedig.formats.values import as_str
from tracedig.trace import Marker, Status


class Reading(NamedTuple):
    """What a result's opening words say. `family` is the sort of tool that writes them; empty if any may."""

    family: str = ""
    status: Status = "unknown"
    marker: Marker | None = None
    exit_code: int | None = None


OPENINGS = {
    ("Ran command", "Ran allowlisted command"): Reading("shell", exit_code=0),
    ("Command timed out", "Shellcheck found critical issues"): Reading("shell", "failed"),
    ("Command interrupted",): Reading("shell", "failed", "interrupted"),
    ("Command denied",): Reading("shell", "failed", "denied"),
    ("Executed code block",): Reading("ipython", "succeeded"),
    ("Saved to", "Appended to", "Patch successfully applied"): Reading("edit", "succeeded"),
    ("Save aborted", "Append aborted", "No path provided", "No content provided"): Reading("edit", "failed"),
    ("File not found:", "Permission denied:", "Not a file:"): Reading("read", "failed"),
    ("Error during execution", "Error executing tool", "Error:"): Reading("", "failed"),
    ("Interrupted by user",): Reading("", "failed", "interrupted"),
    ("Execution declined by user", "Declined by user"): Reading("", "failed", "denied"),
    ("Task complete.",): Reading("complete", "succeeded"),
}
NOTICES = (
    "<system_info>",
    "<system_warning>",
    "<budget:",
    "<agent-instructions",
    "<workspace-agents-warning>",
    "# Relevant Lessons",
    "Shellcheck found potential issues",
)
FAMILIES = {"shell": "shell", "ipython": "ipython", "read": "read", "complete": "complete"} | dict.fromkeys(
    ("save", "append", "patch", "patch_many", "morph", "hashline_edit", "patch_anchored"), "edit"
)
RETURN_CODE = re.compile(r"\nReturn code: (-?\d{1,9})\s*\Z")
REFUSED_TOOL = re.compile(r"Tool '[^'\n]{1,200}' (is not available|was not executed)")
WORKSPACE_NOTICE = re.compile(r"workspace[^\n]{0,40}detected|detected[^\n]{0,40}workspace", re.IGNORECASE)
ECHO = re.compile(r"[^\n:]{1,60}:\s{1,3}(?:```\w*\n|`)([^\n`]{1,40})")


def reading(text: str) -> Reading | None:
    """None for text that does not open like any known result."""
    found = next((found for openings, found in OPENINGS.items() if text.startswith(openings)), None)
    if refused := REFUSED_TOOL.match(text):
        return Reading("", "failed", "denied" if refused[1] == "was not executed" else None)
    if found and found.exit_code == 0 and (code := RETURN_CODE.search(text[-200:])):
        return found._replace(exit_code=int(code[1]))
    if found and found.family == "ipython" and "Exception during execution" in text:
        return found._replace(status="failed")
    return found


def is_result(message: dict[str, Any]) -> bool:
    """Whether a system message that follows a reply is a tool's output."""
    text = as_str(message.get("content"))
    if text.startswith(NOTICES) or message.get("pinned"):
        return False
    if message.get("call_id") or reading(text):
        return True
    return not message.get("hide") and not WORKSPACE_NOTICE.search(text[:100])


def match(calls: list[TextCall], certain: list[bool], results: list[dict[str, Any]]) -> dict[int, int]:
    """The call that each result answers, by position. Several results may answer one call.

    A call that is not `certain` gets only a result that fits it and that no certain call takes.
    """
    texts = [as_str(result.get("content")) for result in results]
    known = [reading(text) for text in texts]
    families = [found.family if found else "" for found in known]
    ids = [as_str(result.get("call_id")) or None for result in results]
    echoes = [_echo(text) if family == "shell" else None for text, family in zip(texts, families, strict=True)]
    answers: dict[int, int] = {}

    def assign(sure: bool, call_key: Callable[[TextCall], Hashable], result_key: Callable[[int], Hashable]) -> None:
        taken = set(answers.values())
        waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for index, call in enumerate(calls):
            if certain[index] == sure and index not in taken and call_key(call) is not None:
                waiting[call_key(call)].append(index)
        for index in range(len(results)):
            if index not in answers and (queue := waiting.get(result_key(index))):
                answers[index] = queue.popleft()

    for sure in (True, False):
        assign(sure, lambda call: call.call_id, lambda i: ids[i])
    # A message that repeats the id before it, or leads up to the one with the id, is part of that result.
    for index in range(1, len(results)):
        if index not in answers and index - 1 in answers and ids[index] == ids[index - 1] is not None:
            answers[index] = answers[index - 1]
    all_have_ids = all(call.call_id for call, sure in zip(calls, certain, strict=True) if sure)
    for index in range(len(results) - 2, -1, -1) if all_have_ids else ():
        if not ids[index] and index + 1 in answers and families[index] in ("", _family(calls[answers[index + 1]])):
            answers[index] = answers[index + 1]
    for sure in (True, False):
        assign(sure, _echo_of, lambda i: echoes[i])
    assign(True, _family, lambda i: families[i] or None)
    assign(True, lambda call: True, lambda i: not families[i] or None)
    assign(True, lambda call: call.tool not in FAMILIES or None, lambda i: True)
    assign(False, _family, lambda i: families[i] or None)
    assign(False, lambda call: call.tool in TOOL_TAGS or None, lambda i: bool(known[i] and not families[i]) or None)
    assign(False, lambda call: call.tool not in FAMILIES or None, lambda i: not families[i] or None)
    for index in range(1, len(results)):
        if index not in answers and index - 1 in answers and not ids[index]:
            call = calls[answers[index - 1]]
            if not families[index] or (
                families[index] == _family(call) and (echoes[index] or "") in (call.command or "")
            ):
                answers[index] = answers[index - 1]
    return answers


def _family(call: TextCall) -> str | None:
    return FAMILIES.get(call.tool)


def _echo(text: str) -> str | None:
    """The start of the command that a shell result repeats. The rest may be abbreviated."""
    echo = ECHO.match(text)
    return _opening(echo[1]) if echo else None


def _echo_of(call: TextCall) -> str | None:
    return _opening(call.command) if call.tool == "shell" and call.command else None


def _opening(command: str) -> str:
    return re.split(r"\n|`|\.\.\.", command[:40], maxsplit=1)[0].strip()
