"""The library's entry points. Keyword `settings` are the fields of `Settings`; the environment is not consulted."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from tracedig.batch import Batch
from tracedig.config import checked, to_settings
from tracedig.errors import AwaitingAnswers, InputError
from tracedig.investigation import pipeline
from tracedig.investigation.artifacts import Investigation
from tracedig.limits import Limits
from tracedig.loading import Scan
from tracedig.report import Report
from tracedig.store import Store
from tracedig.trace import Trace

if TYPE_CHECKING:
    from tracedig.batch.estimate import Estimate
    from tracedig.fleet.playbook import Grouping

AnyPath = str | os.PathLike[str]


def load(
    paths: AnyPath | Iterable[AnyPath], *, outcomes: AnyPath | None = None, limits: Limits | None = None
) -> list[Trace]:
    """Every run in these files and folders. Raises `InputError` for a file that is refused."""
    sources = _sources(paths)
    scan = Scan(sources, limits or Limits(), _source(outcomes))
    traces = list(scan)
    if scan.refused:
        raise scan.refused[0]
    if not traces:
        raise InputError(", ".join(sources), "no traces found")
    for warning in scan.warnings:
        warnings.warn(warning, stacklevel=2)
    return traces


def investigate(trace: Trace, *, store: AnyPath | None = None, **settings: Any) -> Report:
    """Diagnose one run. With a `store`, no model call is paid for twice."""
    return explain(trace, store=store, **settings).report


def explain(trace: Trace, *, store: AnyPath | None = None, **settings: Any) -> Investigation:
    """As `investigate`, with every stage's artifact."""
    chosen = checked(to_settings(settings, "settings")).for_outcome(trace.outcome)
    if chosen.model is None:
        return pipeline.investigate(trace, chosen)
    from tracedig.llm import Session

    with Store(_source(store)) as opened, Session(chosen, opened.answers) as session:
        try:
            return pipeline.investigate(trace, chosen, session.asker())
        except AwaitingAnswers:
            raise AwaitingAnswers(session.waiting_message()) from None


def diagnose(
    paths: AnyPath | Iterable[AnyPath],
    *,
    outcomes: AnyPath | None = None,
    store: AnyPath | None = None,
    experiment: str | None = None,
    limit: int | None = None,
    limits: Limits | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    **settings: Any,
) -> Batch:
    """Diagnose many runs as the command does: streamed, resumable, and with passing runs as a reference."""
    return Batch(
        _sources(paths),
        checked(to_settings(settings, "settings")),
        outcomes=_source(outcomes),
        store=_source(store),
        experiment=experiment,
        limit=limit,
        limits=limits or Limits(),
        jobs=jobs,
        cluster=cluster,
    )


def write_html(batch: Batch, path: AnyPath) -> None:
    """Run a batch from `diagnose`, or look it up in its store, and write the self-contained page."""
    from tracedig.render.html import write_report

    with Store(batch.store) as store:
        results = [result for result, _ in batch.results(store)]
        if not results:
            raise InputError(", ".join(batch.paths), "no report to show")
        write_report(Path(path), store, results, redact=batch.settings.redact)


def estimate(batch: Batch) -> "list[Estimate]":
    """What a batch from `diagnose` would ask of its model, by run and stage. Nothing is sent."""
    from tracedig.batch.estimate import estimate_batch

    return list(estimate_batch(batch))


def playbook(traces: Iterable[Trace], *, by: "Grouping | None" = None, redact: bool = True) -> str:
    """The playbook that `tracedig patterns --out` writes, as Markdown."""
    from tracedig.fleet.playbook import Playbook
    from tracedig.render.playbook import playbook_markdown

    totals = Playbook(by)
    for trace in traces:
        totals.study(trace, redact=redact)
    return playbook_markdown(totals, files_refused=0, files_skipped=0)


def to_text(trace: Trace, **options: Any) -> str:
    """The replay that `tracedig show` prints. The options are `turns`, `thread`, `errors`, `grep` and `verbose`."""
    from tracedig.render.replay import replay

    return "".join(f"{line}\n" for line in replay(trace, **options))


def to_json(value: Any) -> str:
    """One line of JSON, as the commands print it. A trace is written in the native format."""
    from tracedig.formats.native import to_native

    return msgspec.json.encode(to_native(value) if isinstance(value, Trace) else value).decode()


def _sources(paths: AnyPath | Iterable[AnyPath]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _source(path: AnyPath | None) -> str | None:
    return None if path is None else os.fspath(path)
