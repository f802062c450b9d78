"""Signals for any run that uses tools."""

from tracedig.signals.general import endings, errors, loops, memory, mishaps

FAMILIES = (errors.find, loops.find, mishaps.find, memory.find, endings.find)
