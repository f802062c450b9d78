"""One report on one screen."""

from collections.abc import Iterable, Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tracedig.render.safe import one_line
from tracedig.render.wording import COLOURS, headline, place, provenance, spending, words
from tracedig.report import Report, Spend

WIDEST_TIMELINE = 100


def report_screen(report: Report, width: int) -> RenderableType:
    return Group(*_parts(report, width))


def _parts(report: Report, width: int) -> Iterator[RenderableType]:
    yield Text.assemble(
        (one_line(headline(report)), f"bold {COLOURS[report.verdict]}"), "  ", one_line(report.trace_id)
    )
    yield Text(one_line(provenance(report)), "dim")
    for warning in (*report.warnings, *report.consistency_issues):
        yield Text(f"warning: {one_line(warning)}", "yellow")
    yield Text("\n" + one_line(f"{report.root_cause} {report.consequence}"))
    if report.first_failure_turn is not None and report.first_failure_thread is None:
        yield _timeline(report, report.first_failure_turn, min(width, WIDEST_TIMELINE))
    room = max(width - 14, 30)
    chain = [(place(link.turn, link.thread), one_line(link.claim)) for link in report.causal_chain]
    yield from _section("How it spread", chain)
    if report.downstream_types:
        yield Text(f"  then: {', '.join(map(words, report.downstream_types))}", "dim")
    yield from _section(
        "Evidence", [(place(c.turn, c.thread), f"“{one_line(c.quote, room)}”") for c in report.evidence]
    )
    yield from _section("What to change", [("-", one_line(change)) for change in report.interventions])
    others = [
        c for c in report.candidates if (c.thread, c.turn) != (report.first_failure_thread, report.first_failure_turn)
    ]
    title = "Other candidates" if report.first_failure_turn else "Worth a look"
    yield from _section(
        title, [(place(c.turn, c.thread), one_line(f"({c.score:.2f}) {c.claim}", room)) for c in others]
    )
    if report.spend:
        yield Text(f"\nModel use: {spending(Spend.total(report.spend.values()))}", "dim")


def _section(title: str, rows: Iterable[tuple[str, str]]) -> Iterator[RenderableType]:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="cyan", justify="right", max_width=30, overflow="fold")
    table.add_column(overflow="fold")
    for label, text in rows:
        table.add_row(Text(one_line(label)), Text(text))
    if table.rows:
        yield Text(f"\n{title}", "bold")
        yield Padding(table, (0, 0, 0, 2), expand=False)


def _timeline(report: Report, root: int, width: int) -> Text:
    last = max(report.turns, root, 2)
    symptom = report.first_visible_turn or root
    cells = max(width - 2, 10)
    root_at = min((root - 1) * cells // last, cells - 3)
    symptom_at = root_at if symptom <= root else min(max((symptom - 1) * cells // last, root_at + 1), cells - 2)
    line = Text.assemble("\n", ("─" * root_at, "dim"), ("●", "bold red"))
    if symptom_at > root_at:
        line.append("━" * (symptom_at - root_at - 1), "red").append("▲", "bold yellow")
    line.append("━" * (cells - symptom_at - 2), "yellow").append("■\n")
    line.append("● ", "bold red").append(f"root: turn {root}   ")
    line.append("▲ ", "bold yellow").append(
        f"first symptom: {'the same turn' if symptom == root else place(symptom)}   "
    )
    return line.append(f"■ end: turn {report.turns}")
