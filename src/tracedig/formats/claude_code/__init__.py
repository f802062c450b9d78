"""Claude Code sessions, stored or headless, with their child agents."""

import re
from collections.abc import Iterator
from typing import Any

from tracedig.formats.builder import Details, TraceBuilder
from tracedig.formats.claude_code.lines import Message, Sorter, child_id, is_conversation_line
from tracedig.formats.content import add_content, add_result, strings_of
from tracedig.formats.origin import Origin
from tracedig.formats.values import as_dict, as_int, as_list, as_str, as_text, dicts, dig, epoch, first, usage_of
from tracedig.trace import StoppedBy, Trace, Usage

SNIFFED = 500
INJECTED = (
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "<system-reminder>",
    "<task-notification>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<ide_",
    "<user-prompt-submit-hook>",
    "Caveat: The messages below",
)
STOPPED_BY: dict[str, StoppedBy] = {"api_error": "error", "end_turn": "agent", "max_tokens": "limit"}
MODEL_USAGE_FIELDS = {
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "cacheReadInputTokens": "cache_read_input_tokens",
    "cacheCreationInputTokens": "cache_creation_input_tokens",
}
INTERRUPTED = "[Request interrupted by user"
DENIED = re.compile(
    r"user doesn't want to (?:proceed|take this action)|tool use was rejected|requested permissions? to"
    r"|Permission (?:to use|for this)\b|requires approval"
)
EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,9})\b")
COMMAND_ARGUMENTS = re.compile(r"<command-args>([^<]++)</command-args>")
CHILD_FILE = re.compile(r"agent-([\w@.-]{1,200})\.jsonl(?:\.gz|\.zst)?")


def sniff(value: Any) -> bool:
    return any(
        (is_conversation_line(line) and not line.keys().isdisjoint(("uuid", "sessionId", "session_id")))
        or (line.get("subtype") == "init" and line.get("type") == "system" and "session_id" in line)
        for line in dicts(as_list(value)[:SNIFFED])
    )


def read(value: Any, origin: Origin) -> Iterator[Trace]:
    yield Session(value, origin).trace()


