"""Deterministic findings, one module per family. A family is `find(run) -> Iterable[Signal]`."""

from collections.abc import Callable, Iterable

from tracedig.signals import coding, dialogue, general, teams
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal

Family = Callable[[Run], Iterable[Signal]]

FAMILIES: tuple[Family, ...] = (*general.FAMILIES, *coding.FAMILIES, *dialogue.FAMILIES, *teams.FAMILIES)


def find_signals(run: Run) -> list[Signal]:
    found = [signal for family in FAMILIES for signal in family(run)]
    return sorted(found, key=lambda signal: (signal.thread or "", signal.turn))
