"""The library's side of `tracedig bench`, `label` and `sample`. Keyword `options` are those of `diagnose`."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tracedig.api import AnyPath, diagnose
from tracedig.bench.sampling import Order, Pick, sample_set
from tracedig.bench.scores import Benchmark
from tracedig.bench.scoring import Scope, run_benchmark
from tracedig.bench.sets import LabelledSet
from tracedig.bench.validation import Problem, validate_set
from tracedig.errors import InputError
from tracedig.trace import Outcome

if TYPE_CHECKING:
    from tracedig.bench.labelling import Labelling


def benchmark(
    labelled_set: AnyPath,
    *,
    experiments: str | Iterable[str] = (),
    scope: Scope = "any",
    ablations: bool = False,
    judge: str | None = None,
    **options: Any,
) -> Benchmark:
    """Score stored `experiments` against a set's labels, or else diagnose the set and score that."""
    names = [experiments] if isinstance(experiments, str) else list(experiments)
    return run_benchmark(LabelledSet.at(labelled_set), diagnose((), **options), names, ablations, judge, scope)


def label(labelled_set: AnyPath, *, model: str, limit: int | None = None, **options: Any) -> "Labelling":
    """Have `model` label the runs of a set that have no label yet."""
    from tracedig.bench.labelling import label_set

    return label_set(LabelledSet.at(labelled_set), diagnose((), model=model, **options), limit)


def validate_labels(labelled_set: AnyPath, **options: Any) -> list[Problem]:
    """What is wrong with a set's labels, line by line."""
    return validate_set(LabelledSet.at(labelled_set), diagnose((), **options))[1]


def sample(
    paths: AnyPath | Iterable[AnyPath],
    folder: AnyPath,
    *,
    count: int,
    by: Order = "balanced",
    only: Outcome | None = None,
    seed: int = 0,
    **options: Any,
) -> list[Pick]:
    """Write `count` of the runs in `paths` to `folder`, as a set. A file that is refused gives a warning."""
    batch = diagnose(paths, **options)
    picks = sample_set(batch, Path(folder), count, by, only, seed)
    for problem in (*batch.refused, *batch.warnings):
        warnings.warn(str(problem), stacklevel=2)
    if not picks:
        raise InputError(", ".join(batch.paths), "no traces found")
    return picks
