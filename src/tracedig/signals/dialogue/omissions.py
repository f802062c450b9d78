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
from tracedig.signals.dialogue.language import (
    BARE_REFUSAL,
    CONDITION,
    DONE,
    REFUSAL,
    STILL_BROKEN,
    WITHDRAWAL,
    find_word,
    is_identifier,
    listed,
    topic_of,
)
from tracedig.signals.dialogue.records import leaves
from tracedig.signals.signal import Signal, cite
from tracedig.trace import Action, Role

MOST_NAMES = 6


def trace_omission(talk: Conversation, action: Action) -> Iterator[Signal]:
    record = talk.record_of(action.arguments)
    label, topic = f"{action.tool}{on(record)}", topic_of(action.tool)
    words = [*_names(talk, action), topic]
    mentions = (message.mention(words, whole=False) for message in talk.said("user"))
    # What the user does on their own side is the agent's to ask for.
    requests = [] if action.by == "user" else [mention for mention in mentions if mention and not mention.negated]
    origins = [
        ruling_out(talk, words, label, record, after=requests[0].turn if requests else 0),
        _reported_done(talk, action, record, label),
        *(_unopened(talk, value) for value in identifiers(action.arguments)[:MOST_NAMES]),
    ]
    found = [origin for origin in origins if origin]
    for origin in found:
        origin.citations += [r.cite("The user brings it up.", "violated") for r in requests[:1] if r.turn < origin.turn]
    yield from found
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
    talk: Conversation, words: list[str], label: str, record: str, *, after: int = 0, before: int | None = None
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
            if elsewhere or supposed or not sentence.clause.speaks_of(words):
                continue
            if by_user:
                summary = f"At turn {message.turn} the user backed away: {sentence.quoted}"
                return sign("request_withdrawn", sentence, summary, *_reply(talk, sentence, "agent", label))
            summary = f"At turn {message.turn} the agent told the user {sentence.quoted}"
            return sign("action_ruled_out", sentence, summary, *_reply(talk, sentence, "user", label))
    return None


def _reply(talk: Conversation, sentence: Sentence, role: Role, label: str) -> list[Citation]:
    reply = talk.next(role, sentence.turn)
    return [reply.opening().cite(f"The {role} answers, and {label} does not follow.", "effect")] if reply else []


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


def _unopened(talk: Conversation, value: str) -> Signal | None:
    """The record was in a list that the agent fetched, and the agent stopped short of it."""
    listing = None if value in talk.opened else talk.records.listed_with(value)
    if listing is None:
        return None
    source, peers = listing
    opened = sorted((talk.opened[peer].turn, peer) for peer in peers if peer in talk.opened)
    reply = talk.next("agent", opened[-1][0]) if opened else None
    if reply is None:
        return None
    summary = (
        f"By turn {reply.turn} the agent had opened {listed([peer for _, peer in opened])} of the {len(peers)} "
        f"records listed at turn {source.turn}, and it went on without ever opening {value}."
    )
    shown = cite_value(source, f"The list includes {value}.", "violated", value)
    return sign("record_not_opened", reply.opening(), summary, shown, weight=0.6)


def _dropped(talk: Conversation, requests: list[Sentence], label: str) -> Iterator[Signal]:
    end = talk.hand_overs[0].turn if talk.hand_overs else None
    for request in reversed(requests):
        if reply := next(talk.said("agent", after=request.turn, before=end), None):
            asked = request.cite("The user brings it up.", "violated")
            answered = f"At turn {reply.turn} the agent answered the user's {request.quoted}"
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
    elif talk.user_acts and action.kind != "escalate" and (passed_over := _passed_over(talk, topic, label)):
        yield passed_over
    elif not talk.hand_overs and (closing := talk.last("agent")):
        mentions = (message.mention([topic], whole=False) for message in talk.said("agent"))
        word = [closing.opening(), *filter(None, mentions)][-1]
        summary = f"At turn {word.turn} the agent said {word.quoted}, and it closed with {label} not done."
        yield sign("step_never_taken", word, summary)


def _passed_over(talk: Conversation, topic: str, label: str) -> Signal | None:
    """A tool's result spoke of the matter, and the agent went on to other things."""
    for step in talk.steps:
        at = find_word(step.result.text[:LONGEST_MESSAGE].lower(), topic, whole=False) if step.result else -1
        if step.result and at >= 0 and (reply := talk.next("agent", step.turn)):
            sentence = reply.mention([topic], whole=False) or reply.opening()
            summary = (
                f"The result of {tool_of(step)} at turn {step.result.turn} touched on the subject of {label}, "
                f"but at turn {reply.turn} the agent went on with {sentence.quoted}"
            )
            shown = cite(step.result, f"{tool_of(step)} reports on it.", "violated", around=at)
            return sign("clue_passed_over", sentence, summary, shown)
    return None
