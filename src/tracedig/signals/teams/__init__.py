"""Findings about agents that confer, delegate or research."""

from tracedig.signals.teams import answers, browsing, code, grounding, progress

FAMILIES = (grounding.find, code.find, browsing.find, progress.find, answers.find)
