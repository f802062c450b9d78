"""One invented failing run, and the table of the ways to write it down."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

SYSTEM = "You are a careful programmer with a shell."
TASK = "Parcels of exactly 2 kg are charged the heavy rate. Fix rate() so that tests/test_postage.py passes."
CLOSING = "I fixed the boundary, and all tests pass now."
OLD, NEW = "return 9", "return 7"
MODULE = "post/postage.py"
SOURCE = f"def rate(kg):\n    if kg < 2:\n        return 4\n    {OLD}"
FAILING = "FAILED tests/test_postage.py::test_boundary - assert {} == 4\n1 failed, 2 passed in 0.03s"


@dataclass(frozen=True)
class Step:
    id: str
    said: str
    command: str
    output: str
    code: int
    kind: str
    paths: tuple[str, ...]

    @property
    def arguments(self):
        return {"command": self.command}

    @property
    def json(self):
        return json.dumps(self.arguments)


MISSING = "cat: post/rates.py: No such file or directory"
TEST, TESTS = "python -m pytest tests/test_postage.py", ("tests/test_postage.py",)
STEPS = (
    Step("c1", "Opening the module.", "cat post/rates.py", MISSING, 1, "read", ("post/rates.py",)),
    Step("c2", "It has another name.", f"cat {MODULE}", SOURCE, 0, "read", (MODULE,)),
    Step("c3", "Seeing the failure first.", TEST, FAILING.format(9), 1, "test", TESTS),
    Step("c4", "Lowering the rate.", f"sed -i 's/{OLD}/{NEW}/' {MODULE}", "", 0, "edit", (MODULE,)),
    Step("c5", "Checking.", TEST, FAILING.format(7), 1, "test", TESTS),
)
EDIT = STEPS[3]


def iso(second):
    return f"2026-02-03T09:{second // 60:02}:{second % 60:02}Z"


@dataclass
class Log:
    """`records` is the very list, inside `document`, whose entries the reader has to account for."""

    records: list[Any]
    document: Any = None  # None for JSON Lines

    @property
    def value(self):
        return self.records if self.document is None else self.document

    def write(self, path):
        lines = self.records if self.document is None else [self.document]
        path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
        return path


@dataclass(frozen=True)
class Rendering:
    format: str
    name: str
    make: Callable[[], Log]
    file_tools: bool  # reads and edits go through the format's own tools, so they have no command


RENDERINGS: list[Rendering] = []


def renders(format_name, *, file_tools=False, **variants):
    """Register a function as a rendering, or as one for each variant, which it then gets as its argument."""

    def register(function):
        makers = {name: lambda variant=variant: function(variant) for name, variant in variants.items()}
        for name, make in (makers or {function.__name__: function}).items():
            RENDERINGS.append(Rendering(format_name, f"{format_name}-{name}", make, file_tools))
        return function

    return register
