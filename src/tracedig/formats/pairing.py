"""Joins calls and results that were collected independently."""

from collections import defaultdict, deque
from collections.abc import Container

from tracedig.trace import Event


def pair_calls(events: list[Event], no_result_expected: Container[int]) -> None:
    """Set `pair` on both sides, leaving alone what the reader has paired itself.

    Ids repeat, so a result takes the nearest earlier unanswered call of its id. Without an id it takes the first
    unanswered call of its thread's latest calling turn.
    """
    by_id: defaultdict[tuple[str | None, str], list[int]] = defaultdict(list)
    latest: defaultdict[str | None, deque[int]] = defaultdict(deque)
    for index, event in enumerate(events):
        if event.pair is not None:
            continue
        if event.kind == "call":
            if event.call_id:
                by_id[event.thread, event.call_id].append(index)
            waiting = latest[event.thread]
            if waiting and events[waiting[-1]].turn != event.turn:
                waiting.clear()
            if index not in no_result_expected:
                waiting.append(index)
        elif event.kind == "result":
            if event.call_id:
                found = _take_by_id(events, by_id[event.thread, event.call_id])
            else:
                found = _take_in_order(events, latest[event.thread])
            if found is not None:
                events[found].pair, event.pair = index, found
                event.tool = event.tool or events[found].tool


def _take_by_id(events: list[Event], calls: list[int]) -> int | None:
    while calls and events[calls[-1]].pair is not None:
        calls.pop()
    if not calls:
        return None
    # Calls of one turn that share an id are answered in the order in which they were made.
    position = len(calls) - 1
    while position and events[calls[position - 1]].turn == events[calls[-1]].turn:
        if events[calls[position - 1]].pair is not None:
            break
        position -= 1
    return calls.pop(position)


def _take_in_order(events: list[Event], calls: deque[int]) -> int | None:
    while calls:
        if events[index := calls.popleft()].pair is None:
            return index
    return None
