"""decompose: a plan, then its steps carried out in order."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from msgspec import Struct, field

from tracedig.fleet.calls import excerpt, inputs
from tracedig.fleet.patterns.occurrence import Hit, Result, Thread, result_of, turns_of
from tracedig.signals.run import Step
from tracedig.trace import Event, ToolKind

FEWEST_STEPS, MOST_STEPS = 3, 12
CALLS_PER_STEP = 5
SHARE_CARRIED_OUT = 0.75
ITEM_LENGTH = 300
_NUMBERED = re.compile(r"^[ \t]{0,3}(?:[#*]{1,4} ?)?(?:Step )?(\d{1,2})[.):]\*{0,2} (.+)", re.MULTILINE)
_INTENT = re.compile(
    r"(?i)\b(?:plan|steps?|approach|(?:I|we) (?:will|need to|should)|(?:I|we)['’]ll|let['’]s|let me)\b"
)
_WORD = re.compile(r"[A-Za-z][a-z]+|[A-Z]+|\d+")
_NAME = re.compile(r"[\w#-]+(?:\.\w+)*")
_DISTINCTIVE = re.compile(r"\d{3}|\w[_.]\w|[a-z][A-Z]")
_VERBS: dict[ToolKind, str] = {
    "read": "open read view inspect examine review look get retrieve fetch",
    "search": "search find locate list grep explore look identify",
    "edit": "edit modify change update fix add implement write create replace remove apply make",
    "run": "run execute install build rerun test verify",
    "test": "run test verify check rerun",
    "browse": "visit browse navigate open search",
    "submit": "submit",
}
_DONE = {"completed", "complete", "done"}
_TITLES = ("content", "step", "title", "description", "task", "text")


class _Checklist(Struct):
    """A plan that is kept in a planning tool, where the agent ticks its steps off."""

    turn: int
    titles: list[str]
    ticks: dict[int, int] = field(default_factory=dict)  # from a step's position to the turn that ticked it
    worked_ticks: int = 0  # the updates that ticked a step after some real call


def decompositions(thread: Thread) -> Iterator[Hit]:
    yield from (hit for checklist in _checklists(thread.steps) if (hit := _ticked_in_order(checklist)))
    turns = [step.turn for step in thread.steps]
    busy_until = 0
    for event in thread.events:
        if event.role == "agent" and event.turn > busy_until and (items := _written_plan(event)):
            start = bisect_left(turns, event.turn)
            done = _carried_out(items, thread.steps[start : start + len(items) * CALLS_PER_STEP])
            if len(done) >= max(FEWEST_STEPS, len(items) * SHARE_CARRIED_OUT):
                busy_until = done[-1].turn
                result = result_of(done[-1]) if len(done) == len(items) or done[-1].failed else "unknown"
                yield Hit("decompose", sorted({event.turn, *turns_of(done)}), result, _summary(items, len(done)))


def _summary(items: list[str], done: int) -> str:
    return f"{done} of {len(items)} steps, in order: {excerpt('; '.join(excerpt(item, 50) for item in items))}"


def _checklists(steps: Sequence[Step]) -> list[_Checklist]:
    checklists: list[_Checklist] = []
    worked = False
    for step in steps:
        entries = _entries(step.call.arguments) if step.kind == "plan" and not step.failed else {}
        if not entries:
            worked = worked or step.kind not in ("plan", "think")
            continue
        current = checklists[-1] if checklists else None
        if current and not entries.keys().isdisjoint(current.titles):
            ticked = [at for at, title in enumerate(current.titles) if entries.get(title) and at not in current.ticks]
            current.ticks.update(dict.fromkeys(ticked, step.turn))
            current.worked_ticks += bool(ticked) and worked
            worked = worked and not ticked
        else:
            checklists.append(_Checklist(step.turn, [title for title, done in entries.items() if not done][:100]))
            worked = False
    return checklists


def _entries(arguments: dict[str, Any] | None) -> dict[str, bool]:
    """Each step of a planning call, and whether it is done."""
    return {
        title: str(item["status"]).lower() in _DONE
        for value in (arguments or {}).values()
        if isinstance(value, list)
        for item in value
        if isinstance(item, dict) and "status" in item
        if (title := next((item[key] for key in _TITLES if isinstance(item.get(key), str)), None))
    }


def _ticked_in_order(checklist: _Checklist) -> Hit | None:
    ticks = checklist.ticks
    if len(ticks) < 2 or not checklist.worked_ticks or any(first > second for first, second in pairwise(ticks)):
        return None
    result: Result = "worked" if len(ticks) == len(checklist.titles) else "unknown"
    return Hit("decompose", sorted({checklist.turn, *ticks.values()}), result, _summary(checklist.titles, len(ticks)))


def _written_plan(event: Event) -> list[str]:
    """The items of a numbered list that is announced as what the agent will do."""
    if event.kind == "call":
        if event.tool_kind not in ("plan", "think"):
            return []
        text = "\n".join(inputs(event))
    else:
        text = event.text
    items: list[str] = []
    for found in _NUMBERED.finditer(text):
        lead_in = text[max(found.start() - ITEM_LENGTH, 0) : found.start()]
        if found[1] == "1" and (event.tool_kind == "plan" or _INTENT.search(lead_in)):
            items = [found[2][:ITEM_LENGTH]]
        elif items and int(found[1]) == len(items) + 1:
            items.append(found[2][:ITEM_LENGTH])
    return items if FEWEST_STEPS <= len(items) <= MOST_STEPS else []


def _carried_out(items: list[str], steps: Sequence[Step]) -> list[Step]:
    """The calls that match the items in order. The first item must be taken up, or the list was no plan."""
    done: list[Step] = []
    start = 0
    for item in items:
        ahead = range(start, min(start + CALLS_PER_STEP, len(steps)))
        place = next((place for place in ahead if _does(steps[place], item)), None)
        if place is not None:
            done.append(steps[place])
            start = place + 1
        elif not done:
            break
    return done


def _does(step: Step, item: str) -> bool:
    """Whether a call is the kind of deed that an item opens with, and concerns a thing that it names, if any."""
    words = [word.lower() for word in _WORD.findall(item)]
    verbs = {*_VERBS.get(step.kind, "").split(), *(word.lower() for word in _WORD.findall(step.call.tool or "")[:1])}
    if verbs.isdisjoint(words[:3]):
        return False
    names = [name for name in _NAME.findall(item) if _DISTINCTIVE.search(name)]
    about = " ".join((step.call.tool or "", *step.call.paths, step.call.text[:5000]))
    return not names or any(name in about for name in names)
