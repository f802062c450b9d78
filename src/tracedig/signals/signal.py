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


def cite_line(event: Event, claim: str, part: Part = "effect", *, around: str = "") -> Citation:
    """Quote the one line that holds `around`, or else the first. A call's arguments are quoted unescaped."""
    holders = [text for text in event.quotable() if around in text] if around else []
    if holders:
        quote = line_at(holders[-1], holders[-1].find(around))
    else:
        quote = line_at(event.text[: 10 * QUOTE_LENGTH].lstrip(), 0)
    return Citation(event.turn, quote, claim, part, event.thread)


def line_at(text: str, at: int) -> str:
    """The line around an offset, stripped, and cut to the length of a quote."""
    floor = max(at - QUOTE_LENGTH // 2, 0)
    start = max(text.rfind("\n", floor, at) + 1, floor)
    return text[start : start + QUOTE_LENGTH].partition("\n")[0].strip()


def shorten(text: str, length: int = 80) -> str:
    """The start of `text`, on one line, for use inside a sentence."""
    line, _, rest = text[: 4 * length].strip().partition("\n")
    return line.rstrip() if len(line) <= length and not rest else line[:length].rstrip() + "…"
