"""OpenTelemetry spans, as OTLP, Tempo, Jaeger, Zipkin or an SDK writes them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from tracedig.errors import NotATrace
from tracedig.formats.builder import TraceBuilder
from tracedig.formats.origin import Origin
from tracedig.formats.spans.attributes import KINDS, Attributes, SpanEvent, error_of, interpret, is_about_a_model
from tracedig.formats.spans.merge import add_spans, traces_of
from tracedig.formats.spans.tree import Span
from tracedig.formats.values import as_dict, as_float, as_id, as_list, as_str, decoded, dicts, dig, epoch, first
from tracedig.trace import Trace

SNIFFED_RECORDS = 20
DEEPEST_CONTAINER = 10
DOCUMENTS = ("resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs")
LISTS = (
    *DOCUMENTS,
    *("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "spans"),
    *("scopeLogs", "scope_logs", "logRecords", "log_records"),
    *("data", "trace", "result"),
)
SPAN_ID = ("spanId", "span_id", "spanID", "context.span_id")
START = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")
ATTRIBUTES = ("attributes", "tags", "span_attributes")
SCALAR_TAGS = ("stringValue", "intValue", "doubleValue", "boolValue", "bytesValue")


def sniff(value: Any) -> bool:
    return any(_is_span(record) or _is_log(record) for record in islice(_records(value), SNIFFED_RECORDS))


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    records = list(_records(value))
    # A collector's file also holds traffic that has nothing to do with an agent.
    wanted = {_trace_id(r) for r in records if _is_span(r) and is_about_a_model(_attributes(r))}
    if not wanted:
        raise NotATrace(origin.name, "OpenTelemetry data with no GenAI or OpenInference spans")
    kept = [r for r in records if (_trace_id(r) in wanted if _is_span(r) or _is_log(r) else not _is_metrics(r))]
    unrelated = len(records) - len(kept)

    def add_run(builder: TraceBuilder, own: list[dict[str, Any]]) -> None:
        nonlocal unrelated
        if unrelated:
            builder.skip("part of a trace with no model or tool in it", unrelated)
            unrelated = 0
        _add_run(builder, own)

    yield from traces_of(
        "otel", kept, lambda record: (_is_span(record) or _is_log(record)) and _trace_id(record), add_run
    )


def _records(value: Any, depth: int = 0) -> Iterator[Any]:
    """The spans and log records in any nesting of containers, and whatever else stands in their place."""
    if depth > DEEPEST_CONTAINER:
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from [item] if item == [] else _records(item, depth + 1)
    elif _is_span(value):
        yield from _with_descendants(value)
    elif keys := [k for k in LISTS if isinstance(as_dict(value).get(k), list | dict)]:
        for key in keys:
            yield from _records(value[key], depth + 1)
    elif not (as_dict(value) and value.keys() <= {"resource", "scope", "schemaUrl"}):
        yield value


def _with_descendants(span: dict[str, Any]) -> Iterator[Any]:
    """Some viewers export a tree, whose children need not name their parent or their trace."""
    pending: list[Any] = [span]
    while pending:
        yield (record := pending.pop())
        if children := as_list(first(record, "child_spans", "children")):
            links = {"parent_span_id": _span_id(record), "trace_id": _trace_id(record)}
            pending += [links | child if isinstance(child, dict) else child for child in reversed(children)]


def _is_span(record: Any) -> bool:
    if not isinstance(record, dict) or not ("name" in record or "operationName" in record or "span_name" in record):
        return False
    return _span_id(record) is not None and any(key in record for key in (*START, *ATTRIBUTES))


def _is_log(record: Any) -> bool:
    return not _is_span(record) and first(record, *SPAN_ID) is not None and ("body" in record or "eventName" in record)


def _is_metrics(record: Any) -> bool:
    return first(record, "resourceMetrics", "resource_metrics") is not None


def _span_id(record: dict[str, Any]) -> str | None:
    zipkin = record.get("id") if "localEndpoint" in record else None
    return _identifier(first(record, *SPAN_ID) or first(record.get("context"), *SPAN_ID) or zipkin)


def _trace_id(record: dict[str, Any]) -> str:
    keys = ("traceId", "trace_id", "traceID", "context.trace_id")
    return _identifier(first(record, *keys) or first(record.get("context"), *keys)) or "unnamed"


def _identifier(value: Any) -> str | None:
    return f"{value:x}" if type(value) is int else (as_id(value) or "").removeprefix("0x") or None


def _add_run(builder: TraceBuilder, records: list[dict[str, Any]]) -> None:
    spans = [record for record in records if _is_span(record)]
    logs: dict[str | None, list[SpanEvent]] = {_span_id(record): [] for record in spans}
    for record in filter(_is_log, records):
        event = _event(record)
        if _span_id(record) in logs and (event[0].startswith("gen_ai.") or event[0] == "exception"):
            logs[_span_id(record)].append(event)
            builder.read()
        elif event[0].startswith("gen_ai."):
            builder.not_understood(record)
        else:
            builder.skip("log record about something else")
    add_spans(builder, [_span(record, logs[_span_id(record)]) for record in spans])


def _span(record: dict[str, Any], logs: list[SpanEvent]) -> Span:
    attributes = _attributes(record)
    listed = dicts(first(record, "events", "logs")) + dicts(decoded(attributes.get("events")))
    events = [*map(_event, listed), *logs]
    parent = (
        first(record, "parentSpanId", "parent_span_id", "parent_id", "parentId", "parentSpanID")
        or first(first(record, "parent", "parentSpanContext"), *SPAN_ID)
        or dig(record, "references", 0, "spanID")
    )
    span = Span(
        _span_id(record), _identifier(parent), "other", as_str(first(record, "name", "operationName", "span_name"))
    )
    span.start = _time(first(record, *START, "timestamp"))
    span.end = _time(first(record, "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime"))
    if span.end is None and span.start and (microseconds := as_float(record.get("duration"))) is not None:
        span.end = span.start + microseconds / 1e6
    status = record.get("status") or {
        "code": first(record, "status_code", "statusCode"),
        "message": record.get("status_message"),
    }
    span.error = error_of(status, attributes, events)
    interpret(span, attributes, events)
    return span


def _time(value: Any) -> float | None:
    if isinstance(value, list) and len(value) == 2:  # the JavaScript SDK's seconds and nanoseconds
        return epoch((as_float(value[0]) or 0) + (as_float(value[1]) or 0) / 1e9)
    return epoch(value)


def _event(record: dict[str, Any]) -> SpanEvent:
    fields = _pairs(first(record, "attributes", "fields") or record)
    fields.update(as_dict(decoded(_untagged(record.get("body")))))
    return as_str(first(record, "name", "eventName", "event_name") or first(fields, "event.name", "event")), fields


def _attributes(record: dict[str, Any]) -> Attributes:
    """One flat mapping with dotted keys, however the exporter nested them."""
    columns = {key.removeprefix("attributes."): value for key, value in record.items() if key.startswith("attributes.")}
    # Phoenix keeps the OpenInference kind here, and other exporters OpenTelemetry's own, such as INTERNAL.
    if (kind := as_str(record.get("span_kind"))).lower() in KINDS:
        columns["openinference.span.kind"] = kind
    flat: Attributes = {}
    pending = [*columns.items(), *_pairs(decoded(first(record, *ATTRIBUTES))).items()]
    while pending:
        key, value = pending.pop()
        if value is None:
            continue
        flat[key] = value
        if isinstance(value, dict) or (
            key.endswith(("_messages", "tool_calls", "contents")) and isinstance(value, list)
        ):
            children = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [(f"{key}.{name}", child) for name, child in children if len(key) < 200]
    return flat


def _pairs(value: Any) -> Attributes:
    if isinstance(value, dict):
        return dict(value)
    return {as_str(pair.get("key")): _untagged(pair.get("value")) for pair in dicts(value)}


def _untagged(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    # A table's export has every tag, all but one of them null.
    if len(value) > 1 and len(filled := {k: v for k, v in value.items() if v is not None}) <= 1:
        value = filled if all(key.endswith(("Value", "_value")) for key in value) else value
    if len(value) > 1:
        return value
    tag, inner = next(iter(value.items()), ("stringValue", None))
    tag = tag.replace("_value", "Value")
    if tag == "arrayValue":
        return [_untagged(item) for item in dicts(dig(inner, "values"))]
    if tag == "kvlistValue":
        return _pairs(dig(inner, "values"))
    return inner if tag in SCALAR_TAGS else value
