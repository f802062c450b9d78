"""Tells one JSON document from JSON Lines and from plain text, by content, and decodes it."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, BinaryIO

from tracedig.errors import InputError
from tracedig.formats.depth import nests_deeper
from tracedig.formats.jsontext import LOOSE_DECODER, decode_text, parse_json
from tracedig.limits import MB, Limits
from tracedig.loading.containers import OverLimit

_PROBED_LINES = 50
_DOCUMENT_START = re.compile(rb'\s*(\{\s*("|\}|$)|\[\s*((null|\d+),\s*\{|[\[\]{"]|$))')
_LAST_TOKEN = re.compile(r"[\w\\.+-]{0,12}+\s*+")
# A crash leaves zero bytes, and JSON text sequences open each record with U+001E, which counts as space.
_BETWEEN_DOCUMENTS = re.compile(r"[\s,\0\ufeff]*")
_TRAILING_COMMA = re.compile(r",\s*[\]}]\Z")
# Each failure costs a pass over the text before it, to number its line.
_MOST_DAMAGED_DOCUMENTS = 100

Line = tuple[int, bytes]


class Losses:
    """The records of a file that could not be used, with the first few named."""

    NAMED = 3

    def __init__(self) -> None:
        self.count = 0
        self._first: list[str] = []

    def add(self, description: str) -> None:
        self.count += 1
        if len(self._first) < self.NAMED:
            self._first.append(description)

    def __str__(self) -> str:
        more = self.count - len(self._first)
        return "; ".join(self._first) + (f"; and {more} more" if more else "")


class Content:
    """What a stream holds: numbered `records` to iterate once, or else one `value`, which is a str for plain text."""

    def __init__(self, stream: BinaryIO, source: str, limits: Limits, *, json_expected: bool) -> None:
        self.value: Any = None
        self.records: Iterator[tuple[int, Any]] | None = None
        self.losses = Losses()
        self._stream, self._source, self._limits = stream, source, limits
        lines = self._lines()
        head = list(islice(filter(_is_filled, lines), 2))
        if not head:
            raise InputError(source, "the file is empty")
        if len(head) == 1:
            self._whole(b"\n" * (head[0][0] - 1) + head.pop()[1])
            return
        if not _is_record(head[0][1]):
            indented = head[0][1][:80].strip() in (b"[", b"{")
            head += islice(lines, 0 if indented else _PROBED_LINES)
            if indented or not _are_records([line for line in head if _is_filled(line)], json_expected):
                self._whole(_rejoined(head) + stream.read())
                return
        self.records = self._records(filter(_is_filled, chain(_drain(head), lines)))

    def everything(self) -> Any:
        return self.value if self.records is None else [record for _, record in self.records]

    def _lines(self) -> Iterator[Line]:
        most, number = self._limits.max_record_mb * MB, 0
        while True:
            # Held in a list that is emptied on the way out, so that a paused generator keeps no huge line alive.
            held = [self._stream.readline(most + 1)]
            if not held[0]:
                return
            number += 1
            if len(held[0]) > most:
                raise OverLimit.of(self._source, f"line {number} is longer than", "max_record_mb", self._limits)
            yield number, held.pop()

    def _records(self, lines: Iterable[Line]) -> Iterator[tuple[int, Any]]:
        for number, line in lines:
            try:
                record = self._decode(line)
            except ValueError:
                yield from self._salvaged(number, line)
                continue
            del line
            yield number, record

    def _salvaged(self, number: int, line: bytes) -> Iterator[tuple[int, Any]]:
        """The whole records on a line that is not one, as when files with no final newline were joined."""
        text, position = decode_text(line), 0
        while (start := _next_document(text, position)) < len(text):
            try:
                record, position = _document_at(text, start, "{")
            except json.JSONDecodeError as error:
                fault = "is cut off" if _is_cut_off(error) and not text.endswith("\n") else "is not valid JSON"
                self.losses.add(f"line {number} {fault}: {json.dumps(text[start : start + 60].strip())}")
                return
            yield number, self._within_depth(record)

    def _whole(self, data: bytes) -> None:
        if not _DOCUMENT_START.match(data):
            self.value = decode_text(data).replace("\r\n", "\n")
            return
        try:
            self.value = self._decode(data)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise InputError(self._source, _explain(error)) from None
            self.records = self._documents(error.doc)
        except ValueError as error:
            raise InputError(self._source, f"not valid JSON ({error})") from None

    def _documents(self, text: str) -> Iterator[tuple[int, Any]]:
        """Documents that follow one another, as jq and console exporters print them."""
        position, line, counted = 0, 1, 0
        while (start := _next_document(text, position)) < len(text):
            line, counted = line + text.count("\n", counted, start), start
            try:
                value, position = _document_at(text, start, "{[")
            except json.JSONDecodeError:
                position = text.find("\n{", start) if self.losses.count < _MOST_DAMAGED_DOCUMENTS else -1
                if position < 0:
                    self.losses.add(f"the text from line {line} on is not valid JSON")
                    return
                self.losses.add(f"the text at line {line} is not valid JSON")
                continue
            yield line, self._within_depth(value)

    def _decode(self, data: bytes) -> Any:
        try:
            return self._within_depth(parse_json(data))
        except RecursionError:
            cause = f"nests too deeply to decode; --max-depth is {self._limits.max_depth}"
            raise OverLimit(self._source, cause) from None

    def _within_depth(self, value: Any) -> Any:
        if nests_deeper(value, self._limits.max_depth):
            raise OverLimit.of(self._source, "nests deeper than", "max_depth", self._limits)
        return value


def _next_document(text: str, position: int) -> int:
    return gap.end() if (gap := _BETWEEN_DOCUMENTS.match(text, position)) else position


def _document_at(text: str, start: int, openers: str) -> tuple[Any, int]:
    """The object or list that begins here, and its end."""
    if text[start] not in openers:
        raise json.JSONDecodeError("Expecting an object", text, start)
    try:
        end = LOOSE_DECODER.raw_decode(text, start)[1]
        return parse_json(text[start:end]), end  # again, to replace lone surrogates
    except RecursionError:
        raise json.JSONDecodeError("Nested too deeply", text, start) from None


def _is_filled(line: Line) -> bool:
    return not line[1].isspace()


def _is_record(line: bytes) -> bool:
    """Is this line a whole object or list? Only its ends are looked at: it may be huge, and is decoded later."""
    opener, closer = line[:80].lstrip()[:1], line[-80:].rstrip()[-1:]
    if opener + closer not in (b"{}", b"[]") or not _DOCUMENT_START.match(line):
        return False
    try:
        return len(line) > MB or parse_json(line) is not None
    except (ValueError, RecursionError):
        return False


def _are_records(lines: list[Line], json_expected: bool) -> bool:
    """Whether these are JSON Lines after a damaged line or a program's banner."""
    whole = sum(line.startswith(b'{"') and _is_record(line) for _, line in lines)
    if _DOCUMENT_START.match(lines[0][1]):
        return whole > 0 and whole >= len(lines) / 2 and not lines[0][1].rstrip().endswith((b"[", b"},"))
    return whole > 0 and (json_expected or whole >= len(lines) / 2)


def _rejoined(lines: list[Line]) -> bytes:
    """The lines as they were read, with blank ones put back so that an error names the right line."""
    pieces, last = [], 0
    for number, line in _drain(lines):
        pieces += [b"\n" * (number - last - 1), line]
        last = number
    return b"".join(pieces)


def _drain(lines: list[Line]) -> Iterator[Line]:
    while lines:
        yield lines.pop(0)


def _is_cut_off(error: json.JSONDecodeError) -> bool:
    return error.msg.startswith("Unterminated") or _LAST_TOKEN.fullmatch(error.doc, error.pos) is not None


def _explain(error: json.JSONDecodeError) -> str:
    if _is_cut_off(error):
        return f"the JSON is cut off at line {error.lineno}"
    comma = _TRAILING_COMMA.search(error.doc[max(error.pos - 200, 0) : error.pos + 1])
    cause = "a comma before a closing bracket" if comma else error.msg.removesuffix(" at").lower()
    return f"not valid JSON at line {error.lineno}, column {error.colno} ({cause})"
