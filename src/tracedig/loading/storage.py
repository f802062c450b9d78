"""The few file operations that loading needs, on local paths and fsspec URLs alike."""

import os
import posixpath
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, Literal, cast

from tracedig.errors import MissingExtra

STDIN = "-"
ABSENT = "absent"
NEVER_ENTERED = frozenset(
    {".git", ".hg", ".svn", ".tracedig", ".venv", ".tox", "node_modules", "__pycache__", "__MACOSX"}
    | {".mypy_cache", ".pytest_cache", ".ruff_cache", ".ipynb_checkpoints"}
)
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")

Kind = Literal["file", "folder", "special"]


def is_url(path: str) -> bool:
    return _URL.match(path) is not None


def canonical(source: str) -> str:
    """The one spelling of a path, however it was reached."""
    if source == STDIN:
        return source
    if not is_url(source):
        return os.path.realpath(source)
    protocol, rest = source.split("://", 1)
    return os.path.realpath(rest) if protocol == "file" else f"{protocol}://{posixpath.normpath(rest).lstrip('/')}"


def kind(path: str) -> Kind:
    """Raises OSError for a path that is not there."""
    if is_url(path):
        with _remote(path) as (system, inner):
            return "folder" if system.info(inner)["type"] == "directory" else "file"
    mode = os.stat(path).st_mode
    return "file" if stat.S_ISREG(mode) else "folder" if stat.S_ISDIR(mode) else "special"


def names(folder: str) -> list[str]:
    """The sorted names in a folder, without those of version control, caches and the store."""
    if is_url(folder):
        with _remote(folder) as (system, inner):
            paths = {entry.rstrip("/") for entry in system.ls(inner, detail=False)} - {inner.rstrip("/")}
        found = [posixpath.basename(path) for path in paths]
    else:
        found = os.listdir(folder)
    return sorted(name for name in found if name not in NEVER_ENTERED)


def open_binary(path: str) -> BinaryIO:
    if not is_url(path):
        return open(path, "rb")
    with _remote(path) as (system, inner):
        return cast(BinaryIO, system.open(inner, "rb"))


def fingerprint(path: str) -> str:
    """A hash of a file's bytes or of a folder's listing, or a constant for a path that cannot be read."""
    import hashlib

    try:
        found = kind(path)
        if found == "folder":
            return hashlib.sha256("/".join(["", *names(path)]).encode(errors="backslashreplace")).hexdigest()
        if found == "special":
            return ABSENT
        digest = hashlib.sha256()
        with open_binary(path) as file:
            while block := file.read(1 << 20):
                digest.update(block)
        return digest.hexdigest()
    except (OSError, ValueError):
        return ABSENT


def version(path: str) -> object:
    """A cheap value that changes when a file or a folder's listing does. For a URL, it is the hash."""
    try:
        status = os.stat(path)
    except OSError:
        return fingerprint(path)
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_nlink


def explain(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "no such file or folder"
    cause = error.strerror or str(error) or type(error).__name__
    return cause[0].lower() + cause[1:]


@contextmanager
def _remote(url: str) -> Iterator[tuple[Any, str]]:
    """The file system of a URL. Each back end has errors of its own, which all become OSError."""
    try:
        import fsspec
    except ImportError:
        raise MissingExtra.for_feature("reading a URL", "cluster") from None
    try:
        yield fsspec.core.url_to_fs(url)
    except OSError:
        raise
    except Exception as error:
        raise OSError(str(error)) from error
