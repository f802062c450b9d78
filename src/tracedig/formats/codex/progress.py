"""Codex's progress items, which hold a call and its result together: all that `codex exec --json` prints."""

from typing import Any, Unpack

from tracedig.formats.builder import Details, TraceBuilder
from tracedig.formats.codex.tools import unwrapped
from tracedig.formats.content import add_call, add_result, strings_of
from tracedig.formats.values import as_dict, as_int, as_str, dicts, dig, first, usage_of
from tracedig.trace import Role

STREAM_TYPES = ("thread.started", "turn.started", "turn.completed", "turn.failed", "item.started", "item.completed")
TEXT_ROLES: dict[str, Role] = {
    "usermessage": "user",
    "agentmessage": "agent",
    "assistantmessage": "agent",
    "plan": "agent",
}
CALL_ITEMS = ("commandexecution", "filechange", "mcptoolcall", "collabtoolcall", "websearch", "todolist", "extension")
RESULT_FIELDS = ("id", "type", "item_type", "status", "result", "results", "error", "duration", "stdout", "stderr")


def add_stream(builder: TraceBuilder, lines: list[Any]) -> None:
    """Add the output of `codex exec --json`. An item that started and never completed is a call with no result."""
    trace = builder.trace
    superseded = set()
    later: set[str] = set()
    for position in reversed(range(len(lines))):
        kind, item_id = dig(lines[position], "type"), as_str(dig(lines[position], "item", "id"))
        if kind in ("item.started", "item.updated") and item_id in later:
            superseded.add(position)
        later = set() if kind == "thread.started" else later
        later.add(item_id)
    for position, line in enumerate(lines):
        kind = as_str(dig(line, "type"))
        if position in superseded or kind in ("thread.started", "turn.started"):
            builder.skip("progress line")
            continue
        if kind == "turn.completed":
            trace.ending, trace.stopped_by = kind, "agent"
            if trace.events:
                trace.events[-1].usage = usage_of(line.get("usage"))
        elif kind in ("turn.failed", "error"):
            trace.ending, trace.stopped_by = kind, "error"
            builder.next_turn()
            builder.text("harness", as_str(dig(line, "error", "message") or line.get("message")), marker="api_error")
        elif not (kind.startswith("item.") and add_progress_item(builder, as_dict(line.get("item")))):
            builder.not_understood(line)
            continue
        builder.read()


def add_progress_item(builder: TraceBuilder, item: dict[str, Any], **details: Unpack[Details]) -> bool:
    """Add an item in turns of its own, and say whether it was understood."""
    name = as_str(first(item, "type", "item_type"))
    kind = name.replace("_", "").lower()
    if kind not in (*TEXT_ROLES, *CALL_ITEMS, "reasoning", "agentreasoning", "error"):
        return False
    builder.next_turn()
    if kind in CALL_ITEMS:
        _add_call_and_result(builder, name, kind, item, details)
        return True
    content = first(item, "text", "message", "summary_text") or [
        part.get("text") for part in dicts(item.get("content"))
    ]
    for text in strings_of(content):
        if kind.endswith("reasoning"):
            builder.reasoning(text, **details)
        else:
            builder.text(TEXT_ROLES.get(kind, "harness"), text, **details)
    return True


def _add_call_and_result(builder: TraceBuilder, name: str, kind: str, item: dict[str, Any], details: Details) -> None:
    arguments = item.get("arguments") or {key: value for key, value in item.items() if key not in RESULT_FIELDS}
    if kind == "commandexecution":
        arguments = {"command": item.get("command")}
    answered = kind not in ("websearch", "todolist", "extension")
    call = add_call(builder, item.get("tool") or name, arguments, item.get("id"), answered=answered, **details)
    if kind == "commandexecution":
        call.command = unwrapped(item.get("command"))
    elif kind == "filechange":
        changes = item.get("changes")
        call.tool_kind = "edit"
        call.paths = tuple(as_dict(changes) or filter(None, (as_str(change.get("path")) for change in dicts(changes))))
    elif kind == "todolist":
        call.tool_kind = "plan"
    state = item.get("status")
    if not answered or state == "in_progress":
        return
    builder.next_turn()
    output = (
        dig(item, "error", "message") or dig(item, "result", "content") or first(item, "aggregated_output", "stdout")
    )
    result = add_result(builder, output, call_id=item.get("id"), exit_code=as_int(item.get("exit_code")), **details)
    if state == "declined":
        result.status, result.marker = "failed", "denied"
    elif result.exit_code is None:
        failed = state == "failed" or dig(item, "result", "isError")
        result.status = "failed" if failed else "succeeded" if kind == "filechange" else "unknown"
