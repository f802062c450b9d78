"""A benchmark as tables, for a terminal, Markdown or a spreadsheet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tracedig.bench.figures import Figure
from tracedig.bench.metrics import METRICS, Metric
from tracedig.bench.scores import Benchmark, Score, Split
from tracedig.render.safe import markdown_text, one_line
from tracedig.render.spreadsheet import csv_rows
from tracedig.render.wording import words
from tracedig.statistics import wilson

if TYPE_CHECKING:
    from rich.console import RenderableType

LEGEND = "Brackets hold 95% intervals. No answer is a miss, and turn error is over the answers given."
SPLIT_TITLES: dict[Split, str] = {
    "failure_type": "By labelled failure type",
    "length": "By trace length",
    "confidence": "By stated confidence",
}
SPLIT_COLUMNS = ("exact", "accepted", "median_turn_error", "mean_turn_error", "evidence_precision")
BASELINE_COLUMNS = ("exact", "accepted", "median_turn_error")
MODEL_USE = ("input_tokens", "output_tokens", "cost")
CSV_COLUMNS = (
    *("method", "baseline", "split", "group", "metric", "value", "n", "count", "low", "high"),
    *("difference", "difference_n", "difference_low", "difference_high", "p_value"),
)
LONGEST_CELL = 200
NOTHING = "-"


@dataclass
class Grid:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        """Brackets that hold an interval make no link, and are left unescaped so that the source reads well."""
        header, *rows = ([_markdown_cell(cell) for cell in row] for row in (self.header, *self.rows))
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _markdown_cell(cell: str) -> str:
    return str(cell) if isinstance(cell, _Figures) else markdown_text(cell, LONGEST_CELL)


class _Figures(str):
    """Text made of our own numbers alone."""


def figure_text(score: Score, name: str, interval: bool = True) -> str:
    """A figure with its interval and what it is a figure of, such as "50% [34,66] 18/36"."""
    if (figure := score.metrics.get(name)) is None:
        return NOTHING
    if figure.count is not None:
        return share_text(figure.count, figure.n, interval)
    metric = METRICS[name]
    return _Figures(f"{_number(figure.value, metric)}{_interval(figure.interval, metric) * interval} n={figure.n}")


def share_text(count: int, total: int, interval: bool = True) -> str:
    low, high = wilson(count, total)
    return _Figures(f"{count / total:.0%}{f' [{low * 100:.0f},{high * 100:.0f}]' * interval} {count}/{total}")


def difference_text(score: Score, name: str) -> str:
    figure, metric = score.metrics.get(name), METRICS[name]
    if figure is None or (difference := figure.difference) is None:
        return NOTHING
    text = _number(difference.value, metric, "+") + _interval(difference.interval, metric, "+")
    if difference.p_value is not None and (difference.value or difference.interval):
        text += " p<0.001" if difference.p_value < 0.001 else f" p={difference.p_value:.2g}"
    return _Figures(text + (f" n={difference.n}" if difference.n != figure.n else ""))


def _number(value: float, metric: Metric, sign: str = "") -> str:
    if not value:
        return "0"
    if metric.summary == "share":
        return f"{value * 100:{sign}.0f}"
    if metric.summary == "median":
        return f"{value:{sign}g}"
    digits = 2 if metric.digits == 3 and metric.name != "seconds" else metric.digits
    return f"{value:{sign}.{digits}f}"


def _interval(interval: tuple[float, float] | None, metric: Metric, sign: str = "") -> str:
    return f" [{','.join(_number(end, metric, sign) for end in interval)}]" if interval else ""


def grids(benchmark: Benchmark, misses: bool = False) -> Iterator[Grid]:
    first, *others = methods = benchmark.methods()
    shown = [name for name in METRICS if any(name in score.metrics for score in methods)]
    if "rejected_replies" not in shown:
        shown = [name for name in shown if name not in MODEL_USE]
    rows = [[METRICS[name].title, *(figure_text(score, name) for score in methods)] for name in shown]
    yield Grid("Scores", ["", *(score.method for score in methods)], rows)
    rows = [[METRICS[name].title, *(difference_text(score, name) for score in others)] for name in shown]
    if rows := [row for row in rows if set(row[1:]) - {NOTHING}]:
        title = f"Paired differences from {first.method} (shares in points)"
        yield Grid(title, ["", *(score.method for score in others)], rows)
    yield _baselines(benchmark)
    for split, title in SPLIT_TITLES.items():
        if scores := benchmark.methods(split):
            yield _split(title, scores, several=bool(others))
    if misses:
        yield from map(_misses, methods)


def _baselines(benchmark: Benchmark) -> Grid:
    header = ["", *(METRICS[name].title for name in BASELINE_COLUMNS), f"Exact, less {benchmark.methods()[0].method}"]
    rows = [
        [
            score.method,
            *(figure_text(score, name, name == "exact") for name in BASELINE_COLUMNS),
            difference_text(score, "exact"),
        ]
        for score in benchmark.baselines()
    ]
    return Grid("One-line baselines", header, rows)


def _split(title: str, scores: Sequence[Score], several: bool) -> Grid:
    shown = [name for name in SPLIT_COLUMNS if any(name in score.metrics for score in scores)]
    rows = [
        [words(score.group), *[score.method] * several, *(figure_text(score, name, name == "exact") for name in shown)]
        for score in scores
    ]
    return Grid(title, ["", *["Method"] * several, *(METRICS[name].title for name in shown)], rows)


def _misses(score: Score) -> Grid:
    rows = [
        [p.trace, str(p.labelled_turn), str(p.named_turn or NOTHING), words(p.labelled_type), words(p.named_type)]
        for p in score.placements
        if not p.accepted
    ]
    return Grid(f"Misses of {score.method}", ["Trace", "Label", "Named", "Labelled type", "Named type"], rows)


def to_markdown(benchmark: Benchmark, misses: bool = False) -> str:
    notes = "\n".join(f"- {markdown_text(note)}" for note in (*benchmark.notes, LEGEND))
    sections = (f"### {markdown_text(grid.title)}\n\n{grid.markdown()}" for grid in grids(benchmark, misses))
    return "\n\n".join([f"## Benchmark against {markdown_text(benchmark.labels)}", notes, *sections]) + "\n"


def for_terminal(benchmark: Benchmark, misses: bool = False) -> "RenderableType":
    from rich import box
    from rich.console import Group
    from rich.table import Column, Table
    from rich.text import Text

    parts: list[RenderableType] = [Text(one_line(note)) for note in (*benchmark.notes, LEGEND)]
    for grid in grids(benchmark, misses):
        columns = (Column(Text(one_line(name)), overflow="fold") for name in grid.header)
        table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        table.row_styles = ["", "cyan"]  # keeps rows apart where cells wrap
        for row in grid.rows:
            table.add_row(*(Text(one_line(cell, LONGEST_CELL)) for cell in row))
        parts += [Text(f"\n{one_line(grid.title)}", style="bold"), table]
    return Group(*parts)


def write_csv(benchmark: Benchmark, path: str | Path) -> None:
    """One row for each figure."""
    with csv_rows(path, CSV_COLUMNS) as write:
        for score in benchmark.scores:
            for name, figure in score.metrics.items():
                values = (score.method, score.baseline, score.split, score.group, name, *_cells(figure))
                write(dict(zip(CSV_COLUMNS, values, strict=False)))


def _cells(figure: Figure) -> Iterator[object]:
    yield from (figure.value, figure.n, figure.count, *(figure.interval or (None, None)))
    if difference := figure.difference:
        yield from (difference.value, difference.n, *(difference.interval or (None, None)), difference.p_value)
