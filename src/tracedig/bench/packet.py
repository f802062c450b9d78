"""Shows a run to a labelling model: whole if it is short, else a skeleton of every event and some windows in full."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Literal

from msgspec import Struct, field

from tracedig.errors import ContextOverflow
from tracedig.investigation.model.page import Page
from tracedig.investigation.model.reading import around
from tracedig.investigation.model.transcript import Excerpt, Transcript
from tracedig.signals.folding import without_numbers
from tracedig.signals.run import TurnKey
from tracedig.tokens import BYTES_PER_TOKEN, estimate_tokens
from tracedig.trace import Event

MOST_TURNS_SHOWN_WHOLE = 100
FEWEST_PACKET_TOKENS, MOST_PACKET_TOKENS = 1_000, 60_000
SKELETON_SHARE = 0.5
LINE_WIDTHS = (120, 80, 50, 25)
END_TURNS, REACH, MOST_WINDOWS_OF_A_KIND = 6, 2, 12
# No single text may take more than this part of the windows' room.
LARGEST_TEXT_SHARE = 1 / 20
GAP_TOKENS = 15

Reason = Literal["head", "tail", "error", "repetition", "change", "middle"]


class Window(Struct, omit_defaults=True):
    reason: Reason
    first_turn: int
    last_turn: int
    thread: str | None = None


class Selection(Struct, kw_only=True, omit_defaults=True):
    """What a packet showed. It is recorded in the label."""

    policy: Literal["whole", "layered"]
    events: int
    skeleton_lines: int | None = None
    line_width: int | None = None
    repeats_folded: bool = False
    skeleton_stride: int = 1  # above 1, only every such event has a line
    longest_text: int | None = None  # characters of one text that a window shows
    windows: list[Window] = field(default_factory=list)
    windows_left_out: int = 0


def add_run(page: Page) -> Selection:
    """Fill what is left of the page."""
    transcript, room = page.transcript, page.allowance(MOST_PACKET_TOKENS)
    events = sum(len(transcript.events(key)) for key in transcript.keys)
    if len(transcript.keys) <= MOST_TURNS_SHOWN_WHOLE and transcript.tokens <= room:
        whole = transcript.verbatim()
        if estimate_tokens(whole.text) <= room:
            page.add_excerpt("THE RUN", whole)
            return Selection(policy="whole", events=events)
    if room < FEWEST_PACKET_TOKENS:
        raise ContextOverflow(f"the context leaves {room:,} tokens for the run itself; raise --context-tokens")
    selection = Selection(policy="layered", events=events)
    skeleton = _skeleton(transcript, int(room * SKELETON_SHARE), selection)
    page.add_excerpt("SKELETON (one line an event, each cut short)", skeleton)
    room = page.allowance(room - estimate_tokens(skeleton.text))
    page.add_excerpt("WINDOWS (some turns in full)", _windows(transcript, room, selection))
    return selection


def _skeleton(transcript: Transcript, room: int, selection: Selection) -> Excerpt:
    """Lines get shorter first, then repeats are folded, and only then are events left out."""
    events = [event for key in transcript.keys for event in transcript.events(key)]
    unfolded = [event for event in events if (event.thread, event.turn) not in transcript.folded]
    for chosen, width, stride in _economies(events, unfolded):
        shown = chosen[::stride]
        lines = _within(_lines(transcript, shown, width, folded=chosen is not events), room)
        if lines is not None:
            selection.skeleton_lines, selection.line_width, selection.skeleton_stride = len(shown), width, stride
            selection.repeats_folded = len(chosen) < len(events)
            return Excerpt("\n".join(lines), [(event.thread, event.turn) for event in shown])
    return Excerpt("", [])


def _economies(events: list[Event], unfolded: list[Event]) -> Iterator[tuple[list[Event], int, int]]:
    yield from ((events, width, 1) for width in LINE_WIDTHS[:-1])
    yield from ((unfolded, width, 1) for width in LINE_WIDTHS)
    stride = 3
    while stride < len(unfolded):
        yield unfolded, LINE_WIDTHS[-1], stride
        # An odd stride does not skip every call, or every result, of a run in which they alternate.
        stride = stride * 3 // 2 + 1 | 1


def _lines(transcript: Transcript, events: Sequence[Event], width: int, folded: bool) -> Iterator[str]:
    repeats = {(r.thread, r.folded_from - 1): r for r in transcript.run.repeats} if folded else {}
    for event, following in zip_longest(events, events[1:]):
        yield f"{transcript.header(event)}: {transcript.one_line(event.text[: width * 4])[:width]}"
        key = (event.thread, event.turn)
        if (repeat := repeats.get(key)) and (following is None or (following.thread, following.turn) != key):
            yield f"{transcript.mark} turns {repeat.first_turn}-{event.turn} repeat until turn {repeat.last_turn}"


def _within(lines: Iterable[str], room: int) -> list[str] | None:
    kept = []
    for line in lines:
        if (room := room - estimate_tokens(f"{line}\n")) < 0:
            return None
        kept.append(line)
    return kept


def _windows(transcript: Transcript, room: int, selection: Selection) -> Excerpt:
    longest = selection.longest_text = int(room * LARGEST_TEXT_SHARE * BYTES_PER_TOKEN)
    texts: dict[TurnKey, str] = {}
    for reason, keys in _wanted_windows(transcript):
        new = {key: _in_full(transcript, key, longest) for key in keys if key not in texts}
        if (size := GAP_TOKENS + sum(estimate_tokens(f"{text}\n") for text in new.values())) > room:
            selection.windows_left_out += 1
        elif keys:
            room -= size
            texts |= new
            selection.windows.append(Window(reason, keys[0][1], keys[-1][1], keys[0][0]))
    lines, in_window = [], True
    for key in transcript.keys:
        if key in texts or in_window:
            lines.append(texts.get(key, f"{transcript.mark} (turns left out)"))
        in_window = key in texts
    return Excerpt("\n".join(lines), list(texts))


def _in_full(transcript: Transcript, key: TurnKey, longest: int) -> str:
    events = transcript.events(key)
    return "\n".join(f"{transcript.header(event)}\n{transcript.cut(event.text, longest)}" for event in events)


def _wanted_windows(transcript: Transcript) -> Iterator[tuple[Reason, list[TurnKey]]]:
    """The two ends, and then the kinds by turns, so that a small context still gets some of each."""
    run = transcript.run
    if not transcript.keys:
        return
    yield "head", around(transcript, transcript.keys[0], 0, END_TURNS - 1)
    yield "tail", around(transcript, _last(transcript), END_TURNS - 1, 0)
    unfolded = transcript.unfolded(transcript.keys)
    steps = [step for step in run.steps if (step.thread, step.turn) not in transcript.folded]
    errors: dict[bytes, TurnKey] = {}
    for step in steps:
        if step.failed and step.result:
            errors.setdefault(without_numbers(step.result.text[:200]), (step.thread, step.turn))
    centres: dict[Reason, Sequence[TurnKey]] = {
        "error": list(errors.values()),
        "repetition": [(repeat.thread, repeat.first_turn) for repeat in run.repeats],
        "change": [(step.thread, step.turn) for step in steps if step.kind in ("edit", "act") and not step.failed],
        "middle": unfolded[END_TURNS + REACH : -END_TURNS : 2 * REACH + 1],
    }
    for row in zip_longest(*map(_spread, centres.values())):
        for reason, centre in zip(centres, row, strict=True):
            if centre:
                yield reason, around(transcript, centre, REACH, REACH)


def _last(transcript: Transcript) -> TurnKey:
    return next((key for key in reversed(transcript.keys) if key[0] is None), transcript.keys[-1])


def _spread(keys: Sequence[TurnKey]) -> list[TurnKey]:
    """A few at even steps, ordered so that any start of the list is spread out too: 0, 1/2, 1/4, 3/4..."""
    count = min(len(keys), MOST_WINDOWS_OF_A_KIND)
    order = sorted(range(count), key=lambda place: f"{place:08b}"[::-1])
    return [keys[len(keys) * place // count] for place in order]
