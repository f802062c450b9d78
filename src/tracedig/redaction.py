"""Hides the secrets in a trace or report behind numbered placeholders, and puts them back."""

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from tracedig.secret_patterns import LONGEST_VALUE, Span, any_of, find_secrets, is_distinctive, to_bytes, to_text

T = TypeVar("T")

_PLACEHOLDER = re.compile(r"\[REDACTED-[0-9]{1,9}\]")
_CUT_PLACEHOLDER = re.compile(
    r"^(?:REDACTED-|EDACTED-|DACTED-|ACTED-|CTED-|TED-|ED-|D-|-)?[0-9]{0,9}\]|"
    r"\[(?:REDACTED-[0-9]{0,9}|REDACTED|REDACTE|REDACT|REDAC|REDA|RED|RE|R|)\Z"
)
# Looking up GRAM bytes at every STRIDE finds each piece of a secret that has at least SHORTEST_PIECE bytes.
GRAM, STRIDE = 8, 5
SHORTEST_PIECE = GRAM + STRIDE - 1
SHORTEST_DIVISIBLE_SECRET = 16
# A search for a long literal can take quadratic time, so longer secrets are found by their pieces.
LONGEST_LITERAL = 200
# A quote that is cut inside a secret is known by this many bytes beside the secret.
NEIGHBOURHOOD, MOST_SECRETS_IN_ONE = 8, 64


class Redactor:
    """Remembers the secrets that it has seen, so redacting a trace first also hides them in what quotes that trace.

    Placeholders are numbered in order of appearance. A hash would let a weak password be guessed.
    """

    def __init__(self) -> None:
        self._placeholders: dict[bytes, bytes] = {}
        self._originals: dict[str, str] = {}
        self._taken: set[str] = set()  # text that only looks like one of our placeholders
        self._last_number = 0
        self._everywhere: set[bytes] = set()
        self._grams: dict[bytes, tuple[bytes, int]] = {}
        self._ends, self._starts = _Cuts(), _Cuts()  # the second holds everything backwards

    def redact(self, value: T) -> T:
        """A copy of a string, or of a tree of structs, lists and dictionaries, with every secret replaced."""
        found: dict[tuple[str, str], list[Span]] = {}

        def learn(text: str, name: str) -> str:
            if (text, name) not in found:
                found[text, name] = self._learn(text, name)
            return text

        _map_strings(value, learn)
        if not self._everywhere and not any(found.values()):
            return value
        known = any_of([secret for secret in self._everywhere if len(secret) <= LONGEST_LITERAL])
        hidden = {place: self._hide(place[0], spans, known) for place, spans in found.items() if place[1] != "quote"}
        for text, name in found:
            if name == "quote":
                whole = self._without_cut_secrets(text)
                spans = found[text, name] if whole == text else find_secrets(to_bytes(whole), name)
                hidden[text, name] = self._hide(whole, spans, known)
        redacted: T = _map_strings(value, lambda text, name: hidden[text, name])
        return redacted

    def restore(self, value: T) -> T:
        """A copy with the secrets back in place, so that its quotes match the source again."""
        if not self._originals:
            return value
        restored: T = _map_strings(value, self._restore_text)
        return restored

    def _restore_text(self, text: str, name: str) -> str:
        if name == "quote":
            # A quote that starts or ends inside a placeholder is verbatim only without that end.
            text = _CUT_PLACEHOLDER.sub("", text) or text
        return _PLACEHOLDER.sub(lambda found: self._originals.get(found[0], found[0]), text)

    def _learn(self, text: str, name: str) -> list[Span]:
        self._taken.update(_PLACEHOLDER.findall(text))
        data = to_bytes(text)
        spans = find_secrets(data, name)
        for start, end in spans:
            secret = data[start:end]
            if secret not in self._everywhere and is_distinctive(secret):
                self._everywhere.add(secret)
                if len(secret) >= SHORTEST_DIVISIBLE_SECRET:
                    for offset in range(min(len(secret), LONGEST_VALUE) - GRAM + 1):
                        self._grams.setdefault(secret[offset : offset + GRAM], (secret, offset))
        return spans

    def _hide(self, text: str, spans: list[Span], known: Callable[[bytes], list[Span]]) -> str:
        data = to_bytes(text)
        parts, done = [], 0
        for start, end in _merged([*spans, *known(data)]):
            secret = data[start:end]
            parts += [self._hide_pieces(data[done:start]), self._placeholder(secret)]
            self._ends.note(data[max(start - NEIGHBOURHOOD, 0) : start], secret)
            self._starts.note(data[end : end + NEIGHBOURHOOD][::-1], secret[::-1])
            done = end
        hidden = b"".join([*parts, self._hide_pieces(data[done:])])
        return text if hidden == data else to_text(hidden)

    def _without_cut_secrets(self, quote: str) -> str:
        """A part of a secret is in no redacted turn, under any placeholder, so a quote verifies only without it."""
        return to_text(self._starts.trim(self._ends.trim(to_bytes(quote))[::-1])[::-1]) or quote

    def _hide_pieces(self, data: bytes) -> bytes:
        parts, done = [], 0
        for start, end in self._pieces(data) if self._grams else ():
            parts += [data[done:start], self._placeholder(data[start:end])]
            done = end
        return b"".join([*parts, data[done:]])

    def _pieces(self, data: bytes) -> Iterator[Span]:
        """What is left of known secrets where a quote or a truncated output cut through them."""
        done = 0
        for at in range(0, len(data) - GRAM + 1, STRIDE):
            if at >= done and (hit := self._grams.get(data[at : at + GRAM])):
                secret, shift = hit[0], hit[1] - at
                start, end = at, at + GRAM
                while start > max(done, -shift) and data[start - 1] == secret[start - 1 + shift]:
                    start -= 1
                while end < min(len(data), len(secret) - shift) and data[end] == secret[end + shift]:
                    end += 1
                piece = data[start:end]
                if len(piece) >= SHORTEST_PIECE:
                    done = end
                    if piece.isascii() and is_distinctive(piece):
                        yield start, end

    def _placeholder(self, secret: bytes) -> bytes:
        while secret not in self._placeholders:
            self._last_number += 1
            if (placeholder := f"[REDACTED-{self._last_number}]") not in self._taken:
                self._placeholders[secret] = placeholder.encode()
                self._originals[placeholder] = to_text(secret)
        return self._placeholders[secret]


