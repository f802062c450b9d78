"""The items of OpenAI's Responses API that are not messages: reasoning, calls and their outputs."""

import shlex
from typing import Any, Unpack

from tracedig.formats.builder import Details, TraceBuilder
from tracedig.formats.content import add_call, add_result, flagged, strings_of
from tracedig.formats.values import as_int, as_list, as_str, dig, first

# The caller runs these and sends an output item back. The provider runs the others.
CALLER_RUNS = frozenset(
    [
        "function_call",
        "custom_tool_call",
        "local_shell_call",
        "shell_call",
        "apply_patch_call",
        "computer_call",
        "tool_search_call",
    ]
)
COMPACTIONS = ("compaction", "compaction_summary")
SHELLS = ("bash", "sh", "zsh", "dash", "pwsh", "powershell", "powershell.exe")


def is_call(item: dict[str, Any]) -> bool:
    return as_str(item.get("type")).endswith("_call")


def is_output(item: dict[str, Any]) -> bool:
    return as_str(item.get("type")).endswith(("_call_output", "_search_output"))


def is_item(item: dict[str, Any]) -> bool:
    return "type" in item and (is_call(item) or is_output(item) or item["type"] in ("reasoning", *COMPACTIONS))


def add_item(builder: TraceBuilder, item: dict[str, Any], **details: Unpack[Details]) -> None:
    """Add an item for which `is_item` holds to the current turn."""
    if is_call(item):
        _add_call_item(builder, item, details)
    elif is_output(item):
        output = first(item, "output", "tools")
        exit_code = as_int(dig(output, -1, "outcome", "exit_code"))
        if exit_code is not None:
            output = [as_str(dig(part, key)) for part in as_list(output) for key in ("stdout", "stderr")]
        status = flagged(item.get("status") == "failed")
        add_result(builder, output, call_id=first(item, "call_id", "id"), status=status, exit_code=exit_code, **details)
    elif item.get("type") in COMPACTIONS:
        builder.text("harness", "", **details).marker = "compaction"
    else:
        for thought in strings_of(item.get("summary")) + strings_of(item.get("content")):
            builder.reasoning(thought, **details)


def command_line(argv: Any) -> str | None:
    """The command that an argument list runs, without the shell that wraps it."""
    words = [word for word in as_list(argv) if isinstance(word, str)]
    if len(words) == 3 and words[0].rpartition("/")[2] in SHELLS and words[1] in ("-c", "-lc", "-Command"):
        return words[2]
    return shlex.join(words) or as_str(argv) or None


def _add_call_item(builder: TraceBuilder, item: dict[str, Any], details: Details) -> None:
    kind = item["type"]
    name = as_str(item.get("name")) or kind.removesuffix("_call")
    arguments = first(item, "arguments", "input", "action", "operation")
    if arguments is None:
        arguments = {key: item[key] for key in ("code", "queries", "revised_prompt") if key in item}
    call_id = first(item, "call_id", "id")
    call = add_call(builder, name, arguments, call_id, answered=kind in CALLER_RUNS, **details)
    if kind == "custom_tool_call" and call.arguments is None:
        call.arguments = {"input": call.text}
    elif kind == "local_shell_call":
        call.command = command_line(dig(arguments, "command"))
    elif kind == "shell_call":
        call.command = "\n".join(strings_of(dig(arguments, "commands"))) or None
    elif kind not in CALLER_RUNS and (answer := first(item, "error", "output", "outputs", "results")) is not None:
        failed = bool(item.get("error")) or item.get("status") == "failed"
        add_result(builder, answer, call_id=call_id, status=flagged(failed), time=call.time)
