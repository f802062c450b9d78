"""Finds what may be a call in a gptme reply: tool fences, `@name(id): {json}` and XML."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tracedig.formats.text_calls import TextCall, object_end
from tracedig.formats.values import as_str, decoded, first

Syntax = Literal["fence", "at", "xml"]

TOOL_TAGS = frozenset(
    [
        "shell",
        "ipython",
        "py",
        "save",
        "append",
        "patch",
        "patch_many",
        "morph",
        "hashline_edit",
        "read",
        "tmux",
        "gh",
        "todo",
        "memory",
        "watch",
        "mcp",
        "complete",
        "choice",
        "form",
        "elicit",
        "clarify",
        "progress",
        "restart",
        "vent",
        "request_tool_change",
        "view_anchored",
        "patch_anchored",
    ]
)
# `bash`, `sh` and `python` ran only until late 2024, so they count only when a result answers them.
ALIASES = {"bash": "shell", "sh": "shell", "python": "ipython", "py": "ipython"}
NEVER_TOOLS = frozenset(
    [
        "stdout",
        "stderr",
        "output",
        "result",
        "text",
        "txt",
        "plaintext",
        "console",
        "json",
        "diff",
        "yaml",
        "yml",
        "toml",
        "ini",
        "xml",
        "html",
        "css",
        "md",
        "markdown",
        "js",
        "javascript",
        "ts",
        "typescript",
        "tsx",
        "jsx",
        "c",
        "cpp",
        "go",
        "rust",
        "java",
        "ruby",
        "sql",
        "csv",
    ]
)
INPUT_KEYS = {"shell": "command", "ipython": "code", "patch": "patch"}
LOOK_AHEAD_LINES = 20

FENCE = re.compile(r"^(`{3,})([^\n]*)", re.MULTILINE)
INNER_TAG = re.compile(r"[\w/.~]")
NEXT_LINE_ENDS_BLOCK = re.compile(r"\n?+(?:[ \t\r]*+(?:\n|\Z)|```|</think)")
AT_CALL = re.compile(r"^@([\w.-]{1,200})\(([\w:.-]{1,200})\):\s*+(?=\{)", re.MULTILINE)
WRAPPER = re.compile(r"<(tool-use|function_calls)>")
ELEMENT = re.compile(r"<([\w.-]{1,100})((?:\s[^<>]{0,2000})?)>")
ATTRIBUTE = re.compile(r"=\s?(?:\"([^\"]*)\"|'([^']*)')")
PARAMETER_TAG = re.compile(r"</?parameter\b[^<>]{0,200}>")
THINKING_END = re.compile(r"</think(?:ing)?>")
THINKING_START = re.compile(r"^<think(?:ing)?>", re.MULTILINE)


class Candidate(NamedTuple):
    call: TextCall
    syntax: Syntax
    runs: bool  # current gptme would run it if its syntax were live
    unclosed: bool = False


class Block(NamedTuple):
    start: int
    end: int
    tag: str
    body: str
    closed: bool


def thinking_end(text: str) -> int:
    """Where the reasoning at the start of a reply ends; 0 if there is none."""
    if closer := THINKING_END.search(text):
        return closer.end()
    return len(text) if THINKING_START.search(text) else 0


def candidates(text: str) -> list[Candidate]:
    """Every possible call, in order. One that lies inside another is only that call's input."""
    thought = thinking_end(text)
    blocks = [*_blocks(text[:thought], 0), *_blocks(text[thought:], thought)]
    closed = [block for block in blocks if block.closed]
    starts = [block.start for block in closed]
    found = list(_fence_calls(blocks, thought))
    for candidate in (*_at_calls(text), *_xml_calls(text)):
        index = bisect_right(starts, candidate.call.start) - 1
        if index < 0 or closed[index].end <= candidate.call.start:
            found.append(candidate)
    kept: list[Candidate] = []
    for candidate in sorted(found, key=lambda c: c.call.start):
        if kept and kept[-1].unclosed and candidate.call.start < kept[-1].call.end:
            kept.pop()
        if not kept or candidate.call.start >= kept[-1].call.end:
            kept.append(candidate)
    return kept


def _blocks(text: str, offset: int) -> Iterator[Block]:
    fences = list(FENCE.finditer(text))
    index, glued, closed = 0, 0, True
    while index < len(fences):
        opener = fences[index]
        index, closed = _closer(text, fences, index, len(opener[1]) - glued, strict=closed)
        start, tag = opener.start() + glued, opener[2].strip()
        stop = fences[index].start() if index < len(fences) else len(text)
        width = len(opener[1]) - glued if index < len(fences) else 0
        body = text[opener.end() + 1 : stop].replace("\r\n", "\n").removesuffix("\n")
        yield Block(offset + start, offset + stop + width, tag, body, closed)
        glued = width if width and len(fences[index][1]) > width else 0
        index += not glued


