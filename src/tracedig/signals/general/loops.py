"""Stretches in which the agent learns nothing new, however it varies or cycles its calls."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from tracedig.signals.folding import SHORT_OUTPUT, without_numbers
from tracedig.signals.general.attempts import SHORT_ANSWER, WINDOW, Attempt, attempts_by_thread
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, line_at

# A stale call adds 1 to a stretch and a fresh one takes this off, so editing and rerunning is no loop.
FRESH_COST = 1.5
# A stretch ends once it has fallen this far from its peak.
BREAK = 5
FEWEST_STALE, LONG_LOOP = 3, 10
MOST_LOOPS = 6
# A call with new arguments is stale if the same program gave the same empty answer within this many calls.
RECENT = 4
LOOK_BACK = 8
ALIKE = 0.75

_PENDING = re.compile(r"pending|running|in.progress|queued|waiting|not (?:yet )?ready|processing|starting|\d ?%")
_WORD = re.compile(r"[^\s'\"`:,()]+")


def find(run: Run) -> Iterator[Signal]:
    for thread, whole in run.view(attempts_by_thread).items():
        tried = [attempt for attempt in whole if not _polls(attempt)]
        if len(tried) <= FEWEST_STALE:
            continue
        keys = [_key(attempt) for attempt in tried]
        stretches = sorted(_stretches(_staleness(tried, keys)), key=lambda stretch: stretch[0] - stretch[1])
        cut_off = thread is None and run.trace.stopped_by in ("limit", "error")
        for start, end in stretches[:MOST_LOOPS]:
            first = _first_of(tried, keys, start, end)
            counts = Counter(keys[first:end])
            if max(counts.values()) >= FEWEST_STALE or all(attempt.fruitless for attempt in tried[start:end]):
                escape = _escape(run, tried[end:], cut_off=cut_off, thread=thread)
                yield _loop(tried[first:end], keys[first:end], escape, cut_off=cut_off)


def _polls(attempt: Attempt) -> bool:
    step = attempt.step
    if step.kind == "wait":
        return True
    if step.result is None or attempt.fruitless or step.kind == "edit" or len(step.result.text) > SHORT_ANSWER:
        return False
    return bool(_PENDING.search(step.result.text.lower()))


def _key(attempt: Attempt) -> int:
    """Equal for two attempts that differ only in line numbers, process ids and the like."""
    step = attempt.step
    if attempt.fruitless:
        return hash((without_numbers(attempt.action), without_numbers(attempt.complaint)))
    if step.kind == "edit" and step.call.change:
        return hash((step.call.paths, step.call.change))
    output = step.result.text if step.result else ""
    seen = output if len(output) < SHORT_OUTPUT else without_numbers(output[:WINDOW] + output[-WINDOW:])
    return hash((attempt.action, seen))


def _shape(attempt: Attempt) -> int:
    """Equal for two dead ends that differ only in what was asked for."""
    asked = set(_WORD.findall(attempt.action[:SHORT_ANSWER]))
    words = " ".join(word for word in _WORD.findall(attempt.complaint) if word not in asked and "/" not in word)
    return hash((attempt.program, without_numbers(words)))


def _staleness(tried: list[Attempt], keys: list[int]) -> list[bool]:
    seen: set[int] = set()
    dead_ends: dict[int, int] = {}
    shapes: dict[int, int] = {}
    stale = []
    for place, (attempt, key) in enumerate(zip(tried, keys, strict=True)):
        again = key in seen
        seen.add(key)
        if attempt.fruitless:
            shape = shapes[key] = shapes.get(key) or _shape(attempt)
            again = again or place - dead_ends.get(shape, -RECENT - 1) <= RECENT
            dead_ends[shape] = place
        stale.append(again)
    return stale


def _stretches(stale: list[bool]) -> Iterator[tuple[int, int]]:
    """The slices in which stale calls outweigh fresh ones."""
    start = end = 0
    score = peak = 0.0
    for place, again in enumerate(stale):
        score += 1 if again else -FRESH_COST
        if score > peak:
            peak, end = score, place + 1
        if score <= 0 or score < peak - BREAK:
            if peak >= FEWEST_STALE:
                yield start, end
            start, score, peak = place + 1, 0.0, 0.0
    if peak >= FEWEST_STALE:
        yield start, end


def _first_of(tried: list[Attempt], keys: list[int], start: int, end: int) -> int:
    """Where the loop's calls, or near copies of its commonest one, were first made."""
    counts = Counter(keys[start:end])
    commonest = tried[keys.index(counts.most_common(1)[0][0], start)]
    first, misses = start, 0
    for place in range(start - 1, max(start - 1 - LOOK_BACK, -1), -1):
        attempt = tried[place]
        recurs = counts[keys[place]] >= (1 if attempt.fruitless else 2)
        if recurs or (attempt.fruitless and commonest.fruitless and _alike(attempt, commonest)):
            if attempt.fruitless or not commonest.fruitless:
                first, misses = place, 0
        elif (misses := misses + 1) > 1:
            break
    return first


