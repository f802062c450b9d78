"""Checks what an answer cites against the run, and words the problems so that they can be repaired."""

import json
import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from tracedig.investigation.model.answers import Placed, Quoted
from tracedig.investigation.model.transcript import Transcript
from tracedig.report import Citation, Part
from tracedig.signals.run import TurnKey

SHORTEST_HINT, HINT_LENGTH = 12, 80
TURNS_SEARCHED = 2_000


def key_of(transcript: Transcript, placed: Placed) -> TurnKey:
    """Models call the main thread by all sorts of names."""
    thread = placed.thread if transcript.threaded else None
    if (thread, placed.turn) not in transcript.run.turns and (thread or "").lower() in ("", "main", "null", "none"):
        thread = None
    return thread, placed.turn


def true_quote(transcript: Transcript, key: TurnKey, quote: str) -> str | None:
    """The piece of that turn which `quote` copies, allowing for differences in white space."""
    wanted = "".join(quote.split())
    if not wanted:
        return None
    if transcript.run.has_quote(key[1], quote, key[0]):
        return quote
    for text in _texts(transcript, key):
        if (start := "".join(text.split()).find(wanted)) >= 0:
            letters = list(islice(re.finditer(r"\S", text), start, start + len(wanted)))
            return text[letters[0].start() : letters[-1].end()]
    return None


def citation(transcript: Transcript, quoted: Quoted, part: Part = "effect") -> Citation:
    thread, turn = key = key_of(transcript, quoted)
    return Citation(turn, true_quote(transcript, key, quoted.quote) or quoted.quote, quoted.claim, part, thread)


def turn_problems(transcript: Transcript, shown: Collection[TurnKey], places: Iterable[Placed]) -> Iterator[str]:
    for key in dict.fromkeys(key_of(transcript, placed) for placed in places):
        if key not in transcript.run.turns:
            yield f"The run has no {transcript.name(key)}. Cite only turns that you were shown."
        elif key not in shown:
            yield f"You were not shown {transcript.name(key)}. Cite only turns that you were shown."


def quote_problems(transcript: Transcript, shown: Collection[TurnKey], quotes: Collection[Quoted]) -> Iterator[str]:
    yield from turn_problems(transcript, shown, quotes)
    for quoted in quotes:
        key = key_of(transcript, quoted)
        if key in shown and key in transcript.run.turns and true_quote(transcript, key, quoted.quote) is None:
            problem = f"The quote {_literal(quoted.quote[:HINT_LENGTH])} is not in {transcript.name(key)}."
            yield f"{problem} {_hint(transcript, shown, key, quoted.quote)}"


def _hint(transcript: Transcript, shown: Collection[TurnKey], key: TurnKey, quote: str) -> str:
    nearest = sorted(shown, key=lambda other: (abs(other[1] - key[1]), other[1], other[0] or ""))[:TURNS_SEARCHED]
    if holder := next((other for other in nearest if transcript.run.has_quote(other[1], quote, other[0])), None):
        return f"It is in {transcript.name(holder)}."
    for text in _texts(transcript, key):
        matching = bisect_left(range(1, len(quote) + 1), True, key=lambda length: quote[:length] not in text)
        if matching >= SHORTEST_HINT:
            return f"Only its start is: {_literal(quote[:matching])}. Shorten it, or copy the rest exactly."
    return "Copy a short, contiguous piece of that turn's own text exactly, or leave the citation out."


def _texts(transcript: Transcript, key: TurnKey) -> Iterator[str]:
    return (text for event in transcript.run.turns.get(key, ()) for text in event.quotable())


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