class _Cuts:
    """Secrets by the text that leads up to them, to tell where a quote ends inside one."""

    def __init__(self) -> None:
        self._after: dict[bytes, set[bytes]] = {}

    def note(self, before: bytes, secret: bytes) -> None:
        if len(secrets := self._after.setdefault(before, set())) < MOST_SECRETS_IN_ONE:
            secrets.add(secret)

    def trim(self, quote: bytes) -> bytes:
        for at in range(max(NEIGHBOURHOOD, len(quote) - LONGEST_VALUE), len(quote)):
            if secrets := self._after.get(quote[at - NEIGHBOURHOOD : at]):
                rest = quote[at:]
                if rest not in secrets and any(secret.startswith(rest) for secret in secrets):
                    return quote[:at]
        return quote


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _map_strings(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    """Rebuild a tree, passing each string to `change` with the name of the field or key that holds it."""
    if isinstance(value, str):
        return change(value, name)
    if isinstance(value, Struct):
        fields = {}
        for field in value.__struct_fields__:
            if old := getattr(value, field):
                fields[field] = _map_strings(old, change, field)
        return replace(value, **fields)
    if isinstance(value, dict):
        entries = {}
        for key, item in value.items():
            entries[_map_strings(key, change)] = _map_strings(item, change, key if isinstance(key, str) else "")
        return entries
    if isinstance(value, list | tuple):
        items = []
        for item in value:
            items.append(_map_strings(item, change))
        return items if isinstance(value, list) else tuple(items)
    return value
