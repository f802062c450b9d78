"""Whatever happens to a file, every record is accounted for and only tracedig's own errors come out."""

import copy
import json
import random

import msgspec
import pytest

from tests.loading.samples import benchmark_runs, lines, scanned, write

JUNK = [None, True, -1, 1e308, 10**30, "", "x", "\ud800", [], [None], [[]], {}, {"role": []}]
LISTS = ("messages", "traj", "trajectory", "history")


def accounted(trace):
    coverage = trace.coverage
    total = coverage.records_read + sum(coverage.records_skipped.values()) + coverage.records_not_understood
    assert total == coverage.records
    return total


def assert_sound(path):
    """It is read into traces that survive storage with their types, or it is refused in one line."""
    traces, scan = scanned(path)
    assert traces or scan.refused
    assert all("\n" not in str(error) for error in scan.refused)
    for trace in traces:
        accounted(trace)
        msgspec.json.decode(msgspec.json.encode(trace), type=type(trace))
        assert all(trace.events[e.pair].kind != e.kind for e in trace.events if e.pair is not None)


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", benchmark_runs())
def test_each_entry_of_a_message_list_is_counted(name):
    dice = random.Random(name)
    for _ in range(20):
        run = benchmark_runs()[name]
        records = next(run[key] for key in LISTS if key in run)
        strangers = dice.choices([7, "x", {"role": "ghost"}, None], k=dice.randrange(3))
        for stranger in strangers:
            records.insert(dice.randrange(1, len(records) + 1), stranger)
        (trace,), _ = scanned(write(name, run))
        assert accounted(trace) == len(records)
        assert trace.coverage.records_not_understood == len(strangers)


def test_each_line_of_a_log_is_counted(cases):
    dice = random.Random(1)
    for path in sorted(set(cases.rglob("*.jsonl")) - {cases / "labels.jsonl"}):
        for _ in range(5):
            records = [line for line in path.read_text("utf-8-sig").split("\n") if line.strip()]
            for _ in range(dice.randrange(3)):
                junk = dice.choice(['{"cut": "of', "not json", '{"novel": 1}', "7"])
                records.insert(dice.randrange(len(records) + 1), junk)
            (trace,), _ = scanned(write("log.jsonl", "\n".join(records)))
            assert accounted(trace) == len(records), records


def test_damaged_bytes(cases):
    dice = random.Random(2)
    files = [path.read_bytes() for path in sorted(cases.rglob("*.json*"))]
    for original in [*files, *(json.dumps(run).encode() for run in benchmark_runs().values())]:
        for _ in range(10):
            start = dice.randrange(len(original))
            rest = dice.choice([b"", original[start + dice.randrange(40) :]])
            assert_sound(write("damaged.json", original[:start] + dice.randbytes(dice.randrange(3)) + rest))


@pytest.mark.parametrize("name", benchmark_runs())
def test_any_field_of_the_wrong_type(name):
    dice = random.Random(name)
    for _ in range(100):
        run = benchmark_runs()[name]
        holder, key = dice.choice(list(places(run)))
        holder[key] = copy.deepcopy(dice.choice(JUNK))
        assert_sound(write(name, run))


def test_runs_of_mixed_formats_in_one_file():
    traces, _ = scanned(write("mixed.jsonl", lines(benchmark_runs().values())))
    assert len({trace.trace_id for trace in traces}) == len(benchmark_runs())
