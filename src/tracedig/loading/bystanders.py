"""Says why a file that no reader wants was left out, and whether it may have been a trace all the same."""

import os
from typing import Any

from tracedig.errors import InputError, NotATrace
from tracedig.formats.builder import sample
from tracedig.formats.values import dig
from tracedig.loading.discovery import has_trace_extension
from tracedig.loading.swe_bench import report_outcomes

_BY_EXTENSION = {
    extension: kind
    for kind, extensions in {
        "a table": ".csv .tsv .xlsx .xls .ods",
        "an image": ".png .jpg .jpeg .gif .webp .svg",
        "a lock file": ".lock .pid",
        "a log or note": ".log .txt .md .rst .out .html .pdf",
        "a patch": ".diff .patch",
        "a settings file": ".yaml .yml .toml .ini .cfg",
    }.items()
    for extension in extensions.split()
}
_SURE_RUN_LISTS = ("messages", "trajectory", "traj", "simulations", "transcript")
_RUN_LISTS = {"history", "steps", "events", "spans", "turns", "conversation", "conversations", "dialogue"}
_RUN_LISTS |= {"observations", "runs", "traces"}
_STEP_KEYS = {"role", "speaker", "actor", "author", "sender", "from", "content", "message", "text", "thought"}
_STEP_KEYS |= {"tool", "tool_name", "tool_calls", "action", "observation", "event", "payload", "step", "span_id"}
_LABEL_KEYS = {"outcome", "labelled_by", "first_failure_turn", "tool_calls", "verdict", "pattern"}
_PROBED = 20


def is_expected_trace(source: str) -> bool:
    """Whether the name promises a trace. macOS leaves a binary `._NAME` beside each file that it copies."""
    return has_trace_extension(source) and not os.path.basename(source).startswith("._")


def by_name(source: str, cause: str, *, named: bool) -> InputError:
    """For content that says nothing, such as none at all, the name decides between damaged and unrelated."""
    if is_expected_trace(source):
        return InputError(source, cause)
    name = os.path.basename(source).lower()
    kind = _BY_EXTENSION.get(name[name.rfind(".") :])
    return NotATrace(source, f"{kind}, not a trace" if kind and not named else cause)


def by_content(source: str, value: Any) -> InputError:
    """For JSON that no reader recognises."""
    records = [item for item in (value[:_PROBED] if isinstance(value, list) else [value]) if isinstance(item, dict)]
    keys = {key for record in records for key in record}
    if report_outcomes(value) is not None:
        return NotATrace(source, "an outcome report, not a trace")
    if keys & {"trace", "trace_id"} and keys & _LABEL_KEYS and not any(map(_has_run_list, records)):
        return NotATrace(source, "labels or results, not a trace")
    if "nbformat" in keys:
        return NotATrace(source, "a notebook, not a trace")
    if not value:
        return by_name(source, "the JSON holds no records", named=True)
    found = f"keys {sample(sorted(keys))}" if keys else sample(value)
    if may_be_a_run(value) or ("json" not in source.lower()[-9:] and is_expected_trace(source)):
        return InputError(source, f"not in a format that tracedig reads; found {found}")
    return NotATrace(source, f"JSON with no messages or steps, not a trace; found {found}")


def may_be_a_run(value: Any, depth: int = 3) -> bool:
    if isinstance(value, list):
        return any(_is_step(item) or (depth and may_be_a_run(item, depth - 1)) for item in value[:_PROBED])
    if not isinstance(value, dict):
        return False
    return _has_run_list(value) or (depth > 0 and any(may_be_a_run(child, depth - 1) for child in value.values()))


def _has_run_list(record: dict[str, Any]) -> bool:
    """Even an empty or mistyped `messages` shows what the file was meant to be. A number is only a tally."""
    if any(key in record and not isinstance(record[key], int | float) for key in _SURE_RUN_LISTS):
        return True
    return any(isinstance(dig(record, key, 0), dict | list | str) for key in _RUN_LISTS)


def _is_step(item: Any) -> bool:
    return isinstance(item, dict) and not _STEP_KEYS.isdisjoint(item)
