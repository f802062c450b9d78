"""OpenAI chat messages, and any other list of turns: ShareGPT lists and ReAct runs written as one string."""

from collections.abc import Iterator
from typing import Any

from tracedig.formats.conversations import opening_exchanges, read_runs
from tracedig.formats.origin import Origin
from tracedig.trace import Trace


def sniff(value: Any) -> bool:
    return bool(opening_exchanges(value))


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    return read_runs(value, "openai_chat")
