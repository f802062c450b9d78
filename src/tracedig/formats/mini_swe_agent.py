"""mini-swe-agent: versions 1 and 2, with their `info` or as a bare list of messages."""

import re
from collections.abc import Iterator
from typing import Any

from tracedig.formats.builder import TraceBuilder
from tracedig.formats.content import strings_of
from tracedig.formats.messages import add_message
from tracedig.formats.origin import Origin
from tracedig.formats.shell import SUBMIT_MARKS
from tracedig.formats.swe_agent import issue_in, stopped_by
from tracedig.formats.values import as_dict, as_float, as_id, as_int, as_list, as_str, dicts, dig, epoch, usage_of
from tracedig.trace import Event, Trace, Usage

_OPENER = re.compile(r"```(?:bash|mswea_bash_command)[ \t\r]*+\n")
_CLOSER = "\n```"
_RETURN_CODE = re.compile(r"\s*(?:<exception>[^<]*+</exception>\s*)?<returncode>(-?\d{1,9})</returncode>\s*")
_PROBED_MESSAGES = 12

Fence = tuple[int, str, int]  # start, command, end


def sniff(value: Any) -> bool:
    if isinstance(value, dict):
        if not isinstance(value.get("messages"), list):
            return False
        if as_str(value.get("trajectory_format")).startswith("mini-swe") or dig(value, "info", "mini_version"):
            return True
        value = value["messages"]
    return any(map(_is_own_message, dicts(as_list(value)[:_PROBED_MESSAGES])))


def _is_own_message(message: dict[str, Any]) -> bool:
    role, text = message.get("role"), _text(message)
    if role == "assistant":
        return dig(message, "extra", "actions") is not None or "```mswea_bash_command" in text
    return role == "user" and text.startswith("<returncode>")


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    messages, info = as_list(value) or as_list(dig(value, "messages")), as_dict(dig(value, "info"))
    session = _Session()
    builder, trace = session.builder, session.builder.trace
    for message in messages:
        builder.next_turn()
        if session.add(as_dict(message)):
            builder.read()
        else:
            builder.not_understood(message)
    stem = origin.name.partition(".traj")[0]
    trace.task_id = as_id(dig(value, "instance_id")) or (stem if "__" in stem and stem != origin.name else None)
    trace.task = issue_in(trace.task)
    trace.model = as_str(dig(info, "config", "model", "model_name")) or None
    trace.ending = as_str(info.get("exit_status")) or trace.ending
    trace.stopped_by = stopped_by(trace.ending)
    # Outside SWE-bench the submission is whatever the last command printed, or nothing.
    submission = info.get("submission", session.submission)
    if isinstance(submission, str) and ("diff --git" in submission or "\n+++ " in submission or trace.task_id):
        trace.patch = submission
    builder.finish()
    if cost := as_float(dig(info, "model_stats", "instance_cost")):
        trace.usage = trace.usage or Usage()
        trace.usage.cost = cost
    yield trace


