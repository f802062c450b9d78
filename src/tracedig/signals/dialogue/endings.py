"""How the conversation ended: in a hand-over, with agreed work undone, or on a claim that no call bears out."""

from collections.abc import Iterator

from tracedig.signals.dialogue.conversation import Conversation, Message, Sentence, cite_call, sign, tool_of
from tracedig.signals.dialogue.language import (
    ASKS_TO_CONFIRM,
    ASSENT,
    CHANGED,
    CONDITION,
    GO_AHEAD,
    HAND_OVER,
    NEGATION,
    STILL_BROKEN,
)
from tracedig.signals.signal import Signal


def find(talk: Conversation) -> Iterator[Signal]:
    yield from _hand_over(talk)
    yield from _agreed_but_undone(talk)
    yield from _claim_without_call(talk)


def _hand_over(talk: Conversation) -> Iterator[Signal]:
    """The agent gave up where it offered the hand-over that ended the conversation, or else where it called for it."""
    step = talk.hand_overs[-1] if talk.hand_overs else None
    if step and talk.changes and talk.changes[-1].index > step.index:
        return
    request = talk.last("user", step.turn if step else None)
    asked = next(request.matching(HAND_OVER), None) if request else None
    offer = _offer(talk, request) if request and (asked or ASSENT.search(request.text)) else None
    if offer and (step or asked):
        summary = f"At turn {offer.turn} the agent offered a hand-over, which the user took: {offer.quoted}"
        citations = [offer.cite(summary, "mistake")]
        citations += [cite_call(step, "The agent hands the user over.", "effect")] if step else []
    elif step:
        summary = f"At turn {step.turn} the agent handed the user over with {tool_of(step)}"
        summary += f", after the user said {(asked or _complaint(request)).quoted}" if request else "."
        citations = [cite_call(step, summary, "mistake")]
    else:
        return
    before = talk.last("user", citations[0].turn)
    broken = next(before.matching(STILL_BROKEN), None) if before else None
    if before:
        claim = "The user reports that the problem remains." if broken else "The user says where things stand."
        citations.append(_complaint(before).cite(claim, "violated"))
    wished = bool(before and HAND_OVER.search(before.text))
    expected = any(action.kind == "escalate" for action in talk.reference.actions or ())
    # After troubleshooting, or with the user's consent, a hand-over is often the right end.
    certainty = 0.7 if not (wished or offer or talk.user_acts) else 0.4 if broken or not (wished or offer) else 0.3
    yield Signal(
        kind="handed_over",
        turn=citations[0].turn,
        summary=summary,
        weight=0.3 if wished or expected else 0.6,
        harm=None if expected else "unresolved_escalation",
        certainty=0.0 if expected else certainty,
        citations=citations,
        facts={"asked": int(wished), "expected": int(expected)},
    )


def _complaint(message: Message) -> Sentence:
    return next(message.matching(STILL_BROKEN), None) or message.opening()


def _offer(talk: Conversation, answer: Message) -> Sentence | None:
    message = talk.last("agent", answer.turn)
    return (
        next((sentence for sentence in message.matching(HAND_OVER) if not sentence.negated), None) if message else None
    )


def _agreed_but_undone(talk: Conversation) -> Iterator[Signal]:
    """The user's go-ahead is the last message, so the agent never had the turn in which to act on it."""
    last = talk.messages[-1]
    proposal = talk.last("agent")
    if last.role != "user" or proposal is None or any(step.turn > proposal.turn for step in talk.attempts):
        return
    go_ahead = next((s for s in last.matching(GO_AHEAD) if not s.negated and "i'll" not in s.text), None)
    question = next(proposal.matching(ASKS_TO_CONFIRM), None)
    if go_ahead is None or question is None or any(step.turn >= proposal.turn for step in talk.hand_overs):
        return
    summary = f"The conversation stopped at turn {last.turn}, before the agent could act on {go_ahead.quoted}"
    signal = sign("ended_before_action", go_ahead, summary, question.cite("The agent waits for a yes.", "violated"))
    hand_over = bool(HAND_OVER.search(last.text))
    signal.harm, signal.certainty = "unmet_request", 0.3 if hand_over else 0.7
    signal.facts = {"stopped_by": talk.stopped_by or "user", "hand_over": int(hand_over)}
    yield signal


def _claim_without_call(talk: Conversation) -> Iterator[Signal]:
    """The agent says that it made a change when no change at all had gone through."""
    unclear = [step for step in talk.lookups if step.kind == "other" and not step.failed]
    first = min((step.turn for step in (*talk.changes[:1], *unclear[:1], *talk.hand_overs[:1])), default=None)
    for message in () if talk.user_acts else talk.said("agent", before=first):
        if signal := _false_report(message):
            signal.recovered_at = next((step.turn for step in talk.changes), None)
            yield signal
            return


def _false_report(message: Message) -> Signal | None:
    for claim in message.matching(CHANGED):
        if not (NEGATION.search(claim.text) or CONDITION.search(claim.text[: claim.focus - claim.start])):
            summary = f"At turn {claim.turn} the agent said {claim.quoted}, but no call had changed anything."
            signal = sign("claim_without_call", claim, summary)
            signal.harm, signal.certainty = "unmet_request", 0.7
            return signal
    return None
