"""Competing hypotheses, from the segment analyses, the signals and an outline of the run."""

from collections.abc import Iterator
from functools import partial

from tracedig.investigation.artifacts import Hypothesis
from tracedig.investigation.case import Case
from tracedig.investigation.model import briefing
from tracedig.investigation.model.accounts import Accounts, account_problems, causes_of, to_hypotheses
from tracedig.investigation.model.answers import Answer, Reasoning, Sentence, schema_for
from tracedig.investigation.model.definitions import DIAGNOSIS, ROLE
from tracedig.investigation.model.page import Page, ask_within, overhead
from tracedig.investigation.model.reading import add_run
from tracedig.investigation.model.transcript import Transcript
from tracedig.llm import Asker, Question
from tracedig.report import Citation
from tracedig.signals.run import TurnKey

STAGE = "hypotheses"
ANALYSIS_TOKENS = 6_000
MOST_IN_FOCUS = 10
INSTRUCTIONS = f"""{ROLE}

Propose competing hypotheses of where the run first went wrong. A judge will choose among them and can add none, so \
make sure that the right turn is one of them. reasoning: what was wrong at the end, and where that came from. \
no_failure: the best case that the run did what was asked.

{DIAGNOSIS}"""


class HypothesesAnswer(Answer):
    reasoning: Reasoning
    hypotheses: Accounts
    no_failure: Sentence


def hypothesise(case: Case, transcript: Transcript, asker: Asker) -> list[Hypothesis]:
    answer = ask_within(asker, partial(question, case, transcript))
    hypotheses = to_hypotheses(transcript, answer.hypotheses, answer.no_failure)
    case.artifacts.causes_seen = causes_of(hypotheses)
    return hypotheses


def question(case: Case, transcript: Transcript, room: int) -> Question[HypothesesAnswer]:
    schema = schema_for(HypothesesAnswer, threaded=transcript.threaded)
    page = Page(transcript, room - overhead(INSTRUCTIONS, schema))
    briefing.add_task(page)
    briefing.add_policy(page)
    briefing.add_outcome(page)
    briefing.add_reference(page)
    briefing.add_patch(page)
    briefing.add_signals(page, case.artifacts.signals)
    title = "SEGMENT ANALYSES (each by a reader who saw only that segment and not the outcome)"
    page.add_notes(title, list(_analysis_notes(case, page)), ANALYSIS_TOKENS, 0.45)
    add_run(page, "OUTLINE OF THE RUN", _leads(case))
    return Question(
        stage=STAGE,
        instructions=INSTRUCTIONS,
        prompt=page.close("Propose the hypotheses."),
        schema=schema,
        check=lambda answer: account_problems(transcript, page.shown, answer.hypotheses),
    )


def _analysis_notes(case: Case, page: Page) -> Iterator[str]:
    one_line = page.transcript.one_line
    segments = {segment.id: segment for segment in case.artifacts.segments}
    for analysis in case.artifacts.analyses:
        segment = segments[analysis.segment]
        start = page.transcript.name((segment.thread, segment.first_turn))
        yield f"From {start} to {segment.last_turn} ({analysis.role}): {one_line(analysis.summary)}"
        for finding in analysis.findings:
            quoted = page.quoted(Citation(finding.turn, finding.quote, thread=finding.thread))
            yield f"- {quoted} {one_line(finding.claim)}{' (recovered)' if finding.recovered else ''}"
        yield from (f"- {one_line(note)}" for note in (*analysis.causal_clues, *analysis.memory_issues))


def _leads(case: Case) -> list[TurnKey]:
    """The turns to show in most detail: lasting findings, those of likely origins first, and the strongest signals."""
    analyses = sorted(case.artifacts.analyses, key=lambda analysis: analysis.role != "origin")
    found = [(f.thread, f.turn) for analysis in analyses for f in analysis.findings if not f.recovered]
    signalled = [(s.thread, s.turn) for s in briefing.strongest(case.artifacts.signals) if s.recovered_at is None]
    return list(dict.fromkeys([*found[: MOST_IN_FOCUS * 2 // 3], *signalled, *found]))[:MOST_IN_FOCUS]
