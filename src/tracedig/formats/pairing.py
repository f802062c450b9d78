"""Joins calls and results that were collected independently."""

from collections import defaultdict, deque
from collections.abc import Container
from itertools import islice

from tracedig.trace import Event

_SEARCHED_BY_NAME = 50


def pair_calls(events: list[Event], no_result_expected: Container[int]) -> None:
    """Set `pair` on both sides, leaving alone what the reader has paired itself.

    Ids repeat, so a result takes the nearest earlier turn with an unanswered call of its id, and the first such call
    in it. Without an id it takes the first unanswered call of its thread's latest calling turn, if it can, of the tool
    that it names.
    """
    by_id: defaultdict[tuple[str | None, str], list[list[int]]] = defaultdict(list)
    latest: defaultdict[str | None, _Turn] = defaultdict(_Turn)
    for index, event in enumerate(events):
        if event.pair is not None:
            continue
        if event.kind == "call":
            if event.call_id:
                _remember(by_id[event.thread, event.call_id], index, events)
            latest[event.thread].add(index, event.turn, index not in no_result_expected)
        elif event.kind == "result":
            found = _take_by_id(events, by_id[event.thread, event.call_id]) if event.call_id else None
            if found is None:
                found = latest[event.thread].take(events, event.tool, only_without_id=bool(event.call_id))
            if found is not None:
                events[found].pair, event.pair = index, found
                event.tool = event.tool or events[found].tool


class _Turn:
    """The calls of a thread's latest calling turn."""

    def __init__(self) -> None:
        self._number = 0
        self._expecting: deque[int] = deque()
        self._others: deque[int] = deque()

    def add(self, index: int, number: int, expects_result: bool) -> None:
        if number != self._number:
            self._number = number
            self._expecting.clear()
            self._others.clear()
        (self._expecting if expects_result else self._others).append(index)

    def take(self, events: list[Event], tool: str | None, *, only_without_id: bool) -> int | None:
        for calls in (self._expecting, self._others):
            while calls and events[calls[0]].pair is not None:
                calls.popleft()
            if calls:
                waiting = (index for index in islice(calls, _SEARCHED_BY_NAME) if events[index].pair is None)
                found = next((index for index in waiting if events[index].tool == tool), calls[0])
                return None if only_without_id and events[found].call_id else found
        return None


def _remember(turns: list[list[int]], index: int, events: list[Event]) -> None:
    """Each turn's list starts with the position of its next unanswered call, which is lighter than a deque."""
    if turns and events[turns[-1][-1]].turn == events[index].turn:
        turns[-1].append(index)
    else:
        turns.append([1, index])


def _take_by_id(events: list[Event], turns: list[list[int]]) -> int | None:
    while turns:
        calls = turns[-1]
        index = calls[calls[0]]
        calls[0] += 1
        if calls[0] == len(calls):
            turns.pop()
        if events[index].pair is None:
            return index
    return None
