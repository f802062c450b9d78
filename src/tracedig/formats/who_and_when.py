"""Who&When: the logs of agent teams, either a group chat with a terminal or an orchestrator with its workers."""

import re
from collections.abc import Iterator
from typing import Any

from tracedig.formats.builder import TraceBuilder
from tracedig.formats.origin import Origin
from tracedig.formats.values import as_dict, as_id, as_str, as_text, dicts, dig, first, outcome_of
from tracedig.trace import Event, Reference, Status, ToolKind, Trace

_CODE_OPENER = re.compile(r"```[ \t]*+(\w*+)[ \t\r]*+\n")
_CODE_CLOSER = re.compile(r"\n[ \t]*+```")
_EXIT_CODE = re.compile(r"exitcode: (-?\d{1,9})|The script ran[^\n]{0,120}?exit code(?::| was:?) (-?\d{1,9})")
_OUTPUT_LABEL = "\nCode output:"
_RUNNABLE = ("", "python", "py", "sh", "bash", "shell")


def sniff(value: Any) -> bool:
    if not isinstance(dig(value, "history"), list) or not isinstance(value.get("question"), str):
        return False
    return any("content" in message for message in dicts(value["history"][:5]))


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    team, history = _Team(), value["history"]
    builder, trace = team.builder, team.builder.trace
    for index, message in enumerate(history):
        builder.next_turn()
        if _sender(message) and "content" in message:
            builder.read()
            team.add(message, dig(history, index + 1))
        else:
            builder.not_understood(message)
    trace.task, trace.task_id = value["question"], as_id(value.get("question_ID"))
    prompts = value.get("system_prompt")
    trace.policy = as_str(prompts) or "\n\n".join(map(as_str, as_dict(prompts).values())) or None
    trace.outcome = outcome_of(first(value, "is_correct", "is_corrected"))
    if answer := as_text(first(value, "ground_truth", "groundtruth")):
        trace.reference = Reference(answer=answer)
    yield builder.finish()


class _Team:
    """An order to a worker is a call, and the worker's reply is its result, though still an agent's own words."""

    def __init__(self) -> None:
        self.builder = TraceBuilder("who_and_when")
        self._waiting: dict[str, list[Event]] = {}  # calls, by who is to answer them

    def add(self, message: dict[str, Any], following: Any) -> None:
        builder, text = self.builder, as_text(message["content"])
        speaker, _, note = _sender(message).removesuffix(")").partition(" (")
        calls = self._waiting.pop(speaker, [])
        if speaker in ("human", "user"):
            builder.text("user", text)
        elif _is_terminal(speaker):
            self._add_execution(speaker, text, calls)
        elif calls:
            reply = builder.result(text, speaker=speaker)
            reply.role = "agent"
            builder.answer(reply, calls)
        elif note.startswith("->"):
            worker = note.removeprefix("->").strip()
            self._waiting[worker] = [builder.call(worker, text=text, kind=_kind_of(worker), speaker=speaker)]
        elif note == "thought":
            builder.reasoning(text, speaker=speaker)
        elif note.startswith("termination"):
            builder.text("harness", text, speaker=speaker)
            builder.trace.ending = text.strip().partition("\n")[0][:100]
            builder.trace.stopped_by = "limit" if text.startswith("Max") else "agent"
        elif _is_terminal(_sender(following)) and _EXIT_CODE.match(as_text(following.get("content"))):
            self._waiting[_sender(following)] = self._add_code(speaker, text)
        else:
            builder.text("agent", text, speaker=speaker)

    def _add_execution(self, speaker: str, text: str, calls: list[Event]) -> None:
        code = _EXIT_CODE.match(text)
        if not calls and not code:
            self.builder.text("harness", text, speaker=speaker)
        elif code:
            output = text.partition(_OUTPUT_LABEL)[2].lstrip() or text
            self.builder.answer(self.builder.result(output, exit_code=int(code[1] or code[2]), speaker=speaker), calls)
        else:
            status: Status = "failed" if text.startswith("No code") else "unknown"
            self.builder.answer(self.builder.result(text, status=status, speaker=speaker), calls)

    def _add_code(self, speaker: str, text: str) -> list[Event]:
        """The terminal runs every block of the message and answers once."""
        calls, shown, position = [], 0, 0
        while (opener := _CODE_OPENER.search(text, position)) and (closer := _CODE_CLOSER.search(text, opener.end())):
            position, language = closer.end(), opener[1].lower()
            if language in _RUNNABLE:
                if before := text[shown : opener.start()].strip():
                    self.builder.text("agent", before, speaker=speaker)
                code, shown = text[opener.end() : closer.start()], position
                calls.append(self.builder.call(language or "python", text=code, command=code, speaker=speaker))
        if rest := text[shown:].strip():
            self.builder.text("agent", rest, speaker=speaker)
        return calls


def _sender(message: Any) -> str:
    return as_str(dig(message, "name")) or as_str(dig(message, "role"))


def _is_terminal(speaker: str) -> bool:
    return speaker.lower().replace("_", "") == "computerterminal"


def _kind_of(worker: str) -> ToolKind:
    return "browse" if "web" in worker.lower() else "delegate"
