"""The view of a trace that signals, rules and patterns share, each part worked out at most once."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from msgspec import Struct

from tracedig.signals.folding import Repeat, fold
from tracedig.trace import Event, ToolKind, Trace

TurnKey = tuple[str | None, int]
View = TypeVar("View")


class Step(Struct, gc=False):
    """A call, its result, and what the caller said in the same turn."""

    index: int
    turn: int
    thread: str | None
    kind: ToolKind
    call: Event
    result: Event | None
    said: Event | None
    failed: bool


class Run:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._views: dict[Callable[[Run], Any], Any] = {}

    def view(self, build: "Callable[[Run], View]") -> View:
        """`build(self)`, worked out once however many families ask for it."""
        if build not in self._views:
            self._views[build] = build(self)
        view: View = self._views[build]
        return view

    @cached_property
    def steps(self) -> list[Step]:
        steps: list[Step] = []
        said: Event | None = None
        events = self.trace.events
        for event in events:
            if event.kind == "call":
                result = None if event.pair is None else events[event.pair]
                prose = said if said and (said.turn, said.thread) == (event.turn, event.thread) else None
                failed = result is not None and result.status == "failed"
                kind = event.tool_kind or "other"
                steps.append(Step(len(steps), event.turn, event.thread, kind, event, result, prose, failed))
            elif event.kind != "result" and event.text.strip():
                said = event
        return steps

    @cached_property
    def turns(self) -> dict[TurnKey, list[Event]]:
        """The events of each (thread, turn), in order."""
        turns: dict[TurnKey, list[Event]] = {}
        for event in self.trace.events:
            turns.setdefault((event.thread, event.turn), []).append(event)
        return turns

    @cached_property
    def last_words(self) -> Event | None:
        """What the main agent said with or after its last call."""
        since = next((step.turn for step in reversed(self.steps) if step.thread is None), 0)
        for event in reversed(self.trace.events):
            if event.thread is None and event.turn < since:
                break
            if event.thread is None and event.role == "agent" and event.kind == "text" and event.text.strip():
                return event
        return None

    @cached_property
    def repeats(self) -> list[Repeat]:
        return fold(self.trace.events)

    def has_quote(self, turn: int, quote: str, thread: str | None = None) -> bool:
        events = self.turns.get((thread, turn), ())
        return bool(quote.strip()) and any(quote in text for event in events for text in event.quotable())
