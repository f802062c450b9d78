"""What the model at the REPL is told each round, and what it may answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from tracedig.investigation.artifacts import Cell
from tracedig.investigation.case import Case
from tracedig.investigation.model import briefing
from tracedig.investigation.model.accounts import account_problems
from tracedig.investigation.model.answers import schema_for, stated_length
from tracedig.investigation.model.definitions import DIAGNOSIS, ROLE
from tracedig.investigation.model.hypotheses import HypothesesAnswer
from tracedig.investigation.model.page import Page, overhead
from tracedig.investigation.model.quotes import key_of
from tracedig.investigation.model.transcript import Transcript
from tracedig.llm import LANGUAGE_GAPS, Question
from tracedig.llm.sandbox import MOST_OUTPUT_CHARS
from tracedig.signals.run import TurnKey
from tracedig.tokens import estimate_tokens

STAGE = "repl"
OUTLINE_TOKENS, QUESTION_TOKENS = 3_000, 300
MOST_IN_FOCUS = 4
FEWEST_TOKENS_A_CELL = 80
INSTRUCTIONS = f"""{ROLE}

Find where the run first went wrong. You have a brief, and a Python REPL that holds the whole run and keeps its \
variables. Each round, either put a cell in `code` and leave hypotheses empty, or leave `code` empty and give your \
final hypotheses, from which a judge will choose. reasoning: what you know so far; you will see it again. no_failure: \
the best case that the run did what was asked.
Rounds are slow: use few, large cells (one to three are usually enough), and read your candidate turns before you \
answer. You see what a cell prints, up to {MOST_OUTPUT_CHARS:,} characters.

turns: a list of dicts (turn, thread, role, speaker, text, tools, failed), uncut. Also task, policy, patch, reference \
(strings) and signals (dicts: kind, turn, thread, summary).
show(first, last=None, thread=None, chars=8000) -> str: those turns, repeats folded, cut to about `chars` in all.
search(regex, limit=30) -> dicts (turn, thread, role, excerpt), earliest first.
similarity(a, b) -> 0 to 1, by shared words.
chunks() -> dicts (first, last, thread) that cover the run, each small enough for a sub-model.
ask(question, first=None, last=None, thread=None, text="") -> dict (answer, quotes, error): a sub-model reads the task \
and those turns or that text. On failure, answer is None and error says why.
ask_many(list of dicts of ask's arguments) -> the results, asked at once. Use it instead of ask in a loop: \
ask_many([dict(c, question=q) for c in chunks()]).
investigate(question, first, last, thread=None) -> dict (answer, hypotheses, error): a child with its own REPL \
examines those turns. It takes several rounds.
{LANGUAGE_GAPS}

{DIAGNOSIS}"""


class Move(HypothesesAnswer):
    code: Annotated[str, stated_length(8_000)]


@dataclass(frozen=True)
class Assignment:
    """What one investigation is to look into."""

    name: str
    keys: Sequence[TurnKey]
    question: str = ""  # from the parent
    depth: int = 0


@dataclass(frozen=True)
class Round:
    reasoning: str
    cell: Cell


def question(
    case: Case, transcript: Transcript, assignment: Assignment, history: Sequence[Round], room: int
) -> Question[Move]:
    schema = schema_for(Move, threaded=transcript.threaded)
    page = Page(transcript, room - overhead(INSTRUCTIONS, schema))
    _add_brief(case, page, assignment)
    _add_history(page, history)
    cells_left = case.settings.repl_turns - len(history)
    request = f"Write a cell ({cells_left} left) or give your final hypotheses."
    if not cells_left:
        request = "No cells are left. Leave code empty and give your final hypotheses now."
    elif assignment.depth >= case.settings.repl_depth:
        request += " investigate() is not available at this depth."

    def check(move: Move) -> list[str]:
        if move.code.strip() and cells_left:
            return []
        if move.code.strip() and not move.hypotheses:
            return [request]
        if assignment.depth and not move.hypotheses:
            return []
        return account_problems(transcript, page.shown | _met(transcript, history, move), move.hypotheses)

    return Question(stage=STAGE, instructions=INSTRUCTIONS, prompt=page.close(request), schema=schema, check=check)


def _add_brief(case: Case, page: Page, assignment: Assignment) -> None:
    transcript, keys = page.transcript, assignment.keys
    if assignment.depth:
        title = f"A PARENT INVESTIGATION ASKS, about {transcript.name(keys[0])} to {keys[-1][1]} (answer in reasoning)"
        page.add_cut(title, transcript.one_line(assignment.question), QUESTION_TOKENS, 0.1)
    briefing.add_task(page)
    briefing.add_policy(page)
    briefing.add_outcome(page)
    briefing.add_reference(page)
    briefing.add_patch(page)
    held = set(keys)
    signals = [signal for signal in case.artifacts.signals if (signal.thread, signal.turn) in held]
    briefing.add_signals(page, signals)
    focus = [(signal.thread, signal.turn) for signal in briefing.strongest(signals)[:MOST_IN_FOCUS]]
    outline = transcript.fit(keys, page.allowance(OUTLINE_TOKENS, 0.35), focus=focus, above=page.above)
    page.add_excerpt("OUTLINE OF THE RUN", outline)


def _add_history(page: Page, history: Sequence[Round]) -> None:
    """The newest cell has first call on the room, and the oldest are dropped."""
    transcript, mark = page.transcript, page.transcript.mark
    left = page.allowance(page.left) - FEWEST_TOKENS_A_CELL // 4
    entries = []
    for past in reversed(history):
        cell = past.cell
        if left < FEWEST_TOKENS_A_CELL:
            entries.append(f"{mark} cells 1 to {cell.number}: no longer shown, though their variables remain")
            break
        tokens = left if cell.number == 1 else left * 4 // 5
        written = transcript.within(f"{transcript.one_line(past.reasoning)}\n{cell.code}", tokens // 3)
        head = f"{mark} cell {cell.number}, your reasoning and code:\n{written}\n{mark} output:\n"
        output = (cell.output or "(nothing printed)") + (f"\n{mark} error:\n{cell.error}" if cell.error else "")
        entries.append(head + transcript.within(output, tokens - estimate_tokens(head)))
        left -= estimate_tokens(entries[-1])
    page.add("YOUR CELLS SO FAR", "\n".join(reversed(entries)))


def _met(transcript: Transcript, history: Sequence[Round], move: Move) -> set[TurnKey]:
    """Code can print turns in any form, so a turn counts as seen if an output names it or the answer quotes it."""
    numbers = {int(number) for past in history for number in re.findall("[0-9]{1,9}", past.cell.output)}
    quoted = {
        key_of(transcript, cited) for account in move.hypotheses for cited in (*account.evidence, *account.against)
    }
    return quoted | {key for key in transcript.keys if key[1] in numbers}
