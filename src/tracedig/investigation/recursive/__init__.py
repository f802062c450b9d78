"""The recursive method: the trace stays outside the prompt, and the model writes code to look into it."""

from tracedig.investigation.recursive.exploration import explore_in_repl

__all__ = ["explore_in_repl"]
