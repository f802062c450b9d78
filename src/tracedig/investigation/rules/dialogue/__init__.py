"""Explains runs in which an agent talks with a user and calls business tools."""

from tracedig.investigation.rules.dialogue.accounts import explain

__all__ = ["explain"]
