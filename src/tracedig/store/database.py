"""One SQLite file, shared safely by the threads of a command and by several commands.

It uses the rollback journal. Most SQLite builds that Python links have a WAL race between two writing processes, and
WAL needs a local disk. Writes are buffered into few short transactions instead, so the journal costs little.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tracedig.errors import StoreError
from tracedig.store.migrations import MIGRATIONS

FILE_NAME = "store.sqlite"
BUSY_SECONDS = 60
FLUSH_BYTES, FLUSH_SECONDS = 4_000_000, 1.0


class Database:
    def __init__(self, folder: Path | None) -> None:
        self._name = "the temporary store" if folder is None else str(folder / FILE_NAME)
        self._lock = threading.RLock()
        self._pending: list[tuple[str, Sequence[Any]]] = []
        self._pending_bytes = 0
        self._flushed_at = time.monotonic()
        with self._guarded():
            if folder is not None and not folder.is_dir():
                folder.mkdir(parents=True, exist_ok=True)
                # The store holds whole traces, secrets included.
                (folder / ".gitignore").write_text("*\n")
            self._connection = sqlite3.connect(
                "" if folder is None else self._name,
                timeout=BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                self._migrate()
            except BaseException:
                self._connection.close()
                raise

    def query(self, sql: str, *values: Any) -> list[Any]:
        """Rows as of the last flush. No cursor stays open, since that would block another command's writes."""
        with self._guarded():
            return self._connection.execute(sql, values).fetchall()

    def write(self, sql: str, *values: Any) -> None:
        with self._lock:
            self._pending.append((sql, values))
            self._pending_bytes += sum(len(value) for value in values if isinstance(value, bytes))
            if self._pending_bytes > FLUSH_BYTES or time.monotonic() - self._flushed_at > FLUSH_SECONDS:
                self.flush()

    def flush(self) -> None:
        with self._guarded():
            pending, self._pending, self._pending_bytes = self._pending, [], 0
            if pending:
                with self._transaction():
                    for sql, values in pending:
                        self._connection.execute(sql, values)
            self._flushed_at = time.monotonic()

    def close(self) -> None:
        with self._lock:
            try:
                self.flush()
            finally:
                self._connection.close()

    def _migrate(self) -> None:
        if self._version() == len(MIGRATIONS):
            return
        self._connection.execute("PRAGMA page_size = 16384")
        with self._transaction():
            # Read again under the lock: another command may have just migrated.
            for step in MIGRATIONS[self._version() :]:
                for statement in step:
                    self._connection.execute(statement)
            self._connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _version(self) -> int:
        version: int = self._connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise StoreError(
                f"{self._name}: format {version} was written by a newer tracedig; upgrade, or pass another --store"
            )
        return version

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._connection.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise StoreError(f"{self._name}: {cause}; fix that, or pass another --store") from error
