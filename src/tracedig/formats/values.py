"""Forgiving access to decoded JSON, in which any field may be missing or of the wrong type."""

import json
import math
import re
from datetime import UTC, datetime
from typing import Any

import msgspec

from tracedig.trace import Outcome, Usage

_decode = msgspec.json.Decoder().decode
_encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
# Escaped backslashes and whole pairs are matched too, so that only a true lone half reaches the group.
_SURROGATE_ESCAPE = re.compile(r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.I)
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_ASCII = re.compile("[^\x00-\x7f\ufffd]")


def parse_json(data: str | bytes) -> Any:
    """Decode JSON as programs really write it: NaN becomes null and a lone surrogate U+FFFD. Raises ValueError."""
    try:
        return _decode(data)
    except (msgspec.MsgspecError, UnicodeError):
        text = clean(data) if isinstance(data, str) else decode_text(data)
    text = _SURROGATE_ESCAPE.sub(lambda found: "\\ufffd" if found[1] else found[0], text.lstrip("\ufeff"))
    return json.loads(text, strict=False, parse_constant=lambda _: None)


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


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_name(value: Any) -> str | None:
    """An identifier, which may have been written as a number."""
    return str(value) if isinstance(value, str | int) and value != "" else None


def as_number(value: Any) -> float | None:
    try:
        number = float(value) if value is not None else math.nan
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def as_int(value: Any) -> int | None:
    number = as_number(value)
    return int(number) if number is not None and abs(number) < 2**53 else None


def as_time(value: Any) -> float | None:
    """Epoch seconds from a number or an ISO time. A time with no zone counts as UTC, the same on every machine."""
    if not isinstance(value, str):
        return as_number(value)
    try:
        moment = datetime.fromisoformat(value)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None


def as_outcome(reward: Any) -> Outcome | None:
    """Success is a true flag or the full reward."""
    if isinstance(reward, str):
        reward = {"true": 1, "false": 0}.get(reward.lower(), reward)
    number = as_number(reward)
    return None if number is None else "success" if number > 1 - 1e-6 else "failure"


def content_texts(content: Any) -> list[str]:
    """The source strings of a message's content, which may be a list of parts."""
    if isinstance(content, str):
        return [content] if content else []
    if isinstance(content, list):
        texts = [part.get("text") if isinstance(part, dict) else part for part in content]
        if any(isinstance(text, str) for text in texts):
            return [text for text in texts if isinstance(text, str) and text]
    return [] if content is None or content == [] else [json_text(content)]


def chat_usage(usage: Any, cost: Any = None) -> Usage | None:
    """Usage in the shape of a chat completion or of a Responses reply."""
    if not isinstance(usage, dict):
        return None
    details = as_dict(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    return Usage(
        as_int(usage.get("prompt_tokens") or usage.get("input_tokens")) or 0,
        as_int(usage.get("completion_tokens") or usage.get("output_tokens")) or 0,
        as_int(details.get("cached_tokens")) or 0,
        as_number(usage.get("cost") if cost is None else cost),
    )
