"""Picks runs from many, and writes them as a set that is ready to be labelled."""

import csv
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Literal, TypeVar, get_args

import msgspec
from msgspec import Struct

from tracedig.batch import Batch
from tracedig.bench.sets import OUTCOMES, TRACES, sampled_name
from tracedig.errors import UsageError
from tracedig.formats.native import to_native
from tracedig.report import SCHEMA_VERSION
from tracedig.store import Store
from tracedig.trace import Outcome

Order = Literal["balanced", "longest"]
MANIFEST = "sample.json"

T = TypeVar("T")


class Pick(Struct, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    trace: str  # its file in the set
    source: str
    trace_id: str
    turns: int
    outcome: Outcome | None
    failure_type: str | None  # as the rules diagnose it


def sample_set(batch: Batch, folder: Path, count: int, by: Order, only: Outcome | None, seed: int) -> list[Pick]:
    """Nothing is written unless there is a run to pick."""
    _check_request(batch.paths, folder, count, by, only)
    with Store(batch.store) as store:
        picks, keys = [], {}
        for result, report in batch.results(store):
            if only in (None, report.outcome):
                keys[report.trace_id] = result.investigation
                picks.append(
                    Pick(
                        trace=sampled_name(report.trace_id),
                        source=report.source,
                        trace_id=report.trace_id,
                        turns=report.turns,
                        outcome=report.outcome,
                        failure_type=report.failure_type,
                    )
                )
        if batch.total and not picks:
            raise UsageError(f"none of the {batch.total} runs is recorded as a {only}; --outcomes gives outcomes")
        if len(picks) < count and picks:
            batch.warnings.append(f"{count} runs were asked for, and there are only {len(picks)} to pick from")
        picks = (_balanced(picks, seed) if by == "balanced" else sorted(picks, key=lambda pick: -pick.turns))[:count]
        if picks:
            _write(folder, picks, store, keys)
            manifest = {"by": by, "only": only, "seed": seed, "out_of": len(keys), "picks": picks}
            (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return picks


def _check_request(paths: Sequence[str], folder: Path, count: int, by: str, only: str | None) -> None:
    if count < 1 or by not in get_args(Order) or only not in (None, *get_args(Outcome)):
        raise UsageError("a sample needs a count above 0, by balanced or longest, and only success, failure or None")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder}: exists and is not an empty folder; a sample overwrites nothing")
    if inside := next((path for path in paths if folder.resolve().is_relative_to(Path(path).resolve())), None):
        raise UsageError(f"{folder}: is inside {inside}, whose runs would then be read twice; write it elsewhere")


def _balanced(picks: list[Pick], seed: int) -> list[Pick]:
    """Outcomes take turns, and so do the failure types within an outcome. Any start of the list is thus balanced."""
    shuffled = sorted(picks, key=lambda pick: pick.trace_id)
    random.Random(seed).shuffle(shuffled)
    strata: defaultdict[Outcome | None, defaultdict[str | None, list[Pick]]] = defaultdict(lambda: defaultdict(list))
    for pick in shuffled:
        strata[pick.outcome][pick.failure_type].append(pick)
    return _by_turns(_by_turns(by_type.values()) for by_type in strata.values())


def _by_turns(groups: Iterable[list[T]]) -> list[T]:
    return [item for row in zip_longest(*groups) for item in row if item is not None]


def _write(folder: Path, picks: list[Pick], store: Store, keys: dict[str, str]) -> None:
    """In the native format, since a run may be one of many in its file, or be spread over several."""
    (folder / TRACES).mkdir(parents=True)
    for pick in picks:
        with (folder / TRACES / pick.trace).open("xb") as file:
            file.write(msgspec.json.encode(to_native(store.trace(keys[pick.trace_id]))) + b"\n")
    if rows := [(pick.trace, pick.outcome) for pick in picks if pick.outcome]:
        with (folder / OUTCOMES).open("w", encoding="utf-8", newline="") as table:
            csv.writer(table).writerows([("trace", "outcome"), *rows])
