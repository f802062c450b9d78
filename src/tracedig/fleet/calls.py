"""What a call asked for, in terms that do not depend on how its format spelled it."""

import json
import re
from itertools import islice

from tracedig.trace import Event

EXCERPT_LENGTH = 160
_OPENING = 2000
_COMMAND_BREAK = re.compile(r"&&|\|\||[;\n]")
_PREAMBLES = {"cd", "export", "source", ".", "set", "#"}
_WRAPPERS = {"sudo", "env", "time", "timeout"}


def excerpt(text: str, length: int = EXCERPT_LENGTH) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def label(call: Event, length: int = EXCERPT_LENGTH) -> str:
    """A call as a person would recognise it."""
    return excerpt(call.command or f"{call.tool} {call.text[: length * 4]}", length)


def content(call: Event) -> str:
    """Equal for two calls just when they ask for the same thing."""
    if call.command:
        # An editor's command may leave the file to whichever one is open.
        return " ".join((call.command.strip(), *(call.paths if call.tool_kind == "edit" else ())))
    arguments = json.dumps(call.arguments, sort_keys=True, default=str) if call.arguments else call.text.strip()
    return f"{call.tool} {arguments}"


def inputs(call: Event) -> list[str]:
    """The values that a call passes, without the names of its arguments."""
    if call.command or not call.arguments:
        return [call.command or call.text]
    numbers = [str(value) for value in call.arguments.values() if type(value) in (int, float)]
    return [*islice(call.quotable(), 1, None), *numbers]


def program(call: Event) -> str:
    """The tool, or for a shell the program that it starts, since one shell serves every purpose."""
    name = call.tool or ""
    for part in _COMMAND_BREAK.split((call.command or "")[:_OPENING]):
        words = (word for word in part.split() if "=" not in word and word not in _WRAPPERS and not word.isdigit())
        if first := next(words, None):
            name = first.rpartition("/")[2].rstrip("0123456789.") or first
            if name not in _PREAMBLES:
                break
    return name
