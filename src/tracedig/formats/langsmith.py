"""LangSmith runs: a flat list, a tree under `child_runs`, or a captured stream of post and patch records."""

from collections.abc import Iterator
from typing import Any

from tracedig.formats.builder import TraceBuilder
from tracedig.formats.origin import Origin
from tracedig.formats.spans.merge import add_spans, traces_of
from tracedig.formats.spans.scores import verdict_of
from tracedig.formats.spans.tree import Span, SpanKind
from tracedig.formats.values import as_dict, as_id, as_list, as_str, as_text, decoded, dig, epoch, first, usage_of
from tracedig.trace import Trace

SNIFFED_RECORDS = 20
KINDS: dict[str, SpanKind] = {
    "llm": "model",
    "chat_model": "model",
    "tool": "tool",
    **dict.fromkeys(("chain", "retriever", "embedding", "prompt", "parser"), "other"),
}


def sniff(value: Any) -> bool:
    return any(map(_is_run, _entries(value)[:SNIFFED_RECORDS]))


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    records = list(_flattened(_entries(value)))
    roots = _roots([record for record in records if _is_run(record)])
    return traces_of("langsmith", records, lambda run: _is_run(run) and roots[_run_id(run)], _add_run)


def _entries(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    listed = [record for key in ("runs", "post", "patch") for record in as_list(as_dict(value).get(key))]
    return listed or [value]


def _is_run(record: Any) -> bool:
    if not isinstance(record, dict) or not _run_id(record):
        return False
    described = "run_type" in record and any(key in record for key in ("inputs", "outputs", "start_time", "trace_id"))
    return described or "dotted_order" in record or record.get("operation") == "patch"


def _run_id(record: dict[str, Any]) -> str:
    return as_id(first(record, "id", "run_id")) or ""


def _flattened(entries: list[Any]) -> Iterator[Any]:
    pending = entries[::-1]
    while pending:
        yield (record := pending.pop())
        for child in reversed(as_list(first(record, "child_runs"))):
            pending.append({**child, "parent_run_id": _run_id(record)} if isinstance(child, dict) else child)


def _roots(records: list[dict[str, Any]]) -> dict[str, str]:
    """The trace of each run. Where no trace id is recorded, its topmost known ancestor stands for one."""
    roots = {_run_id(record): key for record in records if (key := as_id(record.get("trace_id")))}
    parents = {_run_id(record): key for record in records if (key := as_id(record.get("parent_run_id")))}
    for current in map(_run_id, records):
        chain = set()
        while current not in roots and current in parents and current not in chain:
            chain.add(current)
            current = parents[current]
        roots.update(dict.fromkeys((*chain, current), roots.get(current, current)))
    return roots


def _add_run(builder: TraceBuilder, records: list[dict[str, Any]]) -> None:
    runs: dict[str, dict[str, Any]] = {}
    for record in sorted(records, key=lambda record: record.get("operation") == "patch"):
        run = runs.setdefault(_run_id(record), {})
        extra = {**as_dict(run.get("extra")), **as_dict(record.get("extra"))}
        run.update({key: value for key, value in record.items() if value not in (None, {})}, extra=extra)
    builder.read(len(records) - len(runs))
    spans = []
    for run in sorted(runs.values(), key=lambda run: as_str(run.get("dotted_order"))):
        if (kind := KINDS.get(as_str(run.get("run_type")).lower())) is None:
            builder.not_understood(run)
            continue
        spans.append(_span(run, kind))
        if not run.get("parent_run_id"):
            feedback = as_dict(run.get("feedback_stats"))
            builder.trace.outcome = verdict_of((name, first(stats, "avg")) for name, stats in feedback.items())
            builder.trace.task_id = as_id(run.get("reference_example_id"))
    add_spans(builder, spans)


def _span(run: dict[str, Any], kind: SpanKind) -> Span:
    outputs, metadata = decoded(run.get("outputs")), dig(run, "extra", "metadata")
    filled = {key for key, value in as_dict(outputs).items() if value is not None}
    if kind == "tool" and "output" in as_dict(outputs) and filled <= {"output"}:
        outputs = as_dict(outputs)["output"]
        outputs = "" if outputs is None else outputs
    counted = (
        first(outputs, "usage_metadata", "usage")
        or first(metadata, "usage_metadata")
        or dig(outputs, "llm_output", "token_usage")
        or dig(outputs, "generations", 0, 0, "message", "kwargs", "usage_metadata")
        or run
    )
    model = first(metadata, "ls_model_name") or first(dig(run, "extra", "invocation_params"), "model", "model_name")
    return Span(
        id=_run_id(run),
        parent_id=as_id(run.get("parent_run_id")),
        kind=kind,
        name=as_str(run.get("name")),
        start=epoch(run.get("start_time")),
        end=epoch(run.get("end_time")),
        input=run.get("inputs"),
        output=outputs,
        error=as_text(run.get("error")) or ("" if run.get("status") == "error" else None),
        call_id=as_id(dig(run, "extra", "tool_call_id")),
        model=as_str(model) or None,
        usage=usage_of(counted, run.get("total_cost")) if kind == "model" else None,
    )
