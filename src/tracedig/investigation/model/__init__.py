"""The analyst that asks a model. Each stage's module holds its prompt, its answer schema and its checks."""

from tracedig.investigation.model.analyst import ModelAnalyst

__all__ = ["ModelAnalyst"]
