"""A run's turns as text for a model: in outline, in full, and where they match a search."""

from collections.abc import Iterator
from heapq import nlargest

from tracedig.errors import UsageError
from tracedig.investigation.artifacts import Artifacts
from tracedig.investigation.case import Case
from tracedig.investigation.model.transcript import Transcript
from tracedig.investigation.segments import cut_and_select
from tracedig.render.excerpt import Search
from tracedig.render.figures import counted
from tracedig.render.safe import one_line
from tracedig.render.wording import place, words
from tracedig.settings import Settings
from tracedig.signals import find_signals
from tracedig.signals.run import Run, TurnKey
from tracedig.signals.signal import Signal
from tracedig.trace import Event

LISTED_SIGNALS, LISTED_THREADS = 12, 10
TASK_WIDTH, SIGNAL_WIDTH, GIST_WIDTH, NAME_WIDTH = 600, 240, 110, 60
AROUND_MATCH, MATCHES_SHOWN = 100, 3


def outline_lines(run: Run) -> Iterator[str]:
    trace, transcript, signals = run.trace, run.view(Transcript), run.view(find_signals)
    facts = [
        f"{trace.format}, {counted(trace.turns, 'turn')}",
        f"{counted(trace.coverage.tool_calls, 'call')} ({trace.coverage.failed_calls} failed)",
        trace.ending and f"ended: {one_line(trace.ending, NAME_WIDTH)}",
        trace.outcome and f"recorded outcome: {trace.outcome}",
    ]
    yield ", ".join(filter(None, facts))
    yield f"Task: {one_line(trace.task, TASK_WIDTH)}"
    yield from _signal_lines(signals)
    for segment in cut_and_select(Case(run, Settings(), Artifacts(signals=signals))):
        thread = f" of thread {one_line(segment.thread)}" if segment.thread else ""
        yield f"\nTurns {segment.first_turn}-{segment.last_turn}{thread}: {segment.activity}"
        for key in transcript.span(segment.first_turn, segment.last_turn, segment.thread):
            yield from _gists(transcript, key)


def turn_lines(run: Run, first: int, last: int, thread: str | None) -> Iterator[str]:
    transcript = run.view(Transcript)
    keys = transcript.span(first, last, thread)
    if not keys:
        span = f"turn {first}" if first == last else f"turn from {first} to {last}"
        raise UsageError(f"there is no {span}{f' in thread {thread!r}' if thread else ''}; {_extent(run)}")
    for key in keys:
        for event in transcript.events(key):
            yield transcript.header(event) + (f" (exit {event.exit_code})" if event.exit_code else "")
            yield event.text


def about_headings(run: Run) -> str:
    return f"Only lines that start with {run.view(Transcript).mark} are headings. The rest is the run's own text."


def match_lines(run: Run, search: Search) -> list[str]:
    """One line for each event that matches."""
    found = ((event, _matches(event, search)) for event in run.trace.events)
    return [f"{one_line(place(e.turn, e.thread))} {_who(e)}: {' | '.join(hits)}" for e, hits in found if hits]


def _signal_lines(signals: list[Signal]) -> Iterator[str]:
    shown = sorted(nlargest(LISTED_SIGNALS, signals, key=lambda s: s.weight), key=lambda s: (s.thread or "", s.turn))
    if shown:
        yield f"\nWorth a look, though not always a cause ({len(shown)} of {len(signals):,}):"
    for signal in shown:
        recovered = f" Recovered at turn {signal.recovered_at}." if signal.recovered_at else ""
        summary = one_line(signal.summary, SIGNAL_WIDTH)
        yield one_line(f"- {place(signal.turn, signal.thread)}, {words(signal.kind)}: {summary}{recovered}")


def _gists(transcript: Transcript, key: TurnKey) -> Iterator[str]:
    turn = key[1]
    if repeat := transcript.folded.get(key):
        if turn == repeat.folded_from:
            original = f"{repeat.first_turn}-{repeat.folded_from - 1}"
            yield f"{turn}-{repeat.last_turn} repeat turns {original}, {counted(repeat.rounds - 1, 'more time')}"
        return
    events = transcript.events(key)
    for event in [event for event in events if event.kind == "call"] or events[-1:]:
        if event.role != "tool" or event.status == "failed" or event.marker:
            yield f"{turn} {_who(event)}: {one_line(event.command or event.text, GIST_WIDTH)}"


def _who(event: Event) -> str:
    parts = [
        event.speaker or event.role,
        event.kind == "call" and f"calls {event.tool}",
        event.kind == "reasoning" and "thinks",
        event.status == "failed" and "error",
        event.marker and f"[{words(event.marker)}]",
    ]
    return " ".join(one_line(part, NAME_WIDTH) for part in parts if part)


def _matches(event: Event, search: Search) -> list[str]:
    named = [event.tool] if event.kind == "call" and event.tool else []
    for text in (*event.quotable(), *named):
        hits: list[str] = []
        while text and len(hits) <= MATCHES_SHOWN and (at := search(text)) is not None:
            line_start = text.rfind("\n", 0, at) + 1
            line, _, rest = text[line_start:].partition("\n")
            start = max(at - line_start - AROUND_MATCH, 0)
            hits.append("…" * bool(start) + one_line(line[start:], 3 * AROUND_MATCH))
            text = rest
        if hits:
            return hits[:MATCHES_SHOWN] + ["(and more)"] * (len(hits) > MATCHES_SHOWN)
    return []


def _extent(run: Run) -> str:
    ends = dict(sorted(run.turns, key=lambda key: key[1]))
    parts = [f"{f'thread {name!r}' if name else 'the main thread'} ends at turn {end}" for name, end in ends.items()]
    return ", ".join(parts[:LISTED_THREADS]) or "the run is empty"