def _closer(text: str, fences: list[re.Match[str]], opener: int, width: int, *, strict: bool) -> tuple[int, bool]:
    """The fence that closes a block. For a block that never closes: where older versions ended it, and False.

    All that follows such a block is inside it for current gptme, so from there on the reading is not `strict`.
    """
    depth, lenient = 0, len(fences)
    for index in range(opener + 1, len(fences)):
        ticks, tag = len(fences[index][1]), fences[index][2].strip()
        if not depth and (
            (ticks == 2 * width and INNER_TAG.match(tag)) or (ticks == width and tag.startswith("<think"))
        ):
            return index, strict
        if tag:
            depth += bool(INNER_TAG.match(tag))
        elif depth and (ticks != width or width == 3):
            depth -= 1
        elif ticks == width:
            if not strict or NEXT_LINE_ENDS_BLOCK.match(text, fences[index].end()):
                return index, strict
            lenient = min(lenient, index)
            depth += _opens_bare_block(text, fences, index)
    return lenient, False


def _opens_bare_block(text: str, fences: list[re.Match[str]], index: int) -> bool:
    if index + 1 == len(fences):
        return False
    following = fences[index + 1]
    near = text.count("\n", fences[index].end(), following.start()) <= LOOK_AHEAD_LINES
    return near and not following[2].strip() and following.end() + 1 < len(text) and index + 2 < len(fences)


def _fence_calls(blocks: list[Block], thought: int) -> Iterator[Candidate]:
    for block in blocks:
        tag, _, arguments = block.tag.partition(" ")
        if tag and tag not in NEVER_TOOLS:
            is_tool = tag in TOOL_TAGS and block.start >= thought
            call = _call(block.start, block.end, tag, arguments.strip(), block.body)
            yield Candidate(call, "fence", is_tool and block.closed, unclosed=is_tool and not block.closed)


def _call(start: int, end: int, tag: str, given: str, body: str) -> TextCall:
    """A call with the arguments that the same call has in the `@name(id)` syntax."""
    tool = ALIASES.get(tag, tag)
    if tool == "read" and not given:
        given, body = body.strip(), ""
    arguments = {"path": given} if given else {}
    if given and not tool.startswith(("save", "append", "patch", "morph", "hashline", "read", "view")):
        arguments = {"args": given}
    if body or tool in INPUT_KEYS:
        arguments[INPUT_KEYS.get(tool, "content")] = body
    return TextCall(start, end, tool, arguments, command=body.strip() if tool in ("shell", "ipython") else None)


def _at_calls(text: str) -> Iterator[Candidate]:
    openers = list(AT_CALL.finditer(text))
    for opener, limit in zip(openers, [o.start() for o in openers[1:]] + [len(text)], strict=False):
        end = object_end(text, opener.end(), limit)
        arguments = decoded(text[opener.end() : end])
        command = as_str(first(arguments, "command", "code")).strip() if opener[1] in ("shell", "ipython") else ""
        yield Candidate(TextCall(opener.start(), end, opener[1], arguments, opener[2], command or None), "at", True)


def _xml_calls(text: str) -> Iterator[Candidate]:
    position = 0
    while wrapper := WRAPPER.search(text, position):
        closer = f"</{wrapper[1]}>"
        stop = text.find(closer, wrapper.end())
        closed = stop >= 0
        position = stop + len(closer) if closed else len(text)
        calls = list(_elements(text, wrapper.end(), stop if closed else len(text)))
        for index, call in enumerate(calls):
            start = call.start if index else wrapper.start()
            end = position if index == len(calls) - 1 else call.end
            yield Candidate(call._replace(start=start, end=end), "xml", closed, unclosed=not closed)


def _elements(text: str, position: int, stop: int) -> Iterator[TextCall]:
    while element := ELEMENT.search(text, position, stop):
        tag, closer = element[1], f"</{element[1]}>"
        end = element.end() if element[2].endswith("/") else text.find(closer, element.end(), stop)
        body = text[element.end() : end if end >= 0 else stop]
        position = stop if end < 0 else end + (len(closer) if text.startswith(closer, end) else 0)
        values = [html.unescape(double or single) for double, single in ATTRIBUTE.findall(element[2])]
        if tag == "invoke" and values:
            tag, body = values.pop(0), PARAMETER_TAG.sub("", body)
        yield _call(element.start(), position, tag, " ".join(values), html.unescape(body).strip())
