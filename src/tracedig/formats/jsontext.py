"""JSON and text as programs really write them, made safe to encode, store and print."""

import json
import math
import re
from typing import Any

import msgspec

_MOST_DIGITS = 4000
_decode = msgspec.json.Decoder().decode
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
# Escaped backslashes and whole pairs are matched too, so that only a true lone half reaches the group.
_SURROGATE_ESCAPE = re.compile(r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.I)
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_ASCII = re.compile("[^\x00-\x7f\ufffd]")


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def _whole(text: str) -> int | str:
    """Python refuses to convert thousands of digits, so they stay text."""
    return int(text) if len(text) <= _MOST_DIGITS else text


LOOSE_DECODER = json.JSONDecoder(strict=False, parse_constant=_finite, parse_float=_finite, parse_int=_whole)


def parse_json(data: str | bytes) -> Any:
    """Decode JSON as programs really write it: NaN becomes null and a lone surrogate U+FFFD. Raises ValueError."""
    try:
        return _decode(data)
    except (msgspec.MsgspecError, UnicodeError):
        text = clean(data) if isinstance(data, str) else decode_text(data)
    text = _SURROGATE_ESCAPE.sub(lambda found: "\\ufffd" if found[1] else found[0], text.lstrip("\ufeff"))
    return LOOSE_DECODER.decode(text)


def decode_text(data: bytes) -> str:
    """UTF-8, or Windows-1252 where no character of it is UTF-8."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        text = data.decode(errors="replace")
        return text if _NOT_ASCII.search(text) else data.decode("cp1252", errors="replace")


def clean(text: str) -> str:
    """Replace lone surrogates, which no encoder, database or model client accepts."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return _SURROGATE.sub("\ufffd", text)
    return text


def json_text(value: Any) -> str:
    return _encode(value)


def embedded_object(value: Any) -> dict[str, Any] | None:
    """An object, given as such or as JSON inside a string."""
    if isinstance(value, str):
        try:
            value = parse_json(value) if value.lstrip().startswith("{") else None
        except (ValueError, RecursionError):
            return None
    return value if isinstance(value, dict) else None
