"""Draws a benchmark. Only names of methods and failure types are printed, and nothing of a trace."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tracedig.bench.metrics import FAILURE_TYPES, METRICS
from tracedig.bench.scores import Benchmark, Score
from tracedig.errors import MissingExtra
from tracedig.render.safe import one_line
from tracedig.render.wording import words

try:
    from matplotlib import rc_context
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter
except ImportError:
    raise MissingExtra.for_feature("--plots", "plots") from None

STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "text.parse_math": False,
}
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
GREY, RIGHT, WRONG = "#b5b5b5", COLOURS[0], COLOURS[-1]
TURN_PANELS = ("exact", "accepted", "top3")
OTHER_PANELS = ("evidence_precision", "evidence_recall", "anchor_recall", "semantic_root_cause", "type_agreement")
VERDICT_PANELS = ("detected", "false_alarms", "cleared")
WIDTH, DPI, LONGEST_NAME, MOST_TYPES = 9, 100, 40, 20
LONG_TRACE = 100


def write_plots(benchmark: Benchmark, folder: str | Path) -> list[Path]:
    """Write metrics.png, first-failures.png and failure-types.png, or nothing where no label names a turn."""
    if not benchmark.methods()[0].placements:
        return []
    Path(folder).mkdir(parents=True, exist_ok=True)
    drawings = {"metrics": _metrics, "first-failures": _first_failures, "failure-types": _failure_types}
    paths = [Path(folder) / f"{name}.png" for name in drawings]
    with rc_context(STYLE):  # type: ignore[arg-type]
        for path, draw in zip(paths, drawings.values(), strict=True):
            draw(benchmark).savefig(path, dpi=DPI, metadata={"Software": None})
    return paths


def _metrics(benchmark: Benchmark) -> Figure:
    methods = benchmark.methods()
    baselines = [score for score in benchmark.baselines() if score.metrics["answered"].count]
    # A method can buy turns with false alarms, so verdicts are drawn as soon as one of them is wrong.
    erred = any(score.metrics["control_correctness"].value < 1 for score in methods)
    bands = [(list(TURN_PANELS), [*methods, *baselines])]
    for panels_wanted in (OTHER_PANELS, VERDICT_PANELS * erred):
        if measured := [name for name in panels_wanted if any(name in score.metrics for score in methods)]:
            bands.append((measured, methods))
    heights = [0.75 + 0.26 * len(scores) for _, scores in bands]
    figure = Figure(figsize=(WIDTH, sum(heights) + 0.4), layout="constrained")
    figure.suptitle("Metrics by method, with 95% intervals (one-line baselines in grey)")
    grid = figure.add_gridspec(len(bands), 1, height_ratios=heights)
    for row, (names, scores) in enumerate(bands):
        panels = grid[row].subgridspec(1, len(names))
        for column, name in enumerate(names):
            axes = figure.add_subplot(panels[column])
            _bars(axes, name, scores)
            axes.set_yticks(range(len(scores)), [_name(score.method) * (not column) for score in scores])
    return figure


def _bars(axes: Axes, name: str, scores: Sequence[Score]) -> None:
    sizes = set()
    for place, score in enumerate(scores):
        if figure := score.metrics.get(name):
            low, high = figure.interval or (figure.value, figure.value)
            axes.barh(place, figure.value, 0.7, color=GREY if score.baseline else _colour(place))
            axes.hlines(place, low, high, color="black", linewidth=1)
            axes.text(high + 0.02, place, f"{figure.value:.0%}", va="center", fontsize=8)
            sizes.add(figure.n)
    axes.set(xlim=(0, 1.2), ylim=(len(scores) - 0.5, -0.5), xticks=(0, 0.5, 1))
    axes.set_title(f"{METRICS[name].title}\nn={max(sizes)}", loc="left", fontsize=9)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def _first_failures(benchmark: Benchmark) -> Figure:
    methods = benchmark.methods()
    figure = Figure(figsize=(WIDTH, 1.4 + 2.4 * len(methods)), layout="constrained")
    figure.suptitle("Each failed trace's length, with its labelled and its predicted first failure")
    panels = figure.subplots(len(methods), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, score in zip(panels, methods, strict=True):
        _placements(axes, score)
    panels[-1].set(xlabel="traces, shortest first", xticks=[])
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _placements(axes: Axes, score: Score) -> None:
    traces = sorted(score.placements, key=lambda placement: placement.turns or 0)
    places, lengths = range(len(traces)), [placement.turns or 0 for placement in traces]
    size = max(min(1500 / len(traces), 45), 4)
    axes.bar(places, lengths, 0.8, color="#e2e2e2", label="length")
    labelled = [placement.labelled_turn for placement in traces]
    axes.scatter(places, labelled, size * 1.5, facecolors="none", edgecolors="black", linewidths=0.8, label="labelled")
    for accepted, colour, title in ((True, RIGHT, "predicted, accepted"), (False, WRONG, "predicted, a miss")):
        named = {i: p.named_turn for i, p in enumerate(traces) if p.named_turn and p.accepted == accepted}
        axes.vlines(list(named), [labelled[i] for i in named], list(named.values()), color=colour, linewidth=0.8)
        marker = "o" if accepted else "x"
        axes.scatter(list(named), list(named.values()), size * 0.6, colour, marker=marker, label=title)
    # Most first failures come early, where a linear scale would pile them up.
    is_long = max(lengths) > LONG_TRACE
    if is_long:
        axes.set_yscale("log")
        axes.set_ylim(bottom=0.8)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    unanswered = sum(placement.named_turn is None for placement in traces)
    axes.set_title(_name(score.method) + f" (no turn named in {unanswered})" * bool(unanswered), loc="left")
    axes.set(ylabel="turn (log scale)" if is_long else "turn", xlim=(-0.8, len(traces) - 0.2))


def _failure_types(benchmark: Benchmark) -> Figure:
    methods = benchmark.methods()
    labelled = Counter(p.labelled_type for p in methods[0].placements if p.labelled_type)
    series = [("labelled", "#555555", labelled)] if labelled else []
    for place, score in enumerate(methods):
        named = Counter(placement.named_type or "no failure found" for placement in score.placements)
        series.append((_name(score.method), _colour(place), named))
    types = list(dict.fromkeys(kind for _, _, counts in series for kind, _ in counts.most_common(MOST_TYPES)))
    figure = Figure(figsize=(WIDTH * 0.75, 1.4 + len(types) * (0.12 + 0.11 * len(series))), layout="constrained")
    axes, thickness = figure.subplots(), 0.8 / len(series)
    for rank, (title, colour, counts) in enumerate(series):
        places = [place - 0.4 + (rank + 0.5) * thickness for place in range(len(types))]
        axes.barh(places, [counts[kind] for kind in types], thickness, color=colour, label=title)
    axes.set_yticks(range(len(types)), [_name(words(kind)) for kind in types])
    axes.set(xlabel=f"failed traces, of {len(methods[0].placements)}", ylim=(len(types) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="x")
    own_words = " (the labels use their own words)" * bool(set(labelled) - FAILURE_TYPES)
    figure.suptitle(f"Failure types{own_words}")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def _colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def _name(text: str) -> str:
    return one_line(text, LONGEST_NAME)