class _Session:
    def __init__(self) -> None:
        self.builder = TraceBuilder("mini_swe_agent")
        self.submission: str | None = None
        self._calls: list[Event] | None = None  # those of the last reply, until the next prompt

    def add(self, message: dict[str, Any]) -> bool:
        builder, role, extra = self.builder, message.get("role"), as_dict(message.get("extra"))
        start, text = len(builder.trace.events), _text(message)
        if role == "system":
            builder.text("system", text)
        elif role == "assistant" or message.get("object") == "response":
            self._add_reply(message, text, extra)
        elif role == "exit":
            builder.trace.ending = as_str(extra.get("exit_status")) or None
            self.submission = as_str(extra.get("submission"))
            builder.text("harness", text)
        elif role in ("user", "tool") or "returncode" in extra:
            self._add_prompt(message, text, extra)
        elif not add_message(builder, message, embedded=False):
            return False
        time = epoch(extra.get("timestamp") or message.get("timestamp") or dig(extra, "response", "created"))
        for event in builder.trace.events[start:]:
            event.time = time
        if (usage := dig(extra, "response", "usage") or message.get("usage")) and len(builder.trace.events) > start:
            builder.trace.events[start].usage = usage_of(usage, extra.get("cost"))
        return True

    def _add_reply(self, message: dict[str, Any], text: str, extra: dict[str, Any]) -> None:
        builder, fences = self.builder, _fences(text)
        if thought := as_str(message.get("reasoning_content")).strip():
            builder.reasoning(thought)
        listed = extra.get("actions")
        if listed is None and message.get("tool_calls"):
            add_message(builder, message | {"reasoning_content": None}, embedded=False)
            self._calls = builder.trace.events[-1:]
            return
        actions = [{"command": fences[0][1]}] if listed is None and len(fences) == 1 else dicts(listed)
        commands = [as_str(action.get("command")) for action in actions]
        written = next((fence for fence in fences if [fence[1]] == commands), None)
        before, after = (text[: written[0]], text[written[2] :]) if written else (text, "")
        if before.strip() or not actions:
            builder.text("agent", before.strip())
        self._calls = [
            builder.call(
                "bash", {"command": command}, call_id=as_id(action.get("tool_call_id")), text=command, command=command
            )
            for action, command in zip(actions, commands, strict=True)
        ]
        if after.strip():
            builder.text("agent", after.strip())

    def _add_prompt(self, message: dict[str, Any], text: str, extra: dict[str, Any]) -> None:
        builder, calls, header = self.builder, self._calls, _RETURN_CODE.match(text)
        interruption = as_str(extra.get("interrupt_type"))
        self._calls = None
        if interruption == "FormatError" or (
            calls == [] and not header and not extra and message.get("role") == "user"
        ):
            builder.text("harness", text, marker="format_error")
        elif interruption:
            builder.text("user", text, marker="interrupted")
        elif header or "returncode" in extra or message.get("role") == "tool":
            self._add_result(message, text, extra, header)
        elif calls and any(mark in (calls[-1].command or "") for mark in SUBMIT_MARKS):
            self.submission = builder.text("harness", text).text
        elif calls and "timed out" in text:
            builder.result(text, status="failed")
        elif calls and builder.trace.events[-1].turn == calls[-1].turn:
            builder.result(text)
        else:
            builder.text("user", text)
            builder.trace.task = builder.trace.task or text

    def _add_result(
        self, message: dict[str, Any], text: str, extra: dict[str, Any], header: re.Match[str] | None
    ) -> None:
        output = text
        if header:
            output = text[header.end() :]
            if output.startswith("<output>") and (end := output.rfind("</output>")) >= 0:
                output = output[len("<output>") : end].strip("\n")
        elif isinstance(extra.get("raw_output"), str):
            output = extra["raw_output"]
        trouble = as_str(extra.get("exception_info"))
        self.builder.result(
            output or trouble,
            call_id=as_id(message.get("tool_call_id") or message.get("call_id")),
            status="failed" if trouble else "unknown",
            exit_code=as_int(extra.get("returncode", header[1] if header else None)),
        )
        if output and trouble:
            self.builder.text("tool", trouble)


def _text(message: dict[str, Any]) -> str:
    content = message.get("content")
    if content is None:
        # With a Responses model, a reply is a list of items and a result has `output`.
        output = message.get("output")
        content = output if isinstance(output, str) else [b for i in dicts(output) for b in as_list(i.get("content"))]
    return content if isinstance(content, str) else max(strings_of(content), key=len, default="")


def _fences(text: str) -> list[Fence]:
    fences, position = [], 0
    while (opener := _OPENER.search(text, position)) and (end := text.find(_CLOSER, opener.end() - 1)) >= 0:
        position = end + len(_CLOSER)
        fences.append((opener.start(), text[opener.end() : end].strip(), position))
    return fences
