"""Turns message content (a string or a list of blocks, as any provider writes it) into events."""

import re
from collections.abc import Iterable
from typing import Any, Unpack

from tracedig.formats.builder import Details, TraceBuilder, sample
from tracedig.formats.parts import ID_FIELDS, NAME_FIELDS, call_part, result_part
from tracedig.formats.text_calls import TextCall, find_calls, find_results
from tracedig.formats.values import as_dict, as_id, as_int, as_list, as_str, as_text, decoded, dicts, first
from tracedig.trace import Event, Role, Status

MEDIA_BLOCKS = frozenset(
    [
        "image",
        "image_url",
        "input_image",
        "output_image",
        "audio",
        "input_audio",
        "output_audio",
        "video",
        "file",
        "input_file",
        "document",
        "container_upload",
        "computer_screenshot",
    ]
)
TEXT_BLOCKS = ("text", "input_text", "output_text")
REASONING_BLOCKS = frozenset(("thinking", "redacted_thinking", "reasoning", "reasoning_text", "summary_text"))
OUTPUT_FIELDS = ("stdout", "stderr", "output", "text", "content", "error_message", "error_code")
MOST_WARNINGS = 20
RECENT_EVENTS = 50
THINKING = re.compile(r"\s*<(think|thinking)>")
# Some chat templates put the opening tag in the prompt, so that the reply has only the closing one.
LONE_THINKING_END = re.compile(r"^</think>$|</think>(?=\s{0,8}<tool_call>)", re.MULTILINE)


def add_content(
    builder: TraceBuilder, role: Role, content: Any, *, embedded: bool = True, **details: Unpack[Details]
) -> None:
    """Add a message's content to the current turn. With `embedded`, calls and results written as text count too."""
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict):
            _add_block(builder, role, block, embedded, details)
        else:
            add_text(builder, role, as_text(block), embedded=embedded, **details)


def add_text(
    builder: TraceBuilder, role: Role, text: str, *, embedded: bool = True, **details: Unpack[Details]
) -> None:
    """Add one string. Without `embedded`, an agent's call-like text is marked as an attempt that never ran."""
    if role == "agent":
        text = _without_thinking(builder, text, details)
        add_text_with_calls(builder, text, find_calls(text), ran=embedded, **details)
    elif embedded and role == "user" and (results := find_results(text)) and _agent_has_spoken(builder):
        for result in results:
            builder.result(result.text, tool=result.tool, **details)
    elif text.strip():
        builder.text(role, text, **details)


def add_text_with_calls(
    builder: TraceBuilder, text: str, calls: Iterable[TextCall], *, ran: bool = True, **details: Unpack[Details]
) -> None:
    """Add an agent's text, cut around the calls in it."""
    position = 0
    for call in calls:
        if (before := text[position : call.start]).strip():
            builder.text("agent", before.strip(), **details)
        written, position = text[call.start : call.end], call.end
        if ran:
            builder.call(
                call.tool,
                call.arguments,
                call_id=call.call_id,
                text=written,
                command=call.command,
                expects_result=call.expects_result,
                **details,
            )
        else:
            builder.text("agent", written, **details).marker = "never_ran"
    if (rest := text[position:]).strip():
        builder.text("agent", rest.strip() if position else rest, **details)


def add_call(
    builder: TraceBuilder, name: Any, arguments: Any, call_id: Any, *, answered: bool = True, **details: Unpack[Details]
) -> Event:
    """Add a structured call, whatever state its arguments are in."""
    return builder.call(
        as_str(name) or "unknown",
        decoded(arguments),
        call_id=as_id(call_id),
        text=arguments if isinstance(arguments, str) else None,
        expects_result=answered,
        **details,
    )


def add_result(
    builder: TraceBuilder,
    content: Any,
    *,
    call_id: Any = None,
    tool: Any = None,
    status: Status = "unknown",
    exit_code: int | None = None,
    **details: Unpack[Details],
) -> Event:
    """Add one result. Of several strings the longest is the result and the rest follow as the tool's text."""
    pieces = strings_of(content) or [""]
    main = pieces.pop(max(range(len(pieces)), key=lambda index: len(pieces[index])))
    event = builder.result(
        main, call_id=as_id(call_id), tool=as_str(tool) or None, status=status, exit_code=exit_code, **details
    )
    for piece in pieces:
        builder.text("tool", piece, time=event.time)
    return event


