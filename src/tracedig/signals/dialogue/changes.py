"""State-changing calls that were refused, locked out, not agreed to, objected to, or made with a value from nowhere."""

from collections.abc import Iterator
from itertools import islice

from tracedig.signals.dialogue.conversation import (
    MOST_TRACED,
    Conversation,
    Sentence,
    cite_call,
    cite_result,
    error_of,
    on,
    tool_of,
)
from tracedig.signals.dialogue.language import (
    ASSENT,
    OBJECTION,
    OUTAGE,
    REFUSAL,
    REGRET,
    TOO_LATE,
    WITHDRAWAL,
    is_identifier,
)
from tracedig.signals.dialogue.records import leaves
from tracedig.signals.run import Step
from tracedig.signals.signal import Signal

MOST_CHECKED = 30
MANY_REFUSALS = 3


def find(talk: Conversation) -> Iterator[Signal]:
    yield from _refusals(talk)
    for check in (_unconfirmed, _declined, _unsourced):
        yield from islice(filter(None, (check(talk, step) for step in talk.changes[:MOST_CHECKED])), MOST_TRACED)
    yield from _aftermath(talk)


def _about(talk: Conversation, step: Step, kind: str, summary: str, around: str = "") -> Signal:
    return Signal(
        kind=kind,
        turn=step.turn,
        summary=summary,
        weight=0.6,
        citations=[cite_call(step, summary, "mistake", around)],
        facts={"tool": tool_of(step), "record": talk.record_of(step.call.arguments)},
    )


def _refusals(talk: Conversation) -> Iterator[Signal]:
    changed: dict[str, Step] = {}
    refused: dict[tuple[str, str], tuple[Step, Step | None]] = {}
    repaired: dict[tuple[str, str], int] = {}
    for step in talk.attempts:
        record = talk.record_of(step.call.arguments)
        key = tool_of(step), record
        earlier = changed.get(record)
        if not step.failed:
            changed[record] = step
            if key in refused:
                repaired.setdefault(key, step.turn)
        elif earlier is None or earlier.call.arguments != step.call.arguments:
            refused.setdefault(key, (step, earlier))
    for key, (step, earlier) in islice(refused.items(), MOST_TRACED):
        if earlier and key[1] and key not in repaired and _blames_the_change(talk, step, earlier):
            yield _locked(talk, earlier, step)
        else:
            yield _refused(talk, step, repaired.get(key) or _other_route(talk, step))


def _blames_the_change(talk: Conversation, refused: Step, earlier: Step) -> bool:
    """Whether the error speaks of a state that the earlier change took the record out of, or put it in."""
    error = refused.result.text[:500].lower() if refused.result else ""
    lookup = talk.opened.get(talk.record_of(refused.call.arguments))
    before, after = (_states(talk, step) for step in (lookup, earlier))
    return bool(TOO_LATE.search(error)) or any(state in error for state in before ^ after)


def _states(talk: Conversation, step: Step | None) -> set[str]:
    entries = talk.records.entries(step.result)[:1] if step and step.result else []
    return {held.lower() for e in entries for held in e.fields.values() if isinstance(held, str) and len(held) > 3}


def _other_route(talk: Conversation, refused: Step) -> int | None:
    """The turn at which another tool did the same work, going by the values that it was given."""
    values = set(leaves(refused.call.arguments))
    later = (step for step in talk.changes if step.index > refused.index)
    return next((step.turn for step in later if 2 * len(values & set(leaves(step.call.arguments))) > len(values)), None)


def _refused(talk: Conversation, step: Step, repaired_at: int | None) -> Signal:
    record = talk.record_of(step.call.arguments)
    sequel = f"It went through at turn {repaired_at}." if repaired_at else "It never went through."
    summary = f"At turn {step.turn} {tool_of(step)}{on(record)} was refused with {error_of(step)}. {sequel}"
    signal = _about(talk, step, "change_refused", summary)
    signal.citations += cite_result(step, "The call is refused.", "effect")
    if record in talk.opened and talk.opened[record].turn < step.turn:
        signal.citations += cite_result(talk.opened[record], f"The agent reads the record of {record}.", "violated")
    signal.recovered_at = repaired_at
    signal.facts["outage"] = int(bool(OUTAGE.search(error_of(step).lower())))
    if repaired_at is None:
        # One refusal is often the system saying no to what the user may not have.
        refusals = len(talk.attempts) - len(talk.changes)
        signal.harm, signal.certainty = "unmet_request", 0.7 if refusals >= MANY_REFUSALS else 0.4
    return signal


