"""What the page of many runs is drawn from. Runs are added one at a time, and only a short row of each is kept."""

from collections import Counter, defaultdict
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tracedig.fleet.patterns import find_patterns
from tracedig.fleet.playbook import Cohort
from tracedig.fleet.standing import UNEXPLAINED, cause_of, outcome_of
from tracedig.fleet.triage import Triage
from tracedig.render.causes import caveats
from tracedig.render.html.run_data import finding, is_guess
from tracedig.render.playbook import MEANINGS
from tracedig.render.safe import markdown_text, one_line
from tracedig.report import Report, Spend
from tracedig.trace import Trace

LONGEST_FINDING = 220


class Row(Struct):
    name: str
    task_id: str | None
    verdict: str
    outcome: str | None  # as recorded, or else by the verdict
    guess: bool
    turns: int
    turn: int | None
    thread: str | None
    failure_type: str | None
    responsible: str | None
    cause: str | None
    confidence: float
    finding: str
    warnings: int


class LinkNames:
    """Names runs in links. Ids are unique within a command, but an experiment may span several."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._clashes: Counter[str] = Counter()

    def take(self, trace_id: str) -> str:
        name = trace_id or "run"
        while name in self._taken:
            self._clashes[trace_id] += 1
            name = f"{trace_id}~{self._clashes[trace_id] + 1}"
        self._taken.add(name)
        return name


class RunTotals:
    def __init__(self) -> None:
        self._rows: list[Row] = []
        self._triage = Triage()
        self._spent = Spend()

    def add(self, name: str, report: Report) -> None:
        self._triage.add(replace(report, trace_id=name))
        self._spent = Spend.total([self._spent, *report.spend.values()])
        outcome = outcome_of(report)
        row = Row(
            name,
            report.task_id,
            report.verdict,
            outcome,
            is_guess(report),
            report.turns,
            report.first_failure_turn,
            report.first_failure_thread,
            report.failure_type,
            report.responsible,
            cause_of(report) if outcome == "failure" else None,
            report.confidence,
            one_line(finding(report), LONGEST_FINDING),
            len(report.warnings) + len(report.consistency_issues),
        )
        self._rows.append(row)

    def data(self) -> dict[str, Any]:
        triage = self._triage
        return {
            "rows": self._rows,
            "failures": triage.failures,
            "successes": triage.successes,
            "undecided": triage.undecided,
            "causes": triage.causes(),
            "caveats": caveats(triage),
            "spent": self._spent,
            "markdown": _markdown(triage),
        }


class PatternTotals:
    def __init__(self) -> None:
        self._cohort = Cohort()
        self._rows: dict[str, list[int]] = defaultdict(list)

    def add(self, trace: Trace) -> None:
        occurrences = find_patterns(trace)
        for pattern in {occurrence.pattern for occurrence in occurrences}:
            self._rows[pattern].append(self._cohort.runs.total())
        self._cohort.add(trace, occurrences)

    def data(self) -> list[dict[str, Any]]:
        return [
            {
                "pattern": pattern,
                "meaning": MEANINGS[pattern],
                "count": tally.results.total(),
                "worked": tally.results["worked"],
                "judged": tally.judged,
                "rows": self._rows[pattern],
            }
            for pattern, tally in self._cohort.patterns.items()
            if tally.results
        ]


def _markdown(triage: Triage) -> str:
    lines = [f"## {triage.failures:,} of {triage.runs:,} runs failed", ""]
    lines += [f"> {markdown_text(note)}\n" for note in caveats(triage)]
    lines += ["| Failed runs | Cause | Responsible | Example |", "| ---: | --- | --- | --- |"]
    for cause in triage.causes():
        example = "" if cause.cause == UNEXPLAINED else cause.examples[0].place
        cells = (f"{cause.failed_runs:,}", cause.cause, cause.responsible or "", example)
        lines.append(f"| {' | '.join(map(markdown_text, cells))} |")
    return "\n".join(lines) + "\n"
