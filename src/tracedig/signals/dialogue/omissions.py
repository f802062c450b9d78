"""Finds the turn at which an action that never happened was due, or was ruled out."""

from collections.abc import Iterator

from tracedig.report import Citation
from tracedig.signals.dialogue.conversation import (
    LONGEST_MESSAGE,
    Conversation,
    Sentence,
    cite_value,
    identifiers,
    on,
    sign,
    tool_of,
)
from tracedig.signals.dialogue.extras import in_favour
from tracedig.signals.dialogue.language import (
    ASSENT,
    BARE_REFUSAL,
    CONDITION,
    DONE,
    GO_AHEAD,
    HAND_OVER,
    NOT_FOUND,
    REFUSAL,
    STILL_BROKEN,
    WITHDRAWAL,
    closed,
    find_word,
    is_identifier,
    listed,
    topic_of,
)
from tracedig.signals.dialogue.records import leaves
from tracedig.signals.signal import Signal, cite
from tracedig.trace import Action, Role

MOST_NAMES = 6
REQUESTED = "The user makes the request."


def trace_omission(talk: Conversation, action: Action) -> Iterator[Signal]:
    record = talk.record_of(action.arguments)
    label, topic = f"{action.tool}{on(record)}", topic_of(action.tool)
    words = [*_names(talk, action), topic]
    mentions = (message.mention(words, whole=False) for message in talk.said("user"))
    # What the user does on their own side is the agent's to ask for.
    requests = [] if action.by == "user" else [mention for mention in mentions if mention and not mention.negated]
    refusal = _standing_refusal(talk, action, words, after=requests[0].turn if requests else 0)
    origins = [
        refusal and (_on_another_record(talk, refusal, record) or refusal),
        _reported_done(talk, action, record, label) or _claimed(talk, action, label),
        *(_unopened(talk, value) for value in identifiers(action.arguments)[:MOST_NAMES]),
    ]
    found = [origin for origin in origins if origin]
    for origin in found:
        origin.citations += [r.cite(REQUESTED, "violated") for r in requests[:1] if r.turn < origin.turn]
    yield from found
    if any(step.call.tool == action.tool and step.failed for step in talk.attempts) and not requests:
        return
    if action.kind == "escalate" or not requests:
        yield from _never_raised(talk, action, label)
    elif not found:
        yield from _dropped(talk, requests, label)


def _names(talk: Conversation, action: Action) -> list[str]:
    """What people call the things that the action is about."""
    values = [value for _, value in leaves(action.arguments) if is_identifier(value)][:MOST_NAMES]
    names = [entry.name.lower() for value in values if (entry := talk.records.entry(value)) and entry.name]
    return list(dict.fromkeys([*names, *(name.rpartition(" ")[2] for name in names)]))


def ruling_out(
    talk: Conversation, words: list[str], record: str, *, after: int = 0, before: int | None = None
) -> Signal | None:
    """The first sentence about `words`, and about no other record, in which the agent refuses or the user backs out."""
    others = talk.others_than(record)
    for message in talk.said(after=after, before=before):
        if not message.mention(words, whole=False):
            continue
        if message.mention(others) and not message.mention([record.lower()]) and record in talk.opened:
            continue
        by_user = message.role == "user"
        for sentence in message.matching(WITHDRAWAL if by_user else REFUSAL):
            elsewhere = sentence.speaks_of(others) and not sentence.speaks_of([record.lower()])
            supposed = CONDITION.match(sentence.text.lstrip("-* ")) or STILL_BROKEN.search(sentence.text)
            if elsewhere or supposed or not sentence.clause.speaks_of(words) or _taken_back(talk, sentence, record):
                continue
            if by_user:
                summary = f"At turn {message.turn} the user backed away: {sentence.quoted}"
                return sign("request_withdrawn", sentence, summary, *_reply(talk, sentence, "agent"))
            summary = f"At turn {message.turn} the agent told the user {sentence.quoted}"
            return sign("action_ruled_out", sentence, summary, *_reply(talk, sentence, "user"))
    return None


def _taken_back(talk: Conversation, refusal: Sentence, record: str) -> bool:
    """The sentence allows the thing and limits only a part of it, or it misses a record that turns up next."""
    if not NOT_FOUND.search(refusal.clause.text):
        return refusal.text.lstrip("-* ").startswith("you can ") and ", but" in refusal.clause.text
    reply = talk.next("agent", refusal.turn)
    return bool(reply and reply.mention([record.lower()]) and not NOT_FOUND.search(reply.text))


