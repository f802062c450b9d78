"""Measures the rules on the labelled sets of the corpus: prints Markdown tables and redraws docs/images/.

python -m benchmarks.accuracy CORPUS
"""

import sys
import tempfile
from pathlib import Path

from tracedig.bench.api import benchmark
from tracedig.bench.metrics import METRICS
from tracedig.bench.scores import CONFIDENCE_BANDS, NO_ANSWER
from tracedig.render.benchmark import LEGEND, NOTHING, Grid, difference_text, figure_text, share_text
from tracedig.render.plots import write_plots

IMAGES = Path(__file__).parents[1] / "docs" / "images"
# What each set is measured with. The sets that hold successes are also measured blind.
REVEAL = {
    "swe-long": "outcome",
    "tau2-retail": "reference",
    "tau-retail-agentrx": "reference",
    "who-and-when": "outcome",
}
BLIND = ("swe-long", "tau2-retail", "tau-retail-agentrx")
PLOTTED = ("swe-long", "tau2-retail")

TURNS = ("exact", "accepted", "top3", "median_turn_error", "mean_turn_error")
EVIDENCE = ("evidence_precision", "evidence_recall", "anchor_recall", "type_agreement", "causal_consistency")
VERDICTS = ("detected", "false_alarms", "cleared", "control_correctness")
ABLATED = ("exact", "accepted", "evidence_precision", "evidence_recall")


def table(title, leading, names, rows):
    """`rows` holds pairs of leading cells and a score."""
    cells = [[*start, *(figure_text(score, name) for name in names)] for start, score in rows]
    return Grid(title, [*leading, *(METRICS[name].title for name in names)], cells)


def pooled(scores, name):
    figures = [score.metrics[name] for score in scores if name in score.metrics]
    total = sum(figure.n for figure in figures)
    return share_text(sum(figure.count for figure in figures), total) if total else NOTHING


def headline(shown, blind):
    rows = [([name, REVEAL[name]], result.methods()[0]) for name, result in shown.items()]
    blind_rows = [([name, "nothing"], result.methods()[0]) for name, result in blind.items()]
    yield table("First failure", ["Set", "Reveal"], TURNS, rows + blind_rows)
    yield table("Evidence, type and consistency", ["Set", "Reveal"], EVIDENCE, rows)
    verdicts = table("Blind verdicts", ["Set", "Reveal"], VERDICTS, blind_rows)
    in_all = ["all three", "nothing", *(pooled([score for _, score in blind_rows], name) for name in VERDICTS)]
    yield Grid(verdicts.title, verdicts.header, [*verdicts.rows, in_all])


def baselines(shown):
    rows = [
        [
            name,
            score.method,
            figure_text(score, "exact"),
            figure_text(score, "accepted"),
            difference_text(score, "exact"),
        ]
        for name, result in shown.items()
        for score in result.baselines()
        if score.metrics["answered"].count
    ]
    return Grid("One-line baselines", ["Set", "Baseline", "Exact turn", "Accepted turn", "Exact, less the rules"], rows)


def confidence(shown):
    by_set = {name: [s for s in result.methods("confidence") if s.method == "rules"] for name, result in shown.items()}
    rows = []
    for band in (*reversed(CONFIDENCE_BANDS), NO_ANSWER):
        columns = [[score for score in scores if score.group == band] for scores in by_set.values()]
        if together := [score for scores in columns for score in scores]:
            exact = [pooled(scores, "exact") for scores in (*columns, together)]
            rows.append([band, *exact, pooled(together, "accepted")])
    return Grid("Exact turn by stated confidence", ["Confidence", *by_set, "All sets", "All sets, accepted"], rows)


def ablations(title, results, names):
    """The whole pipeline's figures, and below them each ablation's paired difference from those."""
    rows = []
    for name, result in results.items():
        whole, *ablated = result.methods()
        rows.append([name, "all stages", *(figure_text(whole, metric) for metric in names)])
        rows += [["", score.method, *(difference_text(score, metric) for metric in names)] for score in ablated]
    return Grid(title, ["Set", "Pipeline", *(METRICS[metric].title for metric in names)], rows)


def redraw(name, result, scratch):
    IMAGES.mkdir(exist_ok=True)
    for path in write_plots(result, scratch):
        (IMAGES / f"{name}-{path.name}").write_bytes(path.read_bytes())


def main(corpus):
    with tempfile.TemporaryDirectory() as scratch:

        def measure(name, reveal, ablations=True):
            result = benchmark(corpus / "labelled" / name, store=scratch, reveal=reveal, ablations=ablations)
            if problems := [*result.refused, *result.warnings]:
                sys.exit(f"{name}: {problems[0]}")
            return result

        shown = {name: measure(name, reveal) for name, reveal in REVEAL.items()}
        blind = {name: measure(name, "nothing") for name in BLIND}
        for name in PLOTTED:
            redraw(name, measure(name, REVEAL[name], ablations=False), scratch)
    print(LEGEND, "Differences of shares are in points.")
    for grid in (
        *headline(shown, blind),
        baselines(shown),
        confidence(shown),
        ablations("Ablations", shown, ABLATED),
        ablations("Ablations, blind", blind, ("exact", *VERDICTS[:3])),
    ):
        print(f"\n### {grid.title}\n\n{grid.markdown()}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
