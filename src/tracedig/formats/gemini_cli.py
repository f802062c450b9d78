"""Gemini CLI sessions: the single document and the append-only log, with their subagents."""

import re
from collections.abc import Iterator
from typing import Any

from tracedig.formats.builder import Details, TraceBuilder
from tracedig.formats.content import add_call, add_content, add_result
from tracedig.formats.origin import Origin
from tracedig.formats.values import as_dict, as_id, as_int, as_list, as_str, dicts, dig, epoch, first
from tracedig.trace import Role, Trace, Usage

SNIFFED = 20
ROLES: dict[str, Role] = {
    "user": "user",
    "gemini": "agent",
    "info": "harness",
    "warning": "harness",
    "error": "harness",
}
INJECTED = ("<session_context>", "<state_snapshot>", "System: Please continue")
EXIT_CODE = re.compile(r"^Exit Code: (-?\d{1,9})\b", re.MULTILINE)
SHELL = "run_shell_command"


def sniff(value: Any) -> bool:
    if isinstance(value, dict):
        return _is_header(value) and isinstance(value.get("messages"), list)
    return any(
        (_is_header(line) and line.get("messages") is None) or (line.get("type") == "gemini" and "id" in line)
        for line in dicts(as_list(value)[:SNIFFED])
    )


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    builder = TraceBuilder("gemini_cli")
    children = _child_files(_session_id(value), origin)
    _add_session(builder, value, None, children)
    while children:
        name = next(iter(children))
        _add_session(builder, children.pop(name), name, {})
    builder.thread, builder.borrowed = None, False
    yield builder.finish()


def _is_header(record: dict[str, Any]) -> bool:
    return record.get("projectHash") is not None and record.get("sessionId") is not None


def _session_id(value: Any) -> str:
    return as_str(dig(value, "sessionId") or dig(value, 0, "sessionId"))


def _child_files(session_id: str, origin: Origin) -> dict[str, Any]:
    children = {}
    for name in origin.names(session_id) if re.fullmatch(r"[\w-]{1,200}", session_id) else []:
        if sniff(value := origin.json(f"{session_id}/{name}")):
            origin.claim(f"{session_id}/{name}")
            children[_session_id(value) or name] = value
    return children


def _messages(builder: TraceBuilder, value: Any) -> list[Any]:
    """The last version of each message, in the place of its first. Rewound ones stay, since their effects did."""
    messages: dict[object, Any] = {}
    pending = list(reversed(value["messages"] if isinstance(value, dict) else value))
    while pending:
        record = pending.pop()
        fields = as_dict(record)
        if _is_header(fields) or first(fields, "$set", "$rewindTo") is not None:
            builder.skip("control line")
            pending += reversed(as_list(dig(fields, "$set", "messages") or fields.get("messages")))
            continue
        key = as_id(fields.get("id")) or object()
        if key in messages:
            builder.skip("earlier version of a message")
        messages[key] = record
    return list(messages.values())


def _add_session(builder: TraceBuilder, value: Any, thread: str | None, children: dict[str, Any]) -> None:
    for message in _messages(builder, value):
        builder.thread, builder.borrowed = thread, thread is not None
        builder.next_turn()
        role = ROLES.get(as_str(dig(message, "type")))
        if role is None:
            builder.not_understood(message)
            continue
        builder.read()
        _add_message(builder, role, message)
        for call in dicts(message.get("toolCalls")):
            if (name := as_str(call.get("agentId"))) in children:
                _add_session(builder, children.pop(name), name, {})


def _add_message(builder: TraceBuilder, role: Role, message: dict[str, Any]) -> None:
    events = builder.trace.events
    start, details = len(events), Details(time=epoch(message.get("timestamp")))
    if message["type"] == "error":
        details["marker"] = "api_error"
    for thought in dicts(message.get("thoughts")):
        builder.reasoning(as_str(first(thought, "description", "subject")), **details)
    content = message.get("content")
    for part in content if isinstance(content, list) else [content]:
        text = as_str(part) or as_str(dig(part, "text"))
        if not as_dict(part).keys().isdisjoint(("functionCall", "functionResponse", "inlineData", "fileData")):
            continue  # media, or the calls and results of `toolCalls` told again
        if dig(part, "thought") is True:
            builder.reasoning(text, **details)
        else:
            add_content(builder, "harness" if text.startswith(INJECTED) else role, part, embedded=False, **details)
    calls = as_list(message.get("toolCalls"))
    for call in calls:
        add_call(builder, dig(call, "name"), dig(call, "args"), dig(call, "id"), **details)
    for call in dicts(calls):
        _add_result(builder, call)
    if len(events) == start:
        builder.text("agent" if role == "agent" else "harness", "", **details)
    events[start].usage = _usage(as_dict(message.get("tokens")))
    if builder.thread is None:
        builder.trace.model = as_str(message.get("model")) or builder.trace.model


def _add_result(builder: TraceBuilder, call: dict[str, Any]) -> None:
    parts = call["result"] if isinstance(call.get("result"), list) else [call.get("result")]
    responses = [dig(part, "functionResponse", "response") or part for part in parts if part]
    state = call.get("status")
    if not responses and state not in ("error", "cancelled"):
        return
    content = [
        response if (own := first(response, "error", "output", "text")) is None else own for response in responses
    ]
    content = [piece for piece in content if not dig(piece, "inlineData")] or [as_str(call.get("resultDisplay"))]
    result = add_result(builder, content, call_id=call.get("id"), time=epoch(call.get("timestamp")))
    if state in ("error", "cancelled") or any(dig(response, "error") for response in responses):
        result.status, result.marker = "failed", "denied" if state == "cancelled" else None
    elif call.get("name") == SHELL:
        # Newer versions write the code only when it is not zero. It comes after the output, which may imitate it.
        codes = EXIT_CODE.findall(result.text[-500:])
        result.exit_code = int(codes[-1]) if codes else 0 if "Process Group PGID" in result.text[-200:] else None
    elif state == "success":
        result.status = "succeeded"


def _usage(tokens: dict[str, Any]) -> Usage | None:
    given, output, thoughts, cached = (
        as_int(tokens.get(key)) or 0 for key in ("input", "output", "thoughts", "cached")
    )
    return Usage(given, output + thoughts, cached) if tokens else None
