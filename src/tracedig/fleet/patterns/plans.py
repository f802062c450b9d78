"""decompose: a numbered plan in the agent's own words, then its steps carried out in order."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from tracedig.fleet.calls import excerpt, inputs, program
from tracedig.fleet.patterns.occurrence import Hit, Thread, result_of, turns_of
from tracedig.signals.run import Step
from tracedig.trace import Event, ToolKind

FEWEST_STEPS, MOST_STEPS = 3, 12
CALLS_PER_STEP = 5
ITEM_LENGTH = 300
_NUMBER = re.compile(r"(?<![^\s*(])(\d{1,2})[.):]\*{0,2} ")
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


def written_plans(thread: Thread) -> Iterator[Hit]:
    turns = [step.turn for step in thread.steps]
    busy_until = 0
    for event in thread.events:
        if event.role == "agent" and event.turn > busy_until and (items := _written_plan(event)):
            start = bisect_left(turns, event.turn)
            done = _carried_out(items, thread.steps[start : start + len(items) * CALLS_PER_STEP])
            if done:
                busy_until = done[-1].turn
                turns_used = sorted({event.turn, *turns_of(done)})
                yield Hit("decompose", turns_used, result_of(done[-1]), plan_summary(items, len(done)))


def plan_summary(items: list[str], done: int) -> str:
    return f"{done} of {len(items)} steps, in order: {excerpt('; '.join(excerpt(item, 50) for item in items))}"


def _written_plan(event: Event) -> list[str]:
    """The items of a numbered list that is announced as what the agent will do."""
    if event.kind == "call":
        if event.tool_kind not in ("plan", "think"):
            return []
        text = "\n".join(inputs(event))
    else:
        text = event.text
    numbers: list[re.Match[str]] = []
    for found in _NUMBER.finditer(text):
        lead_in = (max(found.start() - ITEM_LENGTH, 0), found.start())
        if found[1] == "1" and (event.tool_kind == "plan" or _INTENT.search(text, *lead_in)):
            numbers = [found]
        elif numbers and int(found[1]) == len(numbers) + 1:
            numbers.append(found)
    if not FEWEST_STEPS <= len(numbers) <= MOST_STEPS:
        return []
    ends = [*(found.start() for found in numbers[1:]), len(text)]
    return [text[found.end() : end][:ITEM_LENGTH].partition("\n")[0] for found, end in zip(numbers, ends, strict=True)]


def _carried_out(items: list[str], steps: Sequence[Step]) -> list[Step]:
    """A call for each item, in order, or none: a list that is matched only in part is too often matched by chance."""
    done: list[Step] = []
    start = 0
    for item in items:
        ahead = range(start, min(start + CALLS_PER_STEP, len(steps)))
        place = next((place for place in ahead if _does(steps[place], item, done[-1] if done else None)), None)
        if place is None:
            return []
        done.append(steps[place])
        start = place + 1
    return done


def _does(step: Step, item: str, previous: Step | None) -> bool:
    """Whether a call is the kind of deed that an item opens with, and concerns a thing that it names, if any."""
    words = [word.lower() for word in _WORD.findall(item)]
    verbs = set(_VERBS.get(step.kind, "").split())
    if step.kind not in ("browse", "delegate"):  # those are named for who does the work
        verbs.update(word.lower() for word in _WORD.findall(program(step.call))[:1])
    if verbs.isdisjoint(words[:3]):
        return False
    names = [name for name in _NAME.findall(item) if _DISTINCTIVE.search(name)]
    if not names:
        # One edit after another could belong to either item.
        return not (previous and previous.kind == step.kind == "edit")
    about = " ".join((step.call.tool or "", *step.call.paths, step.call.text[:5000]))
    return any(name in about for name in names)
