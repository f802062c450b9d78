"""LangChain message lists in their three serialisations, and LangGraph states and snapshots."""

from collections.abc import Iterator
from typing import Any

from tracedig.formats.builder import TraceBuilder
from tracedig.formats.origin import Origin
from tracedig.formats.spans.payloads import Message, langchain_fields, messages_in, write
from tracedig.formats.spans.scores import verdict_of
from tracedig.formats.values import as_dict, as_id, as_int, as_list, as_str, dig, first
from tracedig.trace import Trace

SNIFFED_RECORDS = 20


def sniff(value: Any) -> bool:
    records = (value if isinstance(value, list) else [value])[:SNIFFED_RECORDS]
    messages = [message for record in records for message in (_state_messages(record) or [record])[:SNIFFED_RECORDS]]
    return any(_is_distinctive(message) for message in messages)


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    runs = _runs(value if isinstance(value, list) else [value])
    for number, records in enumerate(runs, 1):
        builder = TraceBuilder("langchain")
        builder.trace.trace_id = str(number) if len(runs) > 1 else ""
        _add_messages(builder, _distinct(builder, records))
        state = as_dict(records[-1]) if _state_messages(records[-1]) else {}
        builder.trace.outcome = verdict_of(state.items())
        builder.trace.task_id, builder.trace.trial = as_id(state.get("task_id")), as_int(state.get("trial"))
        yield builder.finish()


def _is_distinctive(message: Any) -> bool:
    """Other formats also have records of type "system" or "tool" with a `content`."""
    fields = langchain_fields(message)
    if fields is None or "role" in message:
        return False
    return fields["role"] in ("human", "ai") or "additional_kwargs" in fields or "lc" in message


def _state_messages(record: Any) -> list[Any]:
    """The messages of a state, a checkpoint, a bare list or a streamed update, which is keyed by its node."""
    if isinstance(record, list):
        return record
    fields = as_dict(record)
    only = next(iter(fields.values())) if len(fields) == 1 else None
    holders = (fields, fields.get("values"), fields.get("channel_values"), dig(fields, "checkpoint", "channel_values"))
    return next((found for holder in (*holders, only) if (found := as_list(first(holder, "messages")))), [])


def _runs(records: list[Any]) -> list[list[Any]]:
    """Snapshots of one run open with the same message. A state that opens with a new prompt is another run."""
    runs: list[list[Any]] = []
    by_opening: dict[str, list[Any]] = {}
    current: list[Any] = []
    for record in records:
        opening = langchain_fields(dig(_state_messages(record), 0))
        if opening and opening["role"] in ("human", "system"):
            key = as_id(opening.get("id")) or as_id(dig(record, "config", "configurable", "thread_id"))
            if key and (run_name := [dig(record, name) for name in ("task_id", "trial")]) != [None, None]:
                key += str(run_name)  # a data set may number the messages of every run from 1
            earlier = _state_messages(current[-1]) if current else []
            messages = _state_messages(record)
            extends = earlier and len(messages) > len(earlier) and messages[: len(earlier)] == earlier
            current = by_opening.setdefault(key, []) if key else current if extends else []
        if not current:
            runs.append(current)
        current.append(record)
    return runs


def _distinct(builder: TraceBuilder, records: list[Any]) -> list[Any]:
    """Each message once, in its first position and its last version."""
    if len(_state_messages(records[0])) > len(_state_messages(records[-1])) and "next" in as_dict(records[0]):
        records = records[::-1]  # LangGraph lists a thread's history newest first.
    messages: dict[Any, Any] = {}
    total = 0
    for number, record in enumerate(records):
        listed = _state_messages(record)
        if not listed and "values" in as_dict(record):
            builder.skip("state with no messages")
            continue
        is_snapshot = first(langchain_fields(dig(listed, 0)), "role") in ("human", "system")
        for position, message in enumerate(listed or [record]):
            identity = as_id(first(langchain_fields(message), "id"))
            messages[identity or (position if is_snapshot else (number, position))] = message
            total += 1
    if total > len(messages):
        builder.skip("copy of another record", total - len(messages))
    return list(messages.values())


def _add_messages(builder: TraceBuilder, records: list[Any]) -> None:
    parsed: list[list[Message]] = [
        messages_in(record, "user") if langchain_fields(record) or first(record, "role") else [] for record in records
    ]
    native = any(message.calls for messages in parsed for message in messages)
    for record, messages in zip(records, parsed, strict=True):
        builder.next_turn()
        fields = langchain_fields(record)
        if fields is None and not messages:
            builder.not_understood(record)
            continue
        builder.read()
        model = first(first(fields, "response_metadata"), "model_name", "model")
        builder.trace.model = builder.trace.model or as_str(model) or None
        for message in messages:
            write(builder, message, embedded=not native)
