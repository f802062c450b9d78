"""Tolerant access to decoded JSON. A value of the wrong type reads as absent, so damage costs a field, not a run."""

import ast
import json
import math
import re
import warnings
from datetime import UTC, datetime
from typing import Any

from tracedig.formats.jsontext import parse_json
from tracedig.trace import Outcome, Usage

LONGEST_LITERAL = 1_000_000
LARGEST_INTEGER = 2**63 - 1
# A larger count of seconds would be past the year 5000, so it is in a finer unit.
LATEST_SECOND = 1e11
# As Go, SQL consoles and loggers write it: "2026/02/03 09:00:00.25 +0100 CET".
LOOSE_TIME = re.compile(r"(\d{4})[-/](\d\d)[-/](\d\d)[ Tt]([\d:.,]{5,20}) ?(?:([+-][\d:]{2,5})(?: .*)?|UTC|GMT|[Zz])?")
VERDICT_WORDS: dict[str, Outcome] = {
    **dict.fromkeys(("success", "pass", "passed", "resolved", "correct", "true"), "success"),
    **dict.fromkeys(("failure", "fail", "failed", "unresolved", "incorrect", "false"), "failure"),
}


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_str(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_id(value: Any) -> str | None:
    """An identifier, which sources write as text or as a whole number. Data frames turn 1 into 1.0."""
    if type(value) is float and value.is_integer():
        return str(int(value))
    return str(value) if type(value) is int else as_str(value) or None


def as_float(value: Any) -> float | None:
    """A finite number, also when it is written as text."""
    if type(value) not in (int, float, str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def as_int(value: Any) -> int | None:
    """A whole number that fits in 64 bits, also when it is written as text."""
    if value is None:
        return None
    number = value if type(value) is int else as_float(value)
    return int(number) if number is not None and abs(number) <= LARGEST_INTEGER else None


def dicts(value: Any) -> list[dict[str, Any]]:
    """The objects in a list."""
    return [item for item in as_list(value) if isinstance(item, dict)]


def dig(value: Any, *path: str | int) -> Any:
    """The value at a path of keys and list positions, or None."""
    for step in path:
        if isinstance(step, str):
            value = as_dict(value).get(step)
        else:
            value = value[step] if isinstance(value, list) and -len(value) <= step < len(value) else None
    return value


def first(record: Any, *keys: str) -> Any:
    """The value of the first of these keys that is present and not null."""
    if isinstance(record, dict):
        for key in keys:
            if (value := record.get(key)) is not None:
                return value
    return None


def as_text(value: Any) -> str:
    """A string as it is, null as nothing, and anything else as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str)


def decoded(value: Any) -> Any:
    """The object or list inside a string: JSON, JSON encoded twice, or a Python literal. Otherwise the value itself."""
    inner = value
    for _ in range(3):
        if not isinstance(inner, str) or inner.lstrip()[:1] not in ("{", "[", '"'):
            break
        inner = _parse(inner)
    return inner if isinstance(inner, dict | list) else value


def _parse(text: str) -> Any:
    try:
        return parse_json(text)
    except (ValueError, RecursionError):
        if len(text) > LONGEST_LITERAL:
            return None
    try:
        with warnings.catch_warnings(action="ignore"):
            # The round trip turns tuples, sets and bytes into what JSON can hold.
            return parse_json(json.dumps(ast.literal_eval(text.strip()), default=str))
    except (ValueError, SyntaxError, TypeError, OverflowError, MemoryError, RecursionError):
        return None


def epoch(value: Any) -> float | None:
    """Seconds since the epoch, from a date (UTC if it has no zone) or a count of seconds down to nanoseconds."""
    if value is None:
        return None
    if isinstance(value, dict):  # as MongoDB and Protobuf export it
        value = value.get("$date") or (as_int(value.get("seconds")) or 0) + (as_int(value.get("nanos")) or 0) / 1e9
    is_date = isinstance(value, str) and value[4:5] == "-"
    if not is_date and (number := as_float(value)) is not None:
        while number > LATEST_SECOND:
            number /= 1000
        return number if number > 0 else None
    try:
        moment = _moment(as_str(value))
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None


def _moment(text: str) -> datetime:
    """Raises ValueError, also for a date such as 01/02/2026 whose order is not known."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if loose := LOOSE_TIME.fullmatch(text.strip()):
            return datetime.fromisoformat("{}-{}-{}T{}{}".format(*loose.groups("")))
    from email.utils import parsedate_to_datetime

    return parsedate_to_datetime(text[:100])


def usage_of(value: Any, cost: Any = None) -> Usage | None:
    """Token counts as OpenAI chat, Responses, Anthropic, LangChain, Codex, gptme or ATIF write them."""
    if not value and cost is None:
        return None
    fields = as_dict(value)
    prompt = as_int(fields.get("prompt_tokens"))
    given = as_int(fields.get("input_tokens"))
    output = as_int(first(fields, "completion_tokens", "output_tokens"))
    price = as_float(first(fields, "cost", "cost_usd") if cost is None else cost)
    if prompt is None and given is None and output is None and price is None:
        return None
    cache_read = as_int(first(fields, "cache_read_input_tokens", "cache_read_tokens")) or 0
    cache_written = as_int(first(fields, "cache_creation_input_tokens", "cache_creation_tokens")) or 0
    details = first(fields, "prompt_tokens_details", "input_tokens_details", "input_token_details")
    included = as_int(
        first(details, "cached_tokens", "cache_read") or first(fields, "cached_tokens", "cached_input_tokens")
    )
    if prompt is None:
        # Only the shapes that name no included share leave the cache out of the input count.
        prompt = (given or 0) + (0 if included else cache_read + cache_written)
    return Usage(prompt, output or 0, included or cache_read, price)


def outcome_of(value: Any) -> Outcome | None:
    """A verdict from a flag, a word or a reward. Anything short of the full reward is a failure."""
    if isinstance(value, bool):
        return "success" if value else "failure"
    if (reward := as_float(value)) is not None:
        return "success" if reward >= 1 - 1e-6 else "failure"
    return VERDICT_WORDS.get(as_str(value).strip().lower())
