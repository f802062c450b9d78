"""gptme's `conversation.jsonl`, in all three call syntaxes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tracedig.formats.builder import Details, TraceBuilder
from tracedig.formats.content import add_text_with_calls
from tracedig.formats.gptme.results import Reading, is_result, match, reading
from tracedig.formats.gptme.syntax import Candidate, Syntax, candidates, thinking_end
from tracedig.formats.origin import Origin
from tracedig.formats.values import as_dict, as_list, as_str, dicts, dig, epoch, usage_of
from tracedig.trace import Role, Trace

SNIFFED = 50
LOG_NAME = "conversation.jsonl"
OVERLAPPING_FILES = ("events.jsonl", "conv-checkpoints.jsonl")
OVERLAPPING_FOLDERS = ("branches", "views")
OWN_CALL = re.compile(r"^(?:<tool-use>|@[\w.-]{1,200}\([\w:.-]{1,200}\):)", re.MULTILINE)
THINKING_MARKUP = re.compile(r"</?think(?:ing)?>|<!-- think-sig: [^<>]*+>")


@dataclass
class Reply:
    """An assistant message with the results that follow it, each under its position in the log."""

    candidates: list[Candidate]
    results: dict[int, dict[str, Any]] = field(default_factory=dict)


def sniff(value: Any) -> bool:
    head = as_list(value)[:SNIFFED]
    messages = [record for record in head if _is_message(record)]
    if 2 * len(messages) <= len(head) or any(r.get("tool_calls") or "extra" in r for r in dicts(head)):
        return False
    if not any("timestamp" in message for message in messages):
        return any(map(_is_own_result, messages))
    return any(
        not message.keys().isdisjoint(("pinned", "hide"))
        or (message["role"] == "system" and ("gptme" in message["content"][:200] or reading(message["content"])))
        or (message["role"] == "system" and "call_id" in message)
        or (message["role"] == "assistant" and OWN_CALL.search(message["content"]))
        for message in messages
    )


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    if origin.name.startswith(LOG_NAME):
        _claim_overlapping(origin)
    builder = TraceBuilder("gptme")
    replies = _replies(value)
    live = _live_syntaxes(list(replies.values()))
    answers: dict[int, tuple[int | None, bool]] = {}
    replied = False
    for position, record in enumerate(value):
        builder.next_turn()
        if not _is_message(record):
            builder.not_understood(record)
            continue
        builder.read()
        details = Details(time=epoch(record.get("timestamp")))
        if position in replies:
            answers, replied = _add_reply(builder, record, replies[position], live, details), True
        elif position in answers:
            _add_result(builder, record, *answers[position], details)
        elif record["role"] != "user" and reading(record["content"]):
            _add_result(builder, record, None, True, details)
        else:
            builder.text(_role(record, replied), record["content"], **details)
    if any(event.tool == "complete" for event in builder.trace.events[-3:]):
        builder.trace.ending, builder.trace.stopped_by = "complete", "agent"
    yield builder.finish()


def _is_message(record: Any) -> bool:
    return dig(record, "role") in ("system", "user", "assistant", "tool") and isinstance(record.get("content"), str)


def _is_own_result(message: dict[str, Any]) -> bool:
    """A system message in words that only gptme's tools use. An export may have nothing else to know it by."""
    found = reading(message["content"]) if message["role"] == "system" else None
    return found is not None and found.family in ("shell", "ipython", "edit")


def _claim_overlapping(origin: Origin) -> None:
    present = origin.names()
    for name in OVERLAPPING_FILES:
        if name in present:
            origin.claim(name)
    for folder in OVERLAPPING_FOLDERS:
        for name in origin.names(folder) if folder in present else []:
            origin.claim(f"{folder}/{name}")


def _role(message: dict[str, Any], replied: bool) -> Role:
    if message["role"] == "user":
        return "harness" if message["content"].lstrip().startswith("<system>") else "user"
    return "harness" if replied else "system"


def _replies(records: list[Any]) -> dict[int, Reply]:
    replies: dict[int, Reply] = {}
    current = None
    for position, record in enumerate(records):
        if not _is_message(record):
            continue
        if record["role"] == "assistant":
            current = replies[position] = Reply(candidates(record["content"]))
        elif record["role"] == "user":
            # What follows a person's own slash command does not answer the agent.
            current = None if record["content"].startswith("/") else current
        elif current and is_result(record):
            current.results[position] = record
    return replies


def _live_syntaxes(replies: list[Reply]) -> set[Syntax]:
    """The log does not say which syntax was set. One that was answered when it stood alone in a reply was live."""
    live: set[Syntax] = set()
    for reply in replies:
        used = {candidate.syntax for candidate in reply.candidates if candidate.runs}
        if len(used) == 1 and reply.results:
            live |= used
    if "at" in live:
        live.add("fence")
    return live or {"fence", "at", "xml"}


def _add_reply(
    builder: TraceBuilder, message: dict[str, Any], reply: Reply, live: set[Syntax], details: Details
) -> dict[int, tuple[int | None, bool]]:
    """Add the reply. Return, for each result, its call's index in the events and whether it is that call's main one."""
    certain = [candidate.runs and candidate.syntax in live for candidate in reply.candidates]
    results = list(reply.results.values())
    matched = match([candidate.call for candidate in reply.candidates], certain, results)
    answered = set(matched.values())
    text, events = message["content"], builder.trace.events
    start, position, thought = len(events), 0, thinking_end(text)
    call_events = {}
    for index, candidate in enumerate(reply.candidates):
        call, ran = candidate.call, certain[index] or index in answered
        if ran or candidate.runs or candidate.unclosed:
            _add_prose(builder, text, position, call.start, thought, details)
            written = text[call.start : call.end]
            add_text_with_calls(builder, written, [call._replace(start=0, end=len(written))], ran=ran, **details)
            call_events[index], position = len(events) - 1, call.end
    _add_prose(builder, text, position, len(text), thought, details)
    if len(events) == start:
        builder.text("agent", "", **details)
    metadata = as_dict(message.get("metadata"))
    events[start].usage = usage_of(metadata.get("usage") or metadata, metadata.get("cost"))
    builder.trace.model = as_str(metadata.get("model")) or builder.trace.model
    main: dict[int, int] = {}
    for result in sorted(matched, key=lambda index: (-_weight(results[index]), index)):
        main.setdefault(matched[result], result)
    return {
        place: (call_events[matched[index]], main[matched[index]] == index) if index in matched else (None, True)
        for index, place in enumerate(reply.results)
    }


def _weight(result: dict[str, Any]) -> int:
    """Of the messages that answer one call, a failure matters most, then any that states an outcome."""
    found = reading(result["content"])
    return 0 if found is None else 2 if found.status == "failed" or found.exit_code else 1


def _add_prose(builder: TraceBuilder, text: str, start: int, end: int, thought: int, details: Details) -> None:
    for piece in THINKING_MARKUP.split(text[start : min(end, thought)]):
        if piece.strip():
            builder.reasoning(piece.strip(), **details)
    if said := text[max(start, thought) : end].strip():
        builder.text("agent", said, **details)


def _add_result(builder: TraceBuilder, message: dict[str, Any], call: int | None, main: bool, details: Details) -> None:
    text, events = message["content"], builder.trace.events
    if not main:
        builder.text("tool", text, **details)
        return
    found = reading(text) or Reading()
    call_id = as_str(message.get("call_id")) or None
    result = builder.result(text, call_id=call_id, status=found.status, exit_code=found.exit_code, **details)
    result.marker = found.marker
    if call is not None:
        events[call].pair, result.pair, result.tool = len(events) - 1, call, events[call].tool
