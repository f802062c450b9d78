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
    as_values,
    find_word,
    is_identifier,
    is_quantity,
    listed,
    name_words,
    stem,
    topic_of,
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
    beside_rival: bool = False  # one result listed it with the value that it is set against

    def described_in(self, text: str) -> bool:
        return 2 * sum(find_word(text, word) >= 0 for word in self.words) >= max(len(self.words), 1)

    def shown_in(self, text: str) -> bool:
        return any(find_word(text, mark) >= 0 for mark in self.sure) or self.described_in(text)


def trace_value(talk: Conversation, step: Step, difference: Difference) -> Iterator[Signal]:
    value = (difference.got or difference.wanted)[0]
    sort = "record" if value == talk.record_of(step.call.arguments) else "figure" if is_quantity(value) else ""
    for origin in _put_in(talk, step, difference) if difference.got else _left_out(talk, step, difference):
        origin.facts |= {"argument": difference.argument, "value": as_values([value]), "sort": sort}
        yield origin


def _put_in(talk: Conversation, step: Step, difference: Difference) -> Iterator[Signal]:
    value, right = difference.got[0], _counterpart(talk, difference)
    worked_out = is_quantity(value)
    got = _marks(talk, value, right)
    # The right figure turns up by chance among other figures, so only the wrong one is followed.
    wanted = Marks([], []) if worked_out else _marks(talk, right, value)
    pick, asked = _first_pick(talk, step, value, got, wanted)
    if pick and pick.message.role == "agent" and value == talk.record_of(step.call.arguments):
        # A record is named long before anyone means to change it.
        pick = first_proposal(talk, step) or pick
    if pick is None and worked_out:
        pick = _small_figure(talk, step, difference.argument, value)
    label = f"{difference.argument} {as_values([value])}"
    support = _right_value(talk, step, right) + _objection(asked)
    first = _first_try(talk, step, value)
    if pick and first.turn < pick.turn:
        yield _first_in_call(first, value, label, support)
    elif pick and pick.message.role == "user":
        yield from _users_pick(talk, pick, label, (got, wanted), support)
        yield from _needless_question(talk, pick, value, right)
    elif pick:
        summary = f"At turn {pick.turn} the agent proposed {label}: {pick.quoted}"
        yield sign("wrong_value_proposed", pick, summary, *support, *acceptance(talk, pick.turn, step))
    else:
        yield _first_in_call(first, value, label, support)


def _objection(asked: Sentence | None) -> list[Citation]:
    if asked is None:
        return []
    claim = "The user speaks against the value used later." if asked.negated else "The user names the expected value."
    return [asked.cite(claim, "violated")]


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
    if rival is None:
        return Marks(own + figures, [entry.name.lower()] if entry.name and not other else [])
    return Marks(own + figures, words, rival.peers is entry.peers)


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
    read_backs = _read_backs(talk, step, value)
    for message in talk.said(before=step.turn + 1):
        ours, theirs = _mentions(message, got, wanted, seen=entry is None or message.turn > entry.result.turn)
        if message.role == "agent":
            if ours and theirs and not theirs.negated:
                offered = ours
            elif ours and not EXAMPLE.search(ours.text) and message.turn not in read_backs:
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


def _read_backs(talk: Conversation, step: Step, value: str) -> set[int]:
    """The turns that name the value only because one of the user's records, just opened, already holds it."""
    target = talk.record_of(step.call.arguments)
    earlier = (lookup for lookup in talk.lookups if lookup.index < step.index and value != target)
    holding = [lookup for lookup in earlier if lookup.result and f'"{value}"' in lookup.result.text]
    searched = max((lookup.turn for lookup in holding if lookup.kind == "search"), default=0)
    topic = topic_of(tool_of(step))
    raised = next((m.turn for m in talk.said("user", before=step.turn) if m.mention([topic], whole=False)), 0)
    turns = set()
    for lookup in holding[:MOST_MARKS]:
        record, reply = talk.record_of(lookup.call.arguments), talk.next("agent", lookup.turn)
        if reply is None or not record or _lists_options(talk, lookup, value):
            continue
        shown = reply.mention([value.lower()])
        other_business = lookup.turn < raised or (shown and shown.speaks_of([record.lower()]))
        if reply.turn < searched or (record != target and other_business):
            turns.add(reply.turn)
    return turns


def _lists_options(talk: Conversation, lookup: Step, value: str) -> bool:
    """Whether the lookup is of a catalogue or an account, as against one of the user's records."""
    record = talk.record_of(lookup.call.arguments)
    entry = talk.records.entry(value) if is_identifier(value) else None
    return not talk.records.listed_with(record) and bool(entry and entry.peers)


def _mentions(message: Message, got: Marks, wanted: Marks, *, seen: bool) -> tuple[Sentence | None, Sentence | None]:
    """Descriptions count only where neither value is named, and for the agent only once it has seen them."""
    ours, theirs = message.mention(got.sure), message.mention(wanted.sure)
    if not (ours or theirs) and (seen or message.role == "user"):
        ours = message.mention(got.words) if got.described_in(message.text) else None
        theirs = message.mention(wanted.words) if wanted.described_in(message.text) else None
    elif ours and not theirs and wanted.beside_rival and message.role == "agent":
        theirs = _beside_in_menu(ours, wanted)
    if ours and message.role == "agent" and not wanted.sure and not ASKS_TO_CONFIRM.search(message.text):
        return None, None  # it only shows what the record holds
    return ours, theirs


