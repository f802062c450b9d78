"""Follows a wrong or missing value back to the message that first put it forward."""

from collections.abc import Iterator
from typing import NamedTuple

from tracedig.report import Citation
from tracedig.signals.dialogue.comparison import Difference
from tracedig.signals.dialogue.conversation import Conversation, Message, Sentence, cite_call, cite_value, sign, tool_of
from tracedig.signals.dialogue.extras import acceptance, first_proposal
from tracedig.signals.dialogue.language import (
    ASKS_TO_CONFIRM,
    EXAMPLE,
    LOOK_IT_UP,
    NUMBER,
    find_word,
    is_identifier,
    is_quantity,
    listed,
    name_words,
    stem,
)
from tracedig.signals.dialogue.omissions import ruling_out
from tracedig.signals.dialogue.records import leaves
from tracedig.signals.run import Step
from tracedig.signals.signal import Signal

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
    for difference in differences:
        for origin in _trace_value(talk, step, difference) if difference.got else _left_out(talk, step, difference):
            origin.facts["argument"] = difference.argument
            yield origin


def _trace_value(talk: Conversation, step: Step, difference: Difference) -> Iterator[Signal]:
    value, right = difference.got[0], _counterpart(talk, difference)
    worked_out = is_quantity(value)
    got = _marks(talk, value, right)
    # The right figure turns up by chance among other figures, so only the wrong one is followed.
    wanted = Marks([], []) if worked_out else _marks(talk, right, value)
    pick, asked = _first_pick(talk, step, value, got, wanted)
    if pick and pick.message.role == "agent" and value == talk.record_of(step.call.arguments):
        # A record is named long before anyone means to change it.
        pick = first_proposal(talk, step) or pick
    label = f"{difference.argument} {listed([value])}"
    support = _right_value(talk, step, right) + ([asked.cite("The user asked otherwise.", "violated")] if asked else [])
    first = _first_try(talk, step, value)
    if pick and first.turn < pick.turn:
        yield _first_in_call(first, value, label, support)
    elif pick and pick.message.role == "user":
        yield from _users_pick(talk, pick, label, (got, wanted), support)
        yield from _needless_question(talk, pick, value, right)
    elif pick:
        summary = f"At turn {pick.turn} the agent put forward {label}: {pick.quoted}"
        yield sign("wrong_value_proposed", pick, summary, *support, *acceptance(talk, pick.turn, step))
    elif worked_out and (terms := _terms(talk, step, difference.argument)):
        summary = f"At turn {terms.turn} the agent stated the terms on which it then set {label}: {terms.quoted}"
        yield sign("wrong_value_proposed", terms, summary, *support, *acceptance(talk, terms.turn, step), weight=0.5)
    else:
        yield _first_in_call(first, value, label, support)


def _counterpart(talk: Conversation, difference: Difference) -> str:
    """Of the expected values, the one that was listed beside the first wrong one."""
    entry = talk.records.entry(difference.got[0]) if len(difference.wanted) > 1 else None
    beside = (value for value in difference.wanted[:MOST_MARKS] if entry and value in entry.result.text)
    return next(beside, None) or next(iter(difference.wanted), "")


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
    return Marks(own + figures, words if rival else [entry.name.lower()] if entry.name and not other else [])


def _is_description(value: str) -> bool:
    return (
        len(value) > 2
        and value not in ("true", "false", "none", "yes")
        and not (is_identifier(value) or is_quantity(value))
    )


def _first_pick(
    talk: Conversation, step: Step, value: str, got: Marks, wanted: Marks
) -> tuple[Sentence | None, Sentence | None]:
    """Where the wrong value was first singled out for good, and where the user last asked for something else."""
    entry = talk.records.entry(value) if is_identifier(value) else None
    record = talk.record_of(step.call.arguments).lower()
    pick = asked = offered = None
    for message in talk.said(before=step.turn + 1):
        ours, theirs = _mentions(message, got, wanted, seen=entry is None or message.turn > entry.result.turn)
        if message.role == "agent":
            if ours and theirs and not theirs.negated:
                offered = ours
            elif ours and not EXAMPLE.search(ours.text):
                pick = pick or ours
        elif ours and ours.negated:
            pick, asked, offered = None, ours, None
        elif ours and (not theirs or theirs.negated or (value.lower() != record and ours.speaks_of([record]))):
            reopened = pick and offered and offered.turn > pick.turn
            pick = ours if reopened else pick or ours
        elif theirs and not ours and not theirs.negated:
            pick, asked, offered = None, theirs, None
    # Named beside the right value, it counts only in the proposal that the user agreed to.
    return pick or (offered if offered and offered.message is talk.proposal_for(step) else None), asked


