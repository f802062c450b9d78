"""Notices a run whose calls are written in a syntax that no reader knows, even when its results pass for a person."""

import re

from tracedig.trace import Event

SEARCHED = 4000
CALL_LIKE = re.compile(
    r"[<\[⟦«{|｜]/? ?(?:tool|function|invoke|execute|use_mcp|python_tag|call[_: ])"
    r"|\{\s{0,20}\"(?:tool|tool_name|function|action|command|cmd)\"\s?:"
    r"|\"name\"\s?:[^\n]{1,100}\s{0,20}\"(?:arguments|parameters|args|input)\"\s?:"
    r"|^(?:```tool|(?:TOOL|CALL|ACTION|COMMAND)(?:[_ ]CALL)?:)|\bto=functions\.",
    re.IGNORECASE | re.MULTILINE,
)
OUTPUT_LIKE = re.compile(
    r"\A\s{0,20}(?:[<\[⟦«] ?(?:tool|function|result|output|stdout|observation|returncode)"
    r"|(?:tool |command |function |execution )?(?:output|result|stdout)s?\s?:)"
    r"|^(?:exit|return) ?(?:code|status):? ?-?\d",
    re.IGNORECASE | re.MULTILINE,
)


def unread_calls(events: list[Event]) -> list[Event]:
    """In a run with no recognised call: the agent's texts that look like one, or that a program seems to answer."""
    suspects: list[Event] = []
    latest = None
    for event in events:
        if event.kind == "call":
            return []
        if event.role == "agent" and event.kind == "text":
            latest = event
            if event.marker == "never_ran" or _matches(CALL_LIKE, event.text):
                suspects.append(event)
                latest = None
        elif latest and event.role != "agent":
            if _matches(OUTPUT_LIKE, event.text):
                suspects.append(latest)
            latest = None
    return suspects


def _matches(pattern: re.Pattern[str], text: str) -> bool:
    return bool(pattern.search(text[:SEARCHED]) or (len(text) > SEARCHED and pattern.search(text[-SEARCHED:])))
