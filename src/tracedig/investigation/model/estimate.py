"""What an investigation would spend, worked out without asking anything.

Prompts that depend on no answer are built and measured. The others, and all answers, are given typical sizes.
"""

from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from tracedig.errors import UsageError
from tracedig.investigation import ablations
from tracedig.investigation.case import Case
from tracedig.investigation.model import analysis, control, entailment, full_context, hypotheses, judge, pruning
from tracedig.investigation.model.accounts import is_cleared
from tracedig.investigation.model.transcript import Transcript
from tracedig.investigation.recursive import prompts
from tracedig.investigation.segments import cut_and_select
from tracedig.llm import Asker, price
from tracedig.report import Spend

ANALYSIS_TOKENS, HYPOTHESES_TOKENS, RULING_TOKENS = 400, 1_800, 400
PRUNING_PROMPT_TOKENS, ENTAILMENT_PROMPT_TOKENS, CLAIMS_TOKENS = 1_300, 1_900, 400
USUAL_CELLS, CELL_TOKENS, CELL_OUTPUT_TOKENS = 2, 300, 4_000


class Call(NamedTuple):
    stage: str
    input_tokens: int
    output_tokens: int
    small: bool = False


def estimate(case: Case) -> dict[str, Spend]:
    by_stage: dict[str, list[Spend]] = {}
    for stage, taken, given, small in _calls(case, Transcript(case.run), Asker(case.settings, _refuse, lambda: None)):
        by_stage.setdefault(stage, []).append(Spend(1, taken, given, price(case.settings, taken, given, small), taken))
    return {stage: Spend.total(calls) for stage, calls in by_stage.items()}


def _calls(case: Case, transcript: Transcript, asker: Asker) -> Iterator[Call]:
    settings, room = case.settings, asker.prompt_room(small=False)
    if settings.method == "full-context":
        yield Call(full_context.STAGE, full_context.question(transcript).tokens, HYPOTHESES_TOKENS)
        return
    if settings.method == "recursive":
        brief = prompts.question(case, transcript, prompts.Assignment("root", transcript.keys), [], room).tokens
        cells = min(USUAL_CELLS, settings.repl_turns)
        for done in range(cells + 1):
            taken = min(brief + done * (CELL_TOKENS + CELL_OUTPUT_TOKENS), room)
            yield Call(prompts.STAGE, taken, CELL_TOKENS if done < cells else HYPOTHESES_TOKENS)
    else:
        cut = ablations.whole_run if "segmentation" in settings.without else cut_and_select
        case.artifacts.segments = cut(case)
        pieces = analysis.selected_pieces(case, transcript, asker.prompt_room(small=True))
        asked = [question for piece in pieces for _, question in analysis.questions(transcript, piece)]
        yield from (Call(analysis.STAGE, question.tokens, ANALYSIS_TOKENS, small=True) for question in asked)
        notes = min(len(asked) * ANALYSIS_TOKENS, hypotheses.ANALYSIS_TOKENS)
        taken = min(hypotheses.question(case, transcript, room).tokens + notes, room)
        yield Call(hypotheses.STAGE, taken, HYPOTHESES_TOKENS)
    if not is_cleared(case):
        yield from _weighing(case, transcript, room)


def _weighing(case: Case, transcript: Transcript, room: int) -> Iterator[Call]:
    without = case.settings.without
    if "pruning" not in without:
        yield Call(pruning.STAGE, min(PRUNING_PROMPT_TOKENS, room), RULING_TOKENS)
    if "entailment" not in without:
        yield Call(entailment.STAGE, min(ENTAILMENT_PROMPT_TOKENS, room), RULING_TOKENS)
    if "control" not in without:
        taken = control.question(case, transcript, room).tokens + CLAIMS_TOKENS
        yield Call(control.STAGE, min(taken, room), RULING_TOKENS)
    # The judge reads about as much as the proposer of hypotheses, less the failure types and the larger schema.
    taken = hypotheses.question(case, transcript, room).tokens - 2 * CLAIMS_TOKENS
    yield Call(judge.STAGE, min(taken, room), RULING_TOKENS)


def _refuse(*_: object, **__: object) -> NoReturn:
    raise UsageError("an estimate asks nothing")
