"""The `--outcomes` file: a CSV of trace and outcome, or a SWE-bench report."""

import csv
import io
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from tracedig.errors import InputError, UsageError
from tracedig.formats.jsontext import decode_text, parse_json
from tracedig.limits import Limits
from tracedig.loading import storage
from tracedig.loading.containers import ZIP, size_and_start, text_stream
from tracedig.loading.discovery import without_extension
from tracedig.loading.swe_bench import report_outcomes
from tracedig.trace import Outcome

_SUCCESS = "success pass 1 true passed succeeded successful resolved yes"
_FAILURE = "failure fail 0 false failed unresolved no"
_WORDS: dict[str, Outcome] = {}
_WORDS.update(dict.fromkeys(_SUCCESS.split(), "success"))
_WORDS.update(dict.fromkeys(_FAILURE.split(), "failure"))
_KEY_HEADERS = ("trace", "traceid", "file", "filename", "path", "source", "run", "id", "name")
_OUTCOME_HEADERS = ("outcome", "result", "status", "success", "passed", "resolved", "reward")
_TRACE_LIKE = re.compile(r"^\S*[\d./#]\S*$")
_WHOLE_NUMBER = re.compile(r"^([01])[.,]0+$")

Row = tuple[int, list[str]]
TraceKey = tuple[str, str, str | None]  # trace id, source, task id


class Outcomes:
    """Outcomes by key, to be matched with the traces of a command."""

    def __init__(self, path: str, stated: dict[str, Outcome], *, by_instance: bool = False) -> None:
        self.path = path
        self._stated = stated
        self._by_instance = by_instance

    @classmethod
    def read(cls, path: str) -> "Outcomes":
        path = os.fspath(path)
        text = _text_of(path)
        if not text.lstrip().startswith(("{", "[")):
            return cls(path, _from_table(path, text))
        try:
            stated = report_outcomes(parse_json(text), os.path.basename(os.path.dirname(storage.canonical(path))))
        except (ValueError, RecursionError):
            stated = None
        if stated is None:
            raise UsageError(f"{path}: neither a CSV of trace,outcome nor a SWE-bench report")
        return cls(path, stated, by_instance=True)

    def resolve(self, traces: Iterable[TraceKey]) -> tuple[dict[str, Outcome], list[str]]:
        """The outcome of each trace id that a key matches, and the keys that match none."""
        index: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for trace_id, source, task_id in traces:
            for entry in dict.fromkeys(_known_as(trace_id, source, task_id)):
                index[_composed(entry)].append(trace_id)
        resolved: dict[str, Outcome] = {}
        unmatched = []
        for key, outcome in self._stated.items():
            matches = next((index[entry] for entry in map(_composed, self._meanings(key)) if entry in index), None)
            if matches is None:
                unmatched.append(key)
            elif len(matches) > 1:
                advice = "give one run at a time" if self._by_instance else "use a trace id or a longer path"
                examples = f"such as {matches[0]} and {matches[1]}"
                raise UsageError(f"{self.path}: '{key}' matches {len(matches)} traces, {examples}; {advice}")
            elif resolved.setdefault(matches[0], outcome) != outcome:
                raise UsageError(f"{self.path}: '{key}' and another key give {matches[0]} different outcomes")
        return resolved, unmatched

    def unmatched_warning(self, keys: list[str]) -> str:
        more = f" and {len(keys) - 3} more" if len(keys) > 3 else ""
        count = "1 outcome matches" if len(keys) == 1 else f"{len(keys)} outcomes match"
        return f"{self.path}: {count} no trace: {', '.join(keys[:3])}{more}"

    def _meanings(self, key: str) -> Iterator[tuple[str, str]]:
        """What a key may stand for, the most exact first."""
        if self._by_instance:
            yield from (("task", key), ("tail", key))
            return
        path = key.replace("\\", "/")
        yield "id", key
        if "/" in path:
            yield "path", storage.canonical(path)
            yield "path", storage.canonical(os.path.join(os.path.dirname(self.path), path))
        yield "tail", path.removeprefix("./")
        yield "task", key


