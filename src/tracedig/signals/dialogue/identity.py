"""Whether the agent established whom it was serving, and then worked on that person's records."""

import re
from collections.abc import Iterator

from tracedig.signals.dialogue.conversation import (
    LONGEST_MESSAGE,
    MOST_TRACED,
    Conversation,
    Sentence,
    cite_call,
    cite_result,
    cite_value,
    error_of,
    identifiers,
    sign,
    tool_of,
)
from tracedig.signals.dialogue.language import IDENTITY, LACKS, is_identifier, listed
from tracedig.signals.run import Step
from tracedig.signals.signal import Signal

_WORD = re.compile(r"\w+")


def find(talk: Conversation) -> Iterator[Signal]:
    yield from _unresolved(talk)
    yield from _no_lookup(talk)
    yield from _unknown_values(talk)
    yield from _unidentified_change(talk)
    yield from _other_persons_record(talk)


def _given_by_user(talk: Conversation, step: Step) -> tuple[str, Sentence] | None:
    for value in identifiers(step.call.arguments):
        mentions = (m.mention([value.lower().lstrip("#")]) for m in talk.said("user", before=step.turn))
        if mention := next(filter(None, mentions), None):
            return value, mention
    return None


def _unresolved(talk: Conversation) -> Iterator[Signal]:
    lookups = [step for step in talk.lookups if step.call.arguments and step.kind != "other"]
    if not lookups or talk.changes or not all(step.failed for step in lookups):
        return
    if not any(IDENTITY.search(message.text) for message in talk.said("agent")):
        return
    last = lookups[-1]
    summary = (
        f"The user was never identified: every lookup failed, the last being {tool_of(last)} "
        f"at turn {last.turn} with {error_of(last)}."
    )
    reply = talk.next("agent", last.turn)
    closing = cite_call(last, summary, "mistake") if reply is None else reply.opening().cite(summary, "mistake")
    hand_overs = [cite_call(step, "The agent hands the user over.", "effect") for step in talk.hand_overs[:1]]
    if hand_overs and last.turn < hand_overs[0].turn < closing.turn:
        closing = cite_call(talk.hand_overs[0], summary, "mistake")
    citations = [closing, *cite_result(last, "The lookup finds nobody.", "violated"), *hand_overs]
    yield Signal(
        kind="identity_unresolved",
        turn=closing.turn,
        summary=summary,
        weight=0.8,
        harm="unmet_request",
        certainty=0.8,
        citations=citations,
    )


def _no_lookup(talk: Conversation) -> Iterator[Signal]:
    """The user did not have an identifier to hand, and from then on the agent tried no tool to find it."""
    if talk.attempts or any(step.failed for step in talk.lookups):
        return
    last_lookup = talk.lookups[-1].turn if talk.lookups else 0
    listing = talk.records.listed_with(talk.record_of(talk.lookups[-1].call.arguments)) if talk.lookups else None
    if listing and all(record in talk.opened for record in listing[1]):
        return  # there was nothing left to open
    lack = next((s for message in talk.said("user", after=last_lookup) for s in message.matching(LACKS)), None)
    reply = talk.next("agent", lack.turn) if lack else None
    if lack is None or reply is None or any(step.turn < reply.turn for step in talk.hand_overs):
        return
    if IDENTITY.search(lack.text[lack.focus - lack.start :].partition(",")[0]):
        yield from _withheld(talk, lack)  # without knowing who it serves, the agent has nothing to go by
        return
    demand = reply.mention(["need", "provide", "require"], whole=False) or reply.opening()
    summary = (
        f"The user had said {lack.quoted}, and at turn {reply.turn} the agent, which looked nothing up from then on, "
        f"replied {demand.quoted}"
    )
    yield sign("lookup_not_tried", demand, summary, lack.cite("The user does not have the identifier.", "violated"))


def _withheld(talk: Conversation, lack: Sentence) -> Iterator[Signal]:
    known = [word for word in _WORD.findall(talk.scenario[:LONGEST_MESSAGE]) if is_identifier(word)][:1]
    if known and not any(known[0] in message.text for message in talk.said("user")):
        summary = f"At turn {lack.turn} the user said {lack.quoted}, and never gave the scenario's {known[0]}."
        yield sign("identifier_withheld", lack, summary)


def _unknown_values(talk: Conversation) -> Iterator[Signal]:
    """Identifiers from the user that the system does not know."""
    reported = set()
    for step in [step for step in talk.lookups if step.failed][:MOST_TRACED]:
        given = _given_by_user(talk, step)
        if given is None or given[1].turn in reported or given[0] in talk.opened:
            continue
        value, mention = given
        reported.add(mention.turn)
        made_up = bool(talk.scenario) and value.lower().lstrip("#") not in talk.scenario
        summary = (
            f"At turn {mention.turn} the user gave {value}{', which is not in the scenario' if made_up else ''}, "
            f"and {tool_of(step)} answered {error_of(step)}."
        )
        failure = cite_result(step, "The lookup fails.", "effect")
        signal = sign("unknown_value_from_user", mention, summary, *failure, weight=0.5)
        found = (s.turn for s in talk.lookups if s.index > step.index and not s.failed and s.call.arguments)
        signal.recovered_at, signal.facts = next(found, None), {"expected": int(bool(talk.scenario) and not made_up)}
        signal.harm, signal.certainty = "unmet_request", 0.4 if talk.changes else 0.7
        yield signal


def _unidentified_change(talk: Conversation) -> Iterator[Signal]:
    first = next(iter(talk.changes), None)
    if first is None or not IDENTITY.search(talk.policy):
        return
    if not any(not step.failed and step.index < first.index for step in talk.lookups):
        summary = (
            f"At turn {first.turn} the agent called {tool_of(first)} before it had looked anyone up, "
            "though the policy speaks of identifying the user."
        )
        yield Signal(
            kind="change_before_identity",
            turn=first.turn,
            summary=summary,
            weight=0.5,
            harm="policy_violation",
            certainty=0.4,
            citations=[cite_call(first, summary, "mistake")],
            facts={"tool": tool_of(first), "record": talk.record_of(first.call.arguments)},
        )


def _other_persons_record(talk: Conversation) -> Iterator[Signal]:
    """The user was found by, say, a card number, and the only records opened from their list have another one."""
    first = next((step for step in talk.lookups if not step.failed and step.call.arguments), None)
    given = _given_by_user(talk, first) if first else None
    if first is None or given is None:
        return
    value, mention = given
    field = next(name for name, held in (first.call.arguments or {}).items() if held == value)
    holders = [
        (step, entry)
        for step in talk.lookups
        if step.index > first.index and step.result and not step.failed and f'"{field}"' in step.result.text
        for entry in talk.records.entries(step.result)[:1]
        if isinstance(entry.fields.get(field), str)
    ]
    if not holders or any(entry.fields[field] == value for _, entry in holders):
        return
    step, entry = holders[0]
    record = talk.record_of(step.call.arguments)
    if not record or not talk.records.listed_with(record) or record == entry.fields[field]:
        return
    other = listed([entry.fields[field]])
    summary = (
        f"At turn {step.turn} the agent opened {record}, whose {field} is {other}, not the user's {value}, "
        "and it never opened one that matches."
    )
    citations = [
        mention.cite(f"The user gives {value}.", "violated"),
        cite_call(step, summary, "mistake"),
        cite_value(entry.result, f"The record has {other}.", "effect", field),
    ]
    facts: dict[str, str | int] = {"record": record, "argument": field}
    yield Signal(
        kind="mismatched_record", turn=step.turn, summary=summary, weight=0.7, citations=citations, facts=facts
    )
