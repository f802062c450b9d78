"""OpenHands V0 events: actions, and observations that name the action that caused them."""

import re
from typing import Any

from tracedig.formats.builder import Details, TraceBuilder
from tracedig.formats.content import add_call, add_result, add_text, flagged
from tracedig.formats.values import as_dict, as_id, as_int, as_str, as_text, dicts, dig, epoch, first, usage_of
from tracedig.trace import StoppedBy, ToolKind

# None leaves the kind to the call's name and arguments.
TOOL_ACTIONS: dict[str, ToolKind | None] = {
    **dict.fromkeys(("run", "run_ipython", "call_tool_mcp")),
    **dict.fromkeys(("write", "edit"), "edit"),
    **dict.fromkeys(("browse", "browse_interactive"), "browse"),
    **dict.fromkeys(("task_tracking", "add_task", "modify_task"), "plan"),
    **dict.fromkeys(("finish", "reject"), "submit"),
    "read": "read",
    "delegate": "delegate",
    "think": "think",
}
BOOKKEEPING = ("null", "recall", "change_agent_state", "condensation_request")
STOPS: dict[str, StoppedBy] = {"finished": "agent", "rejected": "agent", "stopped": "user", "error": "error"}
LIMIT = re.compile(r"max(?:imum)?[ _]?(?:iteration|budget)|stuck", re.IGNORECASE)
BAD_REPLY = re.compile(r"parameter|argument|function|pars(?:e|ing)|tool", re.IGNORECASE)


def is_event(record: Any) -> bool:
    if not isinstance(record, dict) or not ("source" in record or "message" in record):
        return False
    is_action = isinstance(record.get("action"), str) and isinstance(record.get("args"), dict)
    return is_action or (isinstance(record.get("observation"), str) and ("extras" in record or "cause" in record))


def stopped_by(state: str, reason: str) -> StoppedBy | None:
    return "limit" if LIMIT.search(f"{state} {reason[:500]}") else STOPS.get(state)


class Events:
    def __init__(self, builder: TraceBuilder) -> None:
        self._builder = builder
        self._call_ids: dict[str | None, str | None] = {}
        self._responses: set[str] = set()
        self._open_response: str | None = None
        self._parents: list[str | None] = []

    def add(self, event: dict[str, Any]) -> None:
        builder, details = self._builder, Details(time=epoch(event.get("timestamp")))
        action, observation = as_str(event.get("action")), as_str(event.get("observation"))
        if observation == "agent_state_changed":
            state, reason = as_str(dig(event, "extras", "agent_state")), as_str(dig(event, "extras", "reason"))
            builder.trace.ending, builder.trace.stopped_by = state or None, stopped_by(state, reason)
        elif action in BOOKKEEPING or observation == "null":
            builder.skip("bookkeeping")
            return
        elif action in TOOL_ACTIONS or (action and event.get("tool_call_metadata")):
            self._add_call(event, action, details)
        elif action in ("message", "system", "condensation"):
            self._add_message(event, action, details)
        elif observation:
            self._add_observation(event, observation, details)
        else:
            builder.not_understood(event)
            return
        builder.read()

    def _next_turn(self, response: str | None = None) -> None:
        if response is None or response != self._open_response:
            self._builder.next_turn()
        self._open_response = response

    def _add_message(self, event: dict[str, Any], action: str, details: Details) -> None:
        builder = self._builder
        self._next_turn()
        text = as_text(first(event.get("args"), "content", "summary"))
        if action == "condensation":
            builder.text("harness", text, time=details.get("time"), marker="compaction")
        elif action == "system":
            builder.text("system", text, **details)
        elif event.get("source") == "agent":
            add_text(builder, "agent", text, embedded=False, **details)
        else:
            builder.text("harness" if event.get("source") == "environment" else "user", text, **details)

    def _add_call(self, event: dict[str, Any], action: str, details: Details) -> None:
        builder, start = self._builder, len(self._builder.trace.events)
        metadata, args = as_dict(event.get("tool_call_metadata")), as_dict(event.get("args"))
        response = as_dict(metadata.get("model_response"))
        response_id = as_id(response.get("id"))
        self._next_turn(response_id)
        for text in dict.fromkeys(filter(None, (as_str(args.get("thought")), as_str(args.get("final_thought"))))):
            builder.text("agent", text, **details)
        call_id = self._call_ids[as_id(event.get("id"))] = as_id(metadata.get("tool_call_id") or event.get("id"))
        listed = dicts(dig(response, "choices", 0, "message", "tool_calls"))
        written = next((dig(call, "function", "arguments") for call in listed if call.get("id") == call_id), None)
        arguments = written or {key: value for key, value in args.items() if key != "thought"}
        kind = TOOL_ACTIONS.get(action)
        name = metadata.get("function_name") or action
        call = add_call(builder, name, arguments, call_id, answered=kind != "submit", **details)
        call.tool_kind = None if metadata and kind in ("read", "edit") else kind
        call.role = "user" if event.get("source") == "user" else "agent"
        if action in ("run", "run_ipython"):
            call.command = as_str(first(args, "command", "code")) or None
        if response_id not in self._responses:
            self._responses.add(response_id or "")
            builder.trace.events[start].usage = usage_of(response.get("usage"))
            builder.trace.model = builder.trace.model or as_str(response.get("model")) or None
        if kind == "submit" and builder.thread is None:
            builder.trace.ending, builder.trace.stopped_by = action, "agent"
        elif kind == "delegate":
            self._parents.append(builder.thread)
            builder.thread = f"{as_str(args.get('agent')) or 'delegate'}#{event.get('id', start)}"

    def _add_observation(self, event: dict[str, Any], observation: str, details: Details) -> None:
        builder, extras = self._builder, as_dict(event.get("extras"))
        if observation == "delegate" and self._parents:
            builder.thread = self._parents.pop()
        text = as_text(event.get("content") or first(extras, "formatted_output_and_error", "outputs") or "")
        cause = as_id(event.get("cause"))
        call_id = self._call_ids.get(cause) if cause else as_id(dig(event, "tool_call_metadata", "tool_call_id"))
        last = builder.trace.events[-1] if builder.trace.events else None
        follows_call = last is not None and last.kind == "call"
        self._next_turn()
        if observation in ("recall", "condense"):
            builder.text("harness", text, **details).marker = "compaction" if observation == "condense" else None
        elif observation == "error" and not call_id and not follows_call:
            marker = builder.text("harness", text, **details)
            marker.marker = "format_error" if BAD_REPLY.search(text[:200]) else "api_error"
        else:
            code = as_int(
                first(extras.get("metadata"), "exit_code") if "metadata" in extras else extras.get("exit_code")
            )
            failed = (
                observation in ("error", "user_rejected") or extras.get("error") is True or text.startswith("ERROR:")
            )
            details["marker"] = "denied" if observation == "user_rejected" else None
            exit_code = None if code == -1 else code  # the command was still running
            add_result(builder, text, call_id=call_id, status=flagged(failed), exit_code=exit_code, **details)
