"""One self-contained HTML file, for one run or for a batch."""

from pathlib import Path

from tracedig.files import replacing
from tracedig.render.html.batch_data import LinkNames, PatternTotals, RunTotals
from tracedig.render.html.run_data import run_data
from tracedig.render.html.shell import Shell, data_block
from tracedig.store import Result, Store

__all__ = ["write_report"]


def write_report(target: Path, store: Store, results: list[Result], *, redact: bool) -> None:
    """Runs are written one at a time, each in a block of its own that the page parses when the run is opened."""
    store.flush()
    shell, names, runs, patterns = Shell(served=False), LinkNames(), RunTotals(), PatternTotals()
    with replacing(target) as file:
        file.write(shell.opening)
        for number, result in enumerate(results):
            key = result.investigation
            trace, investigation = store.shareable(key) if redact else (store.trace(key), store.investigation(key))
            file.write(data_block(f"run-{number}", run_data(trace, investigation, exported=investigation.report)))
            runs.add(names.take(investigation.report.trace_id), investigation.report)
            if len(results) > 1:
                patterns.add(trace)
        file.write(data_block("batch", runs.data()) + data_block("patterns", patterns.data()) + shell.closing)
