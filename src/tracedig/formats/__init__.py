"""The table of readers. A reader is a module with two functions:

    sniff(value) -> bool                   is this decoded JSON mine? Cheap, and by content alone.
    read(value, origin) -> Iterator[Trace] one trace per run, made with `TraceBuilder`.

`value` is one JSON document, the list of records of a JSON Lines file, or the text of a file that is not JSON. When
a reader accepts an item of such a list and not the list, the items are whole runs and are offered one at a time.
"""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any, Protocol, cast

from tracedig.errors import UsageError
from tracedig.formats.origin import Origin
from tracedig.trace import Trace

ENTRY_POINT_GROUP = "tracedig.formats"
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
# Outside readers are asked before the general message lists, of which their formats are often a special case.
FIRST_GENERAL = "gptme"
# A file of these formats may turn out to be part of a run that another file starts.
SPANNING_FILES = frozenset({"atif", "claude_code", "codex", "gemini_cli", "openhands", "gptme"})


class Reader(Protocol):
    def sniff(self, value: Any) -> bool: ...

    def read(self, value: Any, origin: Origin) -> Iterator[Trace]: ...


def readers() -> Iterator[tuple[str, Reader]]:
    """Every reader by name, imported only when the ones before it have declined."""
    for name in BUILT_IN:
        if name == FIRST_GENERAL:
            yield from outside_readers()
        yield name, _built_in(name)


@cache
def _built_in(name: str) -> Reader:
    return cast(Reader, import_module(f"{__name__}.{name}"))


@cache
def outside_readers() -> list[tuple[str, Reader]]:
    """The readers that other packages have registered."""
    from importlib.metadata import entry_points

    found = []
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            reader = entry.load()
            if not callable(getattr(reader, "sniff", None)) or not callable(getattr(reader, "read", None)):
                raise TypeError("it needs the functions sniff and read")
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            message = f"the format plug-in '{entry.name}' ({entry.value}) is broken; fix or uninstall it ({cause})"
            raise UsageError(message) from error
        found.append((entry.name, reader))
    return found
