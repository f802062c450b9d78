"""A span in the terms that OpenTelemetry, Langfuse and LangSmith have in common, and its place in the tree."""

from collections import Counter
from typing import Any, Literal

from msgspec import Struct, field

from tracedig.formats.spans.payloads import Message
from tracedig.trace import Usage

SpanKind = Literal["model", "tool", "agent", "other"]


class Span(Struct, eq=False):
    """`input` and `output` are as recorded, and None where content was not captured."""

    id: str | None
    parent_id: str | None
    kind: SpanKind
    name: str
    start: float | None = None
    end: float | None = None
    input: Any = None
    output: Any = None
    error: str | None = None  # empty if it failed without a message
    call_id: str | None = None
    model: str | None = None
    usage: Usage | None = None

    # Filled in while merging.
    replies: list[Message] = field(default_factory=list)
    parent: "Span | None" = None
    thread: str | None = None
    speaker: str | None = None
    repeats_another: bool = False


def arrange(spans: list[Span]) -> None:
    """Give each span its thread and speaker, and mark those that record another span's call again."""
    _adopt_agents(spans)
    downwards = _downwards(spans)
    _recognise_plain_tools(spans)
    _mark_nested_models(downwards)
    enclosing_tool: dict[Span, Span] = {}
    for span in downwards:
        parent = span.parent
        tool = parent if parent and parent.kind == "tool" and not parent.repeats_another else None
        if tool := tool or (enclosing_tool.get(parent) if parent else None):
            enclosing_tool[span] = tool
            if span.kind == "tool" and span.name == tool.name and tool in (parent, parent and parent.parent):
                span.repeats_another = True
                tool.output = span.output if tool.output is None else tool.output
        span.speaker = span.name if span.kind == "agent" else parent.speaker if parent else None
    names: dict[Span, str] = {}
    used: Counter[str] = Counter()
    for span in spans:
        if (tool := enclosing_tool.get(span)) and span.kind in ("model", "tool") and not span.repeats_another:
            if tool not in names:
                used[tool.name] += 1
                names[tool] = f"{tool.name}#{used[tool.name]}"
            span.thread = names[tool]


def _adopt_agents(spans: list[Span]) -> None:
    """Some instrumentations hang an agent that a tool started beside that tool. Its times show where it belongs."""
    kinds = {span.id: span.kind for span in spans}
    running: list[Span] = []
    for span in spans:
        if not span.start or not span.end:
            continue
        while running and (running[-1].end or 0) < span.start:
            running.pop()
        if span.kind == "tool":
            running.append(span)
        elif span.kind == "agent" and running and kinds.get(span.parent_id) != "tool":
            tool = running[-1]
            if (tool.start or 0) < span.start and span.end <= (tool.end or 0):
                span.parent_id = tool.id


def _downwards(spans: list[Span]) -> list[Span]:
    """Link the spans and list parents before children. A missing parent or a cycle makes a root."""
    by_id = {span.id: span for span in spans if span.id}
    placed: dict[Span, None] = {}
    for span in spans:
        chain: dict[Span, None] = {}
        current: Span | None = span
        while current and current not in placed:
            chain[current] = None
            parent = by_id.get(current.parent_id or "")
            current.parent = None if parent in chain else parent
            current = current.parent
        placed.update(dict.fromkeys(reversed(chain)))
    return list(placed)


def _recognise_plain_tools(spans: list[Span]) -> None:
    """Many traces record a tool as an ordinary span, named as the model's call names it."""
    requested = {call.name for span in spans for reply in span.replies for call in reply.calls}
    marked = {span.name for span in spans if span.kind == "tool"}
    for span in spans:
        if span.kind == "other" and span.name in requested and span.name not in marked:
            span.kind = "tool"


def _mark_nested_models(downwards: list[Span]) -> None:
    """Several layers may each record one model call. The innermost that has the reply is kept."""
    outer: dict[Span, Span] = {}
    for span in downwards:
        parent = span.parent if span.kind in ("model", "other") else None
        if parent and (found := parent if parent.kind == "model" else outer.get(parent)):
            outer[span] = found
    nested = [span for span in downwards if span.kind == "model" and span in outer]
    inner_count = Counter(outer[span] for span in nested)
    replied_within: set[Span] = set()
    for span in reversed(nested):
        if span.replies or span in replied_within:
            replied_within.add(outer[span])
    covered: set[Span] = set()
    for span in nested:
        wrapper = outer[span]
        if wrapper in covered or (wrapper.replies and wrapper not in replied_within):
            covered.add(span)
            span.repeats_another = True
            wrapper.usage = wrapper.usage or span.usage
        else:
            wrapper.repeats_another = True
            if inner_count[wrapper] == 1:
                span.usage = span.usage or wrapper.usage
                span.input = wrapper.input if span.input is None else span.input
