"""Keeps untrusted trace text as text, wherever it is shown."""

import re

# Control characters other than tab and newline, direction overrides, and the surrogates of undecodable file names.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&#!$]|(?<=:)/(?=/)|(?<=www)\.")


def printable(text: str) -> str:
    """Spell out every character that a terminal would obey."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int | None = None) -> str:
    """Printable text on a single line of at most `width` characters."""
    line = printable(" ".join((text if width is None else text[: width * 20]).split()))
    return line if width is None or len(line) <= width else line[: width - 1].rstrip() + "…"


def markdown_text(text: str, width: int | None = None) -> str:
    """One line that Markdown shows literally, in a paragraph or a table cell."""
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text, width))


def spreadsheet_cell(value: object) -> object:
    """A value that a spreadsheet will not run as a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith("\t") else text
