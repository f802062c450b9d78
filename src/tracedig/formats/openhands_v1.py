"""OpenHands V1 (the agent SDK): events that are typed by `kind`, and the conversation's state."""

from typing import Any

from tracedig.formats.builder import Details, TraceBuilder
from tracedig.formats.content import add_call, add_content, add_result, flagged, strings_of
from tracedig.formats.openhands_v0 import stopped_by
from tracedig.formats.usage import total_usage
from tracedig.formats.values import as_dict, as_id, as_int, as_str, as_text, dicts, dig, epoch, first, usage_of
from tracedig.trace import Event, Marker

PROMPTS = ("SystemPromptEvent", "SystemPromptUpdateEvent")
ANSWERS = ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation")
NOTICES: dict[str, Marker] = {
    "Condensation": "compaction",
    "CondensationSummaryEvent": "compaction",
    "ConversationErrorEvent": "api_error",
    "PauseEvent": "interrupted",
    "InterruptEvent": "interrupted",
}
BOOKKEEPING = (
    "CondensationRequest",
    "TokenEvent",
    "LLMCompletionLogEvent",
    "StreamingDeltaEvent",
    "HookExecutionEvent",
)
KINDS = frozenset(["ActionEvent", "MessageEvent", "ACPToolCallEvent", "ConversationStateUpdateEvent"]).union(
    PROMPTS, ANSWERS, NOTICES, BOOKKEEPING
)


def is_event(record: Any) -> bool:
    return as_str(first(record, "kind")) in KINDS


def is_state(record: Any) -> bool:
    return isinstance(first(record, "agent"), dict) and first(record, "execution_status", "agent_status") is not None


class Events:
    def __init__(self, builder: TraceBuilder) -> None:
        self._builder = builder
        self._open_response: str | None = None
        self._reply_starts: dict[str, int] = {}
        self._stats: Any = None
        self._external_calls: dict[str | None, Event] = {}
        self._external_results: set[str | None] = set()
        self._failure = ""

    def add(self, event: dict[str, Any]) -> None:
        builder, kind, details = self._builder, event["kind"], Details(time=epoch(event.get("timestamp")))
        if kind in BOOKKEEPING:
            builder.skip("bookkeeping")
            return
        builder.read()
        if kind == "ConversationStateUpdateEvent":
            key, value = as_str(event.get("key")), event.get("value")
            self.add_state(as_dict(value) if key == "full_state" else {key: value})
            return
        response = as_id(event.get("llm_response_id"))
        if response is None or response != self._open_response:
            builder.next_turn()
        self._open_response = response
        if response:
            self._reply_starts.setdefault(response, len(builder.trace.events))
        if kind == "ActionEvent":
            self._add_action(event, details)
        elif kind in ANSWERS:
            self._add_answer(event, details)
        elif kind == "MessageEvent":
            self._add_message(event, details)
        elif kind == "ACPToolCallEvent":
            self._add_external_call(event, details)
        elif kind in PROMPTS:
            add_content(builder, "system", [event.get("system_prompt"), event.get("dynamic_context")], **details)
        else:
            builder.text("harness", as_str(first(event, "summary", "detail", "code")), **details).marker = NOTICES[kind]
            if kind == "ConversationErrorEvent":
                self._failure = as_str(event.get("code"))
                self.add_state({"execution_status": "error"})

    def add_state(self, state: dict[str, Any]) -> None:
        trace = self._builder.trace
        if status := as_str(first(state, "execution_status", "agent_status")):
            trace.ending = status
            trace.stopped_by = "user" if status == "paused" else stopped_by(status, self._failure)
        trace.model = as_str(dig(state, "agent", "llm", "model")) or trace.model
        self._stats = state.get("stats") or self._stats

    def add_usage(self) -> None:
        """Usage is kept in the state, in total and by response."""
        trace = self._builder.trace
        totals = []
        for metrics in as_dict(first(self._stats, "usage_to_metrics", "service_to_metrics")).values():
            trace.model = trace.model or as_str(first(metrics, "model_name")) or None
            totals.append(usage_of(first(metrics, "accumulated_token_usage"), first(metrics, "accumulated_cost")))
            for counted in dicts(first(metrics, "token_usages")):
                index = self._reply_starts.get(as_str(counted.get("response_id")), len(trace.events))
                if index < len(trace.events):
                    trace.events[index].usage = usage_of(counted)
        trace.usage = total_usage(totals)

    def _add_action(self, event: dict[str, Any], details: Details) -> None:
        builder = self._builder
        start = len(builder.trace.events)
        add_content(builder, "agent", event.get("thought"), embedded=False, **details)
        thought = as_str(event.get("reasoning_content")).strip()
        if thought and not any(added.kind == "reasoning" for added in builder.trace.events[start:]):
            builder.reasoning(thought, **details)
        parsed = {key: value for key, value in as_dict(event.get("action")).items() if key != "kind"}
        written = dig(event, "tool_call", "arguments") or dig(event, "tool_call", "function", "arguments")
        name = event.get("tool_name")
        add_call(builder, name, written or parsed, event.get("tool_call_id"), answered=name != "finish", **details)

    def _add_answer(self, event: dict[str, Any], details: Details) -> None:
        observation = as_dict(event.get("observation"))
        content = first(observation, "content", "output") if observation else first(event, "error", "rejection_reason")
        code = as_int(observation.get("exit_code"))
        code = as_int(dig(observation, "metadata", "exit_code")) if code is None else code
        failed = event["kind"] != "ObservationEvent" or bool(first(observation, "is_error", "error"))
        details["marker"] = "denied" if event["kind"] == "UserRejectObservation" else None
        add_result(
            self._builder,
            observation if content is None else content,
            call_id=event.get("tool_call_id"),
            tool=event.get("tool_name"),
            status=flagged(failed),
            exit_code=None if code == -1 else code,
            **details,
        )

    def _add_message(self, event: dict[str, Any], details: Details) -> None:
        builder, message = self._builder, as_dict(event.get("llm_message"))
        if event.get("source") == "agent" and message.get("role") != "user":
            if thought := as_str(message.get("reasoning_content")).strip():
                builder.reasoning(thought, **details)
            add_content(builder, "agent", message.get("content"), embedded=False, **details)
        else:
            by_person = event.get("source", "user") == "user"
            add_content(builder, "user" if by_person else "harness", message.get("content"), embedded=False, **details)
        for text in strings_of(event.get("extended_content")):
            builder.text("harness", text, **details)

    def _add_external_call(self, event: dict[str, Any], details: Details) -> None:
        """Another agent's call is reported again each time that its status changes."""
        builder, call_id = self._builder, as_id(event.get("tool_call_id"))
        running, given = event.get("status") in ("pending", "in_progress"), event.get("raw_input")
        if call_id in self._external_results and call_id is not None and not running:
            return
        if call_id is None or call_id not in self._external_calls or call_id in self._external_results:
            self._external_results.discard(call_id)
            name = first(event, "tool_kind", "title")
            self._external_calls[call_id] = add_call(builder, name, given, call_id, **details)
        elif as_dict(given):  # the first report often comes before the input is complete
            call = self._external_calls[call_id]
            call.arguments, call.text = given, as_text(given)
        if not running:
            self._external_results.add(call_id)
            failed = event.get("is_error") is True or event.get("status") == "failed"
            output = first(event, "raw_output", "content")
            add_result(builder, output, call_id=call_id, status=flagged(failed), **details)
