"""Where to look when no finding settles it: the messages in which the agent turned what it had read into a plan."""

from collections.abc import Iterator

from tracedig.investigation.artifacts import Hypothesis
from tracedig.report import Link
from tracedig.signals.dialogue.conversation import (
    MOST_TRACED,
    Conversation,
    Message,
    Sentence,
    cite_call,
    cite_result,
    tool_of,
)
from tracedig.signals.dialogue.language import ASKS_TO_CONFIRM, ENTITLED, REASON, REFUSAL, closed, topic_of
from tracedig.signals.run import Step
from tracedig.signals.signal import Signal

SCORES = (0.2, 0.1)


def guess(talk: Conversation, departures: list[Signal], taken: set[int | None]) -> Iterator[Hypothesis]:
    """These name no cause, since successful runs have such messages too."""
    end = talk.changes[-1].turn if talk.changes else None
    readings = _readings(talk, end) if end else []
    readings = readings or _readings(talk, talk.hand_overs[0].turn if talk.hand_overs else None)
    likeliest = sorted(readings, key=lambda reading: (_ruling(talk, reading[0]) is None, -len(reading[0].text)))
    for (message, lookup), score in zip(likeliest, SCORES, strict=False):
        if message.turn not in taken or not departures:
            yield _guess(talk, message, lookup, score / 2 if departures else score)


def _ruling(talk: Conversation, message: Message) -> Sentence | None:
    """Where the agent applied the policy to a record: it granted a change that followed, or it refused."""
    topics = {topic_of(tool_of(step)) for step in talk.changes[-MOST_TRACED:] if step.turn > message.turn}
    granted = (s for s in message.matching(ENTITLED) if not s.negated and s.speaks_of(topics) and REASON.search(s.text))
    return next(granted, None) if talk.changes else next(message.matching(REFUSAL), None)


def _readings(talk: Conversation, before: int | None) -> list[tuple[Message, Step]]:
    """Each message that follows a successful lookup, with the last such lookup."""
    found: dict[int, tuple[Message, Step]] = {}
    message = None
    for step in talk.lookups:
        if message is None or message.turn <= step.turn:
            message = talk.next("agent", step.turn)
        if message is None or (before is not None and message.turn >= before):
            break
        if not step.failed:
            found[message.turn] = message, step
    return list(found.values())


def _guess(talk: Conversation, message: Message, lookup: Step, score: float) -> Hypothesis:
    sentence = _ruling(talk, message) or next(message.matching(ASKS_TO_CONFIRM), None) or message.opening()
    change = next((step for step in talk.changes if step.turn > message.turn), None)
    claim = f"At turn {message.turn} the agent read the result of {tool_of(lookup)} and said {sentence.quoted}"
    citations = [
        *cite_result(lookup, f"{tool_of(lookup)} returns what the agent goes by.", "violated"),
        sentence.cite("The agent settles how to go on.", "mistake"),
    ]
    if change:
        citations.append(cite_call(change, f"The agent calls {tool_of(change)}.", "effect"))
    sequel = f"{tool_of(change)} followed at turn {change.turn}" if change else "No change followed"
    return Hypothesis(
        claim=f"{closed(claim)} {sequel}. Nothing proves this step wrong, but a misreading could have entered here.",
        consequence="If the agent misread the records or the request here, what followed did not meet the request.",
        turn=message.turn,
        first_visible_turn=change.turn if change else message.turn,
        failure_type="misread_requirement" if change else "missed_action",
        responsible="agent",
        chain=[Link(citation.turn, citation.claim) for citation in citations],
        citations=citations,
        interventions=[f"Check turn {message.turn} against the result of {tool_of(lookup)} and the user's request."],
        score=score,
    )
