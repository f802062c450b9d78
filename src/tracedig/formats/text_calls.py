"""Calls and results that are written inside message text: Hermes, function tags, Qwen XML, invoke tags and ReAct."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tracedig.formats.values import as_dict, as_str, decoded, first


class TextCall(NamedTuple):
    """A call that fills `text[start:end]`."""

    start: int
    end: int
    tool: str
    arguments: Any
    call_id: str | None = None
    command: str | None = None
    expects_result: bool = True


class TextResult(NamedTuple):
    text: str
    tool: str | None = None


OPENER = re.compile(
    r"(?P<wrapper><tool_call>\s{0,40}|<function_calls>\s{0,40})?"
    r"(?:<function=(?P<function>[\w.:/-]{1,200})>|<invoke name=\"(?P<invoke>[\w.:/-]{1,200})\">)"
    r"|(?P<hermes><tool_call>)\s{0,40}(?:```(?:json)?\s{0,40})?(?:\[\s{0,40})?(?=\{)"
    r"|^ {0,4}Action(?: \d{1,6})?: {0,4}(?:"
    r"(?P<bracketed>[\w.-]{1,100}(?: [A-Z]\w{0,30})?)\[(?=[^\n]*\])"
    r"|(?P<named>[^\n]{1,100})\n\s{0,8}Action(?: \d{1,6})? Input: {0,4}"
    r"|(?P<blob>)\s{0,8}(?:```(?:json)?\s{0,8})?(?=\{))",
    re.MULTILINE,
)
PARAMETER = re.compile(r"\s*<parameter(?:=| name=\")([^<>\"\n]{1,200})\"?>")
CLOSERS = re.compile(r"(?:\s*(?:</function_calls>|</function>?|</invoke>|</tool_call>)){0,3}")
NEXT_OBJECT = re.compile(r"\s{0,40},?\s{0,40}(?=\{\s{0,40}[\"'](?:name|arguments)[\"'])")
PAYLOAD_END = re.compile(r"(?:\s{0,40}\]?\s{0,40}(?:```\s{0,40})?(?=</tool_call>|\Z))?")
# Where the model forgot to close a parameter, the next tag at the start of a line ends it.
PARAMETER_END = re.compile(r"</parameter>|\n(?=<parameter=|</function>\s{0,40}(?:</tool_call>|<function=))")
FENCE_END = re.compile(r"(?:\s*```)?")
REACT_LABEL = re.compile(r"^(?:Question|Thought|Action|Observation|Final Answer)(?: \d{1,6})?:", re.MULTILINE)
JSON_TOKEN = re.compile(r"\\.|[{}\"']|\n<tool_call>", re.DOTALL)
NAME_FIELD = re.compile(r"[\"']name[\"']\s{0,8}:\s{0,8}[\"']([^\"'\n]{1,200})")
RESULT_LABEL = re.compile(
    r"\s*(?:EXECUTION RESULT of \[([^\]\n]{1,200})\]:?|OBSERVATION:|Observation(?: \d{1,6})?:) ?\n?"
)


def find_calls(text: str) -> Iterator[TextCall]:
    """The calls in an assistant's text, in order. Never use it on a prompt: prompts hold worked examples."""
    if "<" not in text and "Action" not in text:
        return
    position = 0
    while opener := OPENER.search(text, position):
        if opener["function"] or opener["invoke"]:
            call = _tagged_call(text, opener)
        elif opener["hermes"]:
            *earlier, call = _hermes_calls(text, opener)
            yield from earlier
        else:
            call = _react_call(text, opener)
        position = max(call.end, opener.end())
        if call.tool:
            yield call


def find_results(text: str) -> list[TextResult]:
    """The results in a message that starts as a result does; none for any other message."""
    if text.lstrip().startswith("<tool_response>"):
        pieces = text.split("<tool_response>")[1:]
        return [TextResult(piece.partition("</tool_response>")[0].strip("\n")) for piece in pieces]
    if label := RESULT_LABEL.match(text):
        return [TextResult(text[label.end() :], label[1])]
    return []


