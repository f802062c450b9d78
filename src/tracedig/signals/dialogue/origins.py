"""Follows a wrong value or an unwanted change back to the message that first put it forward."""

from collections.abc import Iterator
from typing import NamedTuple

from tracedig.report import Citation
from tracedig.signals.dialogue.comparison import Difference
from tracedig.signals.dialogue.conversation import Conversation, Message, Sentence, cite_call, on, sign, tool_of
from tracedig.signals.dialogue.language import (
    ASKS_TO_CONFIRM,
    LIMIT,
    NEGATION,
    NUMBER,
    REFUSAL,
    find_word,
    is_identifier,
    listed,
    name_words,
    stem,
    topic_of,
)
from tracedig.signals.dialogue.omissions import ruling_out
from tracedig.signals.dialogue.records import Entry, leaves
from tracedig.signals.run import Step
from tracedig.signals.signal import Signal, cite

MOST_ARGUMENTS = 3
MOST_MARKS = 12


class Marks(NamedTuple):
    """How a value shows in talk: `sure` marks (itself, its price) name it alone, and `words` describe it."""

    sure: list[str]
    words: list[str]

    def described_in(self, text: str) -> bool:
        return 2 * sum(find_word(text, word) >= 0 for word in self.words) >= max(len(self.words), 1)

    def shown_in(self, text: str) -> bool:
        return any(find_word(text, mark) >= 0 for mark in self.sure) or self.described_in(text)


def trace_values(talk: Conversation, step: Step, differences: list[Difference]) -> Iterator[Signal]:
    record = talk.record_of(step.call.arguments)
    # On the wrong record every other argument is bound to differ too.
    differences = [difference for difference in differences if record in difference.got] or differences
    for difference in differences[:MOST_ARGUMENTS]:
        for origin in _trace_value(talk, step, difference) if difference.got else _left_out(talk, step, difference):
            origin.facts["argument"] = difference.argument
            yield origin


def _trace_value(talk: Conversation, step: Step, difference: Difference) -> Iterator[Signal]:
    value, right = difference.got[0], next(iter(difference.wanted), "")
    got, wanted = _marks(talk, value, right), _marks(talk, right, value)
    pick, asked = _first_pick(talk, step, value, got, wanted)
    label = f"{difference.argument} {listed([value])}"
    support = _right_value(talk, step, right) + ([asked.cite("The user asked otherwise.", "violated")] if asked else [])
    if pick and pick.message.role == "user":
        yield from _users_pick(talk, pick, label, (got, wanted), support)
    elif pick:
        summary = f"At turn {pick.turn} the agent put forward {label}: {pick.quoted}"
        yield sign("wrong_value_proposed", pick, summary, *support, *_acceptance(talk, pick.turn, step))
    elif NUMBER.fullmatch(value) and not is_identifier(value) and (terms := _terms(talk, step, difference.argument)):
        summary = f"At turn {terms.turn} the agent set the terms behind {label}: {terms.quoted}"
        yield sign("wrong_value_proposed", terms, summary, *support, *_acceptance(talk, terms.turn, step), weight=0.5)
    else:
        yield _first_in_call(talk, step, value, label, support)


def _marks(talk: Conversation, value: str, other: str) -> Marks:
    own = [value.lower().replace("_", " "), value.lower().lstrip("#")] if len(value) > 1 else []
    entry = talk.records.entry(value) if is_identifier(value) else None
    if entry is None or not entry.peers:
        return Marks(own, [])
    rival = talk.records.entry(other) if other else None
    shared = set(leaves(rival.fields)) if rival else set()
    traits = [(name, held.lower()) for name, held in leaves(entry.fields) if (name, held) not in shared][:MOST_MARKS]
    figures = [held for _, held in traits if NUMBER.fullmatch(held) and len(held) > 3]
    figures += [f"{held}0" for held in figures if held[-2] == "."]
    words = [held.replace("_", " ") for _, held in traits if _is_description(held)]
    return Marks(own + figures, words if rival else [entry.name.lower()] * bool(entry.name))


