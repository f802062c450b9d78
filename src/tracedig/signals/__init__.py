"""Deterministic findings, one module per family. A family is `find(run) -> Iterable[Signal]`."""

from tracedig.signals.run import Run
from tracedig.signals.signal import Signal


def find_signals(run: Run) -> list[Signal]:
    # The families compile many patterns, which a command that only reads stored results should not wait for.
    from tracedig.signals import coding, dialogue, general, teams

    families = (*general.FAMILIES, *coding.FAMILIES, *dialogue.FAMILIES, *teams.FAMILIES)
    found = [signal for family in families for signal in family(run)]
    return sorted(found, key=lambda signal: (signal.thread or "", signal.turn))
