"""Turns the spans of one run into its conversation."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from tracedig.formats.builder import TraceBuilder
from tracedig.formats.spans.conversation import Conversation
from tracedig.formats.spans.payloads import Call, Message, messages_in, tool_output, write
from tracedig.formats.spans.tree import Span, arrange
from tracedig.formats.values import as_dict, as_id, as_str, decoded, first
from tracedig.trace import Trace


def traces_of(
    format_name: str,
    records: Iterable[Any],
    trace_id: Callable[[dict[str, Any]], Any],
    add_run: Callable[[TraceBuilder, list[dict[str, Any]]], None],
) -> Iterator[Trace]:
    """One trace for each trace id. A record that has none is counted in the first as not understood."""
    runs: dict[str, list[dict[str, Any]]] = {}
    strays = []
    for record in records:
        if isinstance(record, dict) and (key := as_id(trace_id(record))):
            runs.setdefault(key, []).append(record)
        else:
            strays.append(record)
    for key, own in (runs or {"": []}).items():
        builder = TraceBuilder(format_name)
        builder.trace.trace_id = key if len(runs) > 1 else ""
        while strays:
            builder.not_understood(strays.pop())
        add_run(builder, own)
        yield builder.finish()


def add_spans(builder: TraceBuilder, spans: list[Span]) -> None:
    """Add a run's spans, in any order, and account for each."""
    distinct = list({span.id or index: span for index, span in enumerate(spans)}.values())
    if len(distinct) < len(spans):
        builder.skip("copy of another record", len(spans) - len(distinct))
    _sort_by_time(builder, distinct)
    for span in distinct:
        if span.kind == "model":
            span.replies = replies_of(span.output)
    arrange(distinct)
    steps = [span for span in distinct if span.kind in ("model", "tool") and not span.repeats_another]
    root = _root(distinct, steps)
    for span in distinct:
        if span.repeats_another:
            builder.skip("another span records the same call")
        elif span.kind in ("model", "tool") or span is root:
            builder.read()
        else:
            builder.skip("neither a model call nor a tool run")
    add_steps(builder, steps, root)
    _describe(builder, distinct, steps)


def _sort_by_time(builder: TraceBuilder, spans: list[Span]) -> None:
    """A span with no start stays behind the one that precedes it in the file."""
    starts, latest = {}, 0.0
    for span in spans:
        starts[span] = latest = span.start or latest
    spans.sort(key=starts.__getitem__)
    steps = [span for span in spans if span.kind in ("model", "tool")]
    if len(steps) > 1 and (untimed := sum(not span.start for span in steps)):
        builder.warn(
            f"{untimed} of {len(steps)} model and tool spans have no readable start, so their order may be off"
        )


def add_steps(builder: TraceBuilder, steps: list[Span], root: Span | None = None) -> None:
    """Add model calls and tool runs in order. `root` gives the request and the answer if no model call does."""
    merged: list[tuple[str | None, Message]] = []

    def emit(thread: str | None, message: Message) -> None:
        merged.append((thread, message))

    threads = {name: Conversation(partial(emit, name)) for name in {None, *(span.thread for span in steps)}}
    if root and not any(span.kind == "model" and span.input for span in steps):
        threads[None].request(messages_in(root.input, "user"), root.start)
    several_speakers = len({span.speaker for span in steps if span.kind == "model"}) > 1
    for span in steps:
        if span.kind == "model":
            _add_model_call(threads[span.thread], span, span.speaker if several_speakers else None)
        else:
            _add_tool_run(threads[span.thread], span)
    if root and not any(span.replies for span in steps):
        threads[None].request(messages_in(root.output, "agent"), root.end)
    native = any(not call.in_text for _, message in merged for call in message.calls)
    for builder.thread, message in merged:
        builder.next_turn()
        write(builder, message, embedded=not native or any(call.in_text and call.answered for call in message.calls))
    builder.thread = None


def replies_of(output: Any) -> list[Message]:
    """A model's output, with the items of one reply joined."""
    replies: list[Message] = []
    for message in messages_in(output, "agent"):
        if replies and replies[-1].role == message.role == "agent":
            replies[-1].texts += message.texts
            replies[-1].thoughts += message.thoughts
            replies[-1].calls += message.calls
        else:
            replies.append(message)
    return replies


def _root(spans: list[Span], steps: list[Span]) -> Span | None:
    if any(span.replies for span in steps) and any(span.kind == "model" and span.input for span in steps):
        return None
    return next((span for span in spans if span.kind in ("agent", "other") and (span.input or span.output)), None)


def _add_model_call(conversation: Conversation, span: Span, speaker: str | None) -> None:
    conversation.request(messages_in(span.input, "user"), span.start)
    replies = span.replies or ([Message("agent")] if span.error is None else [])
    if replies:
        replies[0].usage = span.usage or replies[0].usage
    for reply in replies:
        reply.time, reply.speaker = span.end or span.start, reply.speaker or speaker
        conversation.reply(reply)
    if span.error is not None:
        usage = None if replies else span.usage
        conversation.reply(Message("harness", [span.error], time=span.end, usage=usage, marker="api_error"))


def _add_tool_run(conversation: Conversation, span: Span) -> None:
    result = None if span.output is None else tool_output(span.output)
    if span.error is not None:
        result = result or Message("tool")
        result.status = "failed"
        if span.error not in "".join(result.texts):
            result.texts.append(span.error)
    if result:
        result.time = span.end
    call_id = span.call_id or (result.call_id if result else None)
    conversation.tool_run(Call(span.name, _tool_arguments(span.input), call_id), result, span.start)


def _tool_arguments(recorded: Any) -> Any:
    """The arguments without the wrapping that decorators and callbacks put around them."""
    fields = as_dict(decoded(recorded))
    if set(fields) == {"args", "kwargs"} and not fields["args"]:
        return fields["kwargs"]
    if fields.get("type") == "tool_call" and "args" in fields:
        return fields["args"]
    inner = decoded(fields["input"] if set(fields) == {"input"} else fields.get("input_str"))
    return inner if isinstance(inner, dict) else recorded


def _describe(builder: TraceBuilder, spans: list[Span], steps: list[Span]) -> None:
    trace = builder.trace
    trace.model = next((span.model for span in (*steps, *spans) if span.model), None)
    # A Responses API reply repeats the instructions, which its recorded input leaves out.
    opening = next((span for span in steps if span.kind == "model"), None)
    trace.policy = as_str(first(decoded(opening.output), "instructions")) or None if opening else None
    failed_root = next((span for span in spans if span.parent is None and span.error is not None), None)
    if failed_root and failed_root.kind != "tool":
        trace.ending, trace.stopped_by = (failed_root.error or "").partition("\n")[0][:200] or "error", "error"
    if blank := sum(span.output is None and span.error is None for span in steps):
        builder.warn(f"{blank} of {len(steps)} model and tool spans have no recorded output; is content capture off?")
    elif not steps and not trace.events:
        builder.warn("no span is a model call or a tool run")
