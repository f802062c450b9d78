"""A persistent Python REPL for model-written code, in pydantic-monty: no files, no network, limited time and memory."""

import ast
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Self

from msgspec import Struct

from tracedig.errors import ModelAccessError, ModelError, Paused, StoreError
from tracedig.llm.request import encodable
from tracedig.settings import Settings

if TYPE_CHECKING:
    from pydantic_monty import MontyError, MontySession

MOST_OUTPUT_CHARS = 20_000
MOST_ERROR_CHARS = 2_000
MOST_HOST_CALLS = 10_000  # in one cell
RECURSION_DEPTH = 200

LANGUAGE_GAPS = (
    "The interpreter runs a subset of Python. You can import re, json, math, collections (Counter, defaultdict, "
    "deque), itertools, functools, datetime, statistics and bisect. There is no difflib, textwrap, string, pprint, "
    "shlex, heapq or operator, and no yield, del, dir(), re.VERBOSE, OrderedDict, subclassing, or function as the "
    "replacement in re.sub. Generator expressions are built as lists; use isinstance, not hasattr. "
    "There are no files and no network, and the clock stands still."
)

# Generator expressions are lists here, which the built-in `next` refuses.
_PRELUDE = """
def next(items, *default, _next=next):
    return _next(iter(items), *default)

def _show(value, _print=print, _repr=repr):
    if value is not None:
        _print(_repr(value))
"""
# A rerun replays every cell, and finds the next answer in the cache only if the output is the same.
_FROZEN_TIME = datetime(2000, 1, 1, tzinfo=UTC)
_UNDONE = "It was stopped, and the variables are as they were before it."


class CellResult(Struct, frozen=True):
    output: str  # what was printed, then the value of a last expression
    error: str | None = None


class Sandbox:
    """`variables` are plain data, copied in once. `functions` run in this process, on the thread that calls `run`."""

    def __init__(self, settings: Settings, variables: dict[str, Any], functions: dict[str, Callable[..., Any]]) -> None:
        self._settings = settings
        self._variables = variables
        self._functions = {name: self._guarded(function) for name, function in functions.items()}
        self._stop: BaseException | None = None
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        from pydantic_monty import Monty, MontyError

        try:
            with ExitStack() as resources:
                self._pool = resources.enter_context(Monty(max_processes=1))
                with self._session() as session:
                    session.feed_run(_PRELUDE, inputs=self._variables)
                    self._state = session.dump()
                self._resources = resources.pop_all()
        except (MontyError, OSError) as error:
            reason = self._limit_reached(error) if isinstance(error, MontyError) else None
            raise ModelError(
                f"the trace could not be loaded into the sandbox: {reason or error}", "recursive"
            ) from None
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def run(self, code: str) -> CellResult:
        """Each cell starts from the saved state, because a session that hit a limit cannot be trusted again."""
        from pydantic_monty import MontyError, MontyRuntimeError, MontySyntaxError

        output = _Clipped(MOST_OUTPUT_CHARS)
        traceback = _Clipped(MOST_ERROR_CHARS)
        try:
            with self._session() as session:
                session.load_session(self._state)
                try:
                    self._feed(session, _showing_last_value(encodable(code)), output)
                except (MontyRuntimeError, MontySyntaxError) as error:
                    if self._limit_reached(error):
                        raise
                    traceback.add(error.display())
                self._state = session.dump()
        except MontyError as error:
            # How much a stopped cell had printed depends on the machine, so none of it is shown.
            reason = self._limit_reached(error) or "RuntimeError: the interpreter could not finish the cell"
            return CellResult("", f"{reason}. {_UNDONE}")
        return CellResult(output.text(), traceback.text() or None)

    def _feed(self, session: "MontySession", code: str, output: "_Clipped") -> None:
        from pydantic_monty import MontyComplete

        try:
            step = session.feed_start(
                code, external_lookup=self._functions, print_callback=lambda _, text: output.add(text)
            )
            while not isinstance(step, MontyComplete) and self._stop is None:
                step = step.resume_auto()
        finally:
            stop, self._stop = self._stop, None
            if stop is not None:
                raise stop

    def _guarded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Note the errors that must end the investigation, since the cell's code can catch them."""

        def call(*arguments: Any, **keywords: Any) -> Any:
            try:
                return function(*arguments, **keywords)
            except (Paused, ModelAccessError, StoreError, KeyboardInterrupt) as stop:
                self._stop = stop
                raise

        call.__name__ = getattr(function, "__name__", "function")
        return call

    @contextmanager
    def _session(self) -> Iterator["MontySession"]:
        with self._pool.checkout(
            script_name="cell.py",
            limits={
                "max_feed_duration_secs": self._settings.repl_seconds,
                "max_memory": self._settings.repl_memory_mb << 20,
                "max_recursion_depth": RECURSION_DEPTH,
                "max_suspensions": MOST_HOST_CALLS,
            },
            os_policy={"datetime": _FROZEN_TIME, "sleep": "zero", "random_start": {"seed": 0}},
        ) as session:
            yield session

    def _limit_reached(self, error: "MontyError") -> str | None:
        """In fixed words: the interpreter's own hold the elapsed time and the bytes in use."""
        if isinstance(error.exception(), TimeoutError) or getattr(error, "timed_out", False):
            return f"TimeoutError: the code ran for more than {self._settings.repl_seconds:g} s"
        if isinstance(error.exception(), MemoryError):
            return f"MemoryError: the code needed more than {self._settings.repl_memory_mb} MB"
        return None


class _Clipped:
    """Keeps the start and the end of a stream of text."""

    def __init__(self, size: int) -> None:
        self._half = size // 2
        self._head = self._tail = ""
        self._seen = 0

    def add(self, text: str) -> None:
        self._seen += len(text)
        room = self._half - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-self._half :]

    def text(self) -> str:
        left_out = self._seen - len(self._head) - len(self._tail)
        return self._head + (f"\n[{left_out:,} characters left out]\n" if left_out else "") + self._tail


def _showing_last_value(code: str) -> str:
    """Print a last expression inside the sandbox: brought out here, a set would change order from run to run."""
    # Python would warn the user about an escape such as "\d" in the model's code.
    warnings.filterwarnings("ignore", module="<cell>")
    try:
        statements = ast.parse(code, "<cell>").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return code
    if not statements or not isinstance(last := statements[-1], ast.Expr):
        return code
    if isinstance(call := last.value, ast.Call) and isinstance(call.func, ast.Name) and call.func.id == "print":
        return code
    data = code.encode()
    lines = data.splitlines(keepends=True)
    start = sum(map(len, lines[: last.lineno - 1])) + last.col_offset
    end = sum(map(len, lines[: (last.end_lineno or 1) - 1])) + (last.end_col_offset or 0)
    return (data[:start] + b"_show((" + data[start:end] + b"))" + data[end:]).decode()
