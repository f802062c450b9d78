"""Maps each tool to a common kind, by the words of its name and its arguments, so that no analysis knows a format."""

import re
import shlex
from functools import lru_cache
from typing import Any

from tracedig.formats.effects import Effect, code_effect, patch_effect
from tracedig.formats.shell import command_effect, word_set
from tracedig.trace import Event, ToolKind


def _table(**words_by_kind: str) -> dict[str, Any]:
    return {word: kind for kind, words in words_by_kind.items() for word in words.split()}


# Whole names, written without separators, whose words alone would mislead.
_NAMES: dict[str, ToolKind] = _table(
    read="cat view open goto scrollup scrolldown filemap",
    search="ls glob grep listdir listdirectory listfiles",
    edit="save append patch morph applypatch strreplace multiedit notebookedit hashlineedit patchmany patchanchored",
    run="run exec execute gh js javascript writestdin killshell killbash",
    test="test tests runtest runtests pytest lint typecheck",
    revert="undo undoedit revert",
    wait="bashoutput taskoutput readshell watch",
    plan="exitplanmode enterplanmode tasktracker tasktracking taskcreate taskupdate tasklist progress",
    think="vent memory savememory calculate calculator",
    delegate="task agent subagent sendinput closeagent resumeagent",
    escalate="choice form elicit clarify requestuserinput askfollowupquestion",
    submit="submit complete done finish finalanswer finalresult submitanswer attemptcompletion taskcomplete "
    "marktaskcomplete completetask terminate",
)
# The first of these in a name decides.
_VERBS: dict[str, ToolKind] = _table(
    read="get read view show fetch retrieve lookup look describe check inspect load list count verify validate "
    "can is has are display print preview track estimate quote authenticate",
    search="search find grep glob query locate filter",
    act="add apply approve assign activate archive block book buy cancel change charge clear close confirm connect "
    "create credit deactivate decline delete deploy deposit disable disconnect downgrade drop edit enable enroll "
    "exchange extend file forward freeze grant insert install invite issue link lock make mark merge modify move "
    "notify pause pay place post publish purchase put reactivate rebook reboot recharge redeem refill refuel refund "
    "register reject release remove rename renew reopen replace reply reschedule reseat reserve reset restart "
    "restore resume return revoke save schedule sell send set share ship start stop submit subscribe suspend switch "
    "toggle transfer turn unblock unfreeze unlink unlock unsubscribe update upgrade upload waive withdraw write",
    run="run execute exec",
    wait="wait sleep poll",
    browse="browse visit navigate click",
    think="think thinking sequentialthinking reflect calculate compute",
    delegate="delegate spawn handoff",
    escalate="escalate",
    revert="undo revert rollback",
)
_SHELL_WORDS = word_set("bash shell sh zsh terminal powershell tmux")
_CODE_WORDS = word_set("python python3 ipython py jupyter interpreter repl")
_WEB_WORDS = word_set("web webpage website bing duckduckgo wikipedia")
_PLAN_WORDS = word_set("todo todos")
_PEOPLE = word_set("human humans supervisor operator live representative")
_AGENTS = word_set("agent subagent assistant specialist expert")
_HANDOVERS = word_set("ask call invoke consult run")
_REFERRALS = word_set("transfer connect forward notify escalate")
_EDIT_VERBS = word_set("write edit create replace insert append save patch delete remove move rename modify update")
_SUB_COMMANDS: dict[str, ToolKind] = _table(
    read="view read", edit="create str_replace insert write", revert="undo_edit"
)
_COMMAND_KEYS = ("command", "cmd", "commands", "keystrokes", "script", "code", "chars", "input")
_PATH_KEYS = (
    *("file_path", "path", "filePath", "absolute_path", "filename", "file_name", "file", "target_file"),
    *("notebook_path", "dir_path", "dir", "directory", "paths", "files"),
)
_ANY_PATH_KEY = frozenset(_PATH_KEYS)
_CHANGE_KEYS = (
    *("new_string", "new_str", "newString", "new_text", "new", "file_text", "content", "contents", "new_source"),
    *("replacement_text", "replace", "code_edit", "text"),
)
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")


def tool_kind(tool: str, arguments: dict[str, Any] | None = None) -> ToolKind:
    """The kind of a call that is known only by its name and arguments, such as one that a grader expected."""
    call = Event(0, "agent", "call", "", tool=tool, arguments=arguments)
    return describe(call).kind