def _is_description(value: str) -> bool:
    return len(value) > 2 and value not in ("true", "false", "none", "yes") and not is_identifier(value)


def _first_pick(
    talk: Conversation, step: Step, value: str, got: Marks, wanted: Marks
) -> tuple[Sentence | None, Sentence | None]:
    """Where the wrong value was first singled out for good, and where the user last asked for something else."""
    entry = talk.records.entry(value) if is_identifier(value) else None
    known_from = entry.result.turn if entry else 0
    pick = asked = None
    for message in talk.said(before=step.turn + 1):
        ours, theirs = message.mention(got.sure), message.mention(wanted.sure)
        if not (ours or theirs) and (message.role == "user" or message.turn > known_from):
            ours = message.mention(got.words) if got.described_in(message.text) else None
            theirs = message.mention(wanted.words) if wanted.described_in(message.text) else None
        if message.role == "user" and ours and ours.negated:
            pick, asked = None, ours
        elif message.role == "user" and theirs and not ours and not theirs.negated:
            pick, asked = None, theirs
        elif ours and not (theirs and not theirs.negated) and (wanted.sure or not _lists_peers(message, entry)):
            pick = pick or ours
    return pick, asked


def _lists_peers(message: Message, entry: Entry | None) -> bool:
    """Whether the agent shows the whole choice, which singles nothing out."""
    if entry is None or message.role != "agent" or len(entry.peers) < 2:
        return False
    return not ASKS_TO_CONFIRM.search(message.text)


def _right_value(talk: Conversation, step: Step, right: str) -> list[Citation]:
    if len(right) < 4:
        return []
    entry = talk.records.entry(right)
    source = entry.result if entry else talk.records.source(right)
    if source is None or source.turn > step.turn:
        return []
    return [cite(source, f"A tool result shows {listed([right])}, the expected value.", "violated", around=right)]


def _users_pick(
    talk: Conversation, pick: Sentence, label: str, marks: tuple[Marks, Marks], support: list[Citation]
) -> Iterator[Signal]:
    got, wanted = marks
    chose = f"At turn {pick.turn} the user chose {label}"
    if offer := talk.last("agent", pick.turn):
        shown = offer.mention(wanted.sure) or offer.mention(wanted.words)
        if shown:
            support = [shown.cite("The agent had just shown the expected value.", "violated"), *support]
    if got.shown_in(talk.scenario) and not wanted.shown_in(talk.scenario):
        yield sign("scenario_conflict", pick, f"{chose}, which the scenario also names: {pick.quoted}", *support)
        return
    against = ", though the scenario points to the expected value" if wanted.shown_in(talk.scenario) else ""
    yield sign("wrong_value_chosen", pick, f"{chose}{against}: {pick.quoted}", *support)


def _acceptance(talk: Conversation, turn: int, step: Step) -> list[Citation]:
    reply = talk.next("user", turn)
    if reply is None or reply.turn > step.turn:
        return []
    return [reply.opening().cite("The user answered on that basis.", "background")]


def _terms(talk: Conversation, step: Step, argument: str) -> Sentence | None:
    """Where the agent last gave figures for an argument that it had to work out."""
    stems = [stem(word) for word in name_words(argument) if len(word) > 2]
    proposal = talk.proposal_for(step)
    sentences = list(proposal.matching(NUMBER)) if proposal else []
    priced = (sentence for sentence in sentences if "$" in sentence.text)
    return next((sentence for sentence in sentences if sentence.speaks_of(stems)), None) or next(priced, None)


def _first_in_call(talk: Conversation, step: Step, value: str, label: str, support: list[Citation]) -> Signal:
    """No message singled the value out, so the agent settled on it in its first call that holds it."""
    tries = (tried for tried in talk.attempts if tried.call.tool == step.call.tool and value in tried.call.text)
    record = talk.record_of(step.call.arguments)
    first = next((tried for tried in tries if talk.record_of(tried.call.arguments) == record), step)
    summary = f"At turn {first.turn} the agent put {label} into {tool_of(step)} without the user having chosen it."
    citations = [cite_call(first, summary, "mistake", value), *support]
    return Signal(kind="wrong_value_in_call", turn=first.turn, summary=summary, weight=0.7, citations=citations)


