"""Claims that a record is recent enough for a change, checked against its date and the policy's clock."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from tracedig.signals.dialogue.conversation import (
    MOST_PEERS,
    MOST_TRACED,
    Conversation,
    Sentence,
    cite_call,
    cite_value,
    sign,
    tool_of,
)
from tracedig.signals.dialogue.language import CONDITION, ENTITLED, NEGATION, REASON
from tracedig.signals.run import Step
from tracedig.signals.signal import Signal

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[t ]\d\d:\d\d)?", re.IGNORECASE)
_NOW = re.compile(rf"\b(?:current (?:date and time|time|date)|today)(?: is|:) ({_MOMENT.pattern})")
_WINDOW = re.compile(r"\bwithin (?:the |our )?(?:last |past )?(\d{1,3})[- ](hour|day)")
_BEGUN = re.compile(r"\b(?:was|were) (?:made|created|booked|placed|purchased|ordered|bought|opened)\b")
_BEGINNING = re.compile(r"creat|booked|placed|purchase|ordered|opened")
# Clocks may be in different zones, and a bare date has no hour.
LEEWAY = timedelta(days=1)


def find(talk: Conversation) -> Iterator[Signal]:
    stated = _NOW.search(talk.policy) if talk.changes else None
    now = _moment(stated[1]) if stated else None
    for step in talk.changes[:MOST_TRACED]:
        if now and (signal := _expired(talk, step, now)):
            yield signal


def _moment(text: object) -> datetime | None:
    found = _MOMENT.match(text) if isinstance(text, str) else None
    try:
        return datetime.fromisoformat(found[0].upper()) if found else None
    except ValueError:
        return None


def _expired(talk: Conversation, change: Step, now: datetime) -> Signal | None:
    record = talk.record_of(change.call.arguments)
    lookup = talk.opened.get(record)
    result = lookup.result if lookup and lookup.index < change.index else change.result
    fields = [item for entry in (talk.records.entries(result)[:1] if result else []) for item in entry.fields.items()]
    dates = [(name, date) for name, held in fields if _BEGINNING.search(name.lower()) and (date := _moment(held))]
    if result is None or not dates:
        return None
    name, begun = dates[0]
    for claim, window in _claims(talk, record, change.turn):
        if now - begun > window + LEEWAY:
            summary = (
                f"At turn {claim.turn} the agent said {claim.quoted}, but {record} has {name} {begun:%Y-%m-%d} "
                f"and the policy gives the date as {now:%Y-%m-%d}."
            )
            dated = cite_value(result, f"{record} dates from {begun:%Y-%m-%d}.", "violated", name)
            made = cite_call(change, f"{tool_of(change)} is carried out on {record}.", "effect")
            signal = sign("window_expired", claim, summary, dated, made, weight=0.9)
            signal.harm, signal.certainty = "policy_violation", 0.7
            signal.facts = {"tool": tool_of(change), "record": record}
            return signal
    return None


def _claims(talk: Conversation, record: str, before: int) -> Iterator[tuple[Sentence, timedelta]]:
    """Each statement that allows something because this record began within some span, with the span."""
    others = [other.lower() for other in list(talk.opened)[:MOST_PEERS] if other != record]
    for message in talk.said("agent", before=before):
        if message.mention(others) and not message.mention([record.lower()]):
            continue
        for span in _WINDOW.finditer(message.text):
            claim = message.at(span.start())
            lead = claim.text[: claim.focus - claim.start]
            supposed = CONDITION.search(lead) or "whether" in lead or "?" in claim.text
            is_ground = _BEGUN.search(lead) and (REASON.search(claim.text) or ENTITLED.search(claim.text))
            if is_ground and not (supposed or NEGATION.search(lead) or claim.speaks_of(others)):
                yield claim, timedelta(hours=int(span[1]) * (24 if span[2] == "day" else 1))
