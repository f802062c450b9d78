"""What an Inspect sample's `events` add to its `messages`: times, usage and the work of child agents."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import Any

from tracedig.formats.spans.merge import replies_of
from tracedig.formats.spans.tree import Span
from tracedig.formats.values import as_dict, as_float, as_id, as_int, as_list, as_str, as_text, dicts, dig, epoch, first
from tracedig.trace import Usage

CHILD_SPANS = ("tool", "handoff", "subtask")
GRADER_SPANS = ("scorer", "scorers")
GRADER = ""  # stands where a thread's name would


class Timeline:
    def __init__(self, sample: dict[str, Any], messages: list[Any]) -> None:
        self.untold: list[Span] = []  # model calls and tool runs that `messages` leaves out
        self.others = 0
        self._pool = as_list(dig(sample, "events_data", "messages") or sample.get("message_pool"))
        self._told = {_identity(message) for message in dicts(messages)}
        self._told |= {("tool", as_id(call.get("id"))) for m in dicts(messages) for call in dicts(m.get("tool_calls"))}
        self._facts: defaultdict[tuple[str, str | None], deque[tuple[float | None, Usage | None]]] = defaultdict(deque)
        for event, thread in _placed(as_list(sample.get("events") or dig(sample, "transcript", "events"))):
            if thread == GRADER or event.get("event") not in ("model", "tool"):
                self.others += 1
            else:
                self._note(event, thread, whole_run=not messages)

    def of(self, message: dict[str, Any]) -> tuple[float | None, Usage | None]:
        """When a message was made and what it cost. Ask in the order of the messages, as old ones have no ids."""
        facts = self._facts.get(_identity(message))
        return facts.popleft() if facts else (None, None)

    def _note(self, event: dict[str, Any], thread: str | None, *, whole_run: bool) -> None:
        is_model = event["event"] == "model"
        reply = as_dict(dig(event, "output", "choices", 0, "message"))
        identity = ("assistant", as_id(reply.get("id"))) if is_model else ("tool", as_id(event.get("id")))
        start, end = epoch(event.get("timestamp")), epoch(event.get("completed"))
        usage = usage_in(dig(event, "output", "usage"))
        if not whole_run and (thread is None or (identity[1] and identity in self._told)):
            self._facts[identity].append((end or start, usage))
            self.others += 1
            return
        error = as_text(first(event.get("error"), "message") or event.get("error")) or None
        span = Span(None, None, "model" if is_model else "tool", as_str(event.get("function")), start, end, error=error)
        span.thread, span.usage = thread, usage
        if is_model:
            span.input, span.replies = event.get("input") or self._from_pool(event), replies_of(reply)
        else:
            span.call_id, span.input, span.output = identity[1], event.get("arguments"), event.get("result")
        self.untold.append(span)

    def _from_pool(self, event: dict[str, Any]) -> list[Any]:
        ranges = [(as_int(dig(pair, 0)) or 0, as_int(dig(pair, 1)) or 0) for pair in as_list(event.get("input_refs"))]
        return [message for start, end in ranges for message in self._pool[start:end]]


def usage_in(counts: Any) -> Usage | None:
    """Inspect counts cached input apart from the rest."""
    given, output, read, written, total = (
        as_int(first(counts, name)) or 0
        for name in (
            "input_tokens",
            "output_tokens",
            "input_tokens_cache_read",
            "input_tokens_cache_write",
            "total_tokens",
        )
    )
    # Older versions left the cache inside the input count of some providers, which the total shows.
    included = given + output == total and given >= read + written
    whole = given if included else given + read + written
    return Usage(whole, output, read, as_float(first(counts, "total_cost"))) if whole or output else None


def _identity(message: dict[str, Any]) -> tuple[str, str | None]:
    role = as_str(message.get("role"))
    return role, as_id(message.get("tool_call_id" if role == "tool" else "id"))


def _placed(events: list[Any]) -> Iterator[tuple[dict[str, Any], str | None]]:
    """Each event with its thread. Old logs nest a child's events in its tool event, and new ones link spans."""
    inside: dict[str, str | None] = {}
    around: dict[str, str | None] = {}
    children: Counter[str] = Counter()

    def child_of(thread: str | None, name: Any) -> str:
        children[as_str(name)] += 1
        return GRADER if thread == GRADER else f"{as_str(name) or 'child'}#{children[as_str(name)]}"

    grading = False
    pending: list[tuple[Any, str | None]] = [(event, None) for event in reversed(events)]
    while pending:
        record, thread = pending.pop()
        event = as_dict(record)
        kind, span_type = event.get("event"), event.get("type")
        if kind == "step" and span_type == "scorer":
            grading = event.get("action") == "begin"
        if kind == "span_begin":
            thread = around[as_str(event.get("id"))] = inside.get(as_str(event.get("parent_id")))
            child = child_of(thread, event.get("name")) if span_type in CHILD_SPANS else thread
            inside[as_str(event.get("id"))] = GRADER if span_type in GRADER_SPANS else child
        else:
            # A tool's own event lies inside its span, but belongs to the caller.
            thread = (around if kind == "tool" else inside).get(as_str(event.get("span_id")), thread)
        yield event, GRADER if grading else thread
        if nested := dicts(event.get("events")):
            child = child_of(thread, first(event, "function", "name"))
            pending += [(inner, child) for inner in reversed(nested)]
