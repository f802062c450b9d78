"""The replies of the Terminus agent, which types into a terminal and writes its keystrokes as JSON or XML."""

import re
from collections.abc import Iterator

from tracedig.formats.builder import Details, TraceBuilder
from tracedig.formats.text_calls import object_end
from tracedig.formats.values import as_dict, as_str, decoded
from tracedig.trace import ToolKind

TYPING_TOOL = "bash_command"
COMMANDS = re.compile(r'"commands"\s*+:\s*+\[')
NEXT_COMMAND = re.compile(r"[\s,]*+(?=\{)")
PROSE = re.compile(r'"(?:analysis|plan|state_analysis|explanation)"\s*+:\s*+"((?:[^"\\]++|\\.)*+)"', re.DOTALL)
COMPLETE = re.compile(r'"(?:is_)?task_complete"\s*+:\s*+true|<task_complete>true</task_complete>')
KEYSTROKES_TAG = re.compile(r"<keystrokes[^<>]{0,100}>")


def add_terminus_reply(builder: TraceBuilder, text: str, details: Details) -> bool:
    """Add the reply if it is one."""
    if (opener := COMMANDS.search(text)) and PROSE.search(text):
        if not as_dict(decoded(text[text.find("{") : text.rfind("}") + 1])):
            return False
        prose, typed = PROSE.findall(text), list(_json_commands(text, opener.end()))
        prose.insert(0, text[: text.find("{")].strip().removesuffix("```json"))
    elif "<commands>" in text and "<analysis>" in text:
        prose, typed = [text.partition("<commands>")[0]], list(_xml_commands(text))
    else:
        return False
    for piece in filter(str.strip, prose):
        builder.text("agent", piece, **details)
    for written, keys in typed:
        kind: ToolKind | None = None if keys.strip() else "wait"
        builder.call(
            TYPING_TOOL, {"keystrokes": keys}, text=written, command=keys.strip() or None, kind=kind, **details
        )
    if complete := COMPLETE.search(text):
        builder.call("mark_task_complete", text=complete[0], kind="submit", **details)
    elif not typed:
        builder.call(TYPING_TOOL, kind="wait", **details)
    return True


def _json_commands(text: str, position: int) -> Iterator[tuple[str, str]]:
    while found := NEXT_COMMAND.match(text, position):
        position = object_end(text, found.end(), len(text))
        written = text[found.end() : position]
        yield written, as_str(as_dict(decoded(written)).get("keystrokes"))


def _xml_commands(text: str) -> Iterator[tuple[str, str]]:
    for piece in KEYSTROKES_TAG.split(text)[1:]:
        keys = piece.partition("</keystrokes>")[0]
        yield keys, keys