def react_messages(text: str) -> list[dict[str, str]]:
    """A whole ReAct run, written as one string, cut into chat messages; none if the text is something else."""
    labels = list(REACT_LABEL.finditer(text))
    if not {"Acti", "Obse"} <= {label[0][:4] for label in labels}:
        return []
    cuts = [(0, "user")]
    for label in labels:
        role = {"Ques": "user", "Obse": "tool"}.get(label[0][:4], "assistant")
        if role != cuts[-1][1] or role == "tool":
            cuts.append((label.start(), role))
    ends = [start for start, _ in cuts[1:]] + [len(text)]
    pieces = [(role, text[start:end].strip()) for (start, role), end in zip(cuts, ends, strict=True)]
    return [{"role": role, "content": piece} for role, piece in pieces if piece]


def object_end(text: str, start: int, limit: int) -> int:
    """Where the JSON object or Python dict that opens at `start` ends; if unclosed, at `limit` or the next call."""
    depth, quote = 0, ""
    for token in JSON_TOKEN.finditer(text, start, limit):
        mark = token[0]
        if mark[0] == "\n":
            return token.start()
        if quote:
            quote = "" if mark == quote else quote
        elif mark in ('"', "'"):
            quote = mark
        elif mark in ("{", "}"):
            depth += 1 if mark == "{" else -1
            if not depth:
                return token.end()
    return limit


def _find(text: str, needle: str, start: int) -> int:
    found = text.find(needle, start)
    return found if found >= 0 else len(text)


def _after(pattern: re.Pattern[str], text: str, position: int) -> int:
    return found.end() if (found := pattern.match(text, position)) else position


def _tagged_call(text: str, opener: re.Match[str]) -> TextCall:
    arguments: Any = {}
    position = opener.end()
    while parameter := PARAMETER.match(text, position):
        closer = PARAMETER_END.search(text, parameter.end())
        end, position = closer.span() if closer else (len(text), len(text))
        value = text[parameter.end() : end]
        arguments[parameter[1]] = _without_end_newlines(value if closer else value.partition("</function")[0])
    if not arguments and text.startswith("{", position):
        end = object_end(text, position, len(text))
        arguments, position = decoded(text[position:end]), end
    return TextCall(opener.start(), _after(CLOSERS, text, position), opener["function"] or opener["invoke"], arguments)


def _without_end_newlines(value: str) -> str:
    newline = "\r\n" if value.startswith("\r\n") else "\n"
    return value.removeprefix(newline).removesuffix(newline)


def _hermes_calls(text: str, opener: re.Match[str]) -> Iterator[TextCall]:
    """One pair of tags may hold several objects, as a list or one after another."""
    start, brace = opener.span()
    while True:
        end = object_end(text, brace, len(text))
        tool, arguments = _hermes_payload(text[brace:end])
        if not (following := NEXT_OBJECT.match(text, end)):
            yield TextCall(start, _after(CLOSERS, text, _after(PAYLOAD_END, text, end)), tool, arguments)
            return
        yield TextCall(start, following.end(), tool, arguments)
        start = brace = following.end()


def _hermes_payload(payload: str) -> tuple[str, Any]:
    if fields := as_dict(decoded(payload)):
        return as_str(fields.get("name")) or "unknown", decoded(first(fields, "arguments", "parameters", "args"))
    name = NAME_FIELD.search(payload)
    return name[1] if name else "unknown", payload


def _react_call(text: str, opener: re.Match[str]) -> TextCall:
    following = REACT_LABEL.search(text, opener.end())
    end = following.start() if following else len(text)
    if tool := opener["bracketed"]:
        end = text.rfind("]", opener.end(), _find(text, "\n", opener.end())) + 1
        given: Any = text[opener.end() : end - 1]
    elif tool := opener["named"]:
        given = text[opener.end() : end].rstrip()
        end = opener.end() + len(given)
    else:
        end = object_end(text, opener.end(), end)
        fields = decoded(text[opener.end() : end])
        tool, given = as_str(first(fields, "action", "name")), first(fields, "action_input", "arguments")
        end = _after(FENCE_END, text, end)
    given, tool = decoded(given), tool.strip()
    arguments = given if isinstance(given, dict) else {"input": given}
    return TextCall(opener.start(), end, tool, arguments, expects_result=tool.lower() not in ("finish", "final answer"))