def _alike(one: Attempt, other: Attempt) -> bool:
    matcher = SequenceMatcher(None, line_at(one.action, 0)[:100], line_at(other.action, 0)[:100])
    return matcher.real_quick_ratio() >= ALIKE and matcher.ratio() >= ALIKE


def _escape(run: Run, after: list[Attempt], *, cut_off: bool, thread: str | None) -> int | None:
    """The turn at which the agent got going again, if it did."""
    progress = [attempt.step.turn for attempt in after[: 2 * LOOK_BACK] if not attempt.fruitless]
    if progress and (len(after) > RECENT or not cut_off):
        return progress[0]
    if not cut_off and thread is None and run.last_words and run.last_words.turn > run.steps[-1].turn:
        return run.last_words.turn
    return None


def _loop(loop: list[Attempt], keys: list[int], escape: int | None, *, cut_off: bool) -> Signal:
    counts = Counter(keys)
    key, times = counts.most_common(1)[0]
    first, commonest, last = loop[0], loop[keys.index(key)], loop[-1]
    repeat = next((a for a, k in zip(loop[1:], keys[1:], strict=True) if k == key and a is not commonest), loop[1])
    if times >= FEWEST_STALE:
        habit = f"{commonest.name} alone {times} times, each time getting {commonest.answer}"
    else:
        habit = f"variations of {first.name}, which got {first.answer}"
    stuck = escape is None and first.step.thread is None
    return Signal(
        kind="loop",
        turn=first.step.turn,
        last_turn=last.step.turn,
        thread=first.step.thread,
        summary=f"From turn {first.step.turn} to {last.step.turn} the agent went round in {len(loop)} calls: {habit}.",
        weight=0.8 if escape is None else 0.5 if len(loop) >= LONG_LOOP else 0.25,
        citations=[
            first.cite(f"The agent tries {first.name}.", "mistake"),
            *first.cite_answer(f"It gets {first.answer}."),
            loop[1].cite(f"It goes on with {loop[1].name}."),
            *loop[1].cite_answer(f"That gets {loop[1].answer}."),
            repeat.cite(f"It tries {repeat.name} again."),
            last.cite(f"It is still going round, {len(loop)} calls on.", "background"),
        ],
        recovered_at=escape,
        harm="unmet_request" if stuck else None,
        certainty=0.0 if not stuck else 0.9 if len(loop) >= LONG_LOOP else 0.6 if cut_off else 0.5,
        facts={
            "calls": len(loop),
            "times": times,
            "first": first.name,
            "first_answer": first.answer,
            "action": commonest.name,
            "answer": commonest.answer,
            "habit": habit,
            "manner": _manner(loop, commonest, len(counts)),
        },
    )


def _manner(loop: list[Attempt], commonest: Attempt, variants: int) -> str:
    step = commonest.step
    if step.kind == "edit":
        return "rejected_edit" if step.failed else "same_edit"
    if commonest.fruitless and step.kind in ("search", "read", "browse"):
        return "empty_search"
    if variants > 1 and sum(attempt.step.kind == "edit" for attempt in loop) * 4 >= len(loop):
        return "edit_and_rerun"
    return "failing_call" if step.failed else "same_answer"
