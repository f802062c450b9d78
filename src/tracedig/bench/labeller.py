"""Asks a model for the label of one run. It sees no signal and no diagnosis, so that its label can test those."""

from typing import Annotated, Literal

import msgspec
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from tracedig.bench.labels import ChainStep, Label
from tracedig.bench.packet import Selection, add_run
from tracedig.investigation.case import reveal
from tracedig.investigation.model import briefing
from tracedig.investigation.model.answers import (
    Answer,
    Placed,
    Quoted,
    Reasoning,
    Sentence,
    clipped,
    first,
    schema_for,
    stated_length,
)
from tracedig.investigation.model.definitions import FAILURE_TYPES, FIRST_FAILURE, QUOTING, ROLE, TASK_FAILURE
from tracedig.investigation.model.page import Page, ask_within, overhead
from tracedig.investigation.model.quotes import key_of, quote_problems, turn_problems
from tracedig.investigation.model.transcript import Transcript
from tracedig.llm import Asker, Question
from tracedig.redaction import Redactor
from tracedig.report import FailureType, Responsible
from tracedig.settings import Settings
from tracedig.signals.run import Run
from tracedig.trace import Outcome, Trace

STAGE = "label"
FIELDS = """\
Write the reference label that diagnoses of this run will be scored against. A long run comes as a skeleton with some \
windows in full; any turn in either may be named.
reasoning: what was wrong at the end, where that came from, and how the candidate turns compare. outcome: the recorded \
one if there is one, else your finding. For a success, give null or an empty value for the other fields.
first_failure_turn: as defined below. also_defensible: other turns that a careful reader could name instead, if any. \
first_visible_turn: where trouble first shows. downstream_types: what the mistake led to. root_cause: two sentences \
that name this run's files, commands or values. causal_chain: steps in turn order. evidence: the two to six turns that \
a reader needs to be convinced, the first failure among them; anchor is true for the one or two that no explanation \
can do without. confidence: that another careful reader would name the same turn."""
INSTRUCTIONS = "\n\n".join((ROLE, FIELDS, TASK_FAILURE, FIRST_FAILURE, FAILURE_TYPES, QUOTING))


class Step(Placed):
    what: Sentence


class Evidence(Quoted):
    anchor: bool


class LabelAnswer(Answer):
    reasoning: Reasoning
    outcome: Outcome
    first_failure_turn: int | None
    thread: SkipJsonSchema[str | None] = None
    also_defensible: Annotated[list[int], Field(max_length=3), first(3)]
    first_visible_turn: int | None
    responsible: Responsible | None
    failure_type: FailureType | None
    downstream_types: Annotated[list[FailureType], Field(max_length=3), first(3)]
    root_cause: Annotated[str, stated_length(500), clipped(500)]
    causal_chain: Annotated[list[Step], Field(max_length=6), first(6)]
    evidence: Annotated[list[Evidence], Field(max_length=6), first(6)]
    confidence: Literal["high", "medium", "low"]


def ask_for_label(trace: Trace, settings: Settings, asker: Asker) -> Label:
    """Secrets that were hidden from the model stay hidden in the label, since labels are shared."""
    visible = reveal(trace, settings.reveal)
    transcript = Transcript(Run(Redactor().redact(visible) if settings.redact else visible))
    schema = schema_for(LabelAnswer, threaded=transcript.threaded)
    selections: list[Selection] = []

    def question(room: int) -> Question[LabelAnswer]:
        page = Page(transcript, room - overhead(INSTRUCTIONS, schema))
        briefing.add_outcome(page)
        for add in (briefing.add_task, briefing.add_policy, briefing.add_reference, briefing.add_patch):
            add(page)
        selections.append(add_run(page))
        prompt = page.close("Write the label.")
        return Question(STAGE, INSTRUCTIONS, prompt, schema, check=lambda answer: _problems(page, answer))

    answer = ask_within(asker, question)
    label = Label(trace=trace.trace_id, outcome=answer.outcome, labelled_by="model", model=asker.name)
    label.confidence, label.packet = answer.confidence, msgspec.to_builtins(selections[-1])
    if answer.outcome == "failure":
        _fill(label, transcript, answer)
    return label


def _problems(page: Page, answer: LabelAnswer) -> list[str]:
    transcript, recorded = page.transcript, page.transcript.run.trace.outcome
    if recorded and answer.outcome != recorded:
        return [f"The run is recorded as a {recorded}, so that is its outcome."]
    if answer.outcome == "success":
        return []
    if not (answer.first_failure_turn and answer.failure_type and answer.responsible and answer.root_cause):
        return ["A failure needs first_failure_turn, responsible, failure_type and root_cause."]
    turns = (answer.first_failure_turn, *answer.also_defensible, answer.first_visible_turn)
    places = [Placed(turn=turn, thread=answer.thread) for turn in turns if turn is not None]
    problems = [
        *turn_problems(transcript, page.shown, [*places, *answer.causal_chain]),
        *quote_problems(transcript, page.shown, answer.evidence),
    ]
    if key_of(transcript, places[0]) not in [key_of(transcript, quoted) for quoted in answer.evidence]:
        problems.append(f"The evidence must quote turn {answer.first_failure_turn}, the first failure.")
    return list(dict.fromkeys(problems))


def _fill(label: Label, transcript: Transcript, answer: LabelAnswer) -> None:
    thread, turn = key_of(transcript, Placed(turn=answer.first_failure_turn or 0, thread=answer.thread))
    evidence = [quoted for quoted in answer.evidence if key_of(transcript, quoted)[0] == thread]
    chain = [step for step in answer.causal_chain if key_of(transcript, step)[0] == thread]
    label.first_failure_turn, label.first_failure_thread = turn, thread
    label.also_defensible = sorted(set(answer.also_defensible) - {turn})
    label.first_visible_turn = answer.first_visible_turn
    label.responsible, label.failure_type = answer.responsible, answer.failure_type
    label.downstream_types = [kind for kind in dict.fromkeys(answer.downstream_types) if kind != answer.failure_type]
    label.root_cause = answer.root_cause
    label.causal_chain = [ChainStep(step.turn, step.what) for step in sorted(chain, key=lambda step: step.turn)]
    label.evidence_turns = sorted({quoted.turn for quoted in evidence})
    label.anchor_turns = sorted({quoted.turn for quoted in evidence if quoted.anchor}) or [turn]
