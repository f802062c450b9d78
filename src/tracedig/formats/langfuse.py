"""Langfuse traces: a download from the UI, an API response, or a bulk export with one observation a line."""

from collections.abc import Iterator
from typing import Any

from tracedig.formats.builder import TraceBuilder
from tracedig.formats.origin import Origin
from tracedig.formats.spans.attributes import CALL_ID, TOOL_NAME
from tracedig.formats.spans.merge import add_spans, traces_of
from tracedig.formats.spans.scores import verdict_of
from tracedig.formats.spans.tree import Span, SpanKind
from tracedig.formats.values import as_dict, as_float, as_id, as_int, as_list, as_str, decoded, dicts, epoch, first
from tracedig.trace import Trace, Usage

SNIFFED_RECORDS = 20
KINDS: dict[str, SpanKind] = {
    "GENERATION": "model",
    "TOOL": "tool",
    "AGENT": "agent",
    **dict.fromkeys(("SPAN", "EVENT", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"), "other"),
}
TRACE_ID = ("traceId", "trace_id")
START = ("startTime", "start_time")


def sniff(value: Any) -> bool:
    entries = _entries(value)[:SNIFFED_RECORDS]
    return any(map(_is_observation, entries)) or (isinstance(value, dict) and any(map(_is_trace, entries)))


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    return traces_of("langfuse", _records(value), _trace_id, _add_run)


def _entries(value: Any) -> list[Any]:
    return value if isinstance(value, list) else as_list(as_dict(value).get("data")) or [value]


def _is_observation(record: Any) -> bool:
    return as_str(first(record, "type")).upper() in KINDS and "id" in record and any(key in record for key in START)


def _is_trace(record: Any) -> bool:
    listed = first(record, "observations") or first(first(record, "trace"), "observations")
    return any(map(_is_observation, as_list(listed)[:SNIFFED_RECORDS]))


def _records(value: Any) -> Iterator[Any]:
    """Observations, and each trace's own record."""
    for entry in _entries(value):
        if not _is_trace(entry):
            yield entry
            continue
        header = as_dict(entry.get("trace")) or entry
        observations = as_list(entry.get("observations") or header.get("observations"))
        trace_id = header.get("id") or first(observations[0], *TRACE_ID) or "unnamed"
        yield {"scores": entry.get("scores"), **header, "type": "TRACE", "traceId": trace_id}
        yield from ({**record, "traceId": trace_id} if isinstance(record, dict) else record for record in observations)


def _trace_id(record: dict[str, Any]) -> Any:
    return (_is_observation(record) or record.get("type") == "TRACE") and (first(record, *TRACE_ID) or "unnamed")


def _add_run(builder: TraceBuilder, records: list[dict[str, Any]]) -> None:
    spans = [_span(record) for record in records if record["type"] != "TRACE"]
    for header in (record for record in records if record["type"] == "TRACE"):
        scores = dicts(header.get("scores"))
        builder.trace.trace_id = str(header["traceId"])
        builder.trace.outcome = verdict_of((as_str(score.get("name")), _score_value(score)) for score in scores)
        start = min((span.start for span in spans if span.start), default=None)
        spans.insert(
            0, Span(None, None, "other", "", start, None, _payload(header, "input"), _payload(header, "output"))
        )
    add_spans(builder, spans)


def _score_value(score: dict[str, Any]) -> Any:
    return score.get("stringValue") if score.get("dataType") == "CATEGORICAL" else score.get("value")


def _span(record: dict[str, Any]) -> Span:
    metadata = as_dict(decoded(record.get("metadata")))
    attributes = as_dict(decoded(metadata.get("attributes")))
    kind = KINDS[record["type"].upper()]
    tool = as_str(first(attributes, *TOOL_NAME[:3]))
    message = as_str(first(record, "statusMessage", "status_message"))
    return Span(
        id=as_id(record["id"]),
        parent_id=as_id(first(record, "parentObservationId", "parent_observation_id")),
        kind="tool" if tool and kind == "other" else kind,
        name=tool or as_str(record.get("name")),
        start=epoch(first(record, *START)),
        end=epoch(first(record, "endTime", "end_time")),
        input=_payload(record, "input"),
        output=_payload(record, "output"),
        error=message if record.get("level") == "ERROR" else None,
        call_id=as_id(first(attributes, *CALL_ID) or metadata.get("tool_call_id")),
        model=as_str(first(record, "model", "providedModelName", "provided_model_name")) or None,
        usage=_usage(record),
    )


def _payload(record: dict[str, Any], key: str) -> Any:
    """Plain text is stored as a JSON string, quotes and all."""
    value = record.get(key)
    if isinstance(value, str) and value.startswith('"') and len(inner := as_list(decoded(f"[{value}]"))) == 1:
        return inner[0]
    return value


def _usage(record: dict[str, Any]) -> Usage | None:
    details = as_dict(decoded(first(record, "usageDetails", "usage_details") or record.get("usage")))
    counts = {key: count for key, value in details.items() if (count := as_int(value))}
    if not counts:
        return None
    # Langfuse's buckets do not overlap: cached tokens are not also in `input`.
    output = sum(count for key, count in counts.items() if key.startswith("output")) or counts.get(
        "completion_tokens", 0
    )
    given = sum(count for key, count in counts.items() if "input" in key) or counts.get("prompt_tokens", 0)
    if given + output > counts.get("total", given + output):
        given, output = counts.get("input", given), counts.get("output", output)
    cached = max((count for key, count in counts.items() if "cache_read" in key or "cached" in key), default=0)
    costs = decoded(first(record, "costDetails", "cost_details"))
    cost = as_float(first(costs, "total") or first(record, "totalCost", "calculatedTotalCost"))
    return Usage(given, output, cached, cost)
