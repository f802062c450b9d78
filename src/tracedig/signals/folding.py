"""Finds stretches in which the same turns come round again, so that they can be shown once."""

from collections.abc import Sequence

from msgspec import Struct

from tracedig.trace import Event

LONGEST_CYCLE_TURNS = 16
FEWEST_ROUNDS = 3
# In a short output that worked, the numbers are the content. Elsewhere they are line numbers and process ids.
SHORT_OUTPUT = 40
_DIGITS = b"0123456789"


class Repeat(Struct, frozen=True):
    """`rounds` whole rounds of a cycle. Turns `first_turn` up to `folded_from` are the round to show."""

    thread: str | None
    first_turn: int
    folded_from: int
    last_turn: int
    rounds: int


def fold(events: Sequence[Event]) -> list[Repeat]:
    """The repeats of each thread, in order and without overlap."""
    return [
        repeat
        for thread, signatures in _turn_signatures(events).items()
        for repeat in _cycles(thread, list(signatures), list(signatures.values()))
    ]


def without_numbers(text: str) -> bytes:
    return text.encode(errors="replace").translate(None, _DIGITS)


def _turn_signatures(events: Sequence[Event]) -> dict[str | None, dict[int, int]]:
    """A turn that calls a tool is known by its calls alone, since the prose around a repeated call varies."""
    threads: dict[str | None, dict[int, int]] = {}
    calling: set[tuple[str | None, int]] = set()
    for event in events:
        signatures = threads.setdefault(event.thread, {})
        place = (event.thread, event.turn)
        if event.kind == "call" and place not in calling:
            calling.add(place)
            signatures[event.turn] = 0
        elif event.kind in ("text", "reasoning") and place in calling:
            continue
        keeps_numbers = event.kind == "text" or (
            event.kind == "result" and event.status != "failed" and len(event.text) < SHORT_OUTPUT
        )
        content = event.text if keeps_numbers else without_numbers(event.text)
        signatures[event.turn] = hash((signatures.get(event.turn, 0), event.role, event.tool, content))
    return threads


def _cycles(thread: str | None, turns: list[int], signatures: list[int]) -> list[Repeat]:
    repeats = []
    start = 0
    while start < len(turns):
        period, rounds = _best_cycle(signatures, start)
        if rounds:
            end = start + period * rounds
            repeats.append(Repeat(thread, turns[start], turns[start + period], turns[end - 1], rounds))
            start = end
        else:
            start += 1
    return repeats


def _best_cycle(signatures: list[int], start: int) -> tuple[int, int]:
    """The period and rounds of the cycle that covers most turns from `start`; no rounds if there is none."""
    best_period = best_rounds = 0
    ahead = signatures[start + 1 : start + 1 + LONGEST_CYCLE_TURNS]
    if signatures[start] not in ahead:
        return 0, 0
    for period, signature in enumerate(ahead, 1):
        if signature != signatures[start]:
            continue
        end = start + period
        while end < len(signatures) and signatures[end] == signatures[end - period]:
            end += 1
        rounds = (end - start) // period
        if rounds >= FEWEST_ROUNDS and period * rounds >= best_period * best_rounds + (period if best_rounds else 0):
            best_period, best_rounds = period, rounds
    return best_period, best_rounds
