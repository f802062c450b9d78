"""Codex CLI: rollouts in every layout with their subagents, and the output of `codex exec --json`."""

from collections.abc import Iterator
from typing import Any

from tracedig.formats.builder import TraceBuilder
from tracedig.formats.codex.progress import STREAM_TYPES, add_stream
from tracedig.formats.codex.rollout import Rollout, spawned_id, unpack
from tracedig.formats.origin import Origin
from tracedig.formats.values import as_list, as_str, dicts, dig
from tracedig.trace import Trace

SNIFFED = 50
ENVELOPES = ("session_meta", "turn_context", "response_item", "event_msg")
ID_LENGTH = 36
DEEPEST_CHILD = 20


def sniff(value: Any) -> bool:
    if isinstance(value, dict):
        return isinstance(value.get("session"), dict) and isinstance(value.get("items"), list)
    head = dicts(as_list(value)[:SNIFFED])
    if len(head) > 1 and head[0].keys() >= {"id", "timestamp", "instructions"} and "type" not in head[0]:
        return True
    return _is_stream(head) or any(
        (line.get("type") in ENVELOPES and isinstance(line.get("payload"), dict)) or line.get("record_type") == "state"
        for line in head
    )


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    builder = TraceBuilder("codex")
    if isinstance(value, dict):
        builder.trace.policy = as_str(value["session"].get("instructions")) or None
        value = value["items"]
    if _is_stream(value[:SNIFFED]):
        add_stream(builder, value)
    else:
        _add_family(builder, value, None, origin, [origin.name])
        builder.thread, builder.borrowed = None, False
    yield builder.finish()


def _is_stream(head: list[Any]) -> bool:
    return any(dig(line, "type") in STREAM_TYPES for line in head)


def _add_family(
    builder: TraceBuilder, records: list[Any], thread: str | None, origin: Origin, visited: list[str], depth: int = 0
) -> None:
    """Add a rollout and the rollouts of the agents that it spawned."""
    files = _child_files(records, origin) if depth < DEEPEST_CHILD else {}

    def add_child(child: str) -> None:
        path = files.pop(child, None)
        if path and path not in visited and isinstance(value := origin.json(path), list):
            visited.append(path)
            origin.claim(path)
            _add_family(builder, value, child, origin, visited, depth + 1)

    Rollout(builder, records, thread, add_child).add()
    for child in list(files):
        add_child(child)


def _child_files(records: list[Any], origin: Origin) -> dict[str, str]:
    """A rollout's name ends in its id. Rollouts are filed by day, so a child may be in the next day's folder."""
    payloads = [unpack(record)[1] for record in records]
    spawned = set(map(spawned_id, payloads)) - {""}
    if not spawned:
        return {}
    # A forked child replays its parent's spawns, so each file must name this rollout as its parent.
    own_id = dig(payloads, 0, "id")
    day = origin.folder_name
    folders = [""] + ([f"../{int(day) + 1:02}/"] if len(day) == 2 and day.isdecimal() else [])
    paths = [folder + name for folder in folders for name in origin.names(folder or ".")]
    named = {path.partition(".jsonl")[0][-ID_LENGTH:]: path for path in paths}
    return {
        child: named[child]
        for child in sorted(spawned)
        if child in named and _parent(origin.json(named[child])) == own_id
    }


def _parent(records: Any) -> Any:
    meta = dig(records, 0, "payload")
    return dig(meta, "source", "subagent", "thread_spawn", "parent_thread_id") or dig(meta, "forked_from_id")
