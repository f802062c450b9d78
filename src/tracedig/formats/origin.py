"""A reader's only way to the files around the one that it is reading."""

from typing import Any, Protocol


class Origin(Protocol):
    """Where a value came from. Paths are relative to its folder, use `/` and may contain `..`.

    Going through here keeps the input limits in force, works on remote storage, and tells the store which other files
    a report depends on.
    """

    @property
    def name(self) -> str:
        """The file's own name. For finding related files, never for recognising a format."""

    @property
    def folder_name(self) -> str: ...

    def json(self, path: str) -> Any | None:
        """The decoded document or list of records, or None if it is missing or unreadable."""

    def text(self, path: str) -> str | None: ...

    def names(self, folder: str = ".") -> list[str]:
        """The sorted names in a folder; none if it is missing."""

    def claim(self, path: str) -> None:
        """Say that this file is part of the run being read, so that it is not also a trace of its own."""
