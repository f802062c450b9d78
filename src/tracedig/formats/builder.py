"""Collects a run's events and accounts for every input record, so that all readers lose nothing in the same way."""

import json
from typing import Any, TypedDict, Unpack

from tracedig.formats.pairing import pair_calls
from tracedig.trace import Event, Marker, Role, Status, ToolKind, Trace, Usage

SAMPLE_LENGTH = 120
LONG_TRACE_TURNS = 20


class Details(TypedDict, total=False):
    speaker: str | None
    time: float | None
    usage: Usage | None
    marker: Marker | None


class TraceBuilder:
    """For each input record, call one of `read`, `skip` or `not_understood`. For each message, call `next_turn`.

    Set facts about the whole run (`task_id`, `outcome`, `reference` and so on) on `trace`. Set `trace.trace_id` only
    where a file can hold several runs, to a stable name for this run within the file.
    """

    def __init__(self, format_name: str) -> None:
        self.trace = Trace(format=format_name)
        self.thread: str | None = None
        # True while adding events from a child's file or an echo: they count as `child_tool_calls`.
        self.borrowed = False
        self._turns: dict[str | None, int] = {}
        self._borrowed_events: set[int] = set()
        self._no_result_expected: set[int] = set()
        self._first_not_understood = ""

    def read(self, count: int = 1) -> None:
        self.trace.coverage.records_read += count

    def skip(self, reason: str, count: int = 1) -> None:
        skipped = self.trace.coverage.records_skipped
        skipped[reason] = skipped.get(reason, 0) + count

    def not_understood(self, record: Any) -> None:
        self.trace.coverage.records_not_understood += 1
        self._first_not_understood = self._first_not_understood or sample(record)

    def warn(self, message: str) -> None:
        self.trace.coverage.warnings.append(message)

    def next_turn(self) -> int:
        """Begin the next turn of the current thread."""
        turn = self._turns[self.thread] = self._turns.get(self.thread, 0) + 1
        return turn

    def text(self, role: Role, text: str, **details: Unpack[Details]) -> Event:
        return self._add(Event(self._turn(), role, "text", text, self.thread, **details))

    def reasoning(self, text: str, **details: Unpack[Details]) -> Event:
        return self._add(Event(self._turn(), "agent", "reasoning", text, self.thread, **details))

    def call(
        self,
        tool: str,
        arguments: Any = None,
        *,
        call_id: str | None = None,
        text: str | None = None,
        command: str | None = None,
        kind: ToolKind | None = None,
        role: Role = "agent",
        expects_result: bool = True,
        **details: Unpack[Details],
    ) -> Event:
        """Add a call. `arguments` is an object or its JSON text; `text` is the call as written inside a message."""
        if text is None:
            text = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
        event = Event(self._turn(), role, "call", text, self.thread, tool=tool, call_id=call_id, **details)
        event.arguments = _as_object(arguments)
        event.command = command
        event.tool_kind = kind
        if not expects_result:
            self._no_result_expected.add(len(self.trace.events))
        return self._add(event)

    def result(
        self,
        text: str,
        *,
        call_id: str | None = None,
        tool: str | None = None,
        status: Status = "unknown",
        exit_code: int | None = None,
        **details: Unpack[Details],
    ) -> Event:
        """Add a result. Give `status` only where the source states it; otherwise the exit code or text decides."""
        event = Event(self._turn(), "tool", "result", text, self.thread, tool=tool, call_id=call_id, **details)
        event.status = status
        event.exit_code = exit_code
        return self._add(event)

    def finish(self) -> Trace:
        """Pair calls with results, classify them and total the coverage."""
        trace = self.trace
        trace.turns = self._turns.get(None) or max(self._turns.values(), default=0)
        trace.task = trace.task or next((e.text for e in trace.events if e.role == "user" and e.kind == "text"), "")
        pair_calls(trace.events, self._no_result_expected)
        self._count()
        self._warn_of_blind_spots()
        return trace

    def _turn(self) -> int:
        return self._turns.get(self.thread) or self.next_turn()

    def _add(self, event: Event) -> Event:
        if self.borrowed:
            self._borrowed_events.add(len(self.trace.events))
        self.trace.events.append(event)
        return event

    def _count(self) -> None:
        events, coverage = self.trace.events, self.trace.coverage
        coverage.records = (
            coverage.records_read + sum(coverage.records_skipped.values()) + coverage.records_not_understood
        )
        for index, event in enumerate(events):
            if index in self._borrowed_events:
                coverage.child_tool_calls += event.kind == "call"
            elif event.kind == "call":
                coverage.tool_calls += 1
                coverage.unanswered_calls += event.pair is None and index not in self._no_result_expected
                coverage.failed_calls += event.pair is not None and events[event.pair].status == "failed"
            elif event.kind == "result":
                coverage.tool_results += 1
                coverage.orphan_results += event.pair is None

    def _warn_of_blind_spots(self) -> None:
        trace, coverage = self.trace, self.trace.coverage
        if count := coverage.records_not_understood:
            self.warn(f"{count} of {coverage.records} records were not understood, e.g. {self._first_not_understood}")
        if count := coverage.orphan_results:
            orphan = next(e for e in trace.events if e.kind == "result" and e.pair is None)
            self.warn(f"{count} results have no call, e.g. turn {orphan.turn}: {sample(orphan.text)}")
        elif trace.turns >= LONG_TRACE_TURNS and not coverage.tool_calls:
            self.warn(f"no tool calls were recognised in {trace.turns} turns")


def sample(value: Any) -> str:
    """A short, single-line, printable piece of a record, for a warning."""
    text = json.dumps(value[:SAMPLE_LENGTH] if isinstance(value, str) else value, default=str)
    return text if len(text) <= SAMPLE_LENGTH else text[:SAMPLE_LENGTH] + "..."


def _as_object(arguments: Any) -> dict[str, Any] | None:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            return None
    return arguments if isinstance(arguments, dict) else None
