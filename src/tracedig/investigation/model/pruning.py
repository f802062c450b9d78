"""Evidence pruning: the smallest set of quotes that still carries each hypothesis."""

from functools import partial
from typing import Annotated

from pydantic import Field

from tracedig.investigation.artifacts import Dropped, Hypothesis, PrunedEvidence
from tracedig.investigation.case import Case
from tracedig.investigation.model.accounts import describe, is_cleared
from tracedig.investigation.model.answers import Answer, Name, first
from tracedig.investigation.model.definitions import ROLE
from tracedig.investigation.model.page import Page, ask_within, overhead
from tracedig.investigation.model.transcript import Transcript
from tracedig.llm import Asker, Question
from tracedig.report import Citation

STAGE = "pruning"
ALREADY_SMALLEST = 2
INSTRUCTIONS = f"""{ROLE}

Prune each hypothesis's numbered quotes to the smallest set that still proves it, usually two to five: the mistake, \
what it went against, and its effect on the outcome. List the quotes to drop, each with a reason of a few words: those \
that repeat another or add nothing. Keep a quote from the hypothesis's own turn. Do not judge between hypotheses."""

Numbered = dict[int, tuple[Hypothesis, Citation]]


class Drop(Answer):
    quote: int
    reason: Name


class PruningAnswer(Answer):
    drop: Annotated[list[Drop], Field(max_length=20), first(20)]


def prune(case: Case, transcript: Transcript, asker: Asker) -> list[PrunedEvidence]:
    hypotheses = case.artifacts.hypotheses
    numbered = dict(
        enumerate(((h, c) for h in hypotheses if len(h.citations) > ALREADY_SMALLEST for c in h.citations), 1)
    )
    drops = (
        ask_within(asker, partial(_question, transcript, numbered)).drop if numbered and not is_cleared(case) else []
    )
    reasons = {(numbered[drop.quote][0].id, numbered[drop.quote][1]): drop.reason for drop in drops}
    return [
        PrunedEvidence(
            hypothesis=h.id,
            kept=[cited for cited in h.citations if (h.id, cited) not in reasons],
            dropped=[Dropped(cited, reasons[h.id, cited]) for cited in h.citations if (h.id, cited) in reasons],
            contradicting=h.against,
        )
        for h in hypotheses
    ]


def _question(transcript: Transcript, numbered: Numbered, room: int) -> Question[PruningAnswer]:
    page = Page(transcript, room - overhead(INSTRUCTIONS, PruningAnswer))
    notes = []
    for number, (hypothesis, cited) in numbered.items():
        if cited is hypothesis.citations[0]:
            notes.append(describe(transcript, hypothesis))
        notes.append(f"Quote {number} ({cited.part}), {page.quoted(cited)} {transcript.one_line(cited.claim)}")
    page.add_notes("HYPOTHESES AND THEIR QUOTES", notes, room, 1.0)
    prompt = page.close("List the quotes to drop, if any.")
    check = partial(_problems, numbered)
    return Question(stage=STAGE, instructions=INSTRUCTIONS, prompt=prompt, schema=PruningAnswer, check=check)


def _problems(numbered: Numbered, answer: PruningAnswer) -> list[str]:
    dropped = {drop.quote for drop in answer.drop}
    rooted = {
        h.id
        for number, (h, cited) in numbered.items()
        if number not in dropped and (cited.thread, cited.turn) == (h.thread, h.turn)
    }
    uprooted = {h.id: h.turn for h, _ in numbered.values() if h.id not in rooted}
    return [
        *(f"There is no quote {number}." for number in sorted(dropped - numbered.keys())),
        *(f"{name} must keep a quote from its own turn, {turn}." for name, turn in uprooted.items()),
    ]
