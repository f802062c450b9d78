"""Finds the runs in what people keep of a model API: message lists, graded episodes and logs of requests.

OpenAI chat, Responses and Anthropic logs come in the same containers and differ only in their messages.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tracedig.formats.builder import TraceBuilder
from tracedig.formats.content import strings_of
from tracedig.formats.messages import CONTENT_KEYS, add_messages, is_message, role_of
from tracedig.formats.streams import assembled, is_stream
from tracedig.formats.text_calls import react_messages
from tracedig.formats.values import (
    as_dict,
    as_id,
    as_int,
    as_list,
    as_str,
    as_text,
    decoded,
    dicts,
    dig,
    epoch,
    first,
    outcome_of,
    usage_of,
)
from tracedig.trace import StoppedBy, Trace

SNIFFED = 20
LIST_KEYS: tuple[str, ...] = (
    "messages",
    "traj",
    "trajectory",
    "conversations",
    "conversation",
    "history",
    "transcript",
    "items",
)
LIST_KEYS += ("contents", "chat_history", "message_history")
REQUEST_KEYS = ("request", "responses_create_params", "body", "kwargs")
OUTCOME_KEYS = ("reward", "resolved", "success", "passed", "is_correct", "correct", "outcome")
STOPPED_BY: dict[str, StoppedBy] = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "completed", "refusal"), "agent"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"), "limit"),
    **dict.fromkeys(("failed", "error", "content_filter"), "error"),
}


@dataclass
class Exchange:
    """A list of messages, with the reply to it if the record has one."""

    sent: list[Any]
    reply: list[Any] = field(default_factory=list)
    record: dict[str, Any] = field(default_factory=dict)
    request: dict[str, Any] = field(default_factory=dict)
    response: dict[str, Any] = field(default_factory=dict)

    @property
    def is_logged(self) -> bool:
        """Whether this may be one request of many. A graded episode is a whole run."""
        answered = bool(self.reply) or self.response is not self.record
        return bool(self.record) and answered and first(self.record, *OUTCOME_KEYS) is None


@dataclass
class Run:
    messages: list[Any] = field(default_factory=list)
    exchanges: list[tuple[int, Exchange]] = field(default_factory=list)  # each with the position of its reply
    repeated: int = 0
    strays: list[Any] = field(default_factory=list)


def opening_exchanges(value: Any) -> list[Exchange]:
    """Enough of a value to tell whose it is; nothing unless it is one run or a log of requests."""
    if not isinstance(value, list) or _is_conversation(value):
        return [exchange] if (exchange := _exchange(value)) else []
    exchanges = [exchange for record in value[:SNIFFED] if (exchange := _exchange(record))]
    found = [exchange for exchange in exchanges if exchange.is_logged]
    return found if 2 * len(found) >= len(exchanges) else []


def read_runs(value: Any, format_name: str) -> Iterator[Trace]:
    for run in _runs(value if isinstance(value, list) and not _is_conversation(value) else [value]):
        yield _trace(run, format_name)


def _is_conversation(value: Any) -> bool:
    head = as_list(value)[:SNIFFED]
    return is_stream(head) or (bool(head) and 3 * sum(map(is_message, head)) >= len(head))


def _messages(value: Any) -> list[Any]:
    value = decoded(value)
    if isinstance(value, str):
        return react_messages(value)
    if not _is_conversation(value):
        return []
    return assembled(value) if is_stream(value) else list(value)


def _exchange(record: Any) -> Exchange | None:
    if not isinstance(record, dict):
        messages = _messages(record)
        return Exchange(messages) if messages else None
    if is_message(record):
        return None
    response = _response(record)
    reply = _reply(response)
    wrapped = [as_dict(decoded(record.get(key))) for key in REQUEST_KEYS]
    for request in (record, *wrapped, as_dict(decoded(wrapped[0].get("body")))):
        for key in (*LIST_KEYS, "input", "prompt", "text"):
            if sent := _messages(request.get(key)):
                return Exchange(sent, reply or _plain_reply(record, sent), record, request, response)
        if reply and (prompt := as_str(request.get("input"))):
            return Exchange([{"role": "user", "content": prompt}], reply, record, request, response)
    return Exchange([], reply, record, {}, response) if reply else None


def _response(record: dict[str, Any]) -> dict[str, Any]:
    response = record.get("response")
    body = as_dict(response).get("body", response)
    if streamed := assembled(body):
        return as_dict(streamed[0])
    return as_dict(decoded(body)) or record


def _reply(response: dict[str, Any]) -> list[Any]:
    if message := dig(response, "choices", 0, "message"):
        return [message]
    if is_message(message := dig(response, "candidates", 0, "content")):
        return [message]
    if response.get("type") == "message" and is_message(response):
        return [{key: value for key, value in response.items() if key != "usage"}]
    output = first(response, "output", "completion")
    return _messages(output) if isinstance(output, list) else []


def _plain_reply(record: dict[str, Any], sent: list[Any]) -> list[Any]:
    """A reply that is stored as text or as a bare message. One in an unknown shape is kept, to be counted as such."""
    given = first(record, "response", "completion")
    body = as_dict(given).get("body", given)
    if not body or dig(body, "error") or dig(body, "output") == [] or body in (sent[-1], dig(sent, -1, "content")):
        return []
    return [{"role": "assistant", "content": body} if isinstance(body, str) else body]


def _runs(records: list[Any]) -> list[Run]:
    """Join each request to the run that it continues."""
    runs: list[Run] = []
    by_history: defaultdict[int, list[Run]] = defaultdict(list)
    by_response: dict[str, Run] = {}
    strays = []
    for record in records:
        if (exchange := _exchange(record)) is None:
            strays.append(record)
            continue
        prints = _fingerprints(exchange.sent + exchange.reply) if exchange.is_logged else []
        previous = as_str(first(exchange.request | exchange.response, "previous_response_id"))
        run, known = by_response.pop(previous, None), 0
        if run is None:
            known = next(
                (n for n in range(min(len(prints), len(exchange.sent)), 0, -1) if by_history.get(prints[n - 1])), 0
            )
            run = by_history[prints[known - 1]].pop() if known else Run()
        if not run.exchanges:
            runs.append(run)
        run.repeated += known
        run.messages += exchange.sent[known:]
        run.exchanges.append((len(run.messages), exchange))
        run.messages += exchange.reply
        if prints:
            by_history[prints[-1]].append(run)
        if response_id := as_str(exchange.response.get("id")):
            by_response[response_id] = run
    if runs:
        runs[-1].strays = strays
    return runs


def _fingerprints(messages: list[Any]) -> list[int]:
    """A hash of each prefix, blind to what clients change when they resend it: layout, reasoning, old output."""
    prints, running = [], 0
    for message in messages:
        fields = as_dict(message)
        content = first(fields, *CONTENT_KEYS)
        parts = [fields, *dicts(fields.get("tool_calls")), *dicts(content)]
        ids = [
            first(p, "call_id", "tool_call_id", "tool_use_id") or (first(p, "name", "function") and p.get("id"))
            for p in parts
        ]
        texts = [as_str(content), *(as_str(block.get("text")) for block in dicts(content))]
        if fields.get("type") != "reasoning":
            identity = as_text([i for i in ids if i] or "".join(texts).strip())
            running = hash((running, role_of(message), identity))
        prints.append(running)
    return prints


def _trace(run: Run, format_name: str) -> Trace:
    builder = TraceBuilder(format_name)
    add_messages(builder, run.messages)
    _add_reply_facts(builder, run)
    if run.repeated:
        builder.skip("repeated history", run.repeated)
    for stray in run.strays:
        builder.not_understood(stray)
    _add_run_facts(builder, run.exchanges[-1][1])
    instructions = (first(exchange.request, "system", "instructions") for _, exchange in run.exchanges)
    builder.trace.policy = "\n".join(strings_of(next(filter(None, instructions), None))) or None
    return builder.finish()


def _add_reply_facts(builder: TraceBuilder, run: Run) -> None:
    events = builder.trace.events
    replies = [(position, exchange) for position, exchange in run.exchanges if exchange.reply]
    index = 0
    for position, exchange in replies:
        while index < len(events) - 1 and events[index].turn <= position:
            index += 1
        if events:
            response = exchange.response
            events[index].usage = usage_of(response.get("usage"), exchange.record.get("cost"))
            events[index].time = events[index].time or epoch(first(response, "created", "created_at"))
    if run.exchanges[-1][1].reply:
        # The log ends with the reply, so nothing could have answered its last calls.
        for index in range(len(events) - 1, -1, -1):
            if events[index].role != "agent":
                break
            builder.expect_no_result(index)


def _add_run_facts(builder: TraceBuilder, last: Exchange) -> None:
    trace, response = builder.trace, last.response
    facts = as_dict(last.record.get("metadata")) | last.record
    trace.task_id = as_id(first(facts, "task_id", "instance_id", "problem_id", "example_id"))
    trace.trial = as_int(first(facts, "trial", "epoch", "attempt", "rollout_index"))
    trace.outcome = next(filter(None, (outcome_of(facts.get(key)) for key in OUTCOME_KEYS)), None)
    trace.model = as_str(response.get("model") or last.request.get("model") or facts.get("model")) or None
    # Beside messages that were rewritten for a model without tools, the originals have the task without the examples.
    originals = (message for message in dicts(facts.get("raw_messages")) if role_of(message) == "user")
    trace.task = "\n".join(strings_of(dig(next(originals, None), "content")))
    if not last.reply:
        trace.usage = usage_of(facts.get("usage"), facts.get("cost"))
    reason = dig(response, "choices", 0, "finish_reason") or dig(response, "incomplete_details", "reason")
    trace.ending = as_str(reason or first(response, "stop_reason", "status")) or None
    if response is not last.record and (error := response.get("error")):
        trace.ending = "error"
        builder.text("harness", as_str(dig(error, "message")) or as_text(error), marker="api_error")
    trace.stopped_by = STOPPED_BY.get(trace.ending or "")