def _known_as(trace_id: str, source: str, task_id: str | None) -> Iterator[tuple[str, str]]:
    yield "id", trace_id
    yield "path", storage.canonical(source)
    if task_id is not None:
        yield "task", task_id
    parts = (source if storage.is_url(source) else os.path.abspath(source)).replace(os.sep, "/").split("/")
    run = trace_id[trace_id.index("#") :] if "#" in trace_id else ""
    for start in range(len(parts)):
        tail = "/".join(parts[start:])
        for spelling in (tail, without_extension(tail)):
            yield from (("tail", spelling), ("tail", spelling + run))


def _composed(entry: tuple[str, str]) -> tuple[str, str]:
    """macOS spells the accents in file names as separate characters."""
    return entry[0], unicodedata.normalize("NFC", entry[1])


def _text_of(path: str) -> str:
    try:
        with storage.open_binary(path) as opened:
            file = opened if opened.seekable() else io.BytesIO(opened.read())
            stream, start = text_stream(file, size_and_start(file)[1], path, Limits())
            if start.startswith(ZIP) or b"\0" in start:
                raise UsageError(f"{path}: not a text file; save the sheet as CSV")
            return decode_text(stream.read()).replace("\0", "")
    except OSError as error:
        raise UsageError(f"{path}: {storage.explain(error)}") from error
    except InputError as error:
        raise UsageError(str(error)) from error


def _from_table(path: str, text: str) -> dict[str, Outcome]:
    try:
        tables = [_rows(text, delimiter) for delimiter in ",;\t|"]
    except csv.Error as error:
        raise UsageError(f"{path}: not a readable CSV ({error})") from error
    rows = max(tables, key=lambda rows: sum(any(map(_outcome, cells[1:])) + (len(cells) > 1) for _, cells in rows))
    first, key_column, outcome_column = _layout(rows)
    stated: dict[str, Outcome] = {}
    for line, cells in rows[first:]:
        key, value = (cells[column] if column < len(cells) else "" for column in (key_column, outcome_column))
        if not value or _header(cells):
            continue  # a run that is not graded yet, a note, or the header of a second table
        if (outcome := _outcome(value)) is None:
            advice = "use success/failure, pass/fail, 1/0 or true/false"
            raise UsageError(f"{path}: line {line}: {value[:60]!r} is not an outcome; {advice}")
        if not key:
            raise UsageError(f"{path}: line {line}: the outcome names no trace")
        if stated.setdefault(key, outcome) != outcome:
            raise UsageError(f"{path}: line {line}: '{key}' was already given the other outcome")
    if not stated:
        raise UsageError(f"{path}: no outcomes found; expected rows of trace,outcome")
    return stated


def _rows(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip().strip("\u200b\ufeff") for cell in cells]) for cells in reader]
    return [(line, cells) for line, cells in rows if any(cells)]


def _layout(rows: list[Row]) -> tuple[int, int, int]:
    """The first row of data, after any title and header, and the columns of the key and the outcome."""
    for index, (_, cells) in enumerate(rows):
        if columns := _header(cells):
            return index + 1, *columns
    for index, (_, cells) in enumerate(rows):
        filled = [column for column, cell in enumerate(cells) if cell]
        if len(filled) > 1 and _outcome(cells[filled[1]]):
            # Only the first full row can be a header in other words; after it, a bad value is an error.
            full = [earlier for earlier in range(index) if sum(map(bool, rows[earlier][1])) > 1]
            if full and not _TRACE_LIKE.search(rows[full[0]][1][0]):
                return full[0] + 1, filled[0], filled[1]
            return min(full, default=index), filled[0], filled[1]
    return 0, 0, 1


def _header(cells: list[str]) -> tuple[int, int] | None:
    titles = ["".join(filter(str.isalnum, cell.lower())) for cell in cells]
    key = next((titles.index(title) for title in _KEY_HEADERS if title in titles), None)
    outcome = next((titles.index(title) for title in _OUTCOME_HEADERS if title in titles), None)
    if key is None or outcome is None or (titles[key] != "trace" and _outcome(cells[outcome])):
        return None
    return key, outcome


def _outcome(value: str) -> Outcome | None:
    return _WORDS.get(_WHOLE_NUMBER.sub(r"\1", value.lower()))
