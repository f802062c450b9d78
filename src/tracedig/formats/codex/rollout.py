"""Adds one Codex rollout, enveloped or flat, to a trace."""

from collections.abc import Callable
from typing import Any

from tracedig.formats.builder import Details, TraceBuilder
from tracedig.formats.codex.progress import add_progress_item
from tracedig.formats.codex.tools import Outputs
from tracedig.formats.content import add_content
from tracedig.formats.items import add_item, is_call, is_item, is_output
from tracedig.formats.messages import role_of
from tracedig.formats.values import as_dict, as_str, decoded, dig, epoch, first, usage_of
from tracedig.trace import Event, Role, Usage

INJECTED = (
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_shell_command>",
    "<user_action>",
    "<skill>",
    "<permissions",
    "Warning: apply_patch was requested",
)
BOOKKEEPING = ("world_state", "inter_agent_communication_metadata", "ghost_snapshot", "state", "token_usage_record")
LONGEST_SPAWN_REPLY = 500
MIRRORED_MESSAGES = ("user_message", "agent_message", "agent_reasoning", "item_completed")


def unpack(record: Any) -> tuple[str, dict[str, Any]]:
    """A record's type and payload as the enveloped layout has them."""
    fields = as_dict(record)
    if isinstance(fields.get("payload"), dict):
        return as_str(fields.get("type")), fields["payload"]
    if fields.get("record_type"):
        return as_str(fields["record_type"]), fields
    if first(fields, "type", "role") is not None:
        return "response_item", fields
    return "session_meta" if "id" in fields and "timestamp" in fields else "", fields


def spawned_id(payload: dict[str, Any]) -> str:
    """The child agent that an event or a call's output announces."""
    reply = decoded(as_str(payload.get("output"))[:LONGEST_SPAWN_REPLY])
    return as_str(first(payload, "new_thread_id", "agent_thread_id") or dig(reply, "agent_id"))


def _role(message: dict[str, Any]) -> Role | None:
    """Developer messages and those of other agents reach the model through the harness."""
    role = "system" if message.get("type") == "agent_message" else role_of(message)
    return "harness" if role in ("system", "tool") else role


