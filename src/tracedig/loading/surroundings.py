"""The files around the one being read, with a record of which were consulted."""

import os
import posixpath
from collections.abc import Callable
from functools import cached_property
from typing import Any, BinaryIO

from tracedig.errors import InputError
from tracedig.formats.jsontext import decode_text
from tracedig.limits import MB, Limits
from tracedig.loading import storage
from tracedig.loading.containers import OverLimit, size_and_start, text_stream
from tracedig.loading.decoding import Content
from tracedig.loading.discovery import Input


class Surroundings:
    """The `Origin` of an input. A pipe has nothing around it."""

    def __init__(self, file: Input, limits: Limits) -> None:
        self._file = file
        self._limits = limits
        self._faults: dict[str, str] = {}
        self.name = os.path.basename(file.source)
        # Dictionaries, as sets that keep their order.
        self.touched: dict[str, None] = {}
        self.claimed: dict[str, None] = {}

    # Most readers never look around, and resolving a path costs a system call for each of its folders.
    @cached_property
    def _own(self) -> str:
        return storage.canonical(self._file.source)

    @cached_property
    def _folder(self) -> str | None:
        return None if self._file.data is not None else storage.canonical(os.path.dirname(self._file.source) or ".")

    @property
    def folder_name(self) -> str:
        return os.path.basename(self._folder or "")

    def json(self, path: str) -> Any | None:
        def decode(stream: BinaryIO, location: str) -> Any:
            content = Content(stream, location, self._limits, json_expected=True)
            value = content.everything()
            if isinstance(value, str):
                raise InputError(location, "not JSON")
            if content.losses.count:
                self._faults[location] = f"{path}: {content.losses}"
            return value

        return self._read(path, decode)

    def text(self, path: str) -> str | None:
        text: str | None = self._read(path, lambda stream, _: decode_text(stream.read()))
        return text

    def names(self, folder: str = ".") -> list[str]:
        try:
            return storage.names(location) if (location := self.consult(folder)) else []
        except (OSError, ValueError):
            return []

    def claim(self, path: str) -> None:
        if (location := self.consult(path)) and location != self._own:
            self.claimed[location] = None

    def consult(self, path: str) -> str | None:
        """The canonical spelling of a relative path, noted as something that the reading depends on."""
        if self._folder is None or posixpath.isabs(path) or "\0" in path:
            return None
        try:
            location = storage.canonical(f"{self._folder}/{path}")
        except ValueError:
            return None
        if location != self._own:
            self.touched[location] = None
        return location

    def take_warnings(self) -> list[str]:
        """What went wrong in the files that are part of the run, each said once."""
        return [self._faults.pop(location) for location in list(self._faults) if location in self.claimed]

    def _read(self, path: str, decode: Callable[[BinaryIO, str], Any]) -> Any | None:
        if (location := self.consult(path)) is None:
            return None
        try:
            if storage.kind(location) != "file":
                return None
            with storage.open_binary(location) as file:
                size, start = size_and_start(file)
                if size > self._limits.max_file_mb * MB:
                    raise OverLimit.of(location, "larger than", "max_file_mb", self._limits)
                return decode(text_stream(file, start, location, self._limits)[0], location)
        except InputError as error:
            self._faults[location] = f"{path}: {error.cause}"
        except FileNotFoundError:
            pass
        except OSError as error:
            self._faults[location] = f"{path}: {storage.explain(error)}"
        return None
