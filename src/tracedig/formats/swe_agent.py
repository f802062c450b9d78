"""SWE-agent: a `.traj` with steps, one with only its `history`, or a row of the published data sets."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from tracedig.formats.builder import TraceBuilder
from tracedig.formats.content import add_result, strings_of
from tracedig.formats.jsontext import embedded_object
from tracedig.formats.messages import add_message
from tracedig.formats.origin import Origin
from tracedig.formats.swe_commands import add_action
from tracedig.formats.values import (
    as_dict,
    as_float,
    as_id,
    as_int,
    as_list,
    as_str,
    as_text,
    decoded,
    dicts,
    dig,
    outcome_of,
)
from tracedig.trace import Reference, StoppedBy, Trace, Usage

_FENCE = re.compile(r"\n```(\S*+)[ \t\r]*+(?=\n|\Z)")
_OPEN_FILE = "(Open file: "
_FOOTER_LENGTH = 1000
_FORMAT_COMPLAINTS = ("Your output was not formatted correctly", "Your action could not be parsed")
_ISSUE_BOUNDS = (("\nISSUE:\n", "\nINSTRUCTIONS:\n"), ("<pr_description>\n", "</pr_description>"))
_LIMIT_WORDS = ("cost", "context", "limit", "time")


def sniff(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if steps := dicts(_steps(value)[:5]):
        return any(_is_step(step) or step.get("role") == "ai" or "system_prompt" in step for step in steps)
    messages = dicts(as_list(value.get("history"))[:5])
    return any("role" in m and ("agent" in m or "message_type" in m or "thought" in m) for m in messages)


def _steps(run: dict[str, Any]) -> list[Any]:
    """A table may hold the list as JSON text."""
    return as_list(decoded(run.get("trajectory")))


def _is_step(step: Any) -> bool:
    return isinstance(step, dict) and isinstance(step.get("action"), str) and "observation" in step


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    session, steps = _Session(), _steps(value)
    trace, info = session.builder.trace, as_dict(value.get("info"))
    if any(map(_is_step, steps[:5])):
        session.add_steps(steps)
        _take_prompts(trace, dicts(value.get("history")))
    else:
        session.add_messages(steps or as_list(value.get("history")))
    stem = origin.name.partition(".traj")[0]
    trace.task_id = as_id(value.get("instance_id")) or (stem if "__" in stem and stem != origin.name else None)
    trace.task = issue_in(trace.task)
    config = embedded_object(value.get("replay_config"))
    trace.model = as_str(value.get("model_name") or dig(config, "agent", "model", "name")) or None
    trace.ending = as_str(value.get("exit_status") or info.get("exit_status")) or None
    trace.stopped_by = stopped_by(trace.ending)
    trace.patch = _patch(value, info)
    trace.usage = _usage(as_dict(info.get("model_stats")))
    trace.outcome = outcome_of(value.get("target"))
    if log := as_str(value.get("eval_logs")):
        trace.reference = Reference(test_log=log)
    yield session.builder.finish()


def issue_in(prompt: str) -> str:
    """The issue, without the standing instructions around it."""
    for opener, closer in _ISSUE_BOUNDS:
        if 0 <= (start := prompt.find(opener)) < (end := prompt.rfind(closer)):
            return prompt[start + len(opener) : end].strip()
    return prompt


def stopped_by(exit_status: str | None) -> StoppedBy | None:
    """`submitted (exit_cost)` is a forced submission."""
    if exit_status is None:
        return None
    if (status := exit_status.lower()) in ("submitted", "exit_forfeit", "exit_command"):
        return "agent"
    return "limit" if any(word in status for word in _LIMIT_WORDS) and "error" not in status else "error"


class _Session:
    """Follows which file is open, since `edit` does not name it."""

    def __init__(self) -> None:
        self.builder = TraceBuilder("swe_agent")
        self._open_file: str | None = None
        self._task_given = False
        self._awaiting_result = False

    def add_steps(self, steps: list[Any]) -> None:
        builder = self.builder
        for step in steps:
            builder.next_turn()
            if not isinstance(step, dict) or not step.keys() & {"action", "observation", "thought", "response"}:
                builder.not_understood(step)
                builder.next_turn()
                continue
            builder.read()
            self._note_open_file(as_str(dig(embedded_object(step.get("state")), "open_file")))
            action = as_text(step.get("action")).strip()
            self._act(as_str(step.get("thought")) or ("" if action else as_str(step.get("response"))), action)
            builder.next_turn()
            if step.get("observation") is not None:
                self._observe(step["observation"])

    def add_messages(self, messages: list[Any]) -> None:
        builder = self.builder
        for message, following in zip_longest(messages, messages[1:]):
            builder.next_turn()
            if isinstance(message, dict) and message.get("is_demo"):
                builder.skip("demonstration")
            elif isinstance(message, dict) and self._add_message(message, following):
                builder.read()
            else:
                builder.not_understood(message)

    def _add_message(self, message: dict[str, Any], following: Any) -> bool:
        role, content = message.get("role"), _content(message)
        if role == "system":
            self.builder.text("system", _text(content))
        elif role in ("ai", "assistant"):
            self._add_reply(message, _text(content), following)
        elif role == "tool" or (role == "user" and self._task_given):
            self._observe(content, as_id(dig(message, "tool_call_ids", 0)) if role == "tool" else None)
        elif role == "user":
            self.builder.text("user", _text(content))
            self.builder.trace.task, self._task_given = _text(content), True
        else:
            return False
        return True

    def _add_reply(self, message: dict[str, Any], text: str, following: Any) -> None:
        calls, action = message.get("tool_calls"), message.get("action")
        if calls and (len(as_list(calls)) > 1 or not action):
            add_message(self.builder, message, embedded=False)
            self._awaiting_result = True
        elif as_str(_content(as_dict(following))).startswith(_FORMAT_COMPLAINTS):
            self._act(text, "")
        elif isinstance(action, str) and action.strip():
            self._act(as_str(message.get("thought", text)), action.strip(), as_id(dig(calls, 0, "id")))
        else:
            thought, action, afterword = _split_at_last_fence(text)
            self._act(thought, action)
            if afterword:
                self.builder.text("agent", afterword)

    def _act(self, thought: str, action: str, call_id: str | None = None) -> None:
        if (thought := thought.strip()) or not action:
            self.builder.text("agent", thought)
        if action:
            add_action(self.builder, action, self._open_file, call_id)
        self._awaiting_result = bool(action)

    def _observe(self, content: Any, call_id: str | None = None) -> None:
        text = _text(content)
        if text.startswith(_FORMAT_COMPLAINTS) and not self._awaiting_result:
            self.builder.text("harness", text, marker="format_error")
        elif not (self._awaiting_result or call_id or _OPEN_FILE in text[-_FOOTER_LENGTH:]):
            self.builder.text("harness", text)
        elif isinstance(content, str):
            self.builder.result(content, call_id=call_id)
        else:
            add_result(self.builder, content, call_id=call_id)
        self._awaiting_result = False
        if (footer := text.rfind(_OPEN_FILE, -_FOOTER_LENGTH)) >= 0:
            self._note_open_file(text[footer + len(_OPEN_FILE) :].partition("\n")[0].rstrip().removesuffix(")"))

    def _note_open_file(self, path: str) -> None:
        if path:
            self._open_file = None if path == "n/a" else path


def _content(message: dict[str, Any]) -> Any:
    return message.get("text") or message.get("content") or message.get("system_prompt") or ""


def _text(content: Any) -> str:
    return content if isinstance(content, str) else max(strings_of(content), key=len, default="")


def _split_at_last_fence(reply: str) -> tuple[str, str, str]:
    """The text before, inside and after the last outermost fence. A tagged fence inside one opens another level."""
    text = "\n" + reply
    opened: list[re.Match[str]] = []
    last = None
    for fence in _FENCE.finditer(text):
        if fence[1] or not opened:
            opened.append(fence)
        elif (opener := opened.pop()) and not opened:
            last = opener, fence
    if last is None:
        return reply, "", ""
    opener, closer = last
    return text[: opener.start()], text[opener.end() : closer.start()].strip(), text[closer.end() :].strip()


def _take_prompts(trace: Trace, history: list[dict[str, Any]]) -> None:
    """The steps leave out the prompts, which only the history has."""
    prompts = {m["role"]: m for m in reversed(history) if m.get("role") in ("system", "user") and not m.get("is_demo")}
    trace.policy = _text(_content(prompts.get("system", {}))) or None
    trace.task = _text(_content(prompts.get("user", {})))


def _patch(run: dict[str, Any], info: dict[str, Any]) -> str | None:
    """Empty where the run is known to have changed nothing, and None where the file does not say."""
    if "generated_patch" in run or "submission" in info:
        return as_str(run.get("generated_patch") or info.get("submission"))
    return None


def _usage(stats: dict[str, Any]) -> Usage | None:
    sent, received = as_int(stats.get("tokens_sent")), as_int(stats.get("tokens_received"))
    return Usage(sent or 0, received or 0, 0, as_float(stats.get("instance_cost"))) if sent or received else None
