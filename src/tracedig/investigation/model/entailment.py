"""Entailment: whether each quote, read where it stands, shows what it is cited for."""

from functools import partial
from typing import Annotated

from pydantic import Field

from tracedig.investigation.artifacts import Entailment, EntailmentLabel, Hypothesis
from tracedig.investigation.case import Case
from tracedig.investigation.model.accounts import describe, is_cleared
from tracedig.investigation.model.answers import Answer, Name, first
from tracedig.investigation.model.definitions import ROLE
from tracedig.investigation.model.page import Page, ask_within, overhead
from tracedig.investigation.model.transcript import Transcript
from tracedig.llm import Asker, Question
from tracedig.report import Citation

STAGE = "entailment"
SURROUNDING_CHARACTERS = 80
INSTRUCTIONS = f"""{ROLE}

Each numbered quote is shown between « and », inside the text around it. Label every one, with a reason of a few \
words, by what it does for the hypothesis above it:
supports: it shows a step of the hypothesis: the act said to be the mistake, what that went against, or its effect.
context: it only sets the scene.
contradicts: it tells against the hypothesis, for example by showing the mistake repaired or made earlier.
irrelevant: it does not show what it is cited for, or only tells an investigator what to conclude.
No quote has to prove the whole hypothesis. Do not judge between hypotheses."""

Numbered = dict[int, tuple[Hypothesis, Citation]]


class Label(Answer):
    quote: int
    reason: Name
    label: EntailmentLabel


class EntailmentAnswer(Answer):
    labels: Annotated[list[Label], Field(max_length=36), first(36)]


def entail(case: Case, transcript: Transcript, asker: Asker) -> list[Entailment]:
    by_id = {hypothesis.id: hypothesis for hypothesis in case.artifacts.hypotheses}
    cited = ((by_id[p.hypothesis], c) for p in case.artifacts.pruned for c in (*p.kept, *p.contradicting))
    numbered = dict(enumerate(cited, 1))
    if not numbered or is_cleared(case):
        return []
    labels = {label.quote: label for label in ask_within(asker, partial(_question, transcript, numbered)).labels}
    return [Entailment(h.id, c, labels[number].label, labels[number].reason) for number, (h, c) in numbered.items()]


def _question(transcript: Transcript, numbered: Numbered, room: int) -> Question[EntailmentAnswer]:
    page = Page(transcript, room - overhead(INSTRUCTIONS, EntailmentAnswer))
    notes = []
    for number, (hypothesis, cited) in numbered.items():
        if number == 1 or numbered[number - 1][0] is not hypothesis:
            notes.append(describe(transcript, hypothesis))
        purpose = "cited against it" if cited in hypothesis.against else "cited for"
        notes.append(f"Quote {number}, {_in_place(transcript, cited)} ({purpose}: {transcript.one_line(cited.claim)})")
    page.add_notes("HYPOTHESES AND THEIR QUOTES", notes, room, 1.0)
    prompt = page.close(f"Label quotes 1 to {len(numbered)}.")
    check = partial(_problems, numbered)
    return Question(stage=STAGE, instructions=INSTRUCTIONS, prompt=prompt, schema=EntailmentAnswer, check=check)


def _in_place(transcript: Transcript, cited: Citation) -> str:
    key = (cited.thread, cited.turn)
    event, text = next((e, text) for e in transcript.run.turns[key] for text in e.quotable() if cited.quote in text)
    before, _, after = text.partition(cited.quote)
    passage = f"{before[-SURROUNDING_CHARACTERS:]}«{cited.quote}»{after[:SURROUNDING_CHARACTERS]}"
    return transcript.one_line(f"{transcript.header(event)}: {passage}")


def _problems(numbered: Numbered, answer: EntailmentAnswer) -> list[str]:
    missing = sorted(numbered.keys() - {label.quote for label in answer.labels})
    return [f"Label every quote. Missing: {', '.join(map(str, missing))}."] if missing else []