def describe(call: Event) -> Effect:
    """Fill in `tool_kind`, `command`, `paths` and `change`, leaving alone what the reader has set."""
    effect = _effect(call, call.arguments or {})
    call.tool_kind = call.tool_kind or effect.kind
    call.paths = call.paths or effect.paths
    if call.change is None and call.tool_kind == "edit":
        call.change = effect.change
    return effect


def _effect(call: Event, arguments: dict[str, Any]) -> Effect:
    kind, words = _by_name((call.tool or "")[:200])
    if call.tool_kind not in (None, "run", "test") and call.command and not words & _SHELL_WORDS:
        return Effect(call.tool_kind)
    paths = _paths(arguments)
    sub_command = arguments.get("command")
    if paths and isinstance(sub_command, str) and sub_command in _SUB_COMMANDS:
        return Effect(_SUB_COMMANDS[sub_command], paths, _change(arguments))
    if kind == "run" or (kind == "other" and (call.command or "command" in arguments or "cmd" in arguments)):
        return _execution(call, arguments, words)
    if kind == "act" and words & _EDIT_VERBS and (paths or "file" in words or words <= {"edit", "write"}):
        kind = "edit"
    if kind != "edit":
        return Effect(kind, paths if kind in ("read", "search", "test", "revert") else ())
    patch = _first_text(arguments, ("patch", "diff", "input")) or (call.text if not arguments else None)
    if patch and not paths:
        return patch_effect(patch)
    return Effect("edit", paths, patch or _change(arguments))


def _execution(call: Event, arguments: dict[str, Any], words: frozenset[str]) -> Effect:
    if call.command is None:
        written = _command(arguments) if arguments else None if call.text in ("", "{}") else call.text
        call.command = written
    if not call.command or not call.command.strip():
        # Sending nothing to a live process is how an agent waits for it.
        return Effect("wait" if "stdin" in words or call.command is not None else "run")
    if words & _CODE_WORDS or ("code" in arguments and not words & _SHELL_WORDS):
        return command_effect(call.command[1:]) if call.command.startswith("!") else code_effect(call.command)
    return command_effect(call.command)


@lru_cache(maxsize=1024)
def _by_name(tool: str) -> tuple[ToolKind, frozenset[str]]:
    """A server's or a namespace's prefix, as in `mcp__shop__get_order`, says nothing about the tool."""
    own = tool.rpartition("__")[2].rpartition(".")[2]
    ordered = [word.lower() for word in _WORD.findall(own)]
    words = frozenset(ordered)
    verb = next((_VERBS[word] for word in ordered if word in _VERBS), None)
    if named := _NAMES.get("".join(ordered)):
        return named, words
    if words & (_SHELL_WORDS | _CODE_WORDS) and verb in (None, "run"):
        return "run", words
    if words & _PLAN_WORDS or ordered in (["plan"], ["update", "plan"]):
        return "plan", words
    if words & _AGENTS and not words & _PEOPLE and (ordered[0] in _HANDOVERS or ordered[:2] == ["transfer", "to"]):
        return "delegate", words
    if (words & _PEOPLE and (verb in (None, "delegate") or words & _REFERRALS)) or {"ask", "user"} <= words:
        return "escalate", words
    if "browser" in words or (words & _WEB_WORDS and verb != "act") or own.lower() in ("fetch", "computer"):
        return "browse", words
    return verb or "other", words


def _command(arguments: dict[str, Any]) -> str | None:
    for key in _COMMAND_KEYS:
        value = arguments.get(key)
        if isinstance(value, str):
            return value
        if isinstance(value, list) and value and all(isinstance(word, str) for word in value):
            if key == "commands":
                return "\n".join(value)
            return value[2] if len(value) == 3 and value[1] in ("-c", "-lc") else shlex.join(value)
    return None


def _paths(arguments: dict[str, Any]) -> tuple[str, ...]:
    if _ANY_PATH_KEY.isdisjoint(arguments):
        return ()
    for key in _PATH_KEYS:
        if value := arguments.get(key):
            return tuple(path for path in (value if isinstance(value, list) else [value]) if isinstance(path, str))
    return ()


def _change(arguments: dict[str, Any]) -> str | None:
    edits = arguments.get("edits")
    parts = [edit for edit in edits if isinstance(edit, dict)] if isinstance(edits, list) else [arguments]
    texts = [text for part in parts if (text := _first_text(part, _CHANGE_KEYS)) is not None]
    return "\n".join(texts) if texts else None


def _first_text(arguments: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((arguments[key] for key in keys if isinstance(arguments.get(key), str)), None)
