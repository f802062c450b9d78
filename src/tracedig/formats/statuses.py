"""Decides whether a call failed: by the source's flag, else by the exit code, else by the text of its result."""

import re
from functools import cache
from typing import Any

from tracedig.formats.effects import Effect
from tracedig.trace import Event, Status

_EDGE = 300
_WINDOW = 4000
_USAGE = ("usage: ", "Usage: ")
_EXIT_CODE = r"(?:exit[ _]?(?:code|status)|return[ _]?code|exited with(?: exit)? code)\"?[:=> ]{1,3}(-?\d{1,3})\b"
_LEADING_EXIT_CODE = re.compile(rf"[\s<{{\[\"]{{0,8}}(?:process |command )?{_EXIT_CODE}", re.I)
_TRAILING_EXIT_CODE = re.compile(rf"[\[(]?(?:(?:the )?(?:command|process) (?:\w+ with )?)?{_EXIT_CODE}[.\])]*", re.I)
# How a tool or its harness begins a refusal.
_REFUSAL = re.compile(
    r"""\s*(?:
      "?(?:(?:[A-Z]\w{0,20}\ )?[\w.]{0,60}(?:Error|Exception)|error|ERROR|fatal|FATAL|Failed|FAILED)(?::|\ -|\(|!|\s*$)
    | [A-Z]\w{0,20}\ error(?::|\ -\d) | \[(?:ERROR|Error|error)\] | \([\w.]{1,60}Error\)
    | (?:Error|Failed|Unable|Could\ not|Cannot)\ (?:to|in|during|executing|calling|running|while|when|find|open|read)\b
    | <tool_use_error> | <error> | An\ (?:unexpected\ )?error\ (?:has\ )?occurred
    | \{\s*["'](?:error["']:\s*(?!null|None|false|False|0[,}]|""|''|\[\]|\{\}|\s)|status["']:\s*["'](?:error|fail)
                |(?:success|ok)["']:\s*[Ff]alse)
    | (?:File|Directory|Path|Tool|Command)\ (?:\S{1,300}\ )?(?:not\ found|does\ not\ exist|is\ not\ available)
    | No\ such\ file | Permission\ denied | Unknown\ (?:tool|action|command|function) | Invalid\ (?:\w+\ )?\w+[:.!]
    | Your\ proposed\ edit\ has\ introduced | No\ file\ open | No\ replacement\ was\ performed
    | EXECUTION\ (?:TIMED\ OUT|FAILED) | COMMAND\ FAILED | Command\ (?:timed\ out|failed)
    | The\ (?:last\ )?command\ [^\n]{0,200}?(?:timed\ out|was\ cancelled)
    | apply_patch\ verification\ failed
    )""",
    re.VERBOSE,
)
# A program's own complaint, as opposed to the content that it was asked to show.
_COMPLAINT = re.compile(
    r"\s*(?:fatal: |EXECUTION (?:TIMED OUT|FAILED)|[\w./-]{1,60}: [^\n]{0,250}?"
    r"(?:No such file|command not found|Permission denied|Is a directory|cannot |can't |invalid |syntax error"
    r"|unterminated|unknown (?:option|command)))"
)
_FAILURE_LINES = (
    r"^Traceback \(most recent call last\):",
    r"^[\w.]*(Error|Exception): ",
    r"^(ERROR|FATAL|fatal|error|panic)(\[\w+\])?: ",
    r"^[\w./ -]+: (line \d+: |\d+: )?.*(command not found|: not found|No such file or directory|Permission denied)",
    r"^[\w./ -]+: (line \d+: )?(error: |syntax error|No module named )",
    r"^\S+:\d+(:\d+)?: (fatal )?error\b",
    r"^\S+\(\d+,\d+\): error ",
    r"^(FAILED|FAIL|--- FAIL:)( |\t|:|\r?$)",
    r"^(=+ |Tests?: +)?(\d+ \w+, )*[1-9]\d* (failed|errors?|failing)\b",
    r"^\d+ (examples?|tests?|runs?), (\d+ \w+, )*[1-9]\d* (failures?|errors?)\b",
    r"^(\[\w+\] BUILD FAILURE|Failed! +- Failed: |Build FAILED\.|FAILURES!)",
    r"^\S+:\d+:in .*\([\w:]*(Error|Exception)\)\r?$",
    r"^Found [1-9]\d* errors?\b",
    r"^(test result: FAILED|npm (ERR!|error) |make(\[\d+\])?: \*\*\* |Segmentation fault|BUILD FAIL)",
)
_PASSING_LINES = (
    r"^(=+ |Tests?: +)?\d+ (passed|passing)\b",
    r"^(OK\b|ok\s|test result: ok|All checks passed|Success: )",
)
# These tools report trouble in their reply, so any other reply means that they worked.
_PLAIN_KINDS = ("read", "search", "edit", "act", "plan", "think", "escalate")


