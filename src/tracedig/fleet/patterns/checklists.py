"""decompose: a plan kept in a planning tool, then its steps ticked off in order."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from msgspec import Struct, field

from tracedig.fleet.patterns.occurrence import Hit, Result, Thread
from tracedig.fleet.patterns.plans import plan_summary

FEWEST_TICKS = 2
_DONE = {"completed", "complete", "done"}
_TITLES = ("content", "step", "title", "subject", "description", "task", "text")
_NUMBERS = ("taskId", "task_id", "id")


class _Checklist(Struct):
    turn: int
    places: dict[str, int] = field(default_factory=dict)  # of each step, by its title
    ticks: dict[int, int] = field(default_factory=dict)  # from a step's place to the turn that ticked it
    work_begun: bool = False

    def update(self, entries: dict[str, bool], number_done: int | None, turn: int) -> None:
        for title, done in entries.items():
            if not done:
                self.places.setdefault(title, len(self.places))
        ticked = [self.places[title] for title, done in entries.items() if done and title in self.places]
        if number_done and number_done <= len(self.places):
            ticked.append(number_done - 1)
        # A tick with no work behind it is not a step carried out.
        for place in ticked if self.work_begun else ():
            self.ticks.setdefault(place, turn)


def checklists(thread: Thread) -> Iterator[Hit]:
    for checklist in _follow(thread):
        ticks = checklist.ticks
        if len(ticks) >= FEWEST_TICKS and all(first < then for first, then in pairwise(ticks)):
            result: Result = "worked" if len(ticks) == len(checklist.places) else "unknown"
            summary = plan_summary(list(checklist.places), len(ticks))
            yield Hit("decompose", sorted({checklist.turn, *ticks.values()}), result, summary)


def _follow(thread: Thread) -> list[_Checklist]:
    """Some tools take the whole list with every call. Others take one new step, or one step's number and status."""
    found: list[_Checklist] = []
    for step in thread.steps:
        if step.kind not in ("plan", "think") and found:
            found[-1].work_begun = True
        elif step.kind == "plan" and not step.failed:
            arguments = step.call.arguments or {}
            entries = _entries(arguments)
            added = None if "status" in arguments else _title(arguments)
            another_list = found and entries and not any(title in found[-1].places for title in entries)
            if another_list or (not found and (entries or added)):
                found.append(_Checklist(step.turn))
            if found:
                found[-1].update(entries or ({added: False} if added else {}), _number_done(arguments), step.turn)
    return found


def _entries(arguments: dict[str, Any]) -> dict[str, bool]:
    """Each step in a whole list, and whether it is done."""
    items = (item for value in arguments.values() if isinstance(value, list) for item in value)
    steps = (item for item in items if isinstance(item, dict) and "status" in item)
    return {title: _is_done(item) for item in steps if (title := _title(item))}


def _title(item: dict[str, Any]) -> str | None:
    return next((item[key] for key in _TITLES if isinstance(item.get(key), str)), None)


def _is_done(item: dict[str, Any]) -> bool:
    return str(item.get("status")).lower() in _DONE


def _number_done(arguments: dict[str, Any]) -> int | None:
    number = next((str(arguments[key]) for key in _NUMBERS if key in arguments), "")
    return int(number) if _is_done(arguments) and number.isdecimal() and len(number) < 5 else None
