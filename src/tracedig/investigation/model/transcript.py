"""Shows turns to a model, within a number of tokens."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, groupby

from tracedig.signals.folding import Repeat
from tracedig.signals.run import Run, TurnKey
from tracedig.tokens import BYTES_PER_TOKEN, estimate_tokens
from tracedig.trace import Event, Trace

# Characters shown of one tool output. What agents and users write gets more, and a turn in focus more again.
LEAST_DETAIL, MOST_DETAIL = 40, 4_000
SPEECH_WEIGHT, FOCUS_WEIGHT = 3, 4
FEWEST_TOKENS_A_TURN = 30
SHORTEST_REFERENCED = 80
LONGEST_NAME = 60
ENDS = 6
SPEAKING_ROLES = ("agent", "user")


@dataclass(frozen=True)
class Excerpt:
    text: str
    shown: list[TurnKey]


class Transcript:
    """A run's turns as prompt text.

    Everything that we add carries `mark`, a string that occurs nowhere in the run. So the run's text needs no
    escaping, which keeps quotes verbatim, and still cannot pass for a heading or a turn.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        self.keys = list(run.turns)
        self.threaded = any(thread is not None for thread, _ in self.keys)
        self.mark = _unused_mark(run.trace)

    @cached_property
    def folded(self) -> dict[TurnKey, Repeat]:
        return {(r.thread, turn): r for r in self.run.repeats for turn in range(r.folded_from, r.last_turn + 1)}

    @cached_property
    def tokens(self) -> int:
        """The size of the run's text, with nothing folded or cut."""
        return sum(estimate_tokens(event.text) for event in self.run.trace.events)

    @cached_property
    def runs_commands(self) -> bool:
        return any(event.command for event in self.run.trace.events)

    @cached_property
    def _numbers(self) -> dict[str | None, list[int]]:
        numbers: dict[str | None, list[int]] = {}
        for thread, turn in sorted(self.keys, key=lambda key: key[1]):
            numbers.setdefault(thread, []).append(turn)
        return numbers

    def span(self, first: int, last: int, thread: str | None = None) -> list[TurnKey]:
        numbers = self._numbers.get(thread, [])
        return [(thread, turn) for turn in numbers[bisect_left(numbers, first) : bisect_right(numbers, last)]]

    def unfolded(self, keys: Sequence[TurnKey]) -> list[TurnKey]:
        """`keys` less the later rounds of each repeat. Where they start inside a repeat, one round is kept."""
        start = keys[0][1] if keys else 0

        def is_shown(key: TurnKey) -> bool:
            repeat = self.folded.get(key)
            return repeat is None or (
                start > repeat.first_turn and key[1] < start + repeat.folded_from - repeat.first_turn
            )

        return [key for key in keys if is_shown(key)]

    def name(self, key: TurnKey) -> str:
        thread, turn = key
        return f"turn {turn}" if thread is None else f"turn {turn} of thread {self.one_line(thread)}"

    def one_line(self, text: str) -> str:
        """Text from a model or a name from the run, made unable to pass for our own lines."""
        return " ".join(text.replace(self.mark, " ").split())

    def cut(self, text: str, length: int) -> str:
        """The head and tail of `text`, with the count left out."""
        if len(text) <= length + LEAST_DETAIL:
            return text
        tail = max(length, 0) // 3
        return f"{text[: 2 * tail]}[{self.mark} {len(text) - 3 * tail} chars cut]{text[len(text) - tail :]}"

    def within(self, text: str, tokens: int) -> str:
        length = min(int(tokens * BYTES_PER_TOKEN), len(text))
        shortened = self.cut(text, length)
        while estimate_tokens(shortened) > tokens and length > 0:
            length = length * 9 // 10
            shortened = self.cut(text, length)
        return shortened

    def verbatim(self) -> Excerpt:
        lines = (f"{self.header(event)}\n{event.text}" for key in self.keys for event in self.events(key))
        return Excerpt("\n".join(lines), self.keys)

    def read(self, keys: Sequence[TurnKey], above: Collection[str] = ()) -> Excerpt:
        """All of `keys` with repeats folded. `above` holds texts that the prompt has already shown."""
        return _Layout(self, keys, set(self.unfolded(keys)), (), above).render(MOST_DETAIL)

    def fit(
        self,
        keys: Sequence[TurnKey],
        tokens: int,
        *,
        focus: Sequence[TurnKey] = (),
        only: Collection[TurnKey] | None = None,
        above: Collection[str] = (),
        most_detail: int = MOST_DETAIL,
    ) -> Excerpt:
        """As much as `tokens` allow: first every text is cut shorter, then turns are left out, `focus` last of all."""
        wanted = [key for key in self.unfolded(keys) if only is None or key in only]
        focus = [key for key in dict.fromkeys(focus) if key in self.run.turns]
        most = max(min(tokens // FEWEST_TOKENS_A_TURN, len(wanted) + len(focus)), 1)
        while True:
            layout = _Layout(self, keys, _sample(wanted, focus, most), set(focus), above)
            barest = layout.render(LEAST_DETAIL)
            if estimate_tokens(barest.text) <= tokens:
                return layout.fullest(tokens, most_detail)
            if most == 1:
                return Excerpt(self.within(barest.text, tokens), barest.shown)
            most = most * 4 // 5

    def events(self, key: TurnKey) -> list[Event]:
        events = self.run.turns[key]
        return [event for event in events if event.kind in ("call", "result") or event.text.strip()] or events[:1]

    def header(self, event: Event) -> str:
        words = [self.mark, self.name((event.thread, event.turn)), event.role]
        if event.speaker:
            words.append(f"({self.one_line(event.speaker[:LONGEST_NAME])})")
        if event.kind == "call":
            words.append(f"calls {self.one_line((event.tool or 'a tool')[:LONGEST_NAME])}")
        elif event.kind == "reasoning":
            words.append("thinks")
        if event.status == "failed":
            words.append("error")
        if event.marker:
            words.append(f"[{event.marker.replace('_', ' ')}]")
        return " ".join(words)


class _Layout:
    """One choice of turns, ready to be rendered in more or less detail."""

    def __init__(
        self,
        transcript: Transcript,
        keys: Sequence[TurnKey],
        chosen: Collection[TurnKey],
        focus: Collection[TurnKey],
        above: Collection[str],
    ) -> None:
        self.transcript = transcript
        self._chosen = chosen
        self.shown: list[TurnKey] = []
        self.pieces: list[tuple[str, str, int]] = []  # header, text, weight
        self._printed = dict.fromkeys(above, "shown above")
        for (_, is_chosen, repeat), group in groupby(keys, self._treatment):
            turns = list(group)
            if is_chosen:
                for key in turns:
                    self._add_turn(key, FOCUS_WEIGHT if key in focus else 1)
            else:
                self._add_gap(turns, repeat)

    def _treatment(self, key: TurnKey) -> tuple[str | None, bool, Repeat | None]:
        chosen = key in self._chosen
        return key[0], chosen, None if chosen else self.transcript.folded.get(key)

    def _add_turn(self, key: TurnKey, weight: int) -> None:
        self.shown.append(key)
        for event in self.transcript.events(key):
            header = self.transcript.header(event)
            if event.text in self._printed and len(event.text) >= SHORTEST_REFERENCED and weight == 1:
                self.pieces.append((f"{header}: {self._printed[event.text]}", "", 0))
            elif self._printed.get(event.text) == "shown above":
                self.pieces.append((header, event.text, 1))
            else:
                self._printed.setdefault(event.text, f"same as {self.transcript.name(key)}")
                self.pieces.append(
                    (header, event.text, weight * (SPEECH_WEIGHT if event.role in SPEAKING_ROLES else 1))
                )

    def _add_gap(self, turns: list[TurnKey], repeat: Repeat | None) -> None:
        what = "not shown"
        if repeat:
            self.shown += turns if (repeat.thread, repeat.first_turn) in self._chosen else []
            what = f"more rounds of turns {repeat.first_turn}-{repeat.folded_from - 1} (numbers and prose may vary)"
        last = f" to {turns[-1][1]}" if len(turns) > 1 else ""
        self.pieces.append((f"{self.transcript.mark} {self.transcript.name(turns[0])}{last}: {what}", "", 0))

    def render(self, detail: int) -> Excerpt:
        cut = self.transcript.cut
        lines = (f"{head}\n{cut(text, detail * weight)}" if text else head for head, text, weight in self.pieces)
        return Excerpt("\n".join(lines), self.shown)

    def fullest(self, tokens: int, most_detail: int) -> Excerpt:
        details = range(LEAST_DETAIL, max(most_detail, LEAST_DETAIL) + 1, 5)
        fitting = bisect_right(details, tokens, key=lambda detail: estimate_tokens(self.render(detail).text))
        return self.render(details[max(fitting - 1, 0)])


def _sample(wanted: list[TurnKey], focus: Sequence[TurnKey], most: int) -> set[TurnKey]:
    """At most `most` turns: those in focus, both ends, and then pairs of neighbours at even steps."""
    if len(everything := {*wanted, *focus}) <= most:
        return everything
    ordered = list(dict.fromkeys([*focus, *reversed(wanted[-ENDS:]), *wanted[:ENDS]]))[:most]
    pairs = (most - len(ordered)) // 2
    starts = (len(wanted) * place // (pairs + 1) for place in range(1, pairs + 1))
    return {*ordered, *(key for start in starts for key in wanted[start : start + 2])}


def _unused_mark(trace: Trace) -> str:
    suspects = [text for text in _strings(trace) if "§" in text]
    if not suspects:
        return "§"
    taken = {number for text in suspects for number in re.findall(r"§([0-9]{1,9})(?=§)", text)}
    return next(f"§{number}§" for number in count(1) if str(number) not in taken)


def _strings(trace: Trace) -> Iterator[str]:
    yield from (trace.task, trace.policy or "", trace.patch or "", trace.ending or "", repr(trace.reference))
    for event in trace.events:
        yield from event.quotable()
        yield f"{event.thread} {event.speaker} {event.tool}"
