"""Many reports as a table that is printed row by row, so that it starts at once and holds nothing."""

from collections import Counter

from click import style

from tracedig.render.safe import one_line
from tracedig.render.wording import COLOURS, place, words
from tracedig.report import Report, Spend

FIXED_COLUMNS = 56


class ReportTable:
    def __init__(self, width: int) -> None:
        self._width = max(width, 80)
        self._name_width = min(self._width - FIXED_COLUMNS, 56)
        self._verdicts: Counter[str] = Counter()
        self._warned = 0
        self.spend = Spend()

    def heading(self) -> str:
        return style(f"{'trace':{self._name_width}} {'verdict':12} {'root/turns':>10}  {'conf':4}  type", bold=True)

    def row(self, report: Report) -> str:
        self._verdicts[report.verdict] += 1
        self._warned += bool(report.warnings)
        self.spend = Spend.total([self.spend, *report.spend.values()])
        name = one_line(report.trace_id)
        if len(name) > self._name_width:
            name = "…" + name[1 - self._name_width :]
        verdict = style(f"{words(report.verdict):12}", fg=COLOURS[report.verdict])
        # A child numbers its own turns, so they say nothing beside the main thread's length.
        thread = report.first_failure_thread
        position = f"{'child' if thread else report.first_failure_turn or '-'}/{report.turns}"
        where = f"At {place(report.first_failure_turn or 0, thread)}: " if thread else ""
        kind = words(report.failure_type).replace("repeated ", "")
        lines = [f"{name:{self._name_width}} {verdict} {position:>10}  {report.confidence:.2f}  {kind}".rstrip()]
        if report.verdict != "no_failure":
            lines.append(style("  " + one_line(where + report.root_cause, self._width - 2), dim=True))
        lines += [style("  " + one_line(f"warning: {w}", self._width - 2), fg="yellow") for w in report.warnings]
        return "\n".join(lines)

    def totals(self) -> str:
        counts = ", ".join(f"{self._verdicts[verdict]} {words(verdict)}" for verdict in COLOURS)
        warned = f"; {self._warned} with warnings" if self._warned else ""
        return style(f"Verdicts: {counts}{warned}", bold=True)
