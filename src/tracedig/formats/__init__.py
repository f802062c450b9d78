"""The table of readers. A reader is a module with two functions:

    sniff(value) -> bool                   is this decoded JSON mine? Cheap, and by content alone.
    read(value, origin) -> Iterator[Trace] one trace per run, made with `TraceBuilder`.

`value` is one JSON document, or the list of records of a JSON Lines file. A JSON Lines file whose lines are whole
runs is offered one line at a time.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import Any, Protocol, cast

from tracedig.formats.origin import Origin
from tracedig.trace import Trace

# The first reader to claim a value gets it, so specific shapes come before general ones.
BUILT_IN = (
    "native",
    "tau2",
    "tau_bench",
    "swe_agent",
    "mini_swe_agent",
    "who_and_when",
    "atif",
    "inspect_ai",
    "claude_code",
    "codex",
    "gemini_cli",
    "openhands",
    "langfuse",
    "langsmith",
    "otel",
    "langchain",
    "gptme",
    "openai_responses",
    "anthropic",
    "openai_chat",
)


class Reader(Protocol):
    def sniff(self, value: Any) -> bool: ...

    def read(self, value: Any, origin: Origin) -> Iterator[Trace]: ...


def readers() -> Iterator[tuple[str, Reader]]:
    """Every reader by name, imported only when the ones before it have declined."""
    for name in BUILT_IN:
        yield name, cast(Reader, import_module(f"{__name__}.{name}"))
