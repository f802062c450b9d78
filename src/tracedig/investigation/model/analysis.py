"""Segment analysis: each selected segment is read alone, with the task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from tracedig.errors import ContextOverflow, ModelError
from tracedig.investigation.artifacts import Finding, SegmentAnalysis, SegmentRole, StageFailure
from tracedig.investigation.case import Case
from tracedig.investigation.model.answers import Answer, Chance, Quoted, Sentence, Sentences, first, schema_for
from tracedig.investigation.model.briefing import add_policy, add_task
from tracedig.investigation.model.definitions import QUOTING, ROLE
from tracedig.investigation.model.page import Page, overhead, smaller_room
from tracedig.investigation.model.quotes import citation, quote_problems
from tracedig.investigation.model.transcript import Transcript
from tracedig.llm import Asker, Question
from tracedig.signals.run import TurnKey
from tracedig.tokens import estimate_tokens

STAGE = "segment"
MOST_REFUSALS = 4
TASK_TOKENS = 1_000
# With less room than this for its turns, a question is left to overflow rather than asked about nothing.
FEWEST_TOKENS = 250
INSTRUCTIONS = f"""{ROLE}

You see the task and one segment of the run. Report what happens in it for someone who will look for the run's first \
unrepaired mistake without reading it. There may be nothing wrong.
findings: up to five turns that matter, such as a wrong decision, premise, edit, value or proposal, a broken rule, \
ignored output, an omission, or the start of a loop. Cite the turn that commits it, not the output that reveals it. \
Say what is wrong and what it goes against. recovered: it was put right within the segment.
causal_clues: facts established or changes left in place that could explain later events, with their turns.
memory_issues: anything forgotten or done again needlessly. role: the segment's likely part in a failure.

{QUOTING}"""


class Observation(Quoted):
    recovered: bool


class SegmentAnswer(Answer):
    summary: Sentence
    findings: Annotated[list[Observation], Field(max_length=5), first(5)]
    causal_clues: Sentences
    memory_issues: Sentences
    role: SegmentRole
    confidence: Chance


@dataclass(frozen=True)
class Piece:
    """A segment, or a part of one that was too big."""

    segment: str
    keys: Sequence[TurnKey]
    room: int
    refusals: int = 0


def analyse_segments(case: Case, transcript: Transcript, asker: Asker) -> list[SegmentAnalysis]:
    pending = selected_pieces(case, transcript, asker.prompt_room(small=True))
    answered: list[tuple[Piece, SegmentAnswer]] = []
    failures: list[StageFailure] = []
    while pending:
        asked = [pair for piece in pending for pair in questions(transcript, piece)]
        pending = []
        for (piece, question), answer in zip(asked, asker.ask_all([q for _, q in asked]), strict=True):
            if isinstance(answer, ContextOverflow) and piece.refusals < MOST_REFUSALS:
                pending.append(replace(piece, room=smaller_room(question), refusals=piece.refusals + 1))
            elif isinstance(answer, ModelError):
                turns = f"turns {piece.keys[0][1]} to {piece.keys[-1][1]}"
                failures.append(StageFailure(STAGE, f"{piece.segment}, {turns}: {answer}"))
            else:
                answered.append((piece, answer))
    if failures and not answered:
        raise ModelError(f"no segment could be analysed. {failures[0].reason}", STAGE)
    case.artifacts.failures += failures
    parts: dict[str, list[SegmentAnswer]] = {segment.id: [] for segment in case.artifacts.segments}
    for piece, answer in sorted(answered, key=lambda pair: pair[0].keys[0][1]):
        parts[piece.segment].append(answer)
    return [_merge(transcript, segment, answers) for segment, answers in parts.items() if answers]


def selected_pieces(case: Case, transcript: Transcript, room: int) -> list[Piece]:
    spans = (
        (s.id, transcript.span(s.first_turn, s.last_turn, s.thread)) for s in case.artifacts.segments if s.selected
    )
    return [Piece(segment, keys, room) for segment, keys in spans if keys]


def questions(transcript: Transcript, piece: Piece) -> list[tuple[Piece, Question[SegmentAnswer]]]:
    """One question if the piece fits its room, or else those of its halves."""
    schema = schema_for(SegmentAnswer, threaded=transcript.threaded)
    page = Page(transcript, piece.room - overhead(INSTRUCTIONS, schema))
    add_task(page, TASK_TOKENS)
    add_policy(page)
    excerpt = transcript.read(piece.keys, page.above)
    room = max(page.allowance(piece.room), FEWEST_TOKENS)
    if estimate_tokens(excerpt.text) > room:
        unfolded = [place for place, key in enumerate(piece.keys) if key not in transcript.folded]
        if len(unfolded) > 1:
            middle = unfolded[len(unfolded) // 2]
            halves = (piece.keys[:middle], piece.keys[middle:])
            return [q for keys in halves for q in questions(transcript, replace(piece, keys=keys))]
        excerpt = transcript.fit(piece.keys, room, above=page.above)
    page.add_excerpt(f"SEGMENT: turns {piece.keys[0][1]} to {piece.keys[-1][1]}", excerpt)

    def check(answer: SegmentAnswer) -> list[str]:
        return list(quote_problems(transcript, page.shown, answer.findings))

    prompt = page.close("Analyse this segment.")
    question = Question(stage=STAGE, instructions=INSTRUCTIONS, prompt=prompt, schema=schema, check=check, small=True)
    return [(piece, question)]


def _merge(transcript: Transcript, segment: str, answers: list[SegmentAnswer]) -> SegmentAnalysis:
    roles: tuple[SegmentRole, ...] = ("origin", "propagation", "symptom", "recovery", "unrelated")
    ranked = sorted(answers, key=lambda answer: (roles.index(answer.role), -answer.confidence))
    return SegmentAnalysis(
        segment=segment,
        summary=" ".join(answer.summary for answer in answers),
        findings=[_finding(transcript, seen) for answer in ranked for seen in answer.findings],
        causal_clues=[clue for answer in answers for clue in answer.causal_clues],
        memory_issues=[issue for answer in answers for issue in answer.memory_issues],
        role=ranked[0].role,
        confidence=ranked[0].confidence,
    )


def _finding(transcript: Transcript, seen: Observation) -> Finding:
    cited = citation(transcript, seen)
    return Finding(turn=cited.turn, thread=cited.thread, claim=cited.claim, quote=cited.quote, recovered=seen.recovered)