def settle(result: Event, call: Event | None, effect: Effect | None) -> None:
    """Set `status`, and `exit_code` where the text gives one."""
    is_command = call is None or call.command is not None
    if result.exit_code is None and is_command and result.status != "succeeded":
        result.exit_code = _stated_exit_code(result.text)
    if result.exit_code == 1 and effect and effect.answers_by_status and not _went_wrong(result.text, effect):
        result.status = "succeeded"
    elif result.status != "unknown":
        return
    elif result.exit_code is None or result.exit_code == -1:
        result.status = _from_text(result.text, call, effect)
    elif result.exit_code or (effect and effect.status_hidden and _from_lines(result.text) == "failed"):
        result.status = "failed"
    else:
        result.status = "succeeded"


def _went_wrong(text: str, effect: Effect) -> bool:
    """Status 1 at the end of `cd x && grep y` may be that of an earlier step."""
    if effect.kind in ("read", "search"):
        return any(_COMPLAINT.match(line) for line in text[:_EDGE].splitlines()[:4])
    return _from_lines(text) == "failed"


def _stated_exit_code(text: str) -> int | None:
    found = _LEADING_EXIT_CODE.match(text) or _TRAILING_EXIT_CODE.fullmatch(text[-80:].rstrip().rpartition("\n")[2])
    return int(found[1]) if found else None


def _from_text(text: str, call: Event | None, effect: Effect | None) -> Status:
    if call is None or call.tool_kind not in _PLAIN_KINDS:
        return _from_output(text, call)
    start = text[:_EDGE]
    if call.command is None:
        failed = bool(_REFUSAL.match(start)) or (not call.paths and start.startswith("Traceback (most recent"))
    elif not (effect and effect.from_shell):
        failed = bool(_REFUSAL.match(start)) or start.startswith(_USAGE)
    else:
        # What `cat` or `grep` shows may be full of errors that are not its own.
        failed = bool(_COMPLAINT.match(start)) or (call.tool_kind == "edit" and _from_output(text, call) == "failed")
    return "failed" if failed else "succeeded"


def _from_output(text: str, call: Event | None) -> Status:
    """For a program, whose silence proves nothing."""
    start = text[:_EDGE]
    if _REFUSAL.match(start):
        return "failed"
    if call is None:
        return _from_lines(text)
    if call.command and start.lstrip().startswith(_USAGE) and "help" not in call.command and " -h" not in call.command:
        return "failed"
    return _from_lines(text) if call.command or call.tool_kind in ("run", "test") else "unknown"


def _from_lines(text: str) -> Status:
    """Errors and verdicts come at the start or the end of output, so the middle of a long one is not searched."""
    if len(text) > 2 * _WINDOW:
        text = f"{text[:_WINDOW]}\n...{text[-_WINDOW:]}"
    matched = _line_patterns().Match(text.encode(errors="replace"))
    if not matched:
        return "unknown"
    return "failed" if min(matched) < len(_FAILURE_LINES) else "succeeded"


@cache
def _line_patterns() -> Any:
    import re2

    patterns = re2.Set.SearchSet()
    for pattern in (*_FAILURE_LINES, *_PASSING_LINES):
        patterns.Add(f"(?m){pattern}")
    patterns.Compile()
    return patterns
