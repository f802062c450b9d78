"""Reads what a framework recorded as a model's input or output, in any of their shapes, as plain messages."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from tracedig.formats.builder import Details, TraceBuilder
from tracedig.formats.content import MEDIA_BLOCKS, REASONING_BLOCKS, add_call, add_result, add_text, flagged, strings_of
from tracedig.formats.items import CALLER_RUNS, is_call, is_output
from tracedig.formats.messages import ROLES
from tracedig.formats.parts import CALL_PARTS, ID_FIELDS, NAME_FIELDS, call_part, result_part
from tracedig.formats.values import as_dict, as_id, as_list, as_str, as_text, decoded, dicts, dig, first, usage_of
from tracedig.trace import Marker, Role, Status, Usage

DEEPEST_WRAPPING = 8
WRAPPERS = ("messages", "contents", "choices", "generations", "candidates", "message", "output", "input", "prompts")
PLAIN_FIELDS = ("prompt", "question", "query", "text", "completion", "answer", "result")
# An object with any other field beside its text is a structured answer, and is kept whole.
BESIDE_TEXT = frozenset(("system", "type", "generation_info", "index", "finish_reason", "logprobs"))


class Call(Struct, eq=False):
    name: str
    arguments: Any
    id: str | None = None
    in_text: bool = False  # written inside the message's text, which therefore adds it
    expects_result: bool = True
    invalid: bool = False
    executed: bool = False
    answered: bool = False
    index: int | None = None  # in `Trace.events`, once written


class Message(Struct, eq=False):
    """A message, or one tool result when `role` is "tool"."""

    role: Role
    texts: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    speaker: str | None = None
    time: float | None = None
    usage: Usage | None = None
    marker: Marker | None = None

    call_id: str | None = None
    tool: str | None = None
    status: Status = "unknown"
    answers: Call | None = None


def messages_in(payload: Any, role: Role, depth: int = 0) -> list[Message]:
    """The messages in a request, a response or a state. `role` is for text that names none."""
    value = decoded(payload)
    if value in (None, "", [], {}) or depth > DEEPEST_WRAPPING:
        return []
    if isinstance(value, list):
        if len(value) == 2 and (named := ROLES.get(as_str(value[0]))):
            return list(_with_content(Message(named), value[1]))
        return [message for item in value for message in messages_in(item, role, depth + 1)]
    if isinstance(value, dict) and (found := _from_object(value, role, depth)) is not None:
        return found
    return [Message(role, [as_text(payload)])]


def langchain_fields(record: Any) -> dict[str, Any] | None:
    """The fields of a LangChain message in any of its three serialisations, with a `role`; None for anything else."""
    record = as_dict(record)
    kind = as_str(record.get("type"))
    if kind == "constructor":
        fields, kind = as_dict(record.get("kwargs")), as_str(dig(record, "id", -1))
    else:
        fields = as_dict(record.get("data")) or record
    kind = kind.lower().removesuffix("chunk").removesuffix("message")
    if kind not in ("human", "ai", "system", "tool", "function", "chat") or "content" not in fields:
        return None
    return {**fields, "role": fields.get("role", "user") if kind == "chat" else kind}


def tool_output(payload: Any) -> Message:
    """What a tool returned, taken out of the message or MCP result that a framework may have put it in."""
    value = decoded(payload)
    value = dig(value, "update", "messages", -1) or value
    fields = langchain_fields(value) or as_dict(value)
    blocks = dicts(fields.get("content"))
    if "tool_call_id" in fields or (blocks and all("text" in block or "type" in block for block in blocks)):
        return _result(fields)
    is_blocks = isinstance(value, list) and value and all(set(as_dict(b)) - {"type"} == {"text"} for b in value)
    return Message("tool", [as_text(block["text"]) for block in value] if is_blocks else [as_text(payload)])


def write(builder: TraceBuilder, message: Message, *, embedded: bool) -> None:
    """Add a message to the current turn. Without `embedded`, call-like text is an attempt that never ran."""
    events = builder.trace.events
    start = len(events)
    details = Details(time=message.time, speaker=message.speaker, marker=message.marker)
    if message.role == "tool":
        call = message.answers
        call_id, tool = (call.id, call.name) if call else (message.call_id, message.tool)
        result = add_result(builder, message.texts, call_id=call_id, tool=tool, status=message.status, **details)
        if call and call.index is not None:
            events[call.index].pair, result.pair = start, call.index
        return
    for thought in message.thoughts:
        builder.reasoning(thought, **details)
    for text in message.texts:
        add_text(builder, message.role, text, embedded=embedded, **details)
    written = (index for index in range(start, len(events)) if events[index].kind == "call")
    for call in message.calls:
        call.index = next(written, None) if call.in_text else len(events)
        if not call.in_text:
            event = add_call(builder, call.name, call.arguments, call.id, answered=call.expects_result, **details)
            event.marker = "format_error" if call.invalid else None
    if len(events) == start:
        builder.text(message.role, "", **details)
    events[start].usage = message.usage


def _from_object(value: dict[str, Any], role: Role, depth: int) -> list[Message] | None:
    fields = langchain_fields(value) or value
    named = ROLES.get(as_str(fields.get("role")).strip().lower())
    if named == "tool":
        return _from_tool_message(fields)
    if named or "parts" in fields or fields.get("tool_calls") or isinstance(fields.get("content"), str | list):
        return list(_from_message(fields, named or role))
    if is_call(fields) or is_output(fields) or "tool.name" in fields or _is_block(fields):
        return list(_with_content(Message(role if _is_block(fields) else "agent"), [fields]))
    inner = first(fields, *WRAPPERS, "content", "values")
    if inner is None and len(fields.keys() - BESIDE_TEXT) == 1:
        inner = first(fields, *PLAIN_FIELDS)
    if inner is None:
        return None
    if "choices" in fields or "candidates" in fields:
        inner = as_list(inner)[:1]
    system = first(fields, "system", "instructions") or dig(fields, "config", "system_instruction")
    opening = list(_with_content(Message("system"), first(system, "parts") or system)) if role == "user" else []
    return opening + messages_in(inner, role, depth + 1)


def _is_block(fields: dict[str, Any]) -> bool:
    return as_str(fields.get("type")) in ("text", "tool_use", "tool_result", *REASONING_BLOCKS)


def _from_tool_message(fields: dict[str, Any]) -> list[Message]:
    content = first(fields, "content", "parts")
    if dig(content, "type") == "function" or dig(content, "input_schema"):
        return []  # Langfuse lists tool definitions as messages.
    if any(result_part(part) for part in dicts(content)):
        return [message for message in _with_content(Message("tool"), content) if message.role == "tool"]
    return [_result(fields)]


def _from_message(fields: dict[str, Any], role: Role) -> Iterator[Message]:
    extra = as_dict(fields.get("additional_kwargs"))
    message = Message(role, speaker=as_str(fields.get("name")) or None)
    message.usage = usage_of(fields.get("usage_metadata") or dig(fields, "response_metadata", "token_usage"))
    message.thoughts = strings_of(as_str(fields.get("reasoning_content") or extra.get("reasoning_content")))
    invalid = [_call(call, invalid=True) for call in dicts(fields.get("invalid_tool_calls"))]
    listed = decoded(fields.get("tool_calls") or fields.get("function_call"))
    if not listed and not invalid:
        listed = extra.get("tool_calls") or extra.get("function_call")
    message.calls = [_call(call) for call in dicts(listed if isinstance(listed, list) else [listed]) if call] + invalid
    content = fields.get("content") or first(fields, "parts", "contents", "refusal")
    return _with_content(message, content)


def _with_content(message: Message, content: Any) -> Iterator[Message]:
    """The message, with the results that its content carries as messages of their own."""
    listed = {call.id for call in message.calls}
    results = []
    for part in content if isinstance(content, list) else [content]:
        part = as_dict(part).get("message_content", part) if isinstance(part, dict) else part
        if not isinstance(part, dict):
            message.texts += strings_of(as_text(part))
        elif (body := result_part(part)) is not None:
            results.append(_result(body))
        elif (body := call_part(part)) is not None:
            if (call := _call(body)).id not in listed:
                message.calls.append(call)
        elif as_str(part.get("type")) in REASONING_BLOCKS or part.get("thought") is True:
            message.thoughts += strings_of(first(part, "thinking", "text", "reasoning", "content", "summary"))
        elif as_str(part.get("type")) not in MEDIA_BLOCKS:
            message.texts += strings_of(_text_of(part))
    own = [message] if message.texts or message.thoughts or message.calls or message.usage else []
    yield from own + results if message.role == "agent" else results + own


def _text_of(part: Any) -> str:
    text = first(part, "text", "content", "refusal")
    return text if isinstance(text, str) else as_text(part)


def _call(record: dict[str, Any], *, invalid: bool = False) -> Call:
    record = as_dict(record.get("tool_call")) or record
    body = as_dict(first(record, "function", "custom")) or record
    kind = as_str(record.get("type"))
    name = as_str(first(body, *NAME_FIELDS)) or kind.removesuffix("_call")
    arguments = first(body, "arguments", "args", "input", "tool.args", "action")
    by_provider = kind.startswith(("server_", "mcp_")) or (is_call(record) and kind not in (*CALLER_RUNS, *CALL_PARTS))
    call_id = as_id(first(record, *ID_FIELDS))
    return Call(name or "unknown", arguments, call_id, expects_result=not (by_provider or invalid), invalid=invalid)


def _result(fields: dict[str, Any]) -> Message:
    content = first(fields, "content", "response", "result", "output", "parts", "contents")
    if isinstance(content, list) and all({"text", "content", "message_content"} & set(as_dict(p)) for p in content):
        content = [_text_of(part.get("message_content", part)) if _is_text(part) else as_text(part) for part in content]
    error = first(fields, "error", "tool_error")
    failed = first(fields, "is_error", "isError") is True or fields.get("status") in ("error", "failed") or bool(error)
    return Message(
        "tool",
        strings_of(as_str(first(error, "message") or error)) + strings_of(content),
        call_id=as_id(first(fields, *ID_FIELDS)),
        tool=as_str(first(fields, *NAME_FIELDS)) or None,
        status=flagged(failed),
    )


def _is_text(part: dict[str, Any]) -> bool:
    """Search hits and table rows have a `content` or `text` too, and must keep their other fields."""
    return len(part) == 1 or as_str(part.get("type")).endswith("text")
