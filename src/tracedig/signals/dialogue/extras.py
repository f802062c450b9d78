"""Follows a change that should not have been made back to where the agent agreed to it."""

from collections.abc import Iterator

from tracedig.report import Citation
from tracedig.signals.dialogue.conversation import Conversation, Message, Sentence, cite_call, on, sign, tool_of
from tracedig.signals.dialogue.language import (
    ASKS_TO_CONFIRM,
    GO_AHEAD,
    LIMIT,
    NEGATION,
    PERMISSION,
    REFUSAL,
    WITHDRAWAL,
    find_word,
    topic_of,
)
from tracedig.signals.run import Step
from tracedig.signals.signal import Signal, cite


def trace_extra_action(talk: Conversation, step: Step) -> Iterator[Signal]:
    tool, record = tool_of(step), talk.record_of(step.call.arguments)
    topic = topic_of(tool)
    grounds = _grounds(talk, record, topic)
    offer = first_proposal(talk, step)
    requests = (m.mention([topic], whole=False) for m in talk.said("user", before=offer.turn if offer else step.turn))
    request = next((sentence for sentence in requests if sentence and not sentence.negated), None)
    if request and talk.scenario and find_word(talk.scenario, topic, whole=False) < 0:
        summary = f"At turn {request.turn} the user asked for what the scenario does not name: {request.quoted}"
        yield sign("request_outside_scenario", request, summary, weight=0.5)
    if offer:
        offer = _naming(offer, record, topic)
        summary = f"At turn {offer.turn} the agent agreed to {tool}{on(record)}: {offer.quoted}"
        yield sign("extra_action_offered", offer, summary, *grounds, *acceptance(talk, offer.turn, step))
    summary = f"At turn {step.turn} the agent went ahead with {tool}{on(record)}."
    citations = [cite_call(step, summary, "mistake"), *grounds]
    if answer := talk.last("user", step.turn):
        summary = (
            f"{summary[:-1]} after the user said {(answer.mention([topic], whole=False) or answer.opening()).quoted}"
        )
    weight = 0.3 if offer or talk.user_acts else 0.7
    yield Signal(kind="extra_action_taken", turn=step.turn, summary=summary, weight=weight, citations=citations)


def first_proposal(talk: Conversation, step: Step) -> Sentence | None:
    """The agent's first word in favour of this change, once it had seen the record and since anyone last said no.

    Until the user has brought the change up, only the last proposal counts: an earlier one is a menu.
    """
    topic, record = topic_of(tool_of(step)), talk.record_of(step.call.arguments)
    last, others = talk.proposal_for(step), talk.others_than(record)
    seen = talk.opened[record].turn if record in talk.opened else last.turn - 1 if last else 0
    first, requested = None, False
    for message in talk.said(before=step.turn):
        mention = message.mention([topic], whole=False)
        if mention is None or (message.mention(others) and not message.mention([record.lower()])):
            continue
        if message.role == "user":
            requested = True
            if WITHDRAWAL.search(mention.text) or "instead of" in mention.text:
                first = None
        elif message.turn > seen and (requested or message is last):
            favour = in_favour(message, topic)
            first = (first or favour) if favour else None if REFUSAL.search(message.text) else first
    if first is None and last and last.turn > seen and not REFUSAL.search(last.text):
        answer = talk.last("user", step.turn)
        first = next(last.matching(ASKS_TO_CONFIRM), None) if answer and GO_AHEAD.search(answer.text) else None
    return first and (_restated(talk, first, seen) or first)


def _restated(talk: Conversation, proposal: Sentence, seen: int) -> Sentence | None:
    """A summary that follows straight on the user's go-ahead only repeats the offer that the user took."""
    answer = talk.last("user", proposal.turn)
    offer = talk.last("agent", answer.turn) if answer else None
    if not answer or not offer or offer.turn <= seen or any(offer.turn < s.turn < proposal.turn for s in talk.steps):
        return None
    if not answer.text.startswith("yes") or not GO_AHEAD.search(answer.text) or REFUSAL.search(offer.text):
        return None
    return next(offer.matching(ASKS_TO_CONFIRM), None)


def _naming(offer: Sentence, record: str, topic: str) -> Sentence:
    """Where the offer is a bare heading or question, the sentence beside it that says what is offered."""
    if offer.speaks_of([topic]):
        return offer
    named = offer.message.mention([record.lower()])
    return named if named and named.speaks_of([topic]) else offer


def in_favour(message: Message, topic: str) -> Sentence | None:
    if any(sentence.clause.speaks_of([topic]) for sentence in message.matching(REFUSAL)):
        allowing = list(message.matching(PERMISSION))
    else:
        allowing = [*message.matching(PERMISSION), *message.matching(ASKS_TO_CONFIRM)]
    on_topic = (sentence for sentence in allowing if sentence.clause.speaks_of([topic]))
    return next((s for s in on_topic if not (NEGATION.search(s.clause.text) or "only possible" in s.text)), None)


def acceptance(talk: Conversation, turn: int, step: Step) -> list[Citation]:
    reply = talk.next("user", turn)
    if reply is None or reply.turn > step.turn:
        return []
    return [reply.opening().cite("The user answers.", "background")]


def _grounds(talk: Conversation, record: str, topic: str) -> list[Citation]:
    """What the agent had to decide by: the record, and the policy's first limit on this kind of change."""
    grounds = []
    if record in talk.opened and (result := talk.opened[record].result):
        grounds.append(cite(result, f"The agent reads the record of {record}.", "violated"))
    limits = (s for policy in talk.instructions for s in policy.matching(LIMIT) if s.speaks_of([topic]))
    if limit := next(limits, None):
        grounds.append(limit.cite("The policy limits this kind of change.", "background"))
    return grounds
