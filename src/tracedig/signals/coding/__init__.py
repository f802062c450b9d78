"""Signals for runs that work on files."""

from tracedig.signals.coding import checks, edits, grading, references, reproductions, task

FAMILIES = (edits.find, checks.find, reproductions.find, task.find, grading.find, references.find)
