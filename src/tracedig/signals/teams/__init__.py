"""Findings about agents that confer, delegate or research."""

from tracedig.signals.teams import answers, browsing, code, grounding, premises, progress

FAMILIES = (grounding.find, premises.find, code.find, browsing.find, progress.find, answers.find)