def strings_of(content: Any) -> list[str]:
    """The text in content, one string for each block. Data that is not a block is kept as JSON."""
    if isinstance(content, str):
        return [content] if content else []
    blocks = content if isinstance(content, list) else [content]
    if not all(isinstance(block, str) or _is_block(block) for block in blocks):
        return [text] if (text := as_text(content)) else []
    strings = []
    for block in blocks:
        if isinstance(block, str):
            strings.append(block)
        elif block.get("type") not in MEDIA_BLOCKS:
            found = [block[key] for key in OUTPUT_FIELDS if isinstance(block.get(key), str)]
            strings += found or [as_text(block)]
    return [string for string in strings if string]


def flagged(is_error: Any) -> Status:
    """What an error flag says. A flag that is not set means only that the tool ran."""
    return "failed" if is_error is True else "unknown"


def _agent_has_spoken(builder: TraceBuilder) -> bool:
    """An opening prompt may start like a result, but nothing has been called yet."""
    return any(event.role in ("agent", "tool") for event in builder.trace.events[-RECENT_EVENTS:])


def _is_block(value: Any) -> bool:
    kind = as_dict(value).get("type")
    if not isinstance(kind, str):
        return False
    return kind in MEDIA_BLOCKS or kind.endswith(("text", "_result", "_error"))


def _without_thinking(builder: TraceBuilder, text: str, details: Details) -> str:
    if "</think" not in text:
        return text
    if opener := THINKING.match(text):
        thought, closer, rest = text[opener.end() :].partition(f"</{opener[1]}>")
    elif (end := LONE_THINKING_END.search(text)) and "<think>" not in text[: end.start()]:
        thought, closer, rest = text[: end.start()], end[0], text[end.end() :]
    else:
        return text
    if not closer:
        return text
    if thought.strip():
        builder.reasoning(thought.strip(), **details)
    return rest.lstrip()


def _add_block(builder: TraceBuilder, role: Role, block: dict[str, Any], embedded: bool, details: Details) -> None:
    kind = as_str(block.get("type"))
    if kind in REASONING_BLOCKS:
        for thought in strings_of(first(block, "thinking", "text", "reasoning", "summary")):
            builder.reasoning(thought, **details)
    elif kind.endswith("tool_use"):
        add_call(
            builder, block.get("name"), block.get("input"), block.get("id"), answered=kind == "tool_use", **details
        )
    elif kind.endswith("tool_result"):
        _add_result_block(builder, block, details)
    elif isinstance(text := first(block, "text", "refusal"), str) or (
        kind in TEXT_BLOCKS and block.keys() <= {"type", "text"}
    ):
        add_text(builder, role, as_text(text), embedded=embedded, **details)
    elif kind == "compaction":
        builder.text("harness", as_str(block.get("content")), **details).marker = "compaction"
    elif kind in MEDIA_BLOCKS:
        builder.text(role, "", **details)
    elif call := call_part(block):
        body = as_dict(call.get("function")) or call
        arguments = first(body, "arguments", "args", "input")
        add_call(builder, first(body, *NAME_FIELDS), arguments, first(call, *ID_FIELDS), **details)
    elif result := result_part(block):
        _add_result_part(builder, result, details)
    else:
        warning = f"content blocks of type {sample(kind)} are not known and were kept as text"
        if len(given := builder.trace.coverage.warnings) < MOST_WARNINGS and warning not in given:
            builder.warn(warning)
        builder.text(role, as_text(block), **details)


def _add_result_part(builder: TraceBuilder, part: dict[str, Any], details: Details) -> None:
    """A result as Gemini, Bedrock or the Vercel AI SDK writes it."""
    content = first(part, "content", "response", "result", "output")
    fields = as_dict(content)
    failed = part.get("status") == "error" or part.get("isError") is True or bool(fields.get("error"))
    if fields.keys() == {"type", "value"}:
        failed, content = failed or as_str(fields["type"]).startswith("error"), fields["value"]
    elif fields.keys() in ({"output"}, {"error"}, {"result"}):
        [content] = fields.values()
    elif blocks := dicts(content):
        content = [as_text(first(block, "text", "json") or block) for block in blocks]
    call_id, tool = first(part, *ID_FIELDS), first(part, *NAME_FIELDS)
    add_result(builder, content, call_id=call_id, tool=tool, status=flagged(failed), **details)


def _add_result_block(builder: TraceBuilder, block: dict[str, Any], details: Details) -> None:
    content = block.get("content")
    inner = as_dict(content) or as_dict(next(iter(as_list(content)), None))
    failed = block.get("is_error") is True or as_str(inner.get("type")).endswith("_error")
    if as_str(inner.get("type")) == "web_search_result":
        content = [as_str(hit.get(key)) for hit in map(as_dict, as_list(content)) for key in ("title", "url")]
    add_result(
        builder,
        content,
        call_id=block.get("tool_use_id"),
        status=flagged(failed),
        exit_code=as_int(inner.get("return_code")),
        **details,
    )
