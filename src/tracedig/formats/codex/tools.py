"""What Codex's calls run and how they ended. Its results have no error flag, so the text has to say."""

import json
import re
import shlex
from typing import Any, Unpack

from tracedig.formats.builder import Details, TraceBuilder
from tracedig.formats.content import add_result, strings_of
from tracedig.formats.items import command_line
from tracedig.formats.values import as_dict, as_id, as_int, as_list, as_str, decoded, dig, first
from tracedig.trace import Event

SHELL_TOOLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell")
HEADER_LENGTH = 20_000
HEADER_START = ("Command: ", "Chunk ID: ", "Wall time", "Exit code: ", "Process ", "Script ")
FAILURES = (
    "apply_patch verification failed",
    "error: ",
    "failed to parse function arguments",
    "unsupported call",
    "unsupported custom tool call",
    "execution error",
    "exec_command failed",
    "write_stdin failed",
    "failed in sandbox",
)
REFUSALS = ("exec command rejected by user", "patch rejected", "rejected by user")
HEADER_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
RUNNING = re.compile(r"^Process running with session ID (\w{1,40})", re.MULTILINE)
INNER_CODE = re.compile(r"\"exit_code\": ?(-?\d{1,9})|^Process exited with code (-?\d{1,9})$", re.MULTILINE)
# One token at a time, and an unclosed string runs to the end, so a damaged script is still read in one pass.
SCRIPT_TOKEN = re.compile(
    r"""(?P<key>(?<![\w"'])["']?(?:cmd|command)["']?\s{0,8}:\s{0,8})?"""
    r"""(?P<quote>["'`])(?P<body>(?:\\.|(?!(?P=quote))[^\\])*+)(?P=quote)?|//[^\n]*+""",
    re.DOTALL,
)
ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
PATCH_START = "*** Begin Patch"


def _describe(call: Event) -> None:
    """Bring out the command or the patch, in whichever way this version wraps it."""
    arguments = call.arguments or {}
    if call.tool in SHELL_TOOLS:
        given = first(arguments, "cmd", "command")
        if as_list(given)[:1] in (["apply_patch"], ["applypatch"]):
            call.command = _patch_command(as_str(dig(given, 1)))
        else:
            call.command = command_line(given)
    elif call.tool == "write_stdin":
        call.command = as_str(arguments.get("chars")).strip() or None
        call.tool_kind = None if call.command else "wait"
    elif call.tool == "exec" and "tools." in call.text:
        call.command = "\n".join(_script_commands(call.text)) or None


def unwrapped(command: Any) -> str | None:
    """A command without its `bash -lc`, also when the whole line is one string."""
    if isinstance(command, str) and len(command) < HEADER_LENGTH and re.match(r"\S*sh -l?c ", command):
        try:
            return command_line(shlex.split(command))
        except ValueError:
            return command
    return command_line(command)


class Outputs:
    """Adds the outputs of one rollout, following the processes that outlive the call that started them."""

    def __init__(self, builder: TraceBuilder, mirrors: dict[str, dict[str, Any]]) -> None:
        """`mirrors` are the events that tell results again, by call id. They may know more of how a call ended."""
        self._builder, self._mirrors = builder, mirrors
        self._calls: dict[str | None, Event] = {}
        self._running: dict[str | None, tuple[Event, Event]] = {}

    def expect(self, call: Event) -> None:
        _describe(call)
        self._calls[call.call_id] = call

    def add(self, item: dict[str, Any], **details: Unpack[Details]) -> Event:
        output = first(item, "output", "tools")
        fields = as_dict(decoded(output))
        exit_code = as_int(dig(fields, "metadata", "exit_code"))
        if exit_code is not None or (isinstance(output, dict) and "content" in output):
            output = first(fields, "output", "content")
        opening, *rest = strings_of(output) or [""]
        header, body = _split_header(opening) if exit_code is None else ("", opening)
        result = add_result(self._builder, [body, *rest], call_id=item.get("call_id"), **details)
        call, mirror = self._calls.get(result.call_id), self._mirror(result)
        if running := RUNNING.search(header):
            if call:
                self._running.setdefault(running[1], (call, result))
            return result
        stated = (exit_code, _stated_code(header, [body, *rest]), as_int(mirror.get("exit_code")))
        result.exit_code = next((code for code in stated if code is not None), None)
        _set_status(result, opening, fields, mirror)
        if call and call.tool_kind == "wait" and result.exit_code is not None:
            self._end_process(call)
        return result

    def close(self) -> None:
        """Of a process that was never polled to its end, only the mirror tells the exit code."""
        for _, result in self._running.values():
            result.exit_code = as_int(self._mirror(result).get("exit_code"))

    def _mirror(self, result: Event) -> dict[str, Any]:
        return self._mirrors.get(result.call_id, {}) if result.call_id else {}

    def _end_process(self, poll: Event) -> None:
        """The poll that sees a process end carries the verdict on its command."""
        if started := self._running.pop(as_id(dig(poll.arguments, "session_id")), None):
            poll.command, poll.tool_kind = started[0].command, None


def _stated_code(header: str, pieces: list[str]) -> int | None:
    if codes := HEADER_CODE.findall(header):
        return int(codes[-1])
    if not header.startswith("Script "):
        return None
    inner = [int(quoted or bare) for piece in pieces for quoted, bare in INNER_CODE.findall(piece)]
    return next(filter(None, inner), 0 if inner else None)


def _set_status(result: Event, opening: str, fields: dict[str, Any], mirror: dict[str, Any]) -> None:
    has_no_code = result.exit_code is None
    if has_no_code and opening.startswith((*REFUSALS, "aborted")):
        result.status, result.marker = "failed", "interrupted" if opening.startswith("aborted") else "denied"
    elif (
        (has_no_code and opening.startswith(FAILURES)) or opening.startswith("Script failed") or _failed(fields, mirror)
    ):
        result.status = "failed"
    elif mirror.get("success") is True or (has_no_code and opening.startswith("Success. Updated")):
        result.status = "succeeded"


def _failed(fields: dict[str, Any], mirror: dict[str, Any]) -> bool:
    flags = (fields.get("success"), mirror.get("success"))
    return any(flag is False for flag in flags) or bool(
        dig(mirror, "result", "Err") or dig(mirror, "result", "Ok", "isError") or dig(mirror, "result", "isError")
    )


def _split_header(text: str) -> tuple[str, str]:
    """Timings and chunk ids differ on every run of a command, so they are kept out of the result's text."""
    end = text.find("\nOutput:", 0, HEADER_LENGTH) if text.startswith(HEADER_START) else -1
    if end < 0:
        return text if text.startswith("Script ") else "", text
    return text[:end], text[end + len("\nOutput:") :].removeprefix("\n")


def _patch_command(patch: str) -> str:
    return f"apply_patch <<'PATCH'\n{patch.strip()}\nPATCH"


def _script_commands(script: str) -> list[str]:
    commands = []
    for token in SCRIPT_TOKEN.finditer(script):
        body = token["body"] or ""
        if token["key"]:
            commands.append(_unescaped(body))
        elif PATCH_START in body[:40]:
            commands.append(_patch_command(_unescaped(body)))
    return commands


def _unescaped(literal: str) -> str:
    # The round trip joins the two escaped halves of a character, and replaces a lone one.
    return ESCAPE.sub(_unescape, literal).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescape(escape: re.Match[str]) -> str:
    return str(json.loads(f'"{escape[0]}"')) if len(escape[1]) > 1 or escape[1] in "nrt" else escape[1]
