"""A run as lines to read from top to bottom, each call beside its result."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from tracedig.errors import UsageError
from tracedig.render.excerpt import Search, excerpt, searcher
from tracedig.render.figures import counted
from tracedig.render.safe import one_line
from tracedig.signals.folding import Repeat, fold
from tracedig.trace import Event, Trace

Tone = Literal["plain", "title", "quiet", "person", "call", "failed", "warning"]
# A message, or a call with its result.
Entry = tuple[Event, ...]

SPEAKER_WIDTH = 8
NARROWEST_TEXT = 20
LISTED_THREADS = 10
_ROWS = {"system": 2, "harness": 3, "reasoning": 2, "call": 6, "result": 4, "failed": 8, "message": 10}
_STATUS_SIGNS = {"succeeded": "✓", "failed": "✗", "unknown": "←"}


class Line(NamedTuple):
    """One printable line. `str(line)` is its plain form, and `tone` is a hint for colour."""

    margin: str
    text: str
    tone: Tone = "plain"

    def __str__(self) -> str:
        return (self.margin + self.text).rstrip()


def replay(
    trace: Trace,
    *,
    turns: tuple[int, int] | None = None,
    thread: str | None = None,
    errors: bool = False,
    grep: str | None = None,
    verbose: bool = False,
    width: int = 100,
) -> list[Line]:
    """The heading and the chosen entries. `turns` is inclusive and counts in `thread`, by default the main one."""
    search = searcher(grep) if grep else None
    entries = list(_in_range(trace, turns, thread))
    # Folded rounds differ in their numbers and prose, which may be the very thing searched for.
    folded = {} if verbose or search else _folded_turns(entries)
    page = _Page(width, len(str(max((event.turn for event in trace.events), default=1))), verbose, search)
    for entry in entries:
        if (errors and not any(map(_is_trouble, entry))) or (search and not _matches(entry, search)):
            continue
        repeats = [folded.get((event.thread, event.turn)) for event in entry]
        if all(repeats) and repeats[0]:
            page.add_fold(repeats[0])
        else:
            page.add(entry)
    nothing = [Line("", ""), Line("", "No turn matches." if trace.events else "The run has no events.", "quiet")]
    return [*_heading(trace), *(page.lines or nothing)]


def _heading(trace: Trace) -> Iterator[Line]:
    coverage, usage = trace.coverage, trace.usage
    about = [trace.format, trace.model, trace.task_id and f"task {trace.task_id}"]
    about.append(None if trace.trial is None else f"trial {trace.trial}")
    counts = [
        counted(trace.turns, "turn"),
        counted(coverage.tool_calls, "call") + (f", {coverage.failed_calls} failed" if coverage.failed_calls else ""),
        counted(coverage.child_tool_calls, "child call") if coverage.child_tool_calls else None,
        f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out" if usage else None,
        trace.ending and f"ended: {one_line(trace.ending, 60)}",
        trace.outcome and f"outcome: {trace.outcome}",
    ]
    yield Line("", one_line(trace.trace_id), "title")
    for facts in (about, counts):
        yield Line("", one_line(" · ".join(filter(None, facts))), "quiet")
    for warning in coverage.warnings:
        yield Line("", one_line(f"warning: {warning}"), "warning")


def _in_range(trace: Trace, turns: tuple[int, int] | None, thread: str | None) -> Iterator[Entry]:
    threads = dict.fromkeys(event.thread for event in trace.events)
    if thread is not None and thread not in threads:
        names = [name for name in threads if name is not None]
        known = ", ".join(names[:LISTED_THREADS]) + (", ..." if len(names) > LISTED_THREADS else "")
        raise UsageError(f"no thread is named {thread!r}; this run has {known or 'no child threads'}")
    if thread is None and turns and None not in threads:
        thread = next(iter(threads), None)
    for index, event in enumerate(trace.events):
        if (turns or thread is not None) and event.thread != thread:
            continue
        if event.kind == "result" and event.pair is not None:
            continue
        # A result that answers several calls is shown with the one that it points back to.
        entry = (
            (event, trace.events[event.pair])
            if event.pair is not None and trace.events[event.pair].pair == index
            else (event,)
        )
        if not turns or any(turns[0] <= part.turn <= turns[1] for part in entry):
            yield entry


def _folded_turns(entries: list[Entry]) -> dict[tuple[str | None, int], Repeat]:
    events = sorted((event for entry in entries for event in entry), key=lambda event: event.turn)
    turns: dict[str | None, list[int]] = {}
    for event in events:
        turns.setdefault(event.thread, []).append(event.turn)
    folded = {}
    for repeat in fold(events):
        own = turns[repeat.thread]
        for turn in own[bisect_left(own, repeat.folded_from) : bisect_right(own, repeat.last_turn)]:
            folded[repeat.thread, turn] = repeat
    return folded


def _is_trouble(event: Event) -> bool:
    return event.status == "failed" or event.marker not in (None, "compaction")


def _matches(entry: Entry, search: Search) -> bool:
    return any(search(text) is not None for event in entry for text in (event.tool or "", *event.quotable()))


class _Page:
    """Lays entries out, and names a thread, turn or speaker only where it changes."""

    def __init__(self, width: int, digits: int, verbose: bool, search: Search | None) -> None:
        self.lines: list[Line] = []
        self._width, self._digits, self._verbose, self._search = width, digits, verbose, search
        self._thread: str | None = None
        self._last: Event | None = None  # the last event that was written
        self._opener: Event | None = None  # the first event of the last entry
        self._noted: set[Repeat] = set()

    def add(self, entry: Entry) -> None:
        first = entry[0]
        previous, self._opener = self._opener, first
        if self._enter(first.thread) or previous is None or previous.turn != first.turn:
            self.lines.append(Line(self._rail(), ""))
            self._last = previous = None
        if first.speaker and (previous is None or previous.speaker != first.speaker):
            self._write(first, "", [one_line(first.speaker, 60)], "title")
        if first.kind == "call":
            self._add_call(first)
        elif first.kind != "result":
            self._add_message(first)
        if entry[-1].kind == "result":
            self._add_result(entry[-1], ends_in_verdict=first.tool_kind in ("run", "test"))

    def add_fold(self, repeat: Repeat) -> None:
        if repeat in self._noted:
            return
        self._noted.add(repeat)
        self._enter(repeat.thread)
        shown = (repeat.first_turn, repeat.folded_from - 1)
        original = f"turn {shown[0]}" if shown[0] == shown[1] else f"turns {shown[0]}-{shown[1]}"
        note = f"↻ turns {repeat.folded_from}-{repeat.last_turn} repeat {original}, {repeat.rounds - 1:,} more times"
        self.lines += [Line(self._rail(), ""), Line(self._margin("", ""), note, "warning")]
        self._opener = None

    def _enter(self, thread: str | None) -> bool:
        if thread == self._thread:
            return False
        self._thread = thread
        title = "main thread" if thread is None else f"┌ thread {one_line(thread)}"
        self.lines += [Line("", ""), Line("" if thread is None else "  ", title, "title")]
        return True

    def _add_message(self, event: Event) -> None:
        sort = "reasoning" if event.kind == "reasoning" else event.role if event.role in _ROWS else "message"
        tone: Tone = "quiet" if sort != "message" else "person" if event.role == "user" else "plain"
        rows = self._excerpt(_marker(event) + event.text, sort) or ["(empty)"]
        self._write(event, "", rows, "failed" if _is_trouble(event) else tone)

    def _add_call(self, event: Event) -> None:
        shown = event.text if self._verbose else event.command or _arguments(event.arguments) or event.text
        if self._search and self._search(shown) is None:
            shown = next((text for text in event.quotable() if self._search(text) is not None), shown)
        named = shown[:200].split()[:1] == [event.tool]
        text = shown if named else f"{event.tool}  {'' if shown == '{}' else shown}"
        rows = self._excerpt(_marker(event) + text, "call")
        self._write(event, "→ ", rows, "call")
        if event.pair is None and event.tool_kind != "submit":
            self._write(event, "  ", ["(no result)"], "quiet")

    def _add_result(self, event: Event, *, ends_in_verdict: bool) -> None:
        failed = _is_trouble(event)
        notes = "[result without a call] " if event.pair is None else ""
        notes += _marker(event) + (f"[exit {event.exit_code}] " if event.exit_code else "")
        text = notes + (event.text.strip() or "(no output)")
        rows = self._excerpt(text, "failed" if failed else "result", keep_end=failed or ends_in_verdict)
        self._write(event, _STATUS_SIGNS[event.status] + " ", rows, "failed" if failed else "quiet")

    def _excerpt(self, text: str, sort: str, *, keep_end: bool = False) -> list[str]:
        room = max(NARROWEST_TEXT, self._width - len(self._margin("", "")) - 2)
        if self._verbose:
            return excerpt(text, room)
        return excerpt(text, room, _ROWS[sort], keep_end=keep_end, search=self._search)

    def _write(self, event: Event, sign: str, rows: list[str], tone: Tone) -> None:
        last = self._last
        turn = "" if last and last.turn == event.turn else str(event.turn)
        label = "" if last and _label(last) == _label(event) else _label(event)
        for number, row in enumerate(rows):
            if number:
                self.lines.append(Line(self._margin("", ""), " " * len(sign) + row, tone))
            else:
                self.lines.append(Line(self._margin(turn, label), sign + row, tone))
        self._last = event

    def _margin(self, turn: str, label: str) -> str:
        return f"{self._rail()}{turn:>{self._digits}} {label:<{SPEAKER_WIDTH}}"

    def _rail(self) -> str:
        return "" if self._thread is None else "  │ "


def _label(event: Event) -> str:
    return "thinks" if event.kind == "reasoning" else event.role


def _marker(event: Event) -> str:
    return f"[{event.marker.replace('_', ' ')}] " if event.marker else ""


def _arguments(arguments: dict[str, Any] | None) -> str:
    """Short values first, so that a long one cannot push a path out of view."""
    pairs = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in (arguments or {}).items()]
    return " ".join(sorted(pairs, key=lambda pair: len(pair) > 100))
