"""How much of a run the stages after segment analysis get to read."""

from collections.abc import Iterable, Sequence

from tracedig.investigation.model.page import Page
from tracedig.investigation.model.transcript import Transcript
from tracedig.signals.run import TurnKey
from tracedig.tokens import estimate_tokens

# A run up to this size, with repeats folded, is shown whole wherever a turn is chosen.
SHORT_RUN_TOKENS = 10_000
FEWEST_TOKENS, MOST_TOKENS = 5_500, 16_000
SHARE_OF_RUN = 0.25


def add_run(page: Page, title: str, focus: Sequence[TurnKey], only: Iterable[TurnKey] | None = None) -> None:
    """A short run whole. Of a longer one, a share of its size, spent on `focus` first."""
    transcript = page.transcript
    unfolded = len(transcript.keys) - len(transcript.folded)
    if unfolded < SHORT_RUN_TOKENS:
        whole = transcript.read(transcript.keys, page.above)
        if estimate_tokens(whole.text) <= page.allowance(SHORT_RUN_TOKENS):
            page.add_excerpt("THE RUN", whole)
            return
    tokens = min(max(int(transcript.tokens * SHARE_OF_RUN), FEWEST_TOKENS), MOST_TOKENS)
    page.add_turns(title, tokens, focus=focus, only=None if only is None else set(only))


def around(transcript: Transcript, key: TurnKey, before: int, after: int) -> list[TurnKey]:
    thread, turn = key
    return transcript.span(turn - before, turn + after, thread)


def ending(transcript: Transcript, turns: int) -> list[TurnKey]:
    """The last turns of the main thread that are not folded away."""
    unfolded = transcript.unfolded(transcript.keys)
    return ([key for key in unfolded if key[0] is None] or unfolded)[-turns:]
