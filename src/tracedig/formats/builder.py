"""Collects a run's events and accounts for every input record, so that all readers lose nothing in the same way."""

import json
from collections.abc import Sequence
from typing import Any, TypedDict, Unpack

import msgspec

from tracedig.formats.jsontext import clean, embedded_object, json_text, parse_json
from tracedig.formats.pairing import pair_calls
from tracedig.formats.statuses import settle
from tracedig.formats.tool_kinds import describe
from tracedig.formats.unknown_syntax import unread_calls
from tracedig.formats.usage import total_usage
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
            text = arguments if isinstance(arguments, str) else json_text(arguments or {})
        event = Event(self._turn(), role, "call", text, self.thread, tool=tool, call_id=call_id, **details)
        event.arguments = None if arguments is None else _encodable(embedded_object(arguments))
        event.command = command and clean(command)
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
        """Add a result. Give `status` only where the source states it; otherwise the exit code or text decides.

        Further blocks of the same result follow as `text("tool", ...)`.
        """
        event = Event(self._turn(), "tool", "result", text, self.thread, tool=tool, call_id=call_id, **details)
        event.status = status
        event.exit_code = exit_code
        return self._add(event)

    def expect_no_result(self, index: int) -> None:
        """The call at this index of `trace.events` has no result by design."""
        self._no_result_expected.add(index)

    def answer(self, result: Event, calls: Sequence[Event]) -> None:
        """Pair a recent result with calls that only the reader can match. One result may answer several."""
        wanted = {id(event) for event in (result, *calls)}
        positions: dict[int, int] = {}
        for index in range(len(self.trace.events) - 1, -1, -1):
            if id(self.trace.events[index]) in wanted:
                positions[id(self.trace.events[index])] = index
                if len(positions) == len(wanted):
                    break
        for call in calls:
            call.pair, result.pair = positions[id(result)], positions[id(call)]
            result.tool = result.tool or call.tool

    def finish(self) -> Trace:
        """Pair calls with results, classify them and total the coverage."""
        trace = self.trace
        trace.turns = self._turns.get(None) or max(self._turns.values(), default=0)
        trace.task = trace.task or next((e.text for e in trace.events if e.role == "user" and e.kind == "text"), "")
        pair_calls(trace.events, self._no_result_expected)
        self._classify()
        trace.task = clean(trace.task)
        trace.usage = trace.usage or total_usage(event.usage for event in trace.events if event.usage)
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

    def _classify(self) -> None:
        events = self.trace.events
        for index, event in enumerate(events):
            if not event.text.isascii():
                event.text = clean(event.text)
            if event.kind == "call":
                effect = describe(event)
                if event.pair is None:
                    if event.tool_kind == "submit":
                        self._no_result_expected.add(index)
                elif events[event.pair].pair == index:
                    settle(events[event.pair], event, effect)
            elif event.kind == "result" and event.pair is None:
                settle(event, None, None)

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
                if event.pair is not None and events[event.pair].pair == index:
                    coverage.failed_calls += events[event.pair].status == "failed"
            elif event.kind == "result":
                coverage.tool_results += 1
                coverage.orphan_results += event.pair is None

    def _warn_of_blind_spots(self) -> None:
        trace, coverage = self.trace, self.trace.coverage
        if count := coverage.records_not_understood:
            self.warn(f"{count} of {coverage.records} records were not understood, e.g. {self._first_not_understood}")
        if count := coverage.orphan_results:
            orphan = next(e for e in trace.events if e.kind == "result" and e.pair is None)
            subject = "1 result has" if count == 1 else f"{count} results have"
            self.warn(f"{subject} no call, e.g. turn {orphan.turn}: {sample(orphan.text)}")
        elif unread := unread_calls(trace.events):
            example = f"turn {unread[0].turn}: {sample(unread[0].text)}"
            subject = "1 reply looks like a call" if len(unread) == 1 else f"{len(unread)} replies look like calls"
            self.warn(f"{subject} in a syntax that is not known, e.g. {example}")
        elif trace.turns >= LONG_TRACE_TURNS and not coverage.tool_calls:
            self.warn(f"no tool calls were recognised in {trace.turns} turns")


def sample(value: Any) -> str:
    """A short, single-line, printable piece of a record, for a warning."""
    text = json.dumps(value[:SAMPLE_LENGTH] if isinstance(value, str) else value, default=str)
    return text if len(text) <= SAMPLE_LENGTH else text[:SAMPLE_LENGTH] + "..."


def _encodable(arguments: dict[str, Any] | None) -> dict[str, Any] | None:
    """Arguments that were decoded from a string inside the file may still hold lone surrogates."""
    try:
        msgspec.json.encode(arguments)
    except (UnicodeEncodeError, TypeError):
        arguments = parse_json(json_text(arguments))
    return arguments
