"""Find where an LLM agent's run first went wrong."""

__version__ = "0.1.0"