class Session:
    def __init__(self, lines: list[Any], origin: Origin) -> None:
        self._builder = TraceBuilder("claude_code")
        self._sorter = Sorter(self._builder)
        self._lines = lines
        self._children = _child_files(lines, origin)
        self._in_own_files = set(self._children)
        self._tools: dict[str, str] = {}

    def trace(self) -> Trace:
        self._add_file(self._lines, None)
        while self._children:
            self._add_child(next(iter(self._children)))
        self._builder.thread, self._builder.borrowed = None, False
        return self._builder.finish()

    def _add_child(self, name: str) -> None:
        if (lines := self._children.pop(name, None)) is not None:
            self._add_file(lines, name)

    def _add_file(self, lines: list[Any], thread: str | None) -> None:
        builder = self._builder
        for message in self._sorter.messages(lines, thread, self._in_own_files):
            line = message.lines[0]
            if thread is None and line["type"] == "user":
                self._add_child(child_id(line))  # a child's work comes before the result that reports it
            builder.thread, builder.borrowed = message.thread, message.echo or thread is not None
            details = Details(time=epoch(line.get("timestamp")))
            if line["type"] == "assistant":
                self._add_reply(message, details)
            elif line["type"] == "user":
                self._add_user_line(message, details)
            else:
                self._add_notice(line, details)

    def _add_reply(self, message: Message, details: Details) -> None:
        builder, line = self._builder, message.lines[-1]
        events, model = builder.trace.events, as_str(line["message"].get("model"))
        builder.next_turn()
        start = len(events)
        if line.get("isApiErrorMessage"):
            details["marker"] = "api_error"
        synthetic = model == "<synthetic>" or "marker" in details
        add_content(builder, "harness" if synthetic else "agent", message.blocks, embedded=False, **details)
        if len(events) == start:
            builder.text("agent", "", **details)
        self._tools.update((e.call_id, e.tool or "") for e in events[start:] if e.call_id)
        usages = [usage for each in message.lines if (usage := usage_of(each["message"].get("usage")))]
        events[start].usage = max(usages, key=lambda usage: usage.output_tokens, default=None)
        if message.thread is None:
            builder.trace.model = builder.trace.model if synthetic else model or builder.trace.model
            reason = as_str(line["message"].get("stop_reason"))
            builder.trace.ending = "api_error" if "marker" in details else reason or None
            builder.trace.stopped_by = STOPPED_BY.get(builder.trace.ending or "")

    def _add_user_line(self, message: Message, details: Details) -> None:
        builder, line = self._builder, message.lines[0]
        events = builder.trace.events
        if line.get("isCompactSummary") and not (events and events[-1].marker == "compaction"):
            details["marker"] = "compaction"
        builder.next_turn()
        injected = any(line.get(key) for key in ("isMeta", "isCompactSummary", "isSynthetic"))
        for block in message.blocks:
            text = as_str(block) or as_str(dig(block, "text"))
            if dig(block, "type") == "tool_result":
                self._add_result(block, details)
            elif text.startswith(INTERRUPTED):
                builder.text("harness", text, **details).marker = "interrupted"
                if message.thread is None:
                    builder.trace.ending, builder.trace.stopped_by = "interrupted", "user"
            elif injected or text.lstrip().startswith(INJECTED):
                add_content(builder, "harness", block, embedded=False, **details)
                if (typed := COMMAND_ARGUMENTS.search(text[:100_000])) and typed[1].strip():
                    builder.text("user", typed[1], **details)
            else:
                add_content(builder, "user", block, embedded=False, **details)

    def _add_result(self, block: dict[str, Any], details: Details) -> None:
        call_id = as_str(block.get("tool_use_id"))
        result = add_result(self._builder, block.get("content"), call_id=call_id, **details)
        opening = result.text[:300]
        if block.get("is_error") is not True:
            if self._tools.get(call_id) == "Bash":
                result.exit_code = None if opening.startswith("Command running in background") else 0
            elif not self._tools.get(call_id, "").startswith("mcp__"):
                result.status = "succeeded"
        elif code := EXIT_CODE.match(opening):
            result.exit_code = int(code[1])
        else:
            result.status = "failed"
            result.marker = "interrupted" if INTERRUPTED in opening else "denied" if DENIED.search(opening) else None

    def _add_notice(self, line: dict[str, Any], details: Details) -> None:
        builder, subtype = self._builder, as_str(line.get("subtype"))
        trace = builder.trace
        if line["type"] == "result":
            trace.ending = subtype or None
            failed = line.get("is_error") or subtype.startswith("error")
            trace.stopped_by = "limit" if subtype.startswith("error_max") else "error" if failed else "agent"
            trace.usage = _total_usage(line)
        elif subtype == "init":
            trace.model = as_str(line.get("model")) or trace.model
        elif line["type"] == "attachment":
            builder.next_turn()
            for text in strings_of(dig(line, "attachment", "prompt")):
                builder.text("harness" if text.startswith(INJECTED) else "user", text, **details)
        else:
            builder.next_turn()
            notice = builder.text("harness", as_text(first(line, "content", "error")), **details)
            notice.marker = "compaction" if subtype.endswith("boundary") else "api_error"


def _total_usage(result: dict[str, Any]) -> Usage | None:
    """The counts by model include the children's, and some providers fill in only those."""
    models = dicts(list(as_dict(result.get("modelUsage")).values()))
    summed = {name: sum(as_int(model.get(key)) or 0 for model in models) for key, name in MODEL_USAGE_FIELDS.items()}
    return usage_of(summed if models else result.get("usage"), first(result, "total_cost_usd", "cost_usd"))


def _child_files(lines: list[Any], origin: Origin) -> dict[str, list[Any]]:
    """The children's logs by agent id: all in the `subagents` folder, and those beside the session that it names."""
    paths = {name: f"agent-{name}.jsonl" for line in lines if (name := child_id(line))}
    paths = {name: path for name, path in paths.items() if CHILD_FILE.fullmatch(path) and path != origin.name}
    folders = [origin.name.partition(".")[0]]
    if not CHILD_FILE.fullmatch(origin.name):
        folders += [next((as_str(line["sessionId"]) for line in dicts(lines) if "sessionId" in line), "")]
    for folder in dict.fromkeys(name for name in folders if re.fullmatch(r"[\w -]{1,200}", name)):
        for file in origin.names(f"{folder}/subagents"):
            if found := CHILD_FILE.fullmatch(file):
                paths[found[1]] = f"{folder}/subagents/{file}"
    children = {}
    for name, path in paths.items():
        if (value := origin.json(path)) is not None:
            origin.claim(path)
            children[name] = value if isinstance(value, list) else [value]
    return children
