"""Harbor's Agent Trajectory Interchange Format. A turn is a step, so a call and its result share one."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from tracedig.formats.builder import Details, TraceBuilder
from tracedig.formats.content import add_call, add_content, add_result, flagged, strings_of
from tracedig.formats.origin import Origin
from tracedig.formats.spans.scores import agreed, verdict_of
from tracedig.formats.terminus import add_terminus_reply
from tracedig.formats.values import as_dict, as_id, as_int, as_list, as_str, dicts, dig, epoch, first, usage_of
from tracedig.trace import Event, Reference, Trace, Usage

DEEPEST_CHILD = 20
FIRST_FILE = "trajectory.json"
PARSE_COMPLAINT = re.compile(r"pars(?:e|ing)|invalid json|valid json|format", re.IGNORECASE)


def sniff(value: Any) -> bool:
    return as_str(first(value, "schema_version")).startswith("ATIF") and isinstance(value.get("steps"), list)


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    builder = TraceBuilder("atif")
    builder.trace.trace_id = as_id(value.get("session_id")) or ""
    builder.trace.model = as_str(dig(value, "agent", "model_name")) or None
    _Run(builder, origin).add(value, ".", 0)
    if origin.folder_name == "agent":
        _add_verdict(builder.trace, origin)
    yield builder.finish()


class _Run:
    """A trajectory with the files that continue it and the children that it starts."""

    def __init__(self, builder: TraceBuilder, origin: Origin) -> None:
        self._builder, self._origin = builder, origin
        self._opened = {origin.name}
        self._threads: set[str] = set()
        self._last_thought = ""

    def add(self, document: dict[str, Any] | None, folder: str, depth: int) -> None:
        builder, borrowed, start = self._builder, self._builder.borrowed, len(self._builder.trace.events)
        totals = None
        while document:
            self._add_document(document, folder, depth)
            totals = _totals(document) or totals
            document, folder = self._open(document.get("continued_trajectory_ref"), folder)
            builder.borrowed = True
        builder.borrowed = borrowed
        if not depth and not any(event.usage for event in builder.trace.events[start:]):
            builder.trace.usage = totals

    def _add_document(self, document: dict[str, Any], folder: str, depth: int) -> None:
        builder = self._builder
        steps = as_list(document.get("steps"))
        embedded = {
            _child_name(child) or str(n): child for n, child in enumerate(dicts(document.get("subagent_trajectories")))
        }
        native = any(step.get("tool_calls") for step in dicts(steps))
        for step in steps:
            builder.next_turn()
            if first(step, "source") not in ("system", "user", "agent"):
                builder.not_understood(step)
            elif step.get("is_copied_context"):
                builder.skip("context copied from an earlier trajectory")
                if not builder.trace.events and step["source"] == "user":
                    builder.trace.task = builder.trace.task or next(iter(strings_of(step.get("message"))), "")
            else:
                builder.read()
                self._add_step(step, native)
                for result in dicts(dig(step, "observation", "results")):
                    for link in dicts(result.get("subagent_trajectory_ref")):
                        name = _child_name(link)
                        child = embedded.pop(name, None)
                        found = (child, folder) if child else self._open(link.get("trajectory_path"), folder)
                        self._add_child(name, *found, depth, borrowed=child is None)
        for name, child in embedded.items():
            self._add_child(name, child, folder, depth, borrowed=False)

    def _open(self, reference: Any, folder: str) -> tuple[dict[str, Any] | None, str]:
        path = posixpath.normpath(posixpath.join(folder, as_str(reference)))
        if not as_str(reference) or path in self._opened:
            return None, folder
        self._opened.add(path)
        # An absolute path is from the machine that made the run, and a trace may not lead us out of its folder.
        if path.startswith(("/", "..")):
            path = posixpath.basename(path)
        document = self._origin.json(path)
        if document is None and self._origin.name.endswith(FIRST_FILE):
            # Files that are gathered in one folder get their trial's name as a prefix.
            renamed = self._origin.name.removesuffix(FIRST_FILE) + path
            if renamed != self._origin.name and (document := self._origin.json(renamed)):
                path = renamed
        if not sniff(document):
            self._builder.warn(f"the run goes on in {path}, which is missing or unreadable")
            return None, folder
        self._origin.claim(path)
        return document, posixpath.dirname(path)

    def _add_child(self, name: str, child: dict[str, Any] | None, folder: str, depth: int, *, borrowed: bool) -> None:
        builder = self._builder
        if child is None:
            return
        if depth >= DEEPEST_CHILD:
            builder.not_understood(child)
            return
        before = builder.thread, builder.borrowed
        builder.thread = name if name and name not in self._threads else f"{name or 'child'}#{len(self._threads) + 1}"
        builder.borrowed = builder.borrowed or borrowed
        self._threads.add(builder.thread)
        self.add(child, folder, depth + 1)
        builder.thread, builder.borrowed = before

    def _add_step(self, step: dict[str, Any], native: bool) -> None:
        builder, events, thread = self._builder, self._builder.trace.events, self._builder.thread
        if thread is None and dig(step, "extra", "is_sidechain") is True:
            builder.thread = "sidechain"
            builder.next_turn()
        start, details = len(events), Details(time=epoch(step.get("timestamp")))
        results = [r for r in dicts(dig(step, "observation", "results")) if set(r) != {"subagent_trajectory_ref"}]
        if step["source"] == "agent":
            self._add_reply(step, results, native, details)
        else:
            self._add_prompt(step, results, details)
        if usage := usage_of(step.get("metrics")):
            if len(events) == start and (usage.input_tokens or usage.output_tokens):
                builder.text("agent", "", **details)
            if len(events) > start:
                events[start].usage = usage
        builder.thread = thread

    def _add_prompt(self, step: dict[str, Any], results: list[dict[str, Any]], details: Details) -> None:
        builder = self._builder
        if dig(step, "extra", "context_management"):
            details["marker"] = "compaction"
        injected = builder.trace.events and builder.trace.events[-1].thread == builder.thread
        if step["source"] == "user":
            add_content(builder, "user", step.get("message"), **details)
        else:
            opening = not injected or builder.trace.events[-1].role == "system"
            add_content(builder, "system" if opening else "harness", step.get("message"), **details)
        for result in results:
            if result.get("source_call_id"):
                add_result(builder, result.get("content"), call_id=result["source_call_id"], **details)
            else:
                add_content(builder, "harness", result.get("content"), **details)

    def _add_reply(self, step: dict[str, Any], results: list[dict[str, Any]], native: bool, details: Details) -> None:
        builder, start = self._builder, len(self._builder.trace.events)
        builder.trace.model = builder.trace.model or as_str(step.get("model_name")) or None
        calls, message = dicts(step.get("tool_calls")), step.get("message")
        # Converters split one reply into several steps, and copy its reasoning to each.
        if (thought := as_str(step.get("reasoning_content"))).strip() and not (
            thought == self._last_thought and not step.get("metrics")
        ):
            builder.reasoning(thought, **details)
        self._last_thought = thought
        is_caption = any(message == f"Executed {c.get('function_name')} {c.get('tool_call_id')}" for c in calls[:1])
        if not is_caption and (calls or not add_terminus_reply(builder, as_str(message), details)):
            add_content(builder, "agent", message, embedded=not calls and (not native or bool(results)), **details)
        if calls:
            for event in builder.trace.events[start:]:
                event.marker = None  # call-like text beside structured calls is those same calls
        for call in calls:
            add_call(builder, call.get("function_name"), call.get("arguments"), call.get("tool_call_id"), **details)
        made = [event for event in builder.trace.events[start:] if event.kind == "call"]
        for result in results:
            event = _add_observation(builder, result, as_dict(step.get("extra")), bool(made), details)
            if len(results) == 1 and not result.get("source_call_id"):
                # One capture of the terminal answers everything that was typed.
                builder.answer(event, [call for call in made if call.tool_kind != "submit"] or made)


def _add_observation(
    builder: TraceBuilder, result: dict[str, Any], extra: dict[str, Any], called: bool, details: Details
) -> Event:
    content, call_id = result.get("content"), result.get("source_call_id")
    if not called and not call_id and PARSE_COMPLAINT.search(as_str(content)[:100]):
        return builder.text("harness", as_str(content), time=details.get("time"), marker="format_error")
    extra = {**extra, **as_dict(result.get("extra"))}
    status, exit_code = flagged(first(extra, "tool_result_is_error", "is_error")), as_int(extra.get("exit_code"))
    return add_result(builder, content, call_id=call_id, status=status, exit_code=exit_code, **details)


def _child_name(record: dict[str, Any]) -> str:
    return as_id(first(record, "trajectory_id", "session_id")) or ""


def _totals(document: dict[str, Any]) -> Usage | None:
    metrics = as_dict(document.get("final_metrics"))
    return usage_of({key.removeprefix("total_"): value for key, value in metrics.items()})


def _add_verdict(trace: Trace, origin: Origin) -> None:
    """A Harbor trial keeps `agent/`, `verifier/` and `result.json` side by side."""
    trial = as_dict(origin.json("../result.json"))
    rewards = as_dict(dig(trial, "verifier_result", "rewards") or origin.json("../verifier/reward.json"))
    written = (origin.text("../verifier/reward.txt") or "").strip()
    trace.outcome = agreed([written]) or verdict_of(rewards.items()) or agreed(rewards.values())
    trace.task_id = as_str(trial.get("task_name")) or None
    if failure := as_str(dig(trial, "exception_info", "exception_type")):
        trace.ending, trace.stopped_by = failure, "limit" if "Timeout" in failure else "error"
    if log := origin.text("../verifier/test-stdout.txt"):
        trace.reference = Reference(test_log=log)
