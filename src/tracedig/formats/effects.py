"""What a patch or a piece of code does to files."""

import re

from msgspec import Struct

from tracedig.trace import ToolKind

_PATCHED_FILE = re.compile(r"^(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to): |\+\+\+ (?:b/)?)([^\t\r\n]+)", re.M)
_OPERAND = r"""(?:[rf]?["']([^"'\n]{1,300})["']|(\w{1,60}))"""
_FILE_WRITE = re.compile(
    rf"""open\(\s?{_OPERAND},\s?(?:mode=)?["'](?:[wa]|r\+)|(?:Path\({_OPERAND}\)|\b(\w{{1,60}}))\.write_(?:text|bytes)\("""
)
_ASSIGNMENT = re.compile(r"""^[ \t]*+(\w++) ?= ?(?:(?:pathlib\.)?Path\()?r?["']([^"'\n]{1,300})["']""", re.M)
_SCANNED = 200_000


class Effect(Struct, frozen=True):
    kind: ToolKind
    paths: tuple[str, ...] = ()
    change: str | None = None
    from_shell: bool = False
    # For a command line: exit status 1 is an answer, such as "no match", and not a failure.
    answers_by_status: bool = False
    # For a command line: its exit status is that of a later, lesser step, as in `pytest | tail`.
    status_hidden: bool = False


def patch_effect(patch: str) -> Effect:
    """Of a unified diff or an `apply_patch` envelope."""
    paths = (path.strip() for path in _PATCHED_FILE.findall(patch))
    return Effect("edit", tuple(dict.fromkeys(path for path in paths if path != "/dev/null")), patch)


def code_effect(code: str) -> Effect:
    """Python that writes files which it names is an edit. Other code only runs."""
    if ".write" not in code:
        return Effect("run")
    # Code that makes its own input and then calls something is an experiment; an edit rewrites what it has read.
    if ".read" not in code and ("import " in code.replace("import Path", "").replace("import os", "")):
        return Effect("run")
    variables = dict(_ASSIGNMENT.findall(code[:_SCANNED]))
    paths = [
        literal or wrapped or variables.get(name or inner or receiver)
        for literal, name, wrapped, inner, receiver in _FILE_WRITE.findall(code[:_SCANNED])
    ]
    named = tuple(dict.fromkeys(filter(None, paths)))
    return Effect("edit", named, code) if named else Effect("run")
