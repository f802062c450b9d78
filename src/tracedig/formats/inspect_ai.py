"""Inspect AI logs, as JSON or as an `.eval` archive. Each sample and epoch is one run."""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from tracedig.errors import InputError, NotATrace
from tracedig.formats.builder import Details, TraceBuilder
from tracedig.formats.content import add_call, add_result, flagged
from tracedig.formats.inspect_archive import Archive
from tracedig.formats.inspect_events import Timeline, usage_in
from tracedig.formats.origin import Origin
from tracedig.formats.spans.merge import add_steps
from tracedig.formats.spans.payloads import messages_in, write
from tracedig.formats.spans.scores import agreed, verdict_of
from tracedig.formats.usage import total_usage
from tracedig.formats.values import as_dict, as_id, as_int, as_list, as_str, as_text, dicts, dig, first
from tracedig.limits import Limits
from tracedig.trace import Marker, Outcome, Reference, Trace

HEADERS = ("header.json", "_journal/start.json")
ATTACHMENT_SCHEMES = ("attachment://", "tc://")
# What Inspect's own agents say when the model stops early or submits a wrong answer.
NUDGES = ("Please proceed to the next step", "Your submission was incorrect")
GRADES = {"C": 1, "I": 0, "P": 0.5, "N": 0}
ERROR_MARKERS: dict[str, Marker] = {"parsing": "format_error", "approval": "denied"}


def sniff(value: Any) -> bool:
    is_log = first(first(value, "eval"), "task", "task_id") is not None and ("samples" in value or "plan" in value)
    return is_log or _is_sample(value)


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    if _is_sample(value):
        yield _trace(value, {})
    elif not as_list(value.get("samples")):
        raise NotATrace(origin.name, "an Inspect log with no samples")
    else:
        yield from (_trace(sample, value) for sample in value["samples"])


def read_archive(file: BinaryIO, origin: Origin, limits: Limits) -> Iterator[Trace]:
    """The samples of an `.eval` file, one in memory at a time. One that cannot be read does not cost the others."""
    archive = Archive(file, origin.name, limits)
    headers = [name for name in HEADERS if name in archive.members]
    samples = [name for name in archive.members if name.startswith("samples/") and name.endswith(".json")]
    if not headers or not samples:
        raise NotATrace(origin.name, "an Inspect log with no samples" if headers else "a zip that is no Inspect log")
    archive.check_size()
    header: dict[str, Any] = {}
    faults = []
    for name in (headers[0], *sorted(samples, key=_in_number_order)):
        try:
            member = archive.json(name)
        except InputError as error:
            faults.append(error.cause)
            continue
        if name in HEADERS:
            header = as_dict(member)
        else:
            yield _trace(member, header)
    if faults:
        raise InputError(origin.name, faults[0] + (f"; and {len(faults) - 1} more" if len(faults) > 1 else ""))


def _in_number_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def _is_sample(value: Any) -> bool:
    return {"id", "epoch", "target", "messages"} <= as_dict(value).keys()


def _trace(record: Any, header: dict[str, Any]) -> Trace:
    builder = TraceBuilder("inspect_ai")
    if not isinstance(record, dict):
        builder.not_understood(record)
    sample = as_dict(record)
    attachments = as_dict(sample.get("attachments") or dig(sample, "transcript", "content"))
    sample = _resolved(sample, attachments) if attachments else sample
    messages = as_list(sample.get("messages"))
    timeline = Timeline(sample, messages)
    native = any(message.get("tool_calls") for message in dicts(messages))
    for message in messages:
        builder.next_turn()
        if first(message, "role") in ("system", "user", "assistant", "tool"):
            builder.read()
            _add_message(builder, message, timeline, native)
        else:
            builder.not_understood(message)
    builder.borrowed = bool(messages)
    builder.read(len(timeline.untold))
    add_steps(builder, timeline.untold)
    if timeline.others:
        builder.skip("event that repeats a message or is bookkeeping", timeline.others)
    _describe(builder.trace, sample, header)
    return builder.finish()


def _resolved(value: Any, attachments: dict[str, Any]) -> Any:
    if isinstance(value, str):
        return attachments.get(value.partition("://")[2], value) if value.startswith(ATTACHMENT_SCHEMES) else value
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, dict):
        # `call` is the raw request, which is never read and is most of a log.
        return {key: item if key == "call" else _resolved(item, attachments) for key, item in value.items()}
    return value


def _add_message(builder: TraceBuilder, record: dict[str, Any], timeline: Timeline, native: bool) -> None:
    time, usage = timeline.of(record)
    by_provider = [block for block in dicts(record.get("content")) if block.get("type") == "tool_use"]
    if by_provider:
        record = {**record, "content": [block for block in record["content"] if first(block, "type") != "tool_use"]}
    start = len(builder.trace.events)
    for block in by_provider:
        details, call_id = Details(time=time), block.get("id")
        add_call(builder, first(block, "name", "tool_type"), block.get("arguments"), call_id, **details)
        failed = flagged(bool(block.get("error")))
        add_result(builder, block.get("error") or block.get("result"), call_id=call_id, status=failed, **details)
    for message in messages_in(record, "user"):
        message.time = time
        message.marker = ERROR_MARKERS.get(as_str(dig(record, "error", "type")))
        if message.role == "user" and "".join(message.texts).lstrip().startswith(NUDGES):
            message.role = "harness"
        write(builder, message, embedded=not native)
    if usage and len(builder.trace.events) > start:
        builder.trace.events[start].usage = usage


def _describe(trace: Trace, sample: dict[str, Any], header: dict[str, Any]) -> None:
    trace.task_id, trace.trial = as_id(sample.get("id")), as_int(sample.get("epoch"))
    if (task := as_str(dig(header, "eval", "task"))) and trace.task_id:
        # Sample ids start again in every task, and runs are compared by task id.
        trace.trace_id = f"{trace.task_id}-epoch{trace.trial or 1}"
        trace.task_id = f"{task}/{trace.task_id}"
    trace.model = as_str(dig(header, "eval", "model") or dig(sample, "output", "model")) or None
    trace.outcome = _outcome(as_dict(sample.get("scores")) or {"score": sample.get("score")})
    target = sample.get("target")
    if answer := "\n".join(map(as_text, target)) if isinstance(target, list) else as_text(target):
        trace.reference = Reference(answer=answer)
    by_model = as_dict(sample.get("model_usage"))
    # Other models in the sample are usually graders.
    counted = [by_model[trace.model]] if trace.model in by_model else list(by_model.values())
    trace.usage = total_usage(map(usage_in, counted))
    if error := sample.get("error"):
        trace.ending, trace.stopped_by = as_text(first(error, "message") or error).partition("\n")[0][:200], "error"
    elif limit := as_str(dig(sample, "limit", "type")):
        trace.ending, trace.stopped_by = f"{limit} limit", "user" if limit == "operator" else "limit"
    elif reason := as_str(dig(sample, "output", "choices", 0, "stop_reason")):
        trace.ending = reason
        trace.stopped_by = (
            "limit" if reason in ("max_tokens", "model_length") else "agent" if reason == "stop" else None
        )


def _outcome(scores: dict[str, Any]) -> Outcome | None:
    """The verdict of the first scorer that gives one, as Inspect's own headline figure is the first scorer's."""
    for score in scores.values():
        value = first(score, "value")
        parts = value if isinstance(value, dict) else {"": value}
        graded = {name: GRADES.get(as_str(part), part) for name, part in parts.items()}
        if outcome := verdict_of(graded.items()) or agreed(graded.values()):
            return outcome
    return None
