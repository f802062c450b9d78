"""tracedig's own format: what `tracedig convert` writes, and the easiest one to write from a script."""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict

from tracedig.errors import InputError
from tracedig.formats.builder import TraceBuilder
from tracedig.formats.origin import Origin
from tracedig.formats.values import as_int
from tracedig.trace import (
    Coverage,
    Event,
    EventKind,
    Marker,
    Outcome,
    Reference,
    Role,
    Status,
    StoppedBy,
    ToolKind,
    Trace,
    Usage,
)

VERSION = 1
_RUN_FACTS = ("task_id", "trial", "model", "task", "policy", "ending", "stopped_by", "patch", "usage", "outcome")


class NativeEvent(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A piece of text or reasoning, a tool call or a tool result."""

    turn: Annotated[int, Meta(ge=1)] | None = None
    thread: str | None = None
    role: Role | None = None
    kind: EventKind = "text"
    tool: str | None = None
    call_id: str | None = None
    text: str | None = None
    arguments: dict[str, Any] | None = None
    tool_kind: ToolKind | None = None
    command: str | None = None
    paths: tuple[str, ...] = ()
    change: str | None = None
    status: Status = "unknown"
    exit_code: int | None = None
    pair: Annotated[int, Meta(ge=0)] | None = None
    speaker: str | None = None
    time: float | None = None
    usage: Usage | None = None
    marker: Marker | None = None


class NativeRun(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One run of an agent in tracedig's native format."""

    tracedig: Annotated[int, Meta(ge=1, le=VERSION)]
    id: str | None = None
    task_id: str | None = None
    trial: int | None = None
    model: str | None = None
    task: str = ""
    outcome: Outcome | None = None
    ending: str | None = None
    stopped_by: StoppedBy | None = None
    turns: Annotated[int, Meta(ge=0)] = 0
    usage: Usage | None = None
    events: list[NativeEvent]
    policy: str | None = None
    patch: str | None = None
    reference: Reference | None = None
    coverage: Coverage | None = None
    metadata: dict[str, Any] | None = None


def sniff(value: Any) -> bool:
    return isinstance(value, dict) and "tracedig" in value and ("events" in value or type(value["tracedig"]) is int)


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    if (version := as_int(value["tracedig"]) or 0) > VERSION:
        cause = f"native format version {version} is newer than this tracedig reads ({VERSION}); upgrade tracedig"
        raise InputError(origin.name, cause)
    try:
        # Not strict, because JSON Schema counts 1.0 as an integer.
        run = msgspec.convert(value, NativeRun, strict=False)
        _validate(run.events)
    except ValueError as error:
        raise InputError(origin.name, f"not a valid native trace: {error}") from None
    yield _trace(run)


def to_native(trace: Trace) -> NativeRun:
    """The run as a record that reads back as the same trace."""
    return NativeRun(
        tracedig=VERSION,
        id=trace.trace_id,
        turns=trace.turns,
        events=[NativeEvent(**asdict(event)) for event in trace.events],
        reference=trace.reference,
        coverage=trace.coverage,
        metadata={"source": trace.source, "format": trace.format},
        **{name: getattr(trace, name) for name in _RUN_FACTS},
    )


def schema() -> dict[str, Any]:
    """The JSON Schema of one run."""
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": f"tracedig native trace, version {VERSION}", **msgspec.json.schema(NativeRun)}


def _validate(events: list[NativeEvent]) -> None:
    """The rules that a schema cannot state."""
    for index, event in enumerate(events):
        if event.kind == "call" and event.tool is None:
            raise ValueError(f"a call needs a `tool` - at `$.events[{index}]`")
        if event.kind == "text" and (event.tool or event.arguments):
            raise ValueError(f'an event with a tool needs `kind` "call" or "result" - at `$.events[{index}]`')
        if event.kind == "text" and event.role is None:
            raise ValueError(f"text needs a `role` - at `$.events[{index}]`")
        if event.pair is not None:
            other = events[event.pair] if event.pair < len(events) else None
            if other is None or {event.kind, other.kind} != {"call", "result"} or not _points_back(index, other):
                raise ValueError(f"`pair` must join a call and a result both ways - at `$.events[{index}]`")


def _points_back(index: int, other: NativeEvent) -> bool:
    """Several calls may share one result, which then points back to any one of them."""
    return other.pair == index or (other.kind == "result" and other.pair is not None)


def _trace(run: NativeRun) -> Trace:
    builder = TraceBuilder("native")
    trace = builder.trace
    trace.trace_id, trace.reference = run.id or "", run.reference
    for name in _RUN_FACTS:
        setattr(trace, name, getattr(run, name))
    last: dict[str | None, Event] = {}
    for written in run.events:
        last[written.thread] = event = _event(written, last.get(written.thread))
        trace.events.append(event)
    if run.coverage and all(event.tool_kind for event in trace.events if event.kind == "call"):
        # A converted run: deriving again could pair or count differently from the reader that knew the source.
        trace.coverage = run.coverage
    else:
        builder.read(len(run.events))
        builder.finish()
    main = [event.turn for event in trace.events if event.thread is None]
    trace.turns = max(run.turns, *(main or ([] if run.turns else [event.turn for event in trace.events])), 0)
    return trace


def _event(written: NativeEvent, previous: Event | None) -> Event:
    fields = asdict(written)
    fields["role"] = role = written.role or ("tool" if written.kind == "result" else "agent")
    if written.text is None:
        fields["text"] = msgspec.json.encode(written.arguments or {}).decode() if written.kind == "call" else ""
    if written.turn is None:
        # Reasoning, text and the calls after them are one reply. Anything else is a message of its own.
        same_reply = (
            previous is not None
            and (previous.role, previous.speaker) == (role, written.speaker)
            and (written.kind == "call" or previous.kind == "reasoning")
        )
        fields["turn"] = (previous.turn if previous else 0) + (not same_reply)
    return Event(**fields)
