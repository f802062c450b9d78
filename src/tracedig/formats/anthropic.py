"""Anthropic messages: lists, recorded requests and streamed replies."""

from collections.abc import Iterator
from typing import Any

from tracedig.formats.conversations import opening_exchanges, read_runs
from tracedig.formats.origin import Origin
from tracedig.formats.values import as_str, dicts, dig
from tracedig.trace import Trace

OWN_BLOCKS = ("tool_use", "tool_result", "thinking")


def sniff(value: Any) -> bool:
    """A text-only list cannot be told from OpenAI chat, and is left to that reader."""
    return any(
        "stop_reason" in exchange.response or any(map(_has_own_block, exchange.sent))
        for exchange in opening_exchanges(value)
    )


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    return read_runs(value, "anthropic")


def _has_own_block(message: Any) -> bool:
    return any(as_str(block.get("type")).endswith(OWN_BLOCKS) for block in dicts(dig(message, "content")))
