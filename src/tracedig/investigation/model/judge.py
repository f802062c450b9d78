"""The final judge: re-reads the turns around each candidate and chooses among the hypotheses."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from pydantic import Field

from tracedig.investigation.artifacts import NO_FAILURE, Artifacts, Hypothesis, Judgment, Ruling
from tracedig.investigation.case import Case
from tracedig.investigation.model import briefing
from tracedig.investigation.model.accounts import describe, rivals_of
from tracedig.investigation.model.answers import Answer, Chance, Name, Reasoning, Sentence, first
from tracedig.investigation.model.definitions import FIRST_FAILURE, ROLE, TASK_FAILURE
from tracedig.investigation.model.page import Page, ask_within, overhead
from tracedig.investigation.model.reading import add_run, around, ending
from tracedig.investigation.model.transcript import Transcript
from tracedig.llm import Asker, Question

STAGE = "judge"
TURNS_BEFORE, TURNS_AFTER, LAST_TURNS = 4, 5, 4
CASE_TOKENS = 2_500
INSTRUCTIONS = f"""{ROLE}

You are the final judge. Re-read the turns, then rank the candidate hypotheses by id, best first. Add none. For each, \
check that its turn really was a mistake, was never repaired, and explains the outcome.

{FIRST_FAILURE}

reasoning: compare them. reason: one sentence on why it won or lost. chance: that its turn is exactly the first causal \
failure. Chances add up to at most 1, and to less if the right turn may be missing. Careful readers often disagree on \
the turn, so go above 0.8 only when no other is defensible."""
WITHOUT_VERIFIER = f"\n\n{TASK_FAILURE} Rank {NO_FAILURE} first if the run did not fail."


class Place(Answer):
    hypothesis: Name
    reason: Sentence
    chance: Chance


class JudgeAnswer(Answer):
    reasoning: Reasoning
    ranking: Annotated[list[Place], Field(min_length=1, max_length=5), first(5)]


def judge(case: Case, transcript: Transcript, asker: Asker) -> Judgment:
    found = case.artifacts
    candidates = supported(found)
    if found.control is None and candidates:
        candidates += [hypothesis for hypothesis in found.hypotheses if hypothesis.id == NO_FAILURE]
    if len(candidates) < 2 or (found.control and found.control.verdict == "no_failure"):
        return conclude(found, [Ruling(h.id, "No other hypothesis has a supporting quote.") for h in candidates])
    answer = ask_within(asker, partial(question, case, transcript, candidates))
    by_id = {hypothesis.id: hypothesis for hypothesis in candidates}
    for place in answer.ranking:
        by_id[place.hypothesis].score = place.chance
    return conclude(found, [Ruling(place.hypothesis, place.reason) for place in answer.ranking])


def supported(found: Artifacts) -> list[Hypothesis]:
    backed = {entailment.hypothesis for entailment in found.entailments if entailment.label == "supports"}
    return [hypothesis for hypothesis in rivals_of(found.hypotheses) if hypothesis.id in backed]


def conclude(found: Artifacts, rulings: list[Ruling]) -> Judgment:
    """Complete a ranking of the candidates, with the no-failure hypothesis where the verifier's verdict puts it.

    A hypothesis that no quote supports stays out of the ranking, so that its claim cannot reach the report.
    """
    control = found.control
    score = next((h.score for h in found.hypotheses if rulings and h.id == rulings[0].hypothesis), 0.0)
    if control is None:
        standing = rulings or [Ruling(NO_FAILURE, "No failure hypothesis has a supporting quote.")]
        return Judgment(standing, score)
    verdict = Ruling(NO_FAILURE, control.reason)
    if control.verdict == "no_failure":
        losers = [Ruling(h.id, "No lasting failure is proven.") for h in rivals_of(found.hypotheses)]
        return Judgment([verdict, *losers], control.confidence)
    return Judgment([*rulings, verdict], round(score * control.confidence, 2))


def question(case: Case, transcript: Transcript, candidates: list[Hypothesis], room: int) -> Question[JudgeAnswer]:
    control = case.artifacts.control
    instructions = INSTRUCTIONS if control else INSTRUCTIONS + WITHOUT_VERIFIER
    page = Page(transcript, room - overhead(instructions, JudgeAnswer))
    briefing.add_task(page)
    briefing.add_policy(page)
    briefing.add_outcome(page)
    briefing.add_reference(page)
    briefing.add_patch(page)
    if control:
        page.add_cut("VERIFIER", transcript.one_line(f"{control.verdict}: {control.reason}"), CASE_TOKENS, 0.1)
    page.add_notes("CANDIDATES", [n for h in candidates for n in _notes(case.artifacts, page, h)], CASE_TOKENS, 0.4)
    roots = [(h.thread, h.turn) for h in candidates if h.turn]
    windows = [key for root in roots for key in around(transcript, root, TURNS_BEFORE, TURNS_AFTER)]
    chains = [(link.thread, link.turn) for hypothesis in candidates for link in hypothesis.chain]
    cited = [(c.thread, c.turn) for h in candidates for c in (*h.citations, *h.against)]
    title = "THE TURNS AROUND EACH CANDIDATE, AND THE END"
    add_run(page, title, roots, [*windows, *chains, *cited, *ending(transcript, LAST_TURNS)])
    names = [hypothesis.id for hypothesis in candidates]
    prompt = page.close(f"Rank {', '.join(names)}.")
    return Question(
        stage=STAGE, instructions=instructions, prompt=prompt, schema=JudgeAnswer, check=partial(_problems, names)
    )


def _notes(found: Artifacts, page: Page, hypothesis: Hypothesis) -> Iterator[str]:
    yield describe(page.transcript, hypothesis)
    for entailment in found.entailments:
        if entailment.hypothesis == hypothesis.id and entailment.label in ("supports", "contradicts"):
            yield f"- {entailment.label}: {page.quoted(entailment.citation)}"


def _problems(names: list[str], answer: JudgeAnswer) -> list[str]:
    if sorted(place.hypothesis for place in answer.ranking) != sorted(names):
        return [f"Rank exactly these hypotheses, each once, by id: {', '.join(names)}."]
    return []
