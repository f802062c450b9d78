"""Fits text of any size into a few printable rows."""

from collections.abc import Callable, Iterator
from itertools import islice

from tracedig.errors import UsageError
from tracedig.render.safe import printable

# Gives the position of the first match in a text, or None.
Search = Callable[[str], int | None]


def searcher(pattern: str) -> Search:
    """A case-insensitive search that takes linear time whatever the pattern."""
    import re2

    options = re2.Options()
    options.case_sensitive = options.log_errors = False
    try:
        compiled = re2.compile(f"(?m){printable(pattern)}", options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise UsageError(f"{pattern!r} is not a valid regular expression: {cause}".replace("(?m)", "")) from None
    return lambda text: found.start() if (found := compiled.search(text)) else None


def excerpt(
    text: str, width: int, rows: int | None = None, *, keep_end: bool = False, search: Search | None = None
) -> list[str]:
    """All of the text, or `rows` rows of it and a note of what is left out.

    `keep_end` spends half of the rows on the end, where output tends to give its verdict. With `search`, the rows
    are the matching lines, if the first rows would not show them all.
    """
    if rows is None:
        return list(_wrapped(text.strip("\n"), width))
    text = text.strip()
    budget = (rows + 2) * width * 2
    head = list(islice(filter(str.strip, _wrapped(text[:budget], width)), rows + 2))
    if len(head) <= rows + 1 and len(text) <= budget:
        return head
    lines = text.count("\n") + 1
    size = f"{lines:,} lines" if lines > rows else f"{len(text):,} characters"
    if search and (found := list(islice(_matching(text, width, search), rows))):
        return [*head[:1], *(row for row in found if row not in head[:1]), f"… (matches in {size})"]
    if not keep_end or lines <= rows:
        return [*head[:rows], f"… ({size} in all)"]
    tail = list(filter(str.strip, _wrapped(text[-budget:], width)))
    return [*head[: rows // 2], f"… ({size} in all)", *tail[-(rows // 2) :]]


def _wrapped(text: str, width: int) -> Iterator[str]:
    """Unlike `textwrap`, this stays linear on one enormous word."""
    for line in printable(text).split("\n") if text else ():
        line, start = line.expandtabs(4).rstrip(), 0
        while len(line) - start > width:
            space = line.rfind(" ", start + width // 2, start + width + 1)
            yield line[start : start + width if space < 0 else space]
            start = start + width if space < 0 else space + 1
        yield line[start:]


def _matching(text: str, width: int, search: Search) -> Iterator[str]:
    if search(text) is None:
        return
    for line in text.split("\n"):
        if (position := search(line)) is not None:
            start = 0 if len(line) <= width else max(0, position - width // 3)
            yield next(_wrapped("…" * bool(start) + line[start : start + width], width), "")
