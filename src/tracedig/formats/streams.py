"""Puts Anthropic's streamed events back together as messages."""

from collections import defaultdict
from typing import Any

from tracedig.formats.values import as_dict, as_int, as_list, as_str, decoded, dig

DELTA_FIELDS = {"text": "text", "thinking": "thinking", "partial_json": "input"}
FRAMING = ("ping", "content_block_stop", "message_stop")


def is_stream(value: Any) -> bool:
    return any(dig(event, "type") == "message_start" for event in as_list(value)[:3])


def assembled(stream: Any) -> list[Any]:
    """The messages in a list of events or in server-sent text. What is not an event keeps its place among them."""
    if isinstance(stream, str):
        stream = [decoded(line[5:]) for line in stream.split("\n") if line.startswith("data:")]
    if not is_stream(stream):
        return []
    records: list[Any] = []
    message: dict[str, Any] = {"content": []}
    blocks: dict[int | None, dict[str, Any]] = {}
    fragments: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    owners: dict[int, dict[str, Any]] = {}
    for event in stream:
        kind, index, delta = dig(event, "type"), as_int(dig(event, "index")), as_dict(dig(event, "delta"))
        if kind == "message_start":
            message, blocks = {**as_dict(event.get("message")), "role": "assistant", "content": []}, {}
            records.append(message)
        elif kind == "content_block_start":
            block = blocks[index] = dict(as_dict(event.get("content_block")))
            owners[id(block)] = block
            message["content"].append(block)
        elif kind == "content_block_delta" and index in blocks:
            for key in DELTA_FIELDS.keys() & delta.keys():
                fragments[id(blocks[index]), DELTA_FIELDS[key]].append(as_str(delta[key]))
        elif kind == "message_delta":
            message["stop_reason"] = delta.get("stop_reason")
            message["usage"] = as_dict(message.get("usage")) | as_dict(event.get("usage"))
        elif kind not in FRAMING:
            records.append(event)
    for (owner, name), pieces in fragments.items():
        owners[owner][name] = "".join(pieces)
    return records
