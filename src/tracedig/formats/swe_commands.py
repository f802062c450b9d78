"""SWE-agent's actions: a line that is one of the agent's own commands, or else goes to the shell."""

import re
from itertools import pairwise

from tracedig.formats.builder import TraceBuilder
from tracedig.formats.shell_syntax import steps_of
from tracedig.formats.tool_kinds import describe
from tracedig.trace import Event, ToolKind

_COMMANDS: dict[str, ToolKind] = {
    **dict.fromkeys(("open", "goto", "scroll_up", "scroll_down", "filemap", "set_cursors"), "read"),
    **dict.fromkeys(("search_dir", "search_file", "find_file"), "search"),
    **dict.fromkeys(("create", "edit", "insert", "append"), "edit"),
    **dict.fromkeys(("submit", "exit_forfeit"), "submit"),
}
# The position of the path among a command's words. The other commands work on the open file.
_PATH_POSITIONS = {"open": 1, "create": 1, "filemap": 1, "search_dir": 2, "find_file": 2, "search_file": 2}
_FIRST_WORD = re.compile(r"\S{0,40}")


def add_action(builder: TraceBuilder, action: str, open_file: str | None, call_id: str | None = None) -> Event:
    word = _FIRST_WORD.findall(action[:40])[0]
    if word == "str_replace_editor":
        return _add_editor_call(builder, action, call_id)
    kind = _COMMANDS.get(word)
    call = builder.call(word if kind else "bash", text=action, command=action, kind=kind, call_id=call_id)
    if kind is None or kind == "submit":
        return call
    if word in _PATH_POSITIONS:
        words = _words(action) if "'" in action or '"' in action else action.split(None, 3)
        call.paths = tuple(words[_PATH_POSITIONS[word] :][:1])
    if not call.paths and open_file and word not in ("open", "create", "search_dir", "find_file"):
        call.paths = (open_file,)
    if kind == "edit":
        call.change = "" if word == "create" else _written(action)
    return call


def _written(action: str) -> str:
    """The lines under `edit 3:5`, or the quoted replacement of the newer `edit 'old' 'new'` and `insert 'new'`."""
    header, _, body = action.partition("\n")
    if "'" in header or '"' in header:
        quoted = _words(action)[1:]
        return (quoted[1:2] or quoted[:1] or [""])[0] if header.startswith("edit") else (quoted or [""])[0]
    return body.rstrip().removesuffix("end_of_edit").removesuffix("\n")


def _add_editor_call(builder: TraceBuilder, action: str, call_id: str | None) -> Event:
    words = _words(action)
    arguments = dict(zip(("command", "path"), words[1:3], strict=False))
    arguments |= {key[2:]: value for key, value in pairwise(words[3:]) if key.startswith("--")}
    call = builder.call("str_replace_editor", arguments, text=action, call_id=call_id)
    describe(call)
    # Shell quoting has been undone, so these are no longer pieces of the source.
    call.arguments, call.command = None, action
    return call


def _words(action: str) -> list[str]:
    return next((step.words for step in steps_of(action)), [])
