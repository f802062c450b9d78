"""Turns the paths of a command into a list of files, each with a name that no other has."""

import os
import re
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

from msgspec import Struct

from tracedig.errors import InputError, NotATrace
from tracedig.formats.jsontext import clean
from tracedig.limits import MB, Limits
from tracedig.loading import storage
from tracedig.loading.storage import STDIN

_STORED = ("file", "folder")
_TRACE_EXTENSION = re.compile(r"(?<=[^/])(\.traj\.json|\.(jsonl?|ndjson|traj|eval|parquet))(\.(gz|zstd?))?$", re.I)


class Input(Struct, frozen=True):
    """One file to read."""

    source: str  # the path as the user would recognise it, a URL, or "-"
    name: str  # the base of its trace ids
    named: bool = True  # given directly, and not found in a folder
    data: bytes | None = None  # the content of a pipe, which can be read only once


def has_trace_extension(path: str) -> bool:
    return _TRACE_EXTENSION.search(path) is not None


def without_extension(path: str) -> str:
    return _TRACE_EXTENSION.sub("", path)


def discover(paths: Sequence[str], limits: Limits | None = None) -> Iterator[Input | InputError]:
    """Every file at or below `paths`, once, in a stable order. What cannot be listed comes as an error."""
    return _Walk([os.fspath(path) for path in paths], limits or Limits()).inputs()


class _Walk:
    def __init__(self, paths: list[str], limits: Limits) -> None:
        self._kinds = {path: "special" if path == STDIN else _kind(path) for path in paths}
        self._given = {storage.canonical(path) for path, kind in self._kinds.items() if kind == "file"}
        self._limits = limits
        self._outputs = list(_redirected_outputs())
        self._seen: set[str] = set()
        self._names: set[str] = set()

    def inputs(self) -> Iterator[Input | InputError]:
        folders = [_parts(p) if k == "folder" else _parts(p)[:-1] for p, k in self._kinds.items() if k in _STORED]
        shared = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False)))
        for path, kind in self._kinds.items():
            if isinstance(kind, InputError):
                yield kind
            elif kind == "special":
                yield self._pipe(path)
            else:
                yield from self._below(path, "/".join(filter(None, _parts(path)[shared:])))

    def _below(self, top: str, top_name: str) -> Iterator[Input | InputError]:
        pending = [(top, top_name, storage.canonical(top))]
        while pending:
            path, name, real = pending.pop()
            if real in self._seen:
                continue
            self._seen.add(real)
            kind = _kind(path)
            if kind == "file" and real not in self._given and _is_one_of(path, self._outputs):
                yield NotATrace(clean(path), "this command's own output")
            elif kind == "file":
                yield Input(path, self._unique(name), real in self._given)
            elif kind == "folder":
                try:
                    pending += [_child(path, name, real, entry) for entry in reversed(storage.names(path))]
                except OSError as error:
                    yield InputError(clean(path), storage.explain(error))
            elif isinstance(kind, InputError) and has_trace_extension(path):
                yield kind
            else:
                yield NotATrace(clean(path), "a pipe, socket or device" if kind == "special" else "a broken link")

    def _pipe(self, path: str) -> Input | InputError:
        """One byte more than the limit is enough for the reading to refuse it."""
        most = self._limits.max_file_mb * MB + 1
        try:
            if path == STDIN and sys.stdin is None:
                return InputError(path, "standard input is closed")
            if path == STDIN:
                return Input(path, self._unique("stdin"), True, _read_at_most(sys.stdin.buffer.read, most))
            with storage.open_binary(path) as pipe:
                return Input(path, self._unique(os.path.basename(path)), True, _read_at_most(pipe.read, most))
        except OSError as error:
            return InputError(path, storage.explain(error))

    def _unique(self, path: str) -> str:
        path = clean(path).replace("#", "_")  # "#" sets off a run within a file
        name, copies = without_extension(path), 0
        while name in self._names:
            copies += 1
            name = path if copies == 1 else f"{path}~{copies}"
        self._names.add(name)
        return name


def _redirected_outputs() -> Iterator[os.stat_result]:
    """The shell makes the file of `> out.jsonl` before we list its folder."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if stat.S_ISREG((status := os.fstat(descriptor)).st_mode):
                yield status


def _is_one_of(path: str, files: list[os.stat_result]) -> bool:
    try:
        return any(os.path.samestat(os.stat(path), file) for file in files)
    except OSError:
        return False  # a URL


def _read_at_most(read: Callable[[int], bytes], most: int) -> bytes:
    blocks = []
    while most > 0 and (block := read(min(most, MB))):
        blocks.append(block)
        most -= len(block)
    return b"".join(blocks)


def _kind(path: str) -> storage.Kind | InputError:
    try:
        return storage.kind(path)
    except OSError as error:
        return InputError(clean(path), storage.explain(error))
    except ValueError:
        return InputError(clean(path), "not a valid path")


def _child(folder: str, name: str, real: str, entry: str) -> tuple[str, str, str]:
    path = f"{folder.removesuffix('/')}/{entry}"
    # Resolving every path anew would cost a system call for each of its folders.
    resolve = storage.is_url(path) or os.path.islink(path)
    return path, f"{name}/{entry}" if name else entry, storage.canonical(path) if resolve else os.path.join(real, entry)


def _parts(path: str) -> list[str]:
    path = path.removeprefix("file://")
    return (storage.canonical(path) if storage.is_url(path) else os.path.abspath(path)).replace(os.sep, "/").split("/")