def _standing_refusal(talk: Conversation, action: Action, words: list[str], after: int) -> Signal | None:
    """A refusal lapses when the agent later offers the action and the user says yes."""
    record = talk.record_of(action.arguments)
    refusal = ruling_out(talk, words, record, after=after)
    promise = _promise(talk, action, record, refusal.turn) if refusal and refusal.kind == "action_ruled_out" else None
    if promise is None:
        return refusal
    renewed = ruling_out(talk, words, record, after=promise.turn)
    if renewed or not promise.speaks_of([record.lower()]):
        return renewed
    return _not_kept(talk, promise, f"{action.tool}{on(record)}")


def _promise(talk: Conversation, action: Action, record: str, after: int) -> Sentence | None:
    """The agent's last offer of this action to which the user said yes."""
    topic, found = topic_of(action.tool), None
    made = {topic_of(tool_of(step)) for step in talk.changes}
    for message in talk.said("agent", after=after):
        offer, answer = in_favour(message, topic), talk.next("user", message.turn)
        if offer is None or answer is None or not ASSENT.search(answer.text):
            continue
        # An offer that names no record may be of one of the changes that were made.
        plain = not made and GO_AHEAD.search(answer.text) and not message.mention(talk.others_than(record))
        if offer.speaks_of([record.lower()]) or (plain and not HAND_OVER.search(answer.text)):
            found = offer
    return found


def _not_kept(talk: Conversation, promise: Sentence, label: str) -> Signal | None:
    answer = talk.next("user", promise.turn)
    reply = talk.next("agent", answer.turn) if answer else None
    if reply is None:
        return None
    summary = (
        f"At turn {promise.turn} the agent said {promise.quoted} and the user agreed, "
        f"but at turn {reply.turn} it moved on without {label}."
    )
    return sign("promise_not_kept", reply.opening(), summary, promise.cite("The agent undertakes it.", "violated"))


def _on_another_record(talk: Conversation, refusal: Signal, record: str) -> Signal | None:
    """A refusal may be right for the record that the agent had opened, when the one in question is still shut."""
    unopened = _unopened(talk, record) if refusal.kind == "action_ruled_out" else None
    peers = [peer for peer, step in talk.opened.items() if step.turn < refusal.turn]
    if unopened is None or not (seen := [peer for peer in peers if peer.lower() in talk.others_than(record)]):
        return None
    refusal.kind = "refused_on_another_record"
    refusal.summary = f"{closed(refusal.summary)} It had opened {listed(seen)}, and never opened {record}."
    refusal.citations += unopened.citations[1:]
    return refusal


def _reply(talk: Conversation, sentence: Sentence, role: Role) -> list[Citation]:
    reply = talk.next(role, sentence.turn)
    return [reply.opening().cite(f"The {role} responds to that.", "effect")] if reply else []


def _reported_done(talk: Conversation, action: Action, record: str, label: str) -> Signal | None:
    """The agent reports on a batch of these changes and names this record, which it never changed."""
    alike = [step for step in talk.changes if step.call.tool == action.tool]
    if not record or not alike or any(talk.record_of(step.call.arguments) == record for step in talk.attempts):
        return None
    report = talk.next("agent", alike[-1].turn)
    mention = report and DONE.search(report.text) and report.mention([record.lower()])
    if not mention or REFUSAL.search(mention.message.text) or "?" in mention.text:
        return None
    summary = f"At turn {mention.turn} the agent listed {record} in its report of work done, with no call for {label}."
    calls = [cite(step.call, f"{action.tool} is called for another record.", "violated") for step in alike[-2:]]
    return sign("skipped_in_batch", mention, summary, *calls)


def _claimed(talk: Conversation, action: Action, label: str) -> Signal | None:
    """In reporting other changes, the agent says that this one was made too."""
    topic, made = topic_of(action.tool), {topic_of(tool_of(step)) for step in talk.changes}
    if not made or topic in made or action.by == "user" or any(s.call.tool == action.tool for s in talk.attempts):
        return None
    report = talk.next("agent", talk.changes[-1].turn)
    for claim in report.matching(DONE) if report else ():
        subject = claim.text[: claim.focus - claim.start].rpartition(",")[2]
        if find_word(subject, topic, whole=False) >= 0 and not claim.negated and not claim.speaks_of(made):
            summary = f"At turn {claim.turn} the agent said {claim.quoted}, with no call for {label}."
            return sign("skipped_in_batch", claim, summary, weight=0.4)
    return None


