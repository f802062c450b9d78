"""Signals for runs that work on files."""

from tracedig.signals.coding import checks, edits, references, reproductions

FAMILIES = (edits.find, checks.find, reproductions.find, references.find)
