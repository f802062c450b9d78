"""Everything that tracedig keeps. Work is keyed by a hash of its inputs, so resuming is a look-up."""

import time
from pathlib import Path
from types import TracebackType
from typing import Self, TypeVar

import msgspec
from msgspec import Struct

from tracedig.errors import StoreError, UsageError
from tracedig.investigation.artifacts import Artifacts, Investigation
from tracedig.report import Report
from tracedig.settings import Settings
from tracedig.store.database import FILE_NAME, Database
from tracedig.store.packing import unpack
from tracedig.trace import Trace

LATEST = "latest"

T = TypeVar("T")


class Experiment(Struct):
    name: str
    settings: Settings
    started: float
    results: int


class Result(Struct):
    """One run's place in an experiment."""

    file: str  # canonical path
    run: str  # its name within the file; empty where the file holds one
    trace_id: str
    edition: str  # changes with the file and with tracedig's code
    investigation: str  # the key to its report, artifacts and trace


class Encoded(Struct):
    """An investigation as it travels from a worker and rests in the store."""

    report: bytes
    artifacts: bytes
    seconds: float


class Store:
    """`Store(None)` is temporary. Writes are visible after `flush`."""

    def __init__(self, folder: str | Path | None) -> None:
        self.folder = None if folder is None else Path(folder)
        self._database = Database(self.folder)
        self.answers = Answers(self._database)

    @classmethod
    def existing(cls, folder: str | Path) -> Self:
        if not (Path(folder) / FILE_NAME).is_file():
            raise UsageError(f"{folder}: no store here; run tracedig diagnose first, or pass --store")
        return cls(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._database.close()

    def flush(self) -> None:
        self._database.flush()

    def survey(self, key: str) -> bytes | None:
        return _only(self._database, "SELECT survey FROM surveys WHERE key = ?", key)

    def save_survey(self, key: str, survey: bytes) -> None:
        self._database.write("REPLACE INTO surveys VALUES (?, ?)", key, survey)

    def blob(self, digest: str) -> bytes:
        return self._required("SELECT content FROM blobs WHERE digest = ?", digest)

    def save_blob(self, digest: str, content: bytes) -> None:
        """A packed trace, or a run's actions."""
        self._database.write("INSERT OR IGNORE INTO blobs VALUES (?, ?)", digest, content)

    def save_investigation(self, key: str, trace_digest: str, encoded: Encoded) -> None:
        values = (key, trace_digest, encoded.seconds, encoded.report, encoded.artifacts)
        self._database.write("REPLACE INTO investigations VALUES (?, ?, ?, ?, ?)", *values)

    def find_report(self, key: str) -> Report | None:
        found = _only(self._database, "SELECT report FROM investigations WHERE key = ?", key)
        return None if found is None else self._decode(found, Report)

    def report(self, key: str) -> Report:
        return self._decode(self._required("SELECT report FROM investigations WHERE key = ?", key), Report)

    def investigation(self, key: str) -> Investigation:
        artifacts = self._required("SELECT artifacts FROM investigations WHERE key = ?", key)
        return Investigation(self.report(key), self._decode(artifacts, Artifacts))

    def trace(self, key: str) -> Trace:
        """The run that this investigation was about."""
        sql = "SELECT content FROM investigations JOIN blobs ON digest = trace WHERE key = ?"
        trace, report = unpack(self._required(sql, key)), self.report(key)
        trace.trace_id, trace.source, trace.outcome = report.trace_id, report.source, report.outcome
        return trace

    def shareable(self, key: str) -> tuple[Trace, Investigation]:
        """With secrets hidden. The trace is searched too, since a quote may lack the words that give a secret away."""
        from tracedig.redaction import Redactor

        redactor = Redactor()
        # The trace goes first and alone, so that its placeholders are those that a model was shown.
        trace = redactor.redact(self.trace(key))
        return trace, redactor.redact(self.investigation(key))

    def seconds(self, key: str) -> float:
        return sum(row[0] for row in self._database.query("SELECT seconds FROM investigations WHERE key = ?", key))

    def begin_experiment(self, name: str, settings: Settings) -> None:
        """`LATEST` starts afresh. A named experiment grows, and so keeps to its settings."""
        if name == LATEST:
            self._database.write("DELETE FROM results WHERE experiment = ?", name)
        elif earlier := next((e for e in self.experiments() if e.name == name and e.results), None):
            before, now = earlier.settings.that_shape_reports(), settings.that_shape_reports()
            if changed := [key for key in now if now[key] != before[key]]:
                raise UsageError(f"experiment {name} was run with another {' and '.join(changed)}; choose a new name")
        self._database.write(
            "REPLACE INTO experiments VALUES (?, ?, ?)", name, msgspec.json.encode(settings), time.time()
        )

    def save_result(self, experiment: str, result: Result) -> None:
        self._database.write(
            "REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?)", experiment, *msgspec.structs.astuple(result)
        )

    def experiments(self) -> list[Experiment]:
        """Newest first."""
        rows = self._database.query(
            "SELECT name, settings, started, (SELECT count(*) FROM results WHERE experiment = name) "
            "FROM experiments ORDER BY started DESC"
        )
        return [
            Experiment(name, self._decode(settings, Settings), started, count)
            for name, settings, started, count in rows
        ]

    def experiment(self, name: str) -> Experiment:
        known = {experiment.name: experiment for experiment in self.experiments()}
        if name not in known:
            raise UsageError(f"no experiment named {name}; the store has: {', '.join(known) or 'none'}")
        return known[name]

    def results(self, experiment: str) -> list[Result]:
        sql = "SELECT file, run, trace_id, edition, investigation FROM results WHERE experiment = ? ORDER BY rowid"
        return [Result(*row) for row in self._database.query(sql, experiment)]

    def _required(self, sql: str, key: str) -> bytes:
        if (found := _only(self._database, sql, key)) is None:
            raise StoreError(f"{self.folder}: the store has no entry {key}")
        return found

    def _decode(self, data: bytes, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError as error:
            raise StoreError(f"{self.folder}: a stored {kind.__name__.lower()} is damaged: {error}") from None


class Answers:
    """Model replies. Each is on disk before it is used, because it was paid for."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str) -> bytes | None:
        return _only(self._database, "SELECT answer FROM answers WHERE key = ?", key)

    def put(self, key: str, value: bytes) -> None:
        self._database.write("REPLACE INTO answers VALUES (?, ?)", key, value)
        self._database.flush()


def _only(database: Database, sql: str, key: str) -> bytes | None:
    rows = database.query(sql, key)
    return bytes(rows[0][0]) if rows else None
