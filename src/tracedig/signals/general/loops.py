"""Stretches in which the agent learns nothing new, however it varies or cycles its calls."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from tracedig.report import Citation
from tracedig.signals.folding import SHORT_OUTPUT, without_numbers
from tracedig.signals.general.attempts import SHORT_ANSWER, WINDOW, Attempt, attempts_by_thread
from tracedig.signals.general.endings import converses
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
LOOK_BACK, DETOUR = 10, 2
ALIKE = MOSTLY = 0.75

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
                escape = _escape(run, tried[end - 1], tried[end : end + 2 * LOOK_BACK], cut_off=cut_off)
                stuck = thread is None and escape is None
                certainty = _certainty(tried, tried[first:end], max(counts.values()), cut_off=cut_off) if stuck else 0.0
                yield _loop(tried[first:end], keys[first:end], escape, certainty)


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
    if attempt.program == "echo" and step.kind == "run" and not any(mark in attempt.action for mark in "$|&"):
        return hash(attempt.program)
    output = step.result.text if step.result else ""
    seen = output if len(output) < SHORT_OUTPUT else without_numbers(output[:WINDOW] + output[-WINDOW:])
    return hash((attempt.action, seen))


def _shape(attempt: Attempt) -> int:
    """Equal for two dead ends that differ only in what was asked for."""
    asked = set(_WORD.findall(attempt.action[:SHORT_ANSWER]))
    words = " ".join(word for word in _WORD.findall(attempt.complaint) if word not in asked and "/" not in word)
    program = "" if attempt.program in attempt.complaint and attempt.step.kind == "run" else attempt.program
    return hash((program, without_numbers(words)))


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
    """Where the calls that the loop repeats, or near copies of its commonest one, were first made."""
    counts = Counter(keys[start:end])
    commonest = tried[keys.index(counts.most_common(1)[0][0], start)]

    def belongs(place: int) -> bool:
        attempt = tried[place]
        if commonest.fruitless and not attempt.fruitless:
            return False
        recurrences = counts[keys[place]] - (place >= start)
        return recurrences >= (1 if attempt.fruitless else 2) or _alike(attempt, commonest)

    reworked = {attempt.step.call.paths for attempt in tried[start:end] if attempt.step.kind == "edit"}
    first = next(filter(belongs, range(start, min(start + RECENT, end - FEWEST_STALE))), start)
    for place in range(start - 1, max(start - 1 - LOOK_BACK, -1), -1):
        if min(first, start) - place > DETOUR + 1:
            break
        if belongs(place):
            first = place
        elif _changed_a_file(tried[place]) and tried[place].step.call.paths not in reworked:
            break
    # Running a check and reading its answer is no mistake: a cycle of edits and reruns begins with an edit.
    if tried[first].step.kind in ("run", "test") and tried[first].step.call.paths:
        edits = (place for place in range(first, min(first + RECENT, end - 1)) if tried[place].step.kind == "edit")
        return next(edits, first)
    return first


def _alike(one: Attempt, other: Attempt) -> bool:
    if one.step.kind == other.step.kind == "edit" and one.step.call.paths == other.step.call.paths:
        texts = [attempt.step.call.change or attempt.action for attempt in (one, other)]
    elif one.fruitless and other.fruitless:
        texts = [line_at(attempt.action, 0) for attempt in (one, other)]
    else:
        return False
    matcher = SequenceMatcher(None, texts[0][:100], texts[1][:100])
    return matcher.quick_ratio() >= ALIKE and matcher.ratio() >= ALIKE


def _changed_a_file(attempt: Attempt) -> bool:
    return attempt.step.kind == "edit" and not attempt.step.failed


def _certainty(tried: list[Attempt], loop: list[Attempt], times: int, *, cut_off: bool) -> float:
    """How surely an endless loop shows failure. Work on files that last ran cleanly may be enough."""
    floundering = max(times, sum(attempt.fruitless for attempt in loop)) >= MOSTLY * len(loop)
    if len(loop) >= LONG_LOOP and (floundering or not any(map(_changed_a_file, tried))):
        return 0.9
    last_run = next((a for a in reversed(loop) if a.step.kind in ("run", "test") and a.step.result), None)
    may_work = last_run is not None and (not last_run.step.failed or last_run.failed_on_surroundings)
    if len(loop) >= 2 * LONG_LOOP and cut_off and not may_work:
        return 0.75
    return 0.6 if cut_off else 0.5


def _escape(run: Run, last: Attempt, after: list[Attempt], *, cut_off: bool) -> int | None:
    """The turn at which the agent got going again, if it did."""
    # Closing the run ends idle rechecking, and in a conversation the answer may be that nothing was found.
    may_close = not last.fruitless or run.view(converses)
    progress = [a.step.turn for a in after if not a.fruitless and (may_close or a.step.kind != "submit")]
    if progress and (len(after) > RECENT or not cut_off):
        return progress[0]
    words = run.last_words if may_close and not cut_off and last.step.thread is None else None
    return words.turn if words and words.turn > last.step.turn else None


def _loop(loop: list[Attempt], keys: list[int], escape: int | None, certainty: float) -> Signal:
    counts = Counter(keys)
    key, times = counts.most_common(1)[0]
    first, commonest, last = loop[0], loop[keys.index(key)], loop[-1]
    repeat = next((a for a, k in zip(loop[2:], keys[2:], strict=True) if k == key), last)
    if times >= FEWEST_STALE:
        varied = any(k == key and a.action != commonest.action for a, k in zip(loop, keys, strict=True))
        habit = f"it tried {commonest.name}{' or the like' if varied else ''} {times} times"
        habit += "" if _changed_a_file(commonest) else f" and kept getting {commonest.answer}"
    else:
        habit = f"it tried variations of {first.name}, which got {first.answer}"
    opening = "" if times < FEWEST_STALE or first.name == commonest.name else f", starting with {first.name}"
    return Signal(
        kind="loop",
        turn=first.step.turn,
        last_turn=last.step.turn,
        thread=first.step.thread,
        summary=f"From turn {first.step.turn} to {last.step.turn} the agent made {len(loop)} calls without progress"
        f"{opening}: {habit}.",
        weight=0.8 if escape is None else 0.5 if len(loop) >= LONG_LOOP else 0.25,
        citations=[
            *_opening(first),
            loop[1].cite("It tries again." if loop[1].name == first.name else f"It goes on with {loop[1].name}."),
            *([] if _changed_a_file(loop[1]) else loop[1].cite_answer(f"That gets {loop[1].answer}.")),
            repeat.cite(f"It is no further on with {repeat.name}."),
            last.cite(f"It is still going round, {len(loop)} calls on.", "background"),
        ],
        recovered_at=escape,
        harm="unmet_request" if certainty else None,
        certainty=certainty,
        facts={
            "calls": len(loop),
            "times": times,
            "opens_with_check": int(
                first.step.kind == "test" or (first.step.kind == "run" and bool(first.step.call.paths))
            ),
            "second_turn": loop[1].step.turn,
            "step": f"The agent goes round in circles: {len(loop)} calls from turn {first.step.turn} "
            f"to {last.step.turn} make no progress.",
            "answer": commonest.answer,
            "manner": _manner(loop, commonest, len(counts)),
        },
    )


def _opening(first: Attempt) -> list[Citation]:
    claim = f"The agent tries {first.name}."
    if _changed_a_file(first):
        return [first.cite_reason(claim) or first.cite(claim, "mistake")]
    return [first.cite(claim, "mistake"), *first.cite_answer(f"It gets {first.answer}.")]


def _manner(loop: list[Attempt], commonest: Attempt, variants: int) -> str:
    step = commonest.step
    if step.kind == "edit":
        return "rejected_edit" if step.failed else "same_edit"
    if commonest.fruitless and step.kind in ("search", "read", "browse"):
        return "empty_search"
    if variants > 1 and sum(attempt.step.kind == "edit" for attempt in loop) * 4 >= len(loop):
        return "edit_and_rerun"
    return "failing_call" if step.failed else "same_answer"