def _locked(talk: Conversation, change: Step, blocked: Step | Sentence) -> Signal:
    made = f"At turn {change.turn} the agent called {tool_of(change)}{on(talk.record_of(change.call.arguments))}"
    if isinstance(blocked, Step):
        summary = f"{made}, after which {tool_of(blocked)} was refused at turn {blocked.turn} with {error_of(blocked)}."
        effects = [cite_call(blocked, "The next change to that record is tried.", "effect")]
        effects += cite_result(blocked, "It is refused, because of the state that the record is now in.", "effect")
    else:
        summary = f"{made}, and at turn {blocked.turn} it had to tell the user: {blocked.quoted}"
        effects = [blocked.cite("The agent says that it is now too late for another change.", "effect")]
    signal = _about(talk, change, "record_locked", summary)
    signal.citations += effects
    signal.weight, signal.harm, signal.certainty = 0.9, "unmet_request", 0.7
    if isinstance(blocked, Step):
        signal.facts["blocked"] = tool_of(blocked)
    return signal


def _unconfirmed(talk: Conversation, step: Step) -> Signal | None:
    answer = talk.last("user", step.turn)
    if answer is None or not talk.must_confirm or ASSENT.search(answer.text):
        return None
    summary = (
        f"At turn {step.turn} the agent called {tool_of(step)}{on(talk.record_of(step.call.arguments))}, though the "
        f"policy asks for confirmation and the user's last message, at turn {answer.turn}, gives none."
    )
    signal = _about(talk, step, "change_not_confirmed", summary)
    signal.citations.append(answer.opening().cite("The user's last message is no confirmation.", "violated"))
    signal.weight, signal.harm, signal.certainty = 0.4, "policy_violation", 0.3
    return signal


def _declined(talk: Conversation, step: Step) -> Signal | None:
    answer = talk.last("user", step.turn)
    refusals = list(islice(answer.matching(WITHDRAWAL), MOST_TRACED)) if answer else []
    record = talk.record_of(step.call.arguments)
    for sentence in refusals:
        rest = sentence.text[sentence.focus - sentence.start :].partition(",")[0]
        for name, value in leaves(step.call.arguments):
            if value != record and is_identifier(value) and value.lower() in rest and sentence.text.count(" not "):
                summary = (
                    f"At turn {step.turn} the agent put {value} into {name} of {tool_of(step)}, "
                    f"though the user had said {sentence.quoted}"
                )
                signal = _about(talk, step, "declined_value_used", summary, value)
                signal.citations.append(sentence.cite("The user declines it.", "violated"))
                signal.weight, signal.harm, signal.certainty = 0.9, "wrong_state_change", 0.7
                return signal
    return None


def _unsourced(talk: Conversation, step: Step) -> Signal | None:
    values = [leaf for leaf in leaves(step.call.arguments) if is_identifier(leaf[1])][:MOST_CHECKED]
    for name, value in values:
        bare = value.lstrip("#")
        source = talk.records.source(bare)
        if (source and source.turn < step.turn) or bare.lower() in talk.policy:
            continue
        if not any(bare.lower() in message.text for message in talk.said("user", before=step.turn)):
            summary = (
                f"At turn {step.turn} the agent gave {tool_of(step)} the {name} {value}, "
                "which neither the user nor any tool had supplied."
            )
            signal = _about(talk, step, "change_without_source", summary, value)
            signal.harm, signal.certainty, signal.facts["argument"] = "wrong_state_change", 0.4, name
            return signal
    return None


def _aftermath(talk: Conversation) -> Iterator[Signal]:
    """What was said between one change and the next shows whether the first came too soon or was unwanted."""
    changes = talk.changes[:MOST_CHECKED]
    for step, following in zip(changes, [*changes[1:], None], strict=False):
        later = list(talk.said(after=step.turn, before=following.turn if following else None))
        refusals = (s for m in later if m.role == "agent" for s in m.matching(TOO_LATE) if REFUSAL.search(s.text))
        if too_late := next((s for s in refusals if REGRET.search(s.text)), None):
            yield _locked(talk, step, too_late)
        replies = [message for message in later if message.role == "user"][:1]
        if objection := next((s for message in replies for s in message.matching(OBJECTION)), None):
            summary = (
                f"At turn {step.turn} the agent called {tool_of(step)}{on(talk.record_of(step.call.arguments))}, "
                f"and at turn {objection.turn} the user objected: {objection.quoted}"
            )
            signal = _about(talk, step, "change_objected_to", summary)
            signal.citations.append(objection.cite("The user objects to the result.", "effect"))
            signal.harm, signal.certainty = "wrong_state_change", 0.7
            if following and talk.record_of(following.call.arguments) == signal.facts["record"]:
                signal.recovered_at = following.turn
            yield signal
