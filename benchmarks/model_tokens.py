"""Measures the staged method's input tokens against full-context's, with a scripted answerer.

    python -m benchmarks.model_tokens FOLDER OUTCOMES.csv

Reports the failed runs in FOLDER, and a generated run whose turns do not fold.
"""

import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

import tracedig
from tests.model.investigator import answer_pending
from tests.model.long_runs import unfolding_run
from tracedig.errors import AwaitingAnswers
from tracedig.report import Spend
from tracedig.tokens import estimate_tokens

CONTEXTS = (16_000, 128_000)
ROOM_FOR_ANY_TRACE = 2_000_000
GENERATED_TOKENS = 250_000


def spend(trace, **settings):
    with tempfile.TemporaryDirectory() as folder:
        while True:
            try:
                report = tracedig.investigate(trace, model=f"relay:{folder}", reveal="outcome", **settings)
            except AwaitingAnswers:
                answer_pending(Path(folder))
                continue
            if report.failed_stages:
                sys.exit(f"{trace.source}: {report.warnings}")
            return Spend.total(report.spend.values())


def repeated_tokens(trace):
    """What full-context would save if it left out every exact repeat of an earlier text."""
    counts = Counter(event.text for event in trace.events)
    return sum(estimate_tokens(text) * (count - 1) for text, count in counts.items())


def compare(name, traces):
    whole = [spend(trace, method="full-context", context_tokens=ROOM_FOR_ANY_TRACE).input_tokens for trace in traces]
    without_repeats = sum(whole) - sum(map(repeated_tokens, traces))
    for context in CONTEXTS:
        staged = [spend(trace, context_tokens=context) for trace in traces]
        total = Spend.total(staged)
        ratios = [ours.input_tokens / theirs for ours, theirs in zip(staged, whole, strict=True)]
        print(
            f"{name}, n={len(traces)}, --context-tokens {context}: staged {total.input_tokens:,}, "
            f"full-context {sum(whole):,}, ratio {total.input_tokens / sum(whole):.2f} "
            f"(by trace: median {statistics.median(ratios):.2f}, most {max(ratios):.2f}), "
            f"{total.input_tokens / without_repeats:.2f} if it left out repeats, "
            f"largest prompt {total.largest_prompt_tokens:,}"
        )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    compare("failed runs", [t for t in tracedig.load(sys.argv[1], outcomes=sys.argv[2]) if t.outcome == "failure"])
    compare("generated run", [unfolding_run(GENERATED_TOKENS)])
