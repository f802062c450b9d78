"""Cuts a run where its activity changes, and chooses the segments worth analysing."""

import itertools
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

from tracedig.investigation.artifacts import Segment
from tracedig.investigation.case import Case
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal
from tracedig.tokens import BYTES_PER_TOKEN
from tracedig.trace import Event

# A segment is not cut before it has this much to read, and is cut at the next exchange once it has the most.
# Each segment costs a model the task and its instructions again, so a model gets longer ones.
FEWEST_TOKENS, FEWEST_MODEL_TOKENS, MOST_TOKENS = 1_500, 5_000, 7_000
LONGEST_EVENT_TOKENS = 1_500
# What a model reads of one run unless `--segment-limit` says otherwise. The rules read everything.
MODEL_READING_TOKENS = 45_000

ACTIVITIES = {
    "read": "exploring",
    "search": "exploring",
    "browse": "exploring",
    "edit": "editing",
    "revert": "editing",
    "act": "acting",
    "run": "running",
    "wait": "running",
    "test": "checking",
    "plan": "planning",
    "think": "planning",
    "delegate": "delegating",
    "escalate": "finishing",
    "submit": "finishing",
}


def cut_and_select(case: Case) -> list[Segment]:
    fewest = FEWEST_MODEL_TOKENS if case.settings.model else FEWEST_TOKENS
    segments = sorted(_cut(case.run, fewest), key=lambda segment: (segment.thread or "", segment.first_turn))
    for number, segment in enumerate(segments, 1):
        segment.id = f"S{number}"
    _rank(segments, case.artifacts.signals)
    _select(segments, case)
    return segments


def signals_by_segment(segments: list[Segment], signals: list[Signal]) -> dict[str, list[int]]:
    """The indexes of the signals that begin in each segment."""
    ordered = sorted(segments, key=lambda segment: (segment.thread or "", segment.first_turn))
    starts = [(segment.thread or "", segment.first_turn) for segment in ordered]
    grouped: dict[str, list[int]] = {segment.id: [] for segment in segments}
    for index, signal in enumerate(signals if segments else ()):
        grouped[ordered[max(bisect_right(starts, (signal.thread or "", signal.turn)) - 1, 0)].id].append(index)
    return grouped


def _cut(run: Run, fewest_tokens: int) -> Iterator[Segment]:
    folded = {(r.thread, turn) for r in run.repeats for turn in range(r.folded_from, r.last_turn + 1)}
    repeat_starts = {(repeat.thread, repeat.first_turn) for repeat in run.repeats}
    open_segments: dict[str | None, tuple[Segment, Counter[str], str | None]] = {}
    for (thread, turn), events in run.turns.items():
        segment, activities, previous = open_segments.get(thread) or _begin(thread, turn)
        if (thread, turn) in folded:
            segment.folded_turns += 1
            segment.last_turn = turn
            continue
        activity = _activity(events)
        changed = activity != previous or (thread, turn) in repeat_starts
        if activity and segment.tokens >= (fewest_tokens if changed else MOST_TOKENS):
            yield _close(segment, activities)
            segment, activities, previous = _begin(thread, turn)
        if activity:
            activities[activity] += 1
        segment.last_turn = max(segment.last_turn, turn)
        segment.tokens += sum(min(int(len(e.text) / BYTES_PER_TOKEN), LONGEST_EVENT_TOKENS) + 5 for e in events)
        open_segments[thread] = segment, activities, activity or previous
    for segment, activities, _ in open_segments.values():
        yield _close(segment, activities)


def _begin(thread: str | None, turn: int) -> tuple[Segment, Counter[str], str | None]:
    return Segment(id="", thread=thread, first_turn=turn, last_turn=turn, activity=""), Counter(), None


def _close(segment: Segment, activities: Counter[str]) -> Segment:
    names = [name for name, _ in activities.most_common(2)] or ["setting up"]
    segment.activity = " and ".join(names) + (", repeatedly" if segment.folded_turns else "")
    return segment


def _activity(events: list[Event]) -> str | None:
    """What the agent does in this turn. None for answers to it, which stay with what they answer."""
    for event in events:
        if event.kind == "call":
            return ACTIVITIES.get(event.tool_kind or "", "running")
    return "talking" if events[0].role == "agent" else None


def _rank(segments: list[Segment], signals: list[Signal]) -> None:
    grouped = signals_by_segment(segments, signals)
    main = [segment for segment in segments if segment.thread is None] or segments
    for segment in segments:
        strongest = sorted((signals[index] for index in grouped[segment.id]), key=lambda signal: -signal.weight)[:3]
        segment.score = sum(signal.weight / place for place, signal in enumerate(strongest, 1))
        segment.reasons = [f"{signal.kind.replace('_', ' ')} at turn {signal.turn}" for signal in strongest]
    for place, segment in enumerate(main):
        if place < 2:
            segment.score += 1.0
            segment.reasons.append("the opening, where the approach is chosen")
        if place == len(main) - 1:
            segment.score += 1.0
            segment.reasons.append("the ending, which shows the result")
    for before, segment in itertools.pairwise(segments):
        if grouped[segment.id] and not before.reasons and before.thread == segment.thread:
            before.score += min(segment.score, 1.0) / 3
            before.reasons.append(f"leads into {segment.id}")


def _select(segments: list[Segment], case: Case) -> None:
    limit = case.settings.segment_limit
    tokens_left = MODEL_READING_TOKENS if case.settings.model and limit is None else float("inf")
    for place, segment in enumerate(sorted(segments, key=lambda segment: -segment.score), 1):
        segment.score = round(segment.score, 3)
        segment.selected = (limit is None or place <= limit) and (segment.tokens <= tokens_left or place == 1)
        if segment.selected:
            tokens_left -= segment.tokens
            segment.reasons = segment.reasons or ["nothing stands out, but the budget allows it"]
        else:
            segment.reasons.append(f"left out: ranked {place} of {len(segments)}")