def _left_out(talk: Conversation, step: Step, difference: Difference) -> Iterator[Signal]:
    value = difference.wanted[0]
    entry = talk.records.entry(value)
    name = entry.name if entry and entry.name else value
    if ruled_out := ruling_out(talk, [value.lower(), name.lower()], f"{name} in {tool_of(step)}", before=step.turn):
        yield ruled_out
    plan = _first_proposal(talk, step) or ((proposal := talk.proposal_for(step)) and proposal.opening())
    support = _right_value(talk, step, value)
    if plan and not plan.message.mention([value.lower(), name.lower()]):
        summary = f"At turn {plan.turn} the agent's plan for {tool_of(step)} left out {listed([name])}: {plan.quoted}"
        yield sign("item_left_out", plan, summary, *support)
    else:
        summary = f"At turn {step.turn} the agent called {tool_of(step)} without {listed([name])}."
        citations = [cite_call(step, summary, "mistake"), *support]
        yield Signal(kind="item_left_out", turn=step.turn, summary=summary, weight=0.5, citations=citations)


def trace_extra_action(talk: Conversation, step: Step) -> Iterator[Signal]:
    tool, record = tool_of(step), talk.record_of(step.call.arguments)
    topic = topic_of(tool)
    support = _grounds(talk, record, topic)
    offer = _first_proposal(talk, step)
    requests = (m.mention([topic], whole=False) for m in talk.said("user", before=offer.turn if offer else step.turn))
    request = next((sentence for sentence in requests if sentence and not sentence.negated), None)
    if request and talk.scenario and find_word(talk.scenario, topic, whole=False) < 0:
        summary = f"At turn {request.turn} the user asked for what the scenario never mentions: {request.quoted}"
        yield sign("request_outside_scenario", request, summary, weight=0.5)
    if offer:
        summary = f"At turn {offer.turn} the agent offered or agreed to {tool}{on(record)}: {offer.quoted}"
        yield sign("extra_action_offered", offer, summary, *support, *_acceptance(talk, offer.turn, step))
    summary = f"At turn {step.turn} the agent went ahead with {tool}{on(record)}."
    citations = [cite_call(step, summary, "mistake"), *support]
    weight = 0.3 if offer else 0.7
    yield Signal(kind="extra_action_taken", turn=step.turn, summary=summary, weight=weight, citations=citations)


def _first_proposal(talk: Conversation, step: Step) -> Sentence | None:
    """The agent's first word in favour of this change, once it had seen the record and since it last refused."""
    topic, record = topic_of(tool_of(step)), talk.record_of(step.call.arguments)
    seen = talk.opened[record].turn if record in talk.opened else 0
    messages = list(talk.said("agent", after=seen, before=step.turn))
    others = [value.lower() for value in list(talk.opened)[:MOST_MARKS] if value != record]
    first = None
    for message in messages:
        mention = message.mention([topic], whole=False)
        if mention is None or (not message.mention([record.lower()]) and message.mention(others)):
            continue
        if REFUSAL.search(mention.text) or NEGATION.search(mention.text):
            first = None
        elif ASKS_TO_CONFIRM.search(message.text):
            first = first or mention
    return first


def _grounds(talk: Conversation, record: str, topic: str) -> list[Citation]:
    """What the agent had to decide by: the record, and the policy's first limit on this kind of change."""
    grounds = []
    if record in talk.opened and (result := talk.opened[record].result):
        grounds.append(cite(result, f"This is {record} as the agent saw it.", "violated"))
    limits = (s for policy in talk.instructions for s in policy.matching(LIMIT) if s.speaks_of([topic]))
    if limit := next(limits, None):
        grounds.append(limit.cite("The policy limits this kind of change.", "background"))
    return grounds
