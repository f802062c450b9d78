"""Items of OpenAI's Responses API: bare lists, episodes with a reward, and chains of requests."""

from collections.abc import Iterator
from typing import Any

from tracedig.formats.conversations import opening_exchanges, read_runs
from tracedig.formats.items import is_item
from tracedig.formats.origin import Origin
from tracedig.formats.values import dicts
from tracedig.trace import Trace


def sniff(value: Any) -> bool:
    return any(
        exchange.response.get("object") == "response" or any(map(is_item, dicts(exchange.sent + exchange.reply)))
        for exchange in opening_exchanges(value)
    )


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    return read_runs(value, "openai_responses")
