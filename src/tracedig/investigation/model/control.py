"""Control verification: whether a lasting, task-level failure is proven."""

from collections.abc import Collection
from functools import partial

from tracedig.investigation.artifacts import Control
from tracedig.investigation.case import Case
from tracedig.investigation.model import briefing
from tracedig.investigation.model.accounts import describe, is_cleared
from tracedig.investigation.model.answers import Answer, Chance, Quotes, Sentence, schema_for
from tracedig.investigation.model.definitions import QUOTING, ROLE, TASK_FAILURE, VERDICT_FIELDS
from tracedig.investigation.model.page import Page, ask_within, overhead
from tracedig.investigation.model.quotes import citation, quote_problems
from tracedig.investigation.model.reading import add_run, around, ending
from tracedig.investigation.model.transcript import Transcript
from tracedig.llm import Asker, Question
from tracedig.report import Harm, Verdict
from tracedig.signals.run import TurnKey

STAGE = "control"
LAST_TURNS, LAST_ACTS = 8, 3
# Where the failure is on record, only the kind of harm is left to establish, and that takes little reading.
BRIEF_TOKENS, ENDING_TOKENS = 400, 800
CLAIM_TOKENS = 2_500
INSTRUCTIONS = f"""{ROLE}

You are the verifier. Decide whether the run ended in a lasting, task-level failure, not what caused it. The \
hypotheses were written by someone looking for faults: doubt them, and check whether each fault was repaired later.

{TASK_FAILURE}

reason: how the run ended up. {VERDICT_FIELDS} confidence: that the verdict is right.

{QUOTING}"""


class ControlAnswer(Answer):
    reason: Sentence
    verdict: Verdict
    harm: Harm | None
    proof: Quotes
    confidence: Chance


def verify_control(case: Case, transcript: Transcript, asker: Asker) -> Control:
    if is_cleared(case):
        return Control(verdict="no_failure", reason="The run is recorded as passed.", confidence=1.0)
    return to_control(transcript, ask_within(asker, partial(question, case, transcript)))


def question(case: Case, transcript: Transcript, room: int) -> Question[ControlAnswer]:
    schema = schema_for(ControlAnswer, threaded=transcript.threaded)
    page = Page(transcript, room - overhead(INSTRUCTIONS, schema))
    last = ending(transcript, LAST_TURNS)
    if recorded := case.run.trace.outcome == "failure":
        briefing.add_task(page, BRIEF_TOKENS)
        briefing.add_outcome(page)
        briefing.add_reference(page, BRIEF_TOKENS)
        page.add_notes("HYPOTHESES", [describe(transcript, h) for h in case.artifacts.hypotheses], CLAIM_TOKENS, 0.4)
        acts = [(step.thread, step.turn) for step in case.run.steps if step.kind == "act" and not step.failed]
        page.add_turns("THE LAST CHANGES OF STATE, AND THE END", ENDING_TOKENS, only={*acts[-LAST_ACTS:], *last})
    else:
        _add_whole_case(case, page, last)
    return Question(
        stage=STAGE,
        instructions=INSTRUCTIONS,
        prompt=page.close("The failure is on record: say what harm lasted." if recorded else "Give the verdict."),
        schema=schema,
        check=partial(control_problems, transcript, page.shown),
    )


def _add_whole_case(case: Case, page: Page, last: list[TurnKey]) -> None:
    briefing.add_task(page)
    briefing.add_policy(page)
    briefing.add_outcome(page)
    briefing.add_reference(page)
    briefing.add_patch(page)
    entailments = [e for e in case.artifacts.entailments if e.label in ("supports", "contradicts")]
    notes = []
    for hypothesis in case.artifacts.hypotheses:
        notes.append(describe(page.transcript, hypothesis))
        notes += [f"- {e.label}: {page.quoted(e.citation)}" for e in entailments if e.hypothesis == hypothesis.id]
    page.add_notes("HYPOTHESES", notes, CLAIM_TOKENS, 0.4)
    cited = [(e.citation.thread, e.citation.turn) for e in entailments]
    nearby = [near for key in cited for near in around(page.transcript, key, 0, 2)]
    add_run(page, "THE CITED TURNS AND THE END OF THE RUN", last[-2:], [*nearby, *last])


def control_problems(transcript: Transcript, shown: Collection[TurnKey], answer: ControlAnswer) -> list[str]:
    problems = list(quote_problems(transcript, shown, answer.proof))
    outcome = transcript.run.trace.outcome
    if outcome == "failure" and answer.verdict != "failure":
        problems.append("The run is recorded as failed, so the verdict is failure, even if the grader is at fault.")
    if outcome is None and answer.verdict != "inconclusive" and not answer.proof:
        problems.append(f"A verdict of {answer.verdict} needs a quote as proof. Without one it is inconclusive.")
    return problems


def to_control(transcript: Transcript, answer: ControlAnswer) -> Control:
    return Control(
        verdict=answer.verdict,
        reason=answer.reason,
        harm=answer.harm if answer.verdict == "failure" else None,
        citations=[citation(transcript, quoted) for quoted in answer.proof],
        confidence=1.0 if transcript.run.trace.outcome == answer.verdict else answer.confidence,
    )
