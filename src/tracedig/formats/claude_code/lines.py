"""Sorts the lines of a Claude Code log into messages: each in its thread, each reply whole, each once."""

from dataclasses import dataclass, field
from typing import Any

from tracedig.formats.builder import TraceBuilder
from tracedig.formats.values import as_str, as_text, dig, first

BOOKKEEPING = frozenset(
    [
        "attachment",
        "progress",
        "summary",
        "file-history-snapshot",
        "queue-operation",
        "permission-mode",
        "last-prompt",
        "ai-title",
        "custom-title",
        "agent-name",
        "agent-color",
        "agent-setting",
        "tag",
        "mode",
        "pr-link",
        "worktree-state",
        "attribution-snapshot",
        "content-replacement",
        "task-summary",
        "saved_hook_context",
        "rate_limit_event",
        "tool_progress",
        "tool_use_summary",
        "auth_status",
        "stream_event",
        "prompt_suggestion",
        "control_request",
        "control_response",
        "keep_alive",
        "system",
    ]
)
KEPT_SYSTEM_LINES = ("init", "compact_boundary", "microcompact_boundary", "api_error", "api_retry")


@dataclass
class Message:
    """A line, or all the lines of one reply. `blocks` is the content of them all."""

    lines: list[dict[str, Any]]
    thread: str | None
    echo: bool = False
    blocks: list[Any] = field(default_factory=list)


def is_conversation_line(line: Any) -> bool:
    return dig(line, "type") in ("user", "assistant") and isinstance(dig(line, "message", "content"), str | list)


def child_id(line: Any) -> str:
    """The child agent that this line reports on."""
    result = first(line, "toolUseResult", "tool_use_result")
    return as_str(first(result, "agentId", "agent_id") or dig(line, "data", "agentId"))


class Sorter:
    """Accounts for every line that it is given. Copies are known across all the files of a session."""

    def __init__(self, builder: TraceBuilder) -> None:
        self._builder = builder
        self._seen: set[object] = set()
        self._callers: dict[tuple[str | None, str], object] = {}

    def messages(self, lines: list[Any], thread: str | None, in_own_files: set[str]) -> list[Message]:
        """`thread` is the file's own. Echoes of the children `in_own_files` are left to those files."""
        has_main = any(is_conversation_line(line) and not line.get("isSidechain") for line in lines)
        sidechains: dict[str, str] = {}
        replies: dict[tuple[str | None, str], Message] = {}
        messages = []
        for record in lines:
            echo = dig(record, "data", "type") == "agent_progress" and is_conversation_line(
                dig(record, "data", "message")
            )
            line = record["data"]["message"] if echo else record
            owner = thread
            if echo:
                owner = child_id(record) or as_str(record.get("parentToolUseID")) or "subagent"
            elif isinstance(line, dict):
                owner = (_sidechain(line, sidechains) if has_main else None) or thread
            if echo and owner in in_own_files:
                self._builder.skip("echo of a child's file")
            elif (blocks := self._new_blocks(line, owner)) is not None:
                reply_id = as_str(dig(line, "message", "id")) if line["type"] == "assistant" else ""
                message = replies.get((owner, reply_id))
                if message is None:
                    messages.append(message := Message([], owner, echo))
                    if reply_id:
                        replies[owner, reply_id] = message
                message.lines.append(line)
                message.blocks += blocks
        return messages

    def _new_blocks(self, line: Any, thread: str | None) -> list[Any] | None:
        """Account for a line, and return the content that it adds; None if it adds no message."""
        kind = as_str(dig(line, "type"))
        if not (is_conversation_line(line) or _is_notice(line)):
            if kind in BOOKKEEPING:
                self._builder.skip(f"{kind} line")
            else:
                self._builder.not_understood(line)
            return None
        content = dig(line, "message", "content")
        blocks = content if isinstance(content, list) else [content] if content else []
        if self._is_copy(as_str(line.get("uuid")) or None):
            self._builder.skip("copy")
            return None
        # A copy of a reply's last line may still carry a later token count, so replies always stay.
        fresh = [block for block in blocks if not self._is_copy(self._identity(line, block, thread))]
        if blocks and not fresh:
            self._builder.skip("copy")
            return fresh if kind == "assistant" else None
        self._builder.read()
        return fresh

    def _identity(self, line: dict[str, Any], block: Any, thread: str | None) -> object:
        """What tells a block from a copy of it under a new uuid. Call ids alone do not: some providers reuse them."""
        if line["type"] == "assistant" and (reply_id := as_str(line["message"].get("id"))):
            identity = (thread, reply_id, hash(as_text(block)))
        elif line["type"] == "assistant":
            identity = None
        else:
            caller = self._callers.get((thread, as_str(dig(block, "tool_use_id"))))
            return ("result", caller) if caller else None
        if dig(block, "type") == "tool_use":
            self._callers[thread, as_str(block.get("id"))] = identity
        return identity

    def _is_copy(self, identity: object) -> bool:
        known = identity is not None and identity in self._seen
        self._seen.add(identity)
        return known


def _is_notice(line: Any) -> bool:
    kind = dig(line, "type")
    if kind == "attachment":
        return bool(dig(line, "attachment", "type") == "queued_command")
    return bool(kind == "result" or (kind == "system" and line.get("subtype") in KEPT_SYSTEM_LINES))


def _sidechain(line: dict[str, Any], threads: dict[str, str]) -> str | None:
    """Inline children of version 1 have no id, so a chain is named after its first line."""
    if not line.get("isSidechain"):
        return as_str(line.get("parent_tool_use_id")) or None
    uuid = as_str(line.get("uuid"))
    threads[uuid] = (
        as_str(line.get("agentId")) or threads.get(as_str(line.get("parentUuid")) or "-") or uuid[:8] or "subagent"
    )
    return threads[uuid]
