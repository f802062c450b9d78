"""Sizes text without a tokenizer, since the model's own is usually not at hand."""

# Code, JSON and logs run denser than prose, and too low an estimate costs a refused request.
BYTES_PER_TOKEN = 3.5


def estimate_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return int(size / BYTES_PER_TOKEN) + 1
