"""Coverage as `tracedig check` shows it: a row for each trace, and totals for each format."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from tracedig.loading.reading import ANOTHER_RUN
from tracedig.loading.scan import Scan
from tracedig.render.safe import one_line
from tracedig.report import SCHEMA_VERSION
from tracedig.trace import Trace

_COLUMNS = {
    "traces": "traces",
    "turns": "turns",
    "tool_calls": "calls",
    "tool_results": "results",
    "failed_calls": "failed",
    "unanswered_calls": "unanswered",
    "orphan_results": "orphans",
    "warned": "warned",
}
_COUNTED = ("tool_calls", "tool_results", "failed_calls", "unanswered_calls", "orphan_results")
_SKIPPED_LISTED = 5


def coverage_row(trace: Trace) -> dict[str, Any]:
    facts = ("source", "trace_id", "task_id", "trial", "format", "outcome", "turns")
    return {"schema_version": SCHEMA_VERSION, **{name: getattr(trace, name) for name in facts}} | asdict(trace.coverage)


class Census:
    def __init__(self) -> None:
        self._formats: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.traces = 0
        self.warned = 0

    def add(self, trace: Trace) -> None:
        warned = bool(trace.coverage.warnings)
        self.traces += 1
        self.warned += warned
        counts = {name: getattr(trace.coverage, name) for name in (*_COUNTED, "records", "records_not_understood")}
        counts["records_not_understood"] += trace.coverage.records_skipped.get(ANOTHER_RUN, 0)
        self._formats[trace.format].update(counts, traces=1, turns=trace.turns, warned=int(warned))

    def table(self) -> list[str]:
        if not self._formats:
            return []
        totals = sorted(self._formats.items())
        if len(totals) > 1:
            totals.append(("total", sum(self._formats.values(), Counter())))
        rows = [["format", *_COLUMNS.values(), "understood"]]
        rows += [[one_line(name), *(f"{sums[key]:,}" for key in _COLUMNS), _understood(sums)] for name, sums in totals]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        return [*("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows), ""]


def file_totals(scan: Scan, traces: int) -> Iterator[str]:
    """The skipped files, a few for each reason, and then the count of files by their fate."""
    by_reason = defaultdict(list)
    for error in scan.skipped:
        by_reason[error.cause.partition(";")[0]].append(error.source)
    for reason, sources in by_reason.items():
        yield from (one_line(f"skipped: {source}: {reason}") for source in sources[:_SKIPPED_LISTED])
        if len(sources) > _SKIPPED_LISTED:
            yield one_line(f"skipped: {len(sources) - _SKIPPED_LISTED:,} more: {reason}")
    fates = f"{scan.files_read:,} read, {len(scan.skipped):,} skipped, {len(scan.refused):,} refused"
    yield f"Files: {scan.files_seen:,} seen, {fates}. Traces: {traces:,}."


def _understood(sums: Counter[str]) -> str:
    """Rounded down, so that 100% means every record."""
    if not sums["records_not_understood"]:
        return "100%"
    return f"{1000 * (sums['records'] - sums['records_not_understood']) // sums['records'] / 10}%"
