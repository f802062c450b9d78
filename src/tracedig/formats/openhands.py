"""OpenHands runs: a list of events, an evaluation's output line, or a conversation folder with a file per event."""

import re
from collections.abc import Iterator
from typing import Any

from tracedig.formats import openhands_v0, openhands_v1
from tracedig.formats.builder import TraceBuilder
from tracedig.formats.origin import Origin
from tracedig.formats.values import as_dict, as_id, as_list, as_str, dig, first, outcome_of, usage_of
from tracedig.trace import Trace

SNIFFED_RECORDS = 20
EVENT_FILE = re.compile(r"(?:event-)?(\d{1,12})(?:-[\w-]*)?\.json")
# Spares each of thousands of event files a listing of their folder.
LATEST_FIRST_EVENT = 100
STATE_FILE = "base_state.json"


def sniff(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_event, value[:SNIFFED_RECORDS]))
    return openhands_v1.is_state(value) or _is_wrapper(value)


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    if openhands_v1.is_state(value):
        yield _trace(_folder_events(origin, "events"), state=value)
    elif isinstance(value, dict):
        yield _trace(_history(value), wrapper=value)
    elif len(value) == 1 and _is_first_event_file(origin):
        state = origin.json(f"../{STATE_FILE}") if origin.folder_name == "events" else None
        yield _trace(_folder_events(origin, "."), state=as_dict(state))
    else:
        yield _trace(value)


def _is_event(record: Any) -> bool:
    return openhands_v1.is_event(record) or openhands_v0.is_event(record)


def _history(record: Any) -> list[Any]:
    return as_list(first(record, "history", "events", "items", "trajectory"))


def _is_wrapper(record: Any) -> bool:
    if any(_is_event(entry) or _is_event(dig(entry, 0)) for entry in _history(record)[:SNIFFED_RECORDS]):
        return True
    # An evaluation line of a run that crashed before its first event.
    return {"instance_id", "test_result", "history"} <= as_dict(record).keys()


def _event_files(origin: Origin, folder: str) -> list[str]:
    numbered = [(int(found[1]), name) for name in origin.names(folder) if (found := EVENT_FILE.fullmatch(name))]
    return [name for _, name in sorted(numbered)]


def _folder_events(origin: Origin, folder: str) -> list[Any]:
    events = []
    for name in _event_files(origin, folder):
        path = name if folder == "." else f"{folder}/{name}"
        origin.claim(path)
        events.append(origin.json(path) or f"{path} is unreadable")
    return events


def _is_first_event_file(origin: Origin) -> bool:
    """The first file of a folder stands for the run. Any other, when it is asked for alone, is just that event."""
    found = EVENT_FILE.fullmatch(origin.name)
    return found is not None and int(found[1]) < LATEST_FIRST_EVENT and _event_files(origin, ".")[:1] == [origin.name]


def _trace(records: list[Any], state: dict[str, Any] | None = None, wrapper: dict[str, Any] | None = None) -> Trace:
    builder = TraceBuilder("openhands")
    old, new = openhands_v0.Events(builder), openhands_v1.Events(builder)
    seen: set[tuple[str | None, str]] = set()
    # The oldest evaluation lines hold pairs of an action and its observation.
    for event in (event for record in records for event in (record if _is_event(dig(record, 0)) else [record])):
        identity = as_id(first(event, "id")), as_str(first(event, "timestamp"))
        if not _is_event(event):
            builder.not_understood(event)
        elif identity in seen and identity[0] not in (None, "-1"):
            builder.skip("copy of another record")
        else:
            seen.add(identity)
            (new if openhands_v1.is_event(event) else old).add(event)
    if state and not records:
        builder.warn("the conversation's events folder is missing or empty")
    new.add_state(state or {})
    new.add_usage()
    if wrapper:
        _add_evaluation(builder.trace, wrapper)
    return builder.finish()


def _add_evaluation(trace: Trace, line: dict[str, Any]) -> None:
    trace.task_id = as_id(line.get("instance_id"))
    trace.model = trace.model or as_str(dig(line, "metadata", "llm_config", "model")) or None
    trace.patch = as_str(dig(line, "test_result", "git_patch") or line.get("git_patch")) or None
    holders = (line, line.get("report"), line.get("test_result"), dig(line, "test_result", "report"))
    trace.outcome = next(filter(None, (outcome_of(first(holder, "resolved")) for holder in holders)), None)
    metrics = line.get("metrics")
    if first(metrics, "accumulated_token_usage"):
        trace.usage = usage_of(first(metrics, "accumulated_token_usage"), first(metrics, "accumulated_cost"))
    if error := as_str(line.get("error")):
        trace.ending, trace.stopped_by = error.partition("\n")[0][:200], openhands_v0.stopped_by("error", error)
