"""The baseline: one prompt with the whole run in it, and one answer."""

from tracedig.errors import ContextOverflow
from tracedig.investigation.artifacts import Entailment, PrunedEvidence, Ruling
from tracedig.investigation.case import Case
from tracedig.investigation.model import briefing
from tracedig.investigation.model.accounts import Accounts, account_problems, causes_of, to_hypotheses
from tracedig.investigation.model.answers import Answer, Reasoning, schema_for
from tracedig.investigation.model.control import ControlAnswer, control_problems, to_control
from tracedig.investigation.model.definitions import DIAGNOSIS, ROLE, VERDICT_FIELDS
from tracedig.investigation.model.judge import conclude, supported
from tracedig.investigation.model.page import Page
from tracedig.investigation.model.transcript import Transcript
from tracedig.llm import Asker, Question

STAGE = "full-context"
INSTRUCTIONS = f"""{ROLE}

Read the whole run. Decide whether it failed and, if so, where it first went wrong.
reasoning: what was wrong at the end, where that came from, and how the candidate turns compare.
In ending, reason: how the run ended up. {VERDICT_FIELDS} confidence: that the verdict is right.

{DIAGNOSIS}"""


class WholeAnswer(Answer):
    reasoning: Reasoning
    ending: ControlAnswer
    hypotheses: Accounts


def read_whole_trace(case: Case, asker: Asker) -> None:
    """Fill in every artifact that a report is written from, out of a single answer."""
    transcript = Transcript(case.run)
    asked = question(transcript)
    size, room = asked.tokens, asker.prompt_room(small=False)
    if size > room:
        raise ContextOverflow(
            f"the whole trace needs about {size:,} tokens, but --context-tokens {case.settings.context_tokens:,} "
            f"leaves room for {room:,}. Nothing was cut: raise it, or use --method staged or recursive",
            STAGE,
        )
    answer = asker.ask(asked)
    found = case.artifacts
    found.hypotheses = to_hypotheses(transcript, answer.hypotheses, "")
    found.causes_seen = causes_of(found.hypotheses)
    found.pruned = [
        PrunedEvidence(hypothesis=h.id, kept=h.citations, contradicting=h.against) for h in found.hypotheses
    ]
    found.entailments = [entailment for pruned in found.pruned for entailment in _as_cited(pruned)]
    found.control = to_control(transcript, answer.ending)
    rulings = [Ruling(h.id, f"The model gave it a chance of {h.score:.2f}.") for h in supported(found)]
    found.judgment = conclude(found, rulings)


def question(transcript: Transcript) -> Question[WholeAnswer]:
    trace = transcript.run.trace
    page = Page(transcript, 0)
    for title, text in (("TASK", trace.task), ("POLICY", trace.policy), ("SUBMITTED PATCH", trace.patch)):
        if text and not any(text in event.text for event in trace.events):
            page.add(title, text)
    briefing.note_missing_policy(page)
    briefing.add_outcome(page)
    page.add(briefing.REFERENCE_TITLE, "\n".join(briefing.reference_notes(trace)))
    page.add_excerpt("THE RUN", transcript.verbatim())

    def check(answer: WholeAnswer) -> list[str]:
        problems = control_problems(transcript, page.shown, answer.ending)
        return problems + account_problems(transcript, page.shown, answer.hypotheses)

    prompt = page.close("Did the run fail, and where did it first go wrong?")
    schema = schema_for(WholeAnswer, threaded=transcript.threaded)
    return Question(stage=STAGE, instructions=INSTRUCTIONS, prompt=prompt, schema=schema, check=check)


def _as_cited(pruned: PrunedEvidence) -> list[Entailment]:
    name, reason = pruned.hypothesis, "as the model cited it"
    return [
        *(Entailment(name, c, "context" if c.part == "background" else "supports", reason) for c in pruned.kept),
        *(Entailment(name, c, "contradicts", reason) for c in pruned.contradicting),
    ]
