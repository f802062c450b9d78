"""Adds chat messages to a trace, in the shape of OpenAI chat, Anthropic, Responses or ShareGPT."""

from typing import Any, Unpack

from tracedig.formats.builder import Details, TraceBuilder
from tracedig.formats.content import add_call, add_content, add_result, flagged, strings_of
from tracedig.formats.items import add_item, is_call, is_item
from tracedig.formats.parts import call_part, result_part
from tracedig.formats.text_calls import find_results
from tracedig.formats.values import as_dict, as_int, as_list, as_str, decoded, dicts, dig, epoch, first, usage_of
from tracedig.trace import Role

ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "model", "agent", "function_call", "tool_call"), "agent"),
    **dict.fromkeys(("tool", "function", "observation", "ipython", "tool_response", "function_response"), "tool"),
}
CONTENT_KEYS = ("content", "value", "text", "parts")
CALL_KEYS = ("tool_calls", "function_call")
BODY_KEYS = frozenset(CONTENT_KEYS + CALL_KEYS)
# All that is left of a message with no content when null fields are not written.
BARE_KEYS = frozenset(("role", "name", "tool_call_id"))
BOOKKEEPING_ITEMS = ("mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "item_reference")


def role_of(message: Any) -> Role | None:
    return ROLES.get(as_str(first(message, "role", "from")).strip().lower())


def is_message(message: Any) -> bool:
    """Whether `add_message` would understand this."""
    if not isinstance(message, dict):
        return False
    if is_item(message):
        return True
    return role_of(message) is not None and (not BODY_KEYS.isdisjoint(message) or _is_empty_result(message))


def _is_empty_result(message: dict[str, Any]) -> bool:
    return "tool_call_id" in message and message.keys() <= BARE_KEYS


def has_native_calls(message: Any) -> bool:
    fields = as_dict(message)
    blocks = dicts(fields.get("content") or fields.get("parts"))
    return any(fields.get(key) for key in CALL_KEYS) or is_call(fields) or any(map(call_part, blocks))


def add_messages(builder: TraceBuilder, messages: list[Any]) -> None:
    """Add a whole list, one turn for each entry, and account for every entry."""
    native = any(map(has_native_calls, messages))
    for index, message in enumerate(messages):
        builder.next_turn()
        embedded = not native or _answers_in_text(dig(messages, index + 1)) or _answers_in_text(message)
        if add_message(builder, message, embedded=embedded) or _add_response(builder, message, embedded):
            builder.read()
        elif dig(message, "type") in BOOKKEEPING_ITEMS:
            builder.skip("bookkeeping")
        else:
            builder.not_understood(message)


def add_message(builder: TraceBuilder, message: Any, *, embedded: bool = True, **details: Unpack[Details]) -> bool:
    """Add one message or Responses item to the current turn, and say whether it was understood.

    The caller begins the turn and accounts for the record. Pass `embedded=False` in a run that calls tools natively.
    """
    if not is_message(message):
        return False
    usage = details.pop("usage", None) or usage_of(message.get("usage"))
    details["time"] = details.get("time") or epoch(first(message, "timestamp", "created_at"))
    events = builder.trace.events
    start, role = len(events), role_of(message)
    if role is None or is_item(message):
        add_item(builder, message, **details)
    elif role == "tool":
        _add_tool_message(builder, message, details)
    else:
        details["speaker"] = details.get("speaker") or as_str(message.get("name")) or None
        if role == "agent":
            _add_agent_message(builder, message, embedded, details)
        else:
            _add_prompt(builder, role, first(message, *CONTENT_KEYS), embedded, details)
    if len(events) == start and (usage or not is_item(message)):
        builder.text(role or "agent", "", **details)
    if usage:
        events[start].usage = usage
    return True


def _add_response(builder: TraceBuilder, response: Any, embedded: bool) -> bool:
    """Some logs keep the API's whole response where its message belongs."""
    usage, time = usage_of(dig(response, "usage")), epoch(dig(response, "created"))
    return add_message(builder, dig(response, "choices", 0, "message"), embedded=embedded, usage=usage, time=time)


def _answers_in_text(message: Any) -> bool:
    if role_of(message) not in ("user", "tool") or message.get("tool_call_id"):
        return False
    content = first(message, *CONTENT_KEYS)
    return bool(find_results(as_str(content) or as_str(dig(content, 0, "text"))))


def _add_prompt(builder: TraceBuilder, role: Role, content: Any, embedded: bool, details: Details) -> None:
    strings = strings_of(content) if role == "user" and embedded and _awaits_text_result(builder) else []
    if strings and not find_results(strings[0]):
        add_result(builder, content, **details)
    else:
        add_content(builder, role, content, embedded=embedded, **details)


def _awaits_text_result(builder: TraceBuilder) -> bool:
    """Whether the last message ended in a call written as text, so that the reply is its result even with no label."""
    last = builder.trace.events[-1] if builder.trace.events else None
    if last is None or last.kind != "call" or last.call_id or last.thread != builder.thread:
        return False
    return last.text.startswith(("<", "Action")) and (last.tool or "").lower() not in ("finish", "final answer")


def _add_agent_message(builder: TraceBuilder, message: dict[str, Any], embedded: bool, details: Details) -> None:
    thought = first(message, "reasoning_content", "reasoning", "thinking")
    if isinstance(thought, str) and thought.strip():
        builder.reasoning(thought, **details)
    content = first(message, *CONTENT_KEYS, "refusal")
    listed = decoded(message.get("tool_calls") or message.get("function_call"))
    if first(message, "role", "from") in (*CALL_KEYS, "tool_call"):
        content, listed = None, decoded(content)
    calls = as_list(listed) if isinstance(listed, list) or not listed else [listed]
    start = len(builder.trace.events)
    add_content(builder, "agent", content, embedded=embedded and not calls, **details)
    if calls:
        # Beside structured calls, call-like text is the same calls before they were converted.
        for event in builder.trace.events[start:]:
            event.marker = details.get("marker")
    seen = {event.call_id for event in builder.trace.events[start:] if event.call_id}
    for call in calls:
        body = as_dict(first(call, "function", "custom")) or as_dict(call)
        call_id = first(call, "id", "tool_call_id", "call_id")
        if as_str(call_id) not in seen:
            arguments = first(body, "arguments", "input", "args", "parameters") if body else call
            add_call(builder, first(body, "name", "function"), arguments, call_id, **details)


def _holds_result(block: dict[str, Any]) -> bool:
    return block.get("type") in ("tool_result", "tool-result", None) and result_part(block) is not None


def _add_tool_message(builder: TraceBuilder, message: dict[str, Any], details: Details) -> None:
    content = first(message, *CONTENT_KEYS)
    call_id = first(message, "tool_call_id", "call_id") or dig(message, "tool_call_ids", 0)
    if any(map(_holds_result, dicts(content))):
        add_content(builder, "tool", content, **details)
    elif not call_id and (results := find_results(as_str(content))):
        for result in results:
            builder.result(result.text, tool=result.tool, **details)
    else:
        failed = message.get("is_error") is True or message.get("status") == "error" or bool(message.get("error"))
        add_result(
            builder,
            content or (message.get("error") if isinstance(message.get("error"), str) else content),
            call_id=call_id,
            tool=first(message, "name", "tool_name"),
            status=flagged(failed),
            exit_code=as_int(first(message, "exit_code", "returncode")),
            **details,
        )
