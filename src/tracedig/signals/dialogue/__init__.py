"""Findings in runs where an agent talks with a user and calls business tools."""

from collections.abc import Iterator

from tracedig.signals.dialogue import answers, changes, departures, endings, identity, windows
from tracedig.signals.dialogue.conversation import conversation_of
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal


def find(run: Run) -> Iterator[Signal]:
    talk = conversation_of(run)
    if talk and talk.messages:
        for family in (departures, answers, changes, identity, windows, endings):
            yield from family.find(talk)


FAMILIES = (find,)