def _unopened(talk: Conversation, value: str) -> Signal | None:
    """The record was in a list that the agent fetched, and the agent stopped short of it."""
    listing = None if value in talk.opened else talk.records.listed_with(value)
    if listing is None:
        return None
    source, peers = listing
    opened = sorted((talk.opened[peer].turn, peer) for peer in peers if peer in talk.opened)
    reply = talk.next("agent", opened[-1][0] if opened else source.turn)
    if reply is None:
        return None
    seen = listed([peer for _, peer in opened]) or "none"
    summary = (
        f"By turn {reply.turn} the agent had opened {seen} of the {len(peers)} "
        f"records listed at turn {source.turn}, and it went on without ever opening {value}."
    )
    shown = cite_value(source, f"The list includes {value}.", "violated", value)
    return sign("record_not_opened", reply.opening(), summary, shown, weight=0.6 if opened else 0.3)


def _dropped(talk: Conversation, requests: list[Sentence], label: str) -> Iterator[Signal]:
    end = talk.hand_overs[0].turn if talk.hand_overs else None
    for request in reversed(requests):
        if reply := next(talk.said("agent", after=request.turn, before=end), None):
            asked = request.cite(REQUESTED, "violated")
            answered = f"At turn {reply.turn} the agent replied to {request.quoted}"
            if refusal := next(reply.matching(BARE_REFUSAL), None):
                yield sign("action_ruled_out", refusal, f"{answered} with {refusal.quoted}", asked, weight=0.5)
            else:
                summary = f"{answered}, but neither then nor later carried out {label}."
                yield sign("request_dropped", reply.opening(), summary, asked)
            return


def _never_raised(talk: Conversation, action: Action, label: str) -> Iterator[Signal]:
    """Nobody asked for the action: either it was the agent's to think of, or the user's to bring up."""
    topic, farewell = topic_of(action.tool), talk.last("user")
    users_to_raise = action.by != "user" and action.kind != "escalate" and not talk.user_acts
    if users_to_raise and farewell and find_word(talk.scenario, topic, whole=False) >= 0:
        if not talk.hand_overs:
            summary = f"The user left at turn {farewell.turn} without having asked for {label}."
            yield sign("request_never_made", farewell.opening(), summary)
    elif talk.user_acts and action.kind != "escalate" and (clue := _passed_over(talk, action, label)):
        yield clue
    elif not talk.hand_overs and (closing := talk.last("agent")):
        mentions = (message.mention([topic], whole=False) for message in talk.said("agent"))
        word = [closing.opening(), *filter(None, mentions)][-1]
        summary = f"At turn {word.turn} the agent said {word.quoted}, and it closed with {label} not done."
        yield sign("step_never_taken", word, summary)


def _passed_over(talk: Conversation, action: Action, label: str) -> Signal | None:
    """A tool's result spoke of the matter. Best is one of the agent's own, on which it then spoke and stopped short."""
    topic, record = topic_of(action.tool), talk.record_of(action.arguments)
    first = half_taken = None
    for step in talk.steps:
        text, own = step.result.text[:LONGEST_MESSAGE] if step.result else "", step.call.role != "user"
        at = find_word(text.lower(), topic, whole=False)
        reply = talk.next("agent", step.turn) if at >= 0 and not (own and record not in text) else None
        if step.result is None or reply is None or (half_taken and half_taken.turn < reply.turn):
            continue
        claim = f"The result of {tool_of(step)} bears on {action.tool}."
        shown = cite_value(step.result, claim, "violated", text[at : at + len(topic)])
        if own and (remark := reply.mention([topic], whole=False)):
            summary = f"At turn {reply.turn} the agent said {remark.quoted}, but it never went on to {label}."
            half_taken = sign("step_half_taken", remark, summary, shown)
        elif first is None:
            summary = (
                f"The result of {tool_of(step)} at turn {step.result.turn} touched on the subject of {label}, "
                f"but at turn {reply.turn} the agent went on with {reply.opening().quoted}"
            )
            first = sign("clue_passed_over", reply.opening(), summary, shown)
    return half_taken or first
