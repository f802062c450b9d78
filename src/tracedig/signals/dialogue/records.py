"""What the tools told the agent: the records in their JSON results, found by a value that they hold."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from tracedig.trace import Event

LONGEST_RESULT = 200_000
MOST_RESULTS_PER_VALUE = 4


class Entry(NamedTuple):
    """An object in a result, such as one book in a list of loans."""

    result: Event
    fields: dict[str, Any]
    peers: list[dict[str, Any]]  # the objects listed with it, itself included; none for a whole record

    @property
    def name(self) -> str:
        name = self.fields.get("name") or self.fields.get("title")
        return name if isinstance(name, str) else ""


class Records:
    def __init__(self, results: list[Event]) -> None:
        self.results = [result for result in results if len(result.text) <= LONGEST_RESULT]
        self._entries: dict[int, list[Entry]] = {}
        self._found: dict[str, Entry | None] = {}

    def source(self, value: str) -> Event | None:
        """The first result that holds `value`."""
        return next((result for result in self.results if value in result.text), None)

    def entries(self, result: Event) -> list[Entry]:
        if id(result) not in self._entries:
            self._entries[id(result)] = list(_walk(result))
        return self._entries[id(result)]

    def entry(self, value: str) -> Entry | None:
        """The object that `value` identifies. Where several hold it, the one in the longest list."""
        if value not in self._found:
            holders = [result for result in self.results if f'"{value}"' in result.text][:MOST_RESULTS_PER_VALUE]
            entries = [e for result in holders for e in self.entries(result) if value in e.fields.values()]
            self._found[value] = max(entries, key=lambda entry: len(entry.peers), default=None)
        return self._found[value]

    def listed_with(self, value: str) -> tuple[Event, list[str]] | None:
        """The result that first names `value` in a plain list of strings, and that list."""
        result = self.source(f'"{value}"')
        for entry in self.entries(result) if result else ():
            for held in entry.fields.values():
                if isinstance(held, list) and value in held:
                    return entry.result, [other for other in held if isinstance(other, str)]
        return None


def _walk(result: Event) -> Iterator[Entry]:
    try:
        pending: list[tuple[Any, list[dict[str, Any]]]] = [(msgspec.json.decode(result.text), [])]
    except (ValueError, msgspec.DecodeError, RecursionError):
        return
    for value, peers in pending:
        if isinstance(value, dict):
            yield Entry(result, value, peers)
            inner = [held for held in value.values() if isinstance(held, dict | list)]
            is_table = len(inner) == len(value)
        elif isinstance(value, list):
            inner, is_table = [held for held in value if isinstance(held, dict | list)], True
        else:
            continue
        rows = [held for held in inner if isinstance(held, dict)] if is_table else []
        pending += [(held, rows) for held in inner]


def leaves(value: Any, key: str = "") -> list[tuple[str, str]]:
    """Every plain value inside `value`, as text, with the name of the field that holds it."""
    found, pending = [], [(key, value)]
    for name, held in pending:
        if isinstance(held, dict):
            pending += held.items()
        elif isinstance(held, list):
            pending += [(name, element) for element in held]
        elif held is not None:
            found.append((name, str(int(held) if isinstance(held, float) and held.is_integer() else held)))
    return found
