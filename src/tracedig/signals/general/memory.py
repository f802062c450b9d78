"""What the agent forgot, and names that it used although nothing had shown them."""

import re
from collections.abc import Iterator
from itertools import islice

from tracedig.signals.general.attempts import Attempt, attempts, attempts_by_thread
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, cite_line

FEWEST_REDONE, CALLS_AFTER_COMPACTION = 3, 10
# A dead end that is tried again after this many other calls was forgotten rather than retried.
FORGOTTEN_AFTER = 15
MOST_FORGOTTEN, MOST_NAMES = 3, 8

_MISSING = re.compile(
    r"no such|not found|no module|cannot import|no attribute|no match|not exist|cannot find|unexpected keyword",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"['\"`]([\w./-]{4,80})['\"`]")
_PATH = re.compile(r"[\w./-]{4,120}")


def find(run: Run) -> Iterator[Signal]:
    compactions = {(e.thread, e.turn): e for e in run.trace.events if e.marker == "compaction"}
    threads = run.view(attempts_by_thread)
    for (thread, turn), compaction in islice(compactions.items(), MOST_FORGOTTEN):
        if redone := _redone(threads.get(thread, []), turn):
            yield Signal(
                kind="lost_context",
                turn=turn,
                last_turn=redone[-1].step.turn,
                thread=thread,
                summary=f"After its history was cut at turn {turn}, the agent redid {len(redone)} earlier calls, "
                f"starting with {redone[0].name}.",
                weight=0.5,
                citations=[
                    cite_line(compaction, "The history is replaced by a summary.", "mistake"),
                    *(attempt.cite(f"The agent redoes {attempt.name}.") for attempt in redone[:2]),
                ],
                facts={"after": "compaction"},
            )
    for tried in threads.values():
        yield from islice(_forgotten_dead_ends(tried), MOST_FORGOTTEN)
    yield from _guessed_names(run)


def _redone(tried: list[Attempt], turn: int) -> list[Attempt]:
    before = {attempt.action for attempt in tried if attempt.step.turn < turn}
    after = [attempt for attempt in tried if attempt.step.turn > turn][:CALLS_AFTER_COMPACTION]
    redone = [a for a in after if a.action in before and a.step.kind in ("read", "search", "edit", "browse")]
    return redone if len(redone) >= FEWEST_REDONE else []


def _forgotten_dead_ends(tried: list[Attempt]) -> Iterator[Signal]:
    places: dict[str, int] = {}
    for place, attempt in enumerate(tried):
        if not attempt.fruitless or attempt.step.kind not in ("read", "search", "browse"):
            continue
        earlier = places.get(attempt.action, place)
        places[attempt.action] = place
        if place - earlier > FORGOTTEN_AFTER:
            then = tried[earlier]
            yield Signal(
                kind="lost_context",
                turn=attempt.step.turn,
                thread=attempt.step.thread,
                summary=f"The agent tried {attempt.name} again, though it had got {then.answer} "
                f"at turn {then.step.turn}.",
                weight=0.25,
                citations=[
                    *then.cite_answer("This is already known to lead nowhere.", "violated"),
                    attempt.cite("The agent tries it again.", "mistake"),
                ],
                facts={"after": "distance"},
            )


def _guessed_names(run: Run) -> Iterator[Signal]:
    missing: dict[str, Attempt] = {}
    for attempt in run.view(attempts):
        if attempt.fruitless and (name := _missing_name(attempt)):
            missing.setdefault(name, attempt)
            if len(missing) == MOST_NAMES:
                break
    for name, refusal in missing.items():
        if _was_shown(run, name, refusal):
            continue
        uses = [a for a in run.view(attempts) if name in a.action and a.step.thread == refusal.step.thread]
        if uses and uses[0].step.index <= refusal.step.index:
            yield _guess(name, uses, refusal)


def _missing_name(attempt: Attempt) -> str | None:
    """What a complaint says does not exist."""
    if not (missing := _MISSING.search(attempt.complaint)):
        return None
    if quoted := _QUOTED.search(attempt.complaint, missing.end()) or _QUOTED.search(attempt.complaint):
        return quoted[1]
    if attempt.step.kind not in ("read", "search", "edit"):
        return None
    return next((word for word in _PATH.findall(attempt.complaint) if word in attempt.step.call.paths), None)


def _was_shown(run: Run, name: str, refusal: Attempt) -> bool:
    """Whether the name came up before the agent first used it; later outputs may only echo the agent."""
    leaf = name.rstrip("/").rpartition("/")[2]
    for event in run.trace.events:
        if event is refusal.step.call or (event.kind == "call" and leaf in event.text):
            break
        if event.role != "agent" and leaf in event.text and event.status != "failed":
            return True
    return leaf in run.trace.task


def _guess(name: str, uses: list[Attempt], refusal: Attempt) -> Signal:
    earlier = [use for use in uses if use.step.index <= refusal.step.index]
    first = next((use for use in earlier if not use.step.failed), earlier[0])
    later = uses[len(earlier) :]
    persisted = len(later) >= FEWEST_REDONE
    sequel = f", yet it used the name in {len(later)} more calls" if persisted else ""
    return Signal(
        kind="unsourced_name",
        turn=first.step.turn,
        last_turn=uses[-1].step.turn,
        thread=first.step.thread,
        summary=f"The agent used `{name}`, which neither the task nor any output had shown, "
        f"and got {refusal.answer}{sequel}.",
        weight=0.55 if persisted else 0.15,
        citations=[
            first.cite(f"The agent uses `{name}` without having seen it.", "mistake", around=name),
            *refusal.cite_answer(f"The answer is {refusal.answer}."),
            *(use.cite(f"It still relies on `{name}` in {use.name}.", around=name) for use in later[:2]),
        ],
        facts={"name": name, "later_uses": len(later), "dead_ends": sum(use.fruitless for use in later)},
    )