class Rollout:
    """`spawned` is called with the id of each child, at the point where the child begins."""

    def __init__(self, builder: TraceBuilder, records: list[Any], thread: str | None, spawned: Callable[[str], None]):
        self._builder, self._records, self._thread, self._spawned = builder, records, thread, spawned
        self._entries = [unpack(record) for record in records]
        self._has_items = any(kind == "response_item" for kind, _ in self._entries)
        mirrors: dict[str, dict[str, Any]] = {}
        for kind, payload in self._entries:
            mirror = as_dict(payload.get("item")) or payload
            if kind == "event_msg" and as_str(payload.get("type")).endswith(("_end", "_completed", "_response")):
                mirrors[as_str(first(mirror, "call_id", "id"))] = mirror
        self._outputs = Outputs(builder, mirrors)
        self._in_reply = False
        self._reply: Event | None = None
        self._total = Usage()

    def add(self) -> None:
        builder, own_start = self._builder, self._own_start()
        for position, (record, (kind, payload)) in enumerate(zip(self._records, self._entries, strict=True)):
            builder.thread, builder.borrowed = self._thread, self._thread is not None
            replayed, start = 0 < position < own_start, len(builder.trace.events)
            if kind == "event_msg" and payload.get("type") == "token_count":
                self._count_tokens(as_dict(payload.get("info")), replayed)
            elif replayed and (self._thread or kind != "response_item"):
                builder.skip("replay of the parent's history")
            else:
                self._add_record(record, kind, payload, Details(time=epoch(dig(record, "timestamp"))))
            if own_start and not replayed and not self._thread and not builder.trace.task:
                builder.trace.task = next((e.text for e in builder.trace.events[start:] if e.role == "user"), "")
        self._outputs.close()

    def _own_start(self) -> int:
        """Where a forked rollout stops replaying its parent. Ids sort by time, so its own turns have later ones."""
        own = [payload for kind, payload in self._entries[:5] if kind == "session_meta"]
        if len(own) < 2 or own[0].get("id") == own[1].get("id"):
            return 0
        starts = [index for index, (_, payload) in enumerate(self._entries) if payload.get("type") == "task_started"]
        later = (index for index in starts if as_str(self._entries[index][1].get("turn_id")) > as_str(own[0].get("id")))
        return next(later, starts[-1] if starts else 0)

    def _add_record(self, record: Any, kind: str, payload: dict[str, Any], details: Details) -> None:
        builder = self._builder
        inner = as_str(payload.get("type"))
        if kind in BOOKKEEPING or (kind == "response_item" and inner in BOOKKEEPING):
            builder.skip("bookkeeping")
        elif kind == "event_msg":
            self._add_event(inner, payload, details)
        elif kind in ("session_meta", "turn_context"):
            builder.read()
            if self._thread is None:
                instructions = dig(payload, "base_instructions", "text") or payload.get("instructions")
                builder.trace.policy = builder.trace.policy or as_str(instructions) or None
                builder.trace.model = as_str(payload.get("model")) or builder.trace.model
        elif kind == "compacted":
            builder.read()
            self._begin("harness")
            builder.text("harness", as_str(payload.get("message")), **details).marker = "compaction"
        elif kind == "response_item" and (is_item(payload) or ("content" in payload and _role(payload))):
            builder.read()
            self._add_item(payload, details)
        else:
            builder.not_understood(record)

    def _begin(self, role: Role) -> None:
        """The reasoning, text and calls of one reply are one turn."""
        if role != "agent" or not self._in_reply:
            self._builder.next_turn()
            self._reply = None if role == "agent" else self._reply
        self._in_reply = role == "agent"

    def _add_item(self, item: dict[str, Any], details: Details) -> None:
        builder, events = self._builder, self._builder.trace.events
        start = len(events)
        if is_output(item):
            self._begin("tool")
            self._outputs.add(item, **details)
            self._spawned(spawned_id(item))
            return
        if is_item(item):
            self._begin("agent")
            add_item(builder, item, **details)
            if is_call(item):
                self._outputs.expect(events[start])
        else:
            self._add_message(item, details)
        if self._in_reply and self._reply is None and len(events) > start:
            self._reply = events[start]
        if self._thread is None:
            builder.trace.ending = builder.trace.stopped_by = None

    def _add_message(self, item: dict[str, Any], details: Details) -> None:
        role = _role(item) or "harness"
        self._begin(role)
        content = item["content"]
        for block in content if isinstance(content, list) else [content]:
            text = as_str(block) or as_str(dig(block, "text"))
            if dig(block, "type") != "encrypted_content":
                injected = role == "user" and text.lstrip().startswith(INJECTED)
                add_content(self._builder, "harness" if injected else role, block, embedded=False, **details)

    def _add_event(self, kind: str, event: dict[str, Any], details: Details) -> None:
        builder, trace = self._builder, self._builder.trace
        if kind in ("turn_aborted", "error", "task_complete", "turn_complete"):
            builder.read()
            if not kind.endswith("complete"):
                self._begin("harness")
                notice = builder.text("harness", as_str(first(event, "message", "reason")), **details)
                notice.marker = "api_error" if kind == "error" else "interrupted"
            if self._thread is None and trace.ending != "error":
                trace.ending = kind
                trace.stopped_by = "error" if kind == "error" else "user" if kind == "turn_aborted" else "agent"
        elif kind in MIRRORED_MESSAGES and not self._has_items:
            if add_progress_item(builder, as_dict(event.get("item")) or event, **details):
                builder.read()
            else:
                builder.not_understood(event)
        else:
            builder.skip("event that mirrors an item or reports status")

    def _count_tokens(self, info: dict[str, Any], replayed: bool) -> None:
        """Totals are cumulative and snapshots repeat, so a request is what the total grew by."""
        before, total = self._total, usage_of(info.get("total_token_usage"))
        self._total = total or before
        if total is None or total == before or replayed or self._reply is None:
            self._builder.skip("token count that adds nothing")
            return
        self._builder.read()
        if total.input_tokens < before.input_tokens or before == Usage():
            before, total = Usage(), usage_of(info.get("last_token_usage")) or total
        spent = self._reply.usage = self._reply.usage or Usage()
        spent.input_tokens += total.input_tokens - before.input_tokens
        spent.output_tokens += max(total.output_tokens - before.output_tokens, 0)
        spent.cached_tokens += max(total.cached_tokens - before.cached_tokens, 0)
