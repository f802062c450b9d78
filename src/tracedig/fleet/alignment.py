"""Lines two runs up by what they did, so that one extra step does not make everything after it look different."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import zip_longest
from typing import Literal

from msgspec import Struct

from tracedig.fleet.calls import content, excerpt, label
from tracedig.signals.run import Run, Step
from tracedig.trace import Trace

Relation = Literal["same", "different_result", "different", "only_before", "only_after"]

LOOK_AHEAD = 40
# Durations and addresses differ between any two runs.
_VOLATILE = re.compile(r"\b\d{1,9}(?:\.\d{1,9})? ?m?s\b|\b0x[0-9a-f]{6,16}\b")


class Move(Struct):
    """A call or a message, shortened."""

    turn: int
    text: str
    result: str | None = None


class AlignedMoves(Struct):
    relation: Relation
    before: Move | None
    after: Move | None


class Alignment(Struct):
    """The main threads of two runs, side by side. `parting` is the first row that differs, if any does."""

    aligned_by: Literal["calls", "messages"]
    parting: AlignedMoves | None
    rows: list[AlignedMoves]


class _Item(Struct):
    content: str
    answer: int
    move: Move


def align(before: Trace, after: Trace) -> Alignment:
    """Align by calls, since wording differs between any two runs. Only where the calls agree do messages count."""
    by_calls = _alignment("calls", _calls(before), _calls(after))
    if by_calls.parting:
        return by_calls
    by_messages = _alignment("messages", _messages(before), _messages(after))
    return by_messages if by_messages.parting or not by_calls.rows else by_calls


def _calls(trace: Trace) -> list[_Item]:
    return [_call(step) for step in Run(trace).steps if step.thread is None]


def _call(step: Step) -> _Item:
    call, output = step.call, step.result.text if step.result else ""
    answer = hash((step.failed, _VOLATILE.sub("", output.strip())))
    return _Item(content(call), answer, Move(step.turn, label(call), excerpt(output) if step.result else None))


def _messages(trace: Trace) -> list[_Item]:
    return [
        _Item(f"{event.role} {text}", 0, Move(event.turn, f"{event.speaker or event.role}: {excerpt(text)}"))
        for event in trace.events
        if event.thread is None and event.kind == "text" and event.role != "system" and (text := event.text.strip())
    ]


def _alignment(aligned_by: Literal["calls", "messages"], before: list[_Item], after: list[_Item]) -> Alignment:
    rows = [
        AlignedMoves(_relation(old, new), old.move if old else None, new.move if new else None)
        for old, new in _paired(before, after)
    ]
    return Alignment(aligned_by, next((row for row in rows if row.relation != "same"), None), rows)


def _relation(old: _Item | None, new: _Item | None) -> Relation:
    if old is None or new is None:
        return "only_before" if old else "only_after"
    if old.content != new.content:
        return "different"
    return "same" if old.answer == new.answer else "different_result"


def _paired(before: list[_Item], after: list[_Item]) -> Iterator[tuple[_Item | None, _Item | None]]:
    """Walk both runs, and at each difference skip to the nearest point where they agree again.

    difflib would take quadratic time on a run that loops.
    """
    places: dict[str, list[int]] = {}
    for place, item in enumerate(after):
        places.setdefault(item.content, []).append(place)
    old = new = 0
    while old < len(before):
        meeting = _nearest_meeting(before, old, places, new)
        next_old, next_new = meeting or (old + 1, min(new + 1, len(after)))
        yield from zip_longest(before[old:next_old], after[new:next_new])
        old, new = next_old, next_new
        if meeting:
            yield before[old], after[new]
            old, new = old + 1, new + 1
    yield from ((None, item) for item in after[new:])


def _nearest_meeting(before: list[_Item], old: int, places: dict[str, list[int]], new: int) -> tuple[int, int] | None:
    nearest: tuple[int, int] | None = None
    for candidate in range(old, min(old + LOOK_AHEAD, len(before))):
        if nearest and candidate + new >= sum(nearest):
            break
        matches = places.get(before[candidate].content, [])
        first = bisect_left(matches, new)
        if first < len(matches) and (nearest is None or candidate + matches[first] < sum(nearest)):
            nearest = (candidate, matches[first])
    return nearest
