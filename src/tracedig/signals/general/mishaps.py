"""Trouble around the agent's calls: unparsable replies, API errors, denials, calls that never ran, forced stops."""

from collections.abc import Iterator

from tracedig.signals.general.attempts import attempts
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, cite_line, shorten
from tracedig.trace import Event, Marker

MOST_SPELLS = 10
# For each marker: the signal's kind, what happened, and how surely the task failed if no call worked afterwards.
MISHAPS: dict[Marker, tuple[str, str, float]] = {
    "format_error": ("unparsable_reply", "The agent's reply could not be parsed", 0.8),
    "api_error": ("api_error", "The model's API returned an error", 0.8),
    "denied": ("denied", "A call was refused permission", 0.5),
    "never_ran": ("call_never_ran", "The agent wrote a call that was never run", 0.5),
    "interrupted": ("interrupted", "The run was interrupted", 0.4),
}


def find(run: Run) -> Iterator[Signal]:
    spells = list(_spells(run))
    del spells[MOST_SPELLS // 2 : -MOST_SPELLS // 2]
    yield from (_mishap(*spell) for spell in spells)
    if run.trace.stopped_by in ("limit", "error"):
        yield from _forced_stop(run)


def _spells(run: Run) -> Iterator[tuple[Marker, list[Event], int | None]]:
    """Mishaps of one kind with no progress between them, and the turn at which progress resumed."""
    ongoing: dict[str | None, dict[Marker, list[Event]]] = {}
    for event in run.trace.events:
        if event.marker in MISHAPS:
            spell = ongoing.setdefault(event.thread, {}).setdefault(event.marker, [])
            if not spell or spell[-1].turn != event.turn:
                spell.append(event)
        elif spells := ongoing.get(event.thread):
            for marker in [marker for marker, spell in spells.items() if _resumes(run, event, spell[-1])]:
                yield marker, spells.pop(marker), event.turn
    for spells in ongoing.values():
        yield from ((marker, spell, None) for marker, spell in spells.items())


def _resumes(run: Run, event: Event, mishap: Event) -> bool:
    if event.turn <= mishap.turn or event.role != "agent":
        return False
    if event.kind == "call":
        return event.pair is None or run.trace.events[event.pair].marker not in MISHAPS
    if mishap.marker == "format_error":
        return event is run.last_words and run.trace.stopped_by == "agent"
    return mishap.marker in ("api_error", "interrupted")


def _mishap(marker: Marker, spell: list[Event], resumed_at: int | None) -> Signal:
    kind, what, certainty = MISHAPS[marker]
    first, last = spell[0], spell[-1]
    times = f" {len(spell)} times in a row" if len(spell) > 1 else ""
    words = f' ("{shorten(first.text)}")' if first.text.strip() else ""
    sequel = f"work resumed at turn {resumed_at}" if resumed_at else "no call worked after that"
    fatal = resumed_at is None and first.thread is None
    # A trace that merely ends on one mishap may have been saved before the agent could try again.
    if len(spell) == 1 and marker == "format_error":
        certainty = min(certainty, 0.5)
    citations = [cite_line(first, f"{what}.", "mistake")]
    if times:
        citations.append(cite_line(last, f"It happens{times}."))
    return Signal(
        kind=kind,
        turn=first.turn,
        last_turn=last.turn if times else None,
        thread=first.thread,
        summary=f"{what}{times}{words}; {sequel}.",
        weight=0.15 if resumed_at else 0.7,
        citations=citations,
        recovered_at=resumed_at,
        harm="unmet_request" if fatal else None,
        certainty=certainty if fatal else 0.0,
        facts={"times": len(spell)},
    )


def _forced_stop(run: Run) -> Iterator[Signal]:
    trace = run.trace
    last = next((event for event in reversed(trace.events) if event.thread is None and event.text.strip()), None)
    if last is None:
        return
    why = "hit a limit" if trace.stopped_by == "limit" else "ended in an error"
    ending = f' ("{shorten(trace.ending)}")' if trace.ending else ""
    # Files that were already changed may be enough, even though the agent never said that it was done.
    left_work = bool(trace.patch) or any(a.step.kind == "edit" and not a.step.failed for a in run.view(attempts))
    yield Signal(
        kind="forced_stop",
        turn=last.turn,
        summary=f"The run {why}{ending} at turn {last.turn}, before the agent had finished.",
        weight=0.4,
        citations=[cite_line(last, f"The run {why} here{ending}.")],
        harm="unmet_request",
        certainty=0.6 if left_work else 0.8,
        facts={"step": "The run is cut off."},
    )
