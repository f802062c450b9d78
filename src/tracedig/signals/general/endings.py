"""How the agent closed: claiming a success that its calls do not bear out, giving up, or turning to a person."""

import re
from collections.abc import Iterator

from tracedig.signals.general.attempts import WINDOW, Attempt, attempts_by_thread
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal, cite, line_at, shorten
from tracedig.trace import Event

_SUCCESS = re.compile(
    r"\b(?:successfully|tests? (?:now |all |are |is )?pass(?:es|ed|ing)?|(?:is|are|been|now) (?:fixed|resolved)"
    r"|i(?: have|'ve)? (?:fixed|resolved)|(?:now works|works now|works as expected))\b"
)
_HEDGE = re.compile(
    r"\b(?:not|no|if|once|until|whether|unable|cannot|should|will|to (?:check|verify|ensure|confirm))\b|n't"
)
_TIDYING = re.compile(r"successfully (?:remov|delet|creat|clean)|(?:removed|deleted|created) successfully")
_ADMISSION = re.compile(r"\b(?:fail|error|unable|could not|couldn't|unfortunately|unrelated|pre-?existing)")
_GIVING_UP = re.compile(
    r"\bi(?: am|'m| was| have been) (?:unable|not able) to (?:fix|complete|finish|solve|resolve|proceed|continue)"
    r"|\bi (?:could not|couldn't|cannot|can't) (?:fix|complete|finish|solve|resolve|proceed|continue)|\bi give up"
)


def find(run: Run) -> Iterator[Signal]:
    tried = run.view(attempts_by_thread).get(None, [])
    if escalation := next((attempt for attempt in tried if attempt.step.kind == "escalate"), None):
        yield _escalation(escalation, tried[-1])
    words = run.last_words
    if words is None or not tried or run.trace.stopped_by in ("limit", "error"):
        return
    text = words.text[:WINDOW].lower()
    if surrender := _GIVING_UP.search(text):
        yield Signal(
            kind="gave_up",
            turn=words.turn,
            summary=f'The agent stopped with "{shorten(line_at(words.text, surrender.start()), 110)}".',
            weight=0.5,
            citations=[cite(words, "The agent says that it cannot finish.", "mistake", around=surrender.start())],
            # In a conversation, a refusal may be the right answer.
            harm=None if run.view(converses) else "unmet_request",
            certainty=0.0 if run.view(converses) else 0.7,
        )
    elif (at := success_claim(words)) is not None and not _ADMISSION.search(text):
        deeds = (a for a in reversed(tried) if a.step.kind in ("edit", "act", "test") and a.step.result)
        if (last := next(deeds, None)) and last.step.failed and not _worked_after(tried, last):
            yield _unsupported_claim(words, at, last)


def converses(run: Run) -> bool:
    """Whether this is a conversation, with a person or among agents, rather than work on files."""
    said = [event for event in run.trace.events if event.thread is None and event.kind == "text"]
    if run.trace.patch is None and len({event.speaker for event in said if event.role == "agent"}) > 1:
        return True
    works_on_files = any(step.kind in ("edit", "test") for step in run.steps)
    return not works_on_files and sum(event.role == "user" for event in said) > 2


def success_claim(words: Event) -> int | None:
    """The offset of a plain statement that the work succeeded."""
    text = words.text[:WINDOW].lower()
    for claim in _SUCCESS.finditer(text):
        sentence = max(text.rfind(".", 0, claim.start()), text.rfind("\n", 0, claim.start())) + 1
        tidying = _TIDYING.search(text, max(sentence, claim.start() - 20), claim.end() + 20)
        if not tidying and not _HEDGE.search(text, sentence, claim.end()):
            return claim.start()
    return None


def _worked_after(tried: list[Attempt], failure: Attempt) -> bool:
    return any(a.step.index > failure.step.index and a.step.kind == "run" and not a.step.failed for a in tried)


def _unsupported_claim(words: Event, at: int, last: Attempt) -> Signal:
    claim = cite(words, "The agent reports success.", "mistake", around=at)
    return Signal(
        kind="unsupported_claim",
        turn=words.turn,
        summary=f'The agent reported "{shorten(claim.quote)}", although {last.name} had just got {last.answer}.',
        weight=0.6,
        citations=[*last.cite_answer(f"The last result of {last.name} is a failure.", "violated"), claim],
        harm="unmet_request",
        certainty=0.75,
        facts={"step": "The agent reports success all the same."},
    )


def _escalation(escalation: Attempt, last: Attempt) -> Signal:
    return Signal(
        kind="escalation",
        turn=escalation.step.turn,
        summary=f"The agent turned to a person with {escalation.name}.",
        weight=0.35,
        citations=[escalation.cite("The agent hands the matter to a person.", "mistake")],
        recovered_at=None if last.step.kind == "escalate" else last.step.turn,
    )