def _beside_in_menu(ours: Sentence, wanted: Marks) -> Sentence | None:
    """A list that names one option may only describe the next."""
    theirs = ours.message.mention(wanted.words[:1])
    described = theirs and all(find_word(theirs.text, word) >= 0 for word in wanted.words)
    return theirs if theirs and described and ours.is_listed and theirs.is_listed else None


def _right_value(talk: Conversation, step: Step, right: str) -> list[Citation]:
    if len(right) < 4:
        return []
    entry = talk.records.entry(right)
    source = entry.result if entry else talk.records.source(right)
    if source is None or source.turn > step.turn:
        return []
    return [cite_value(source, f"A tool result shows {as_values([right])}, the expected value.", "violated", right)]


def _users_pick(
    talk: Conversation, pick: Sentence, label: str, marks: tuple[Marks, Marks], support: list[Citation]
) -> Iterator[Signal]:
    got, wanted = marks
    chose = f"At turn {pick.turn} the user chose {label}"
    if offer := talk.last("agent", pick.turn):
        shown = offer.mention(wanted.sure) or offer.mention(wanted.words)
        if shown:
            support = [shown.cite("The agent shows the expected value.", "violated"), *support]
    if got.shown_in(talk.scenario) and not wanted.shown_in(talk.scenario):
        yield sign("scenario_conflict", pick, f"{chose}, which the scenario also names: {pick.quoted}", *support)
        return
    points_away = wanted.shown_in(talk.scenario) and not got.shown_in(talk.scenario)
    against = ", though the scenario points to the expected value" if points_away else ""
    yield sign("wrong_value_chosen", pick, f"{chose}{against}: {pick.quoted}", *support)


def _needless_question(talk: Conversation, pick: Sentence, value: str, right: str) -> Iterator[Signal]:
    """The user had said to look the value up, and made one up only when the agent asked all the same."""
    source, question = talk.records.source(right) if len(right) > 3 else None, talk.last("agent", pick.turn)
    known = talk.records.source(value)
    if not source or not question or source.turn > question.turn or (known and known.turn < pick.turn):
        return
    hints = [hint for message in talk.said("user", before=question.turn) for hint in message.matching(LOOK_IT_UP)]
    askings = filter(None, (question.mention([word]) for word in ("provide", "need")))
    asking = max(askings, key=lambda sentence: len(sentence.text), default=None)
    if hints and asking and value.lower() not in talk.scenario:
        summary = (
            f"At turn {question.turn} the agent asked the user, {asking.quoted}, though the result at turn "
            f"{source.turn} held {as_values([right])}. The user then gave {as_values([value])}."
        )
        support = [
            hints[-1].cite("The user says to look it up.", "violated"),
            pick.cite("The user gives another value.", "effect"),
        ]
        support.append(cite_value(source, f"A tool result shows {as_values([right])}.", "violated", right))
        yield sign("known_value_asked_for", asking, summary, *support)


def _small_figure(talk: Conversation, step: Step, argument: str, value: str) -> Sentence | None:
    """A single digit could be anything's, so it counts only in a proposal, beside the name of what it counts."""
    nouns = [stem(word) for word in name_words(argument)[-1:]]
    read_backs = _read_backs(talk, step, argument)
    proposals = (m for m in talk.said("agent", before=step.turn) if ASKS_TO_CONFIRM.search(m.text))
    figures = (
        message.at(figure.start())
        for message in proposals
        if message.turn not in read_backs
        for figure in NUMBER.finditer(message.text)
        if figure[0] == value
    )
    return next((sentence for sentence in figures if sentence.speaks_of(nouns)), None)


def _first_try(talk: Conversation, step: Step, value: str) -> Step:
    """The first call of this tool on this record that held the value, even if it was refused."""
    record = talk.record_of(step.call.arguments)
    tries = (tried for tried in talk.attempts if tried.call.tool == step.call.tool)
    holding = (tried for tried in tries if any(held == value for _, held in leaves(tried.call.arguments)))
    return next((tried for tried in holding if talk.record_of(tried.call.arguments) == record), step)


def _first_in_call(step: Step, value: str, label: str, support: list[Citation]) -> Signal:
    summary = f"At turn {step.turn} the agent filled in {label} for {tool_of(step)}."
    citations = [cite_call(step, summary, "mistake", value), *support]
    return Signal(kind="wrong_value_in_call", turn=step.turn, summary=summary, weight=0.7, citations=citations)


def _left_out(talk: Conversation, step: Step, difference: Difference) -> Iterator[Signal]:
    value = difference.wanted[0]
    entry = talk.records.entry(value)
    name = entry.name if entry and entry.name else value
    record = talk.record_of(step.call.arguments)
    if ruled_out := ruling_out(talk, [value.lower(), name.lower()], record, before=step.turn):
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
