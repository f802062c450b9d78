"""A deterministic finding. It says what happened, not whether that is why the run failed."""

from msgspec import Struct, field

from tracedig.report import Citation, Harm, Part
from tracedig.trace import Event

QUOTE_LENGTH = 200


class Signal(Struct, kw_only=True, omit_defaults=True):
    kind: str
    turn: int
    summary: str  # one sentence that names this run's commands, files and values
    weight: float  # 0 to 1: how much this turn deserves a closer look
    last_turn: int | None = None  # where it spans turns
    thread: str | None = None
    citations: list[Citation] = field(default_factory=list)
    recovered_at: int | None = None
    harm: Harm | None = None  # set where the finding itself shows that the task failed
    certainty: float = 0.0  # 0 to 1: how surely it shows that
    facts: dict[str, str | int] = field(default_factory=dict)  # for the rules that build on it


def cite(event: Event, claim: str, part: Part = "effect", *, around: str | int = 0) -> Citation:
    """Quote `event` from the sentence or line that holds `around`, which is a piece of its text or an offset."""
    text = event.text
    at = around if isinstance(around, int) else max(text.find(around), 0)
    floor = max(at - QUOTE_LENGTH // 2, 0)
    breaks = [found + len(mark) for mark in ("\n", ". ") if (found := text.rfind(mark, floor, at)) >= 0]
    start = max(breaks, default=(floor and text.find(" ", floor, at) + 1) or floor)
    quote = text[start : start + 2 * QUOTE_LENGTH].lstrip()
    if len(quote) > QUOTE_LENGTH:
        ends = (quote.rfind(mark, QUOTE_LENGTH * 2 // 3, QUOTE_LENGTH) for mark in (". ", "\n", " "))
        quote = quote[: next((end + 1 for end in ends if end >= 0), QUOTE_LENGTH)]
    return Citation(event.turn, quote.rstrip(), claim, part, event.thread)
