"""The parts of a message's content that are calls or results, as each provider and framework spells them."""

from typing import Any

from tracedig.formats.values import as_dict, as_str, first

CALL_PARTS = ("tool_call", "tool-call", "function_call", "server_tool_call", "invalid_tool_call", "function")
RESULT_PARTS = ("tool_call_response", "tool-result", "tool-return", "server_tool_call_response")
ID_FIELDS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "toolUseId", "id")
NAME_FIELDS = ("name", "toolName", "tool_name", "tool.name", "function")


def call_part(part: dict[str, Any]) -> dict[str, Any] | None:
    """The call's own fields. Gemini and Bedrock give a part no type, and nest the fields under one key."""
    kind = as_str(part.get("type"))
    if kind in CALL_PARTS or kind.endswith(("tool_use", "_call")) or "tool.name" in part:
        return part
    return as_dict(first(part, "function_call", "functionCall", "toolUse")) or None


def result_part(part: dict[str, Any]) -> dict[str, Any] | None:
    kind = as_str(part.get("type"))
    if kind in RESULT_PARTS or kind.endswith(("tool_result", "_call_output", "_search_output")):
        return part
    return as_dict(first(part, "function_response", "functionResponse", "toolResult")) or None
