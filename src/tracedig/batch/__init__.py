"""Investigates many runs: survey the files, plan, then investigate whatever the store does not already hold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from tracedig.batch.jobs import Job, run_job
from tracedig.batch.plan import Plan, Planned, apply_outcomes, attach_passing_runs, gather
from tracedig.batch.survey import survey_all
from tracedig.batch.workers import Workers, open_workers
from tracedig.errors import BudgetExhausted, InputError, NotATrace, UsageError
from tracedig.limits import Limits
from tracedig.loading import Input, Outcomes, discover
from tracedig.report import Report, Spend
from tracedig.settings import Settings
from tracedig.store import LATEST, Result, Store

Progress = Callable[[str, int, int], None]  # what is being done, how many are finished, and of how many


@dataclass
class Batch:
    """Iterate for one report per run, in file order. The attributes below the options then tell what else happened."""

    paths: Sequence[str]
    settings: Settings = field(default_factory=Settings)
    _: KW_ONLY
    outcomes: str | None = None
    store: str | Path | None = None
    experiment: str | None = None
    limit: int | None = None
    limits: Limits = field(default_factory=Limits)
    jobs: int = 1
    cluster: str | None = None
    progress: Progress | None = None

    refused: list[InputError] = field(init=False, default_factory=list)
    skipped: list[NotATrace] = field(init=False, default_factory=list)
    warnings: list[str] = field(init=False, default_factory=list)
    total: int = field(init=False, default=0)
    incomplete: int = field(init=False, default=0)  # reports with a failed stage
    over_budget: int = field(init=False, default=0)  # runs left without a report when a budget ran out
    waiting: int = field(init=False, default=0)  # runs that wait for relay answers
    spent: Spend = field(init=False, default_factory=Spend)  # by this batch, not counting stored answers

    def __post_init__(self) -> None:
        for name, count in (("limit", self.limit), ("jobs", self.jobs)):
            if count is not None and not (isinstance(count, int) and count >= 1):
                raise UsageError(f"{name} must be a whole number above 0, not {count!r}")

    def __iter__(self) -> Iterator[Report]:
        with Store(self.store) as store:
            for _, report in self.results(store):
                yield report

    def results(self, store: Store, only: list[Planned] | None = None) -> Iterator[tuple[Result, Report]]:
        """Each report with its key in `store`, for callers that want the artifacts or the trace too."""
        with open_workers(self.jobs, self.cluster) as workers:
            runs = self.plan(store, workers) if only is None else only
            # The last results stay until there is one to replace them, so that a mistyped model loses nothing.
            replace_latest = self.experiment == LATEST
            if self.experiment and runs and not replace_latest:
                store.begin_experiment(self.experiment, self.settings)
            jobs = (self._job(planned, store) for planned in runs)
            with self._investigator(store, workers) as investigate:
                for done, job in enumerate(investigate(jobs), 1):
                    self._tell("Investigating", done, len(runs))
                    if finished := self._keep(job, store):
                        if replace_latest:
                            store.begin_experiment(LATEST, self.settings)
                            replace_latest = False
                        if self.experiment:
                            store.save_result(self.experiment, finished[0])
                        yield finished
        store.flush()

    def plan(self, store: Store, workers: Workers) -> list[Planned]:
        outcomes = Outcomes.read(self.outcomes) if self.outcomes else None
        found = list(discover(self.paths, self.limits))
        inputs = [item for item in found if isinstance(item, Input)]
        plan = Plan(
            refused=[item for item in found if type(item) is InputError],
            skipped=[item for item in found if isinstance(item, NotATrace)],
        )
        gather(plan, survey_all(self._counted(inputs), self.limits, store, workers))
        if outcomes:
            apply_outcomes(plan, outcomes)
        if self.settings.reveal == "reference":
            attach_passing_runs(plan.runs)
        runs = plan.runs[: self.limit]
        self.refused, self.skipped, self.warnings, self.total = plan.refused, plan.skipped, plan.warnings, len(runs)
        self.incomplete = self.over_budget = self.waiting = 0
        return runs

    def _job(self, planned: Planned, store: Store) -> Job:
        settings = self.settings.for_outcome(planned.entry.outcome)
        job = Job(planned, planned.key(settings), settings)
        # A relay's answers are files that may have been corrected since, and replaying them costs nothing.
        if not settings.uses_relay and (report := store.find_report(job.key)) and not report.failed_stages:
            job.stored = report
        else:
            job.fetched = planned.fetch(store)
        return job

    @contextmanager
    def _investigator(self, store: Store, workers: Workers) -> Iterator[Callable[[Iterable[Job]], Iterator[Job]]]:
        if self.settings.model is None:
            yield partial(workers.map, run_job)
            return
        from tracedig.llm import Session

        # Model work is waiting, not computing, and shares one budget and one store, so it stays in this process.
        concurrency = self.settings.concurrency
        with Session(self.settings, store.answers) as session, ThreadPoolExecutor(concurrency) as threads:
            try:
                yield partial(Workers(threads, concurrency, chunk=1).map, partial(run_job, session=session))
            finally:
                session.cancel()
                self.spent = session.spent
            if self.waiting:
                self.warnings.append(session.waiting_message())

    def _keep(self, job: Job, store: Store) -> tuple[Result, Report] | None:
        planned, report = job.planned, job.stored
        if job.encoded:
            store.save_investigation(job.key, planned.entry.digest, job.encoded)
            report = msgspec.json.decode(job.encoded.report, type=Report)
        if report is None:
            self._note_pause(job)
            return None
        self.incomplete += bool(report.failed_stages)
        return Result(planned.file, planned.entry.run, planned.trace_id, planned.edition, job.key), report

    def _note_pause(self, job: Job) -> None:
        if not isinstance(job.paused, BudgetExhausted):
            self.waiting += 1
            return
        if not self.over_budget:
            self.warnings.append(str(job.paused))
        self.over_budget += 1

    def _counted(self, inputs: list[Input]) -> Iterator[Input]:
        for done, item in enumerate(inputs):
            self._tell("Reading", done, len(inputs))
            yield item

    def _tell(self, activity: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(activity, done, total)