def _mentions(message: Message, got: Marks, wanted: Marks, *, seen: bool) -> tuple[Sentence | None, Sentence | None]:
    """Descriptions count only where neither value is named, and for the agent only once it has seen them."""
    ours, theirs = message.mention(got.sure), message.mention(wanted.sure)
    if not (ours or theirs) and (seen or message.role == "user"):
        ours = message.mention(got.words) if got.described_in(message.text) else None
        theirs = message.mention(wanted.words) if wanted.described_in(message.text) else None
    if ours and message.role == "agent" and not wanted.sure and not ASKS_TO_CONFIRM.search(message.text):
        return None, None  # it only shows what the record holds
    return ours, theirs


def _right_value(talk: Conversation, step: Step, right: str) -> list[Citation]:
    if len(right) < 4:
        return []
    entry = talk.records.entry(right)
    source = entry.result if entry else talk.records.source(right)
    if source is None or source.turn > step.turn:
        return []
    return [cite_value(source, f"A tool result shows {listed([right])}, the expected value.", "violated", right)]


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


def _needless_question(talk: Conversation, pick: Sentence, value: str, right: str) -> Iterator[Signal]:
    """The user had said to look the value up, and made one up only when the agent asked all the same."""
    source, question = talk.records.source(right) if len(right) > 3 else None, talk.last("agent", pick.turn)
    known = talk.records.source(value)
    if not source or not question or source.turn > question.turn or (known and known.turn < pick.turn):
        return
    hints = [hint for message in talk.said("user", before=question.turn) for hint in message.matching(LOOK_IT_UP)]
    asking = question.mention(["provide", "need"])
    if hints and asking and value.lower() not in talk.scenario:
        summary = (
            f"At turn {question.turn} the agent asked the user for more, {asking.quoted}, though the result at turn "
            f"{source.turn} held {listed([right])}. The user then gave {listed([value])}."
        )
        support = [hints[-1].cite("The user says to look it up.", "violated"), pick.cite("The user obliges.", "effect")]
        support.append(cite_value(source, f"A tool result shows {listed([right])}.", "violated", right))
        yield sign("known_value_asked_for", asking, summary, *support)


def _terms(talk: Conversation, step: Step, argument: str) -> Sentence | None:
    """Where the agent last gave figures for an argument that it had to work out."""
    stems = [stem(word) for word in name_words(argument) if len(word) > 2]
    proposal = talk.proposal_for(step)
    sentences = list(proposal.matching(NUMBER)) if proposal else []
    priced = (sentence for sentence in sentences if "$" in sentence.text)
    return next((sentence for sentence in sentences if sentence.speaks_of(stems)), None) or next(priced, None)


def _first_try(talk: Conversation, step: Step, value: str) -> Step:
    """The first call of this tool on this record that held the value, even if it was refused."""
    record = talk.record_of(step.call.arguments)
    tries = (tried for tried in talk.attempts if tried.call.tool == step.call.tool)
    holding = (tried for tried in tries if any(held == value for _, held in leaves(tried.call.arguments)))
    return next((tried for tried in holding if talk.record_of(tried.call.arguments) == record), step)


def _first_in_call(step: Step, value: str, label: str, support: list[Citation]) -> Signal:
    summary = f"At turn {step.turn} the agent put {label} into {tool_of(step)}; no message had settled on that value."
    citations = [cite_call(step, summary, "mistake", value), *support]
    return Signal(kind="wrong_value_in_call", turn=step.turn, summary=summary, weight=0.7, citations=citations)


def _left_out(talk: Conversation, step: Step, difference: Difference) -> Iterator[Signal]:
    value = difference.wanted[0]
    entry = talk.records.entry(value)
    name = entry.name if entry and entry.name else value
    label, record = f"{tool_of(step)} with {listed([name])}", talk.record_of(step.call.arguments)
    if ruled_out := ruling_out(talk, [value.lower(), name.lower()], label, record, before=step.turn):
        yield ruled_out
    plan = first_proposal(talk, step) or ((proposal := talk.proposal_for(step)) and proposal.opening())
    support = _right_value(talk, step, value)
    if plan and not plan.message.mention([value.lower(), name.lower()]):
        summary = f"At turn {plan.turn} the agent's plan for {tool_of(step)} left out {listed([name])}: {plan.quoted}"
        yield sign("item_left_out", plan, summary, *support)
    else:
        summary = f"At turn {step.turn} the agent called {tool_of(step)} without {listed([name])}."
        citations = [cite_call(step, summary, "mistake"), *support]
        yield Signal(kind="item_left_out", turn=step.turn, summary=summary, weight=0.5, citations=citations)
