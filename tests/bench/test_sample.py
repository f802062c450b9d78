import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import tracedig as library
from tests.bench.sets import failed, figures, read_lines, short_run, write_labels, write_runs
from tests.runs import Script
from tracedig.bench.api import sample
from tracedig.bench.sets import sampled_name


@pytest.fixture
def night():
    """Eight passes, six failures of one type and two of another."""
    passes = [replace(short_run("success", steps=4 + n), trace_id=f"../{n}") for n in range(8)]
    write_runs("night/passes.jsonl", *passes)
    for number in range(6):
        write_runs(f"night/fix{number}.json", short_run(steps=20 + number))
    for number in range(2):
        script = Script()
        for _ in range(8):
            script.shell("mkae", "mkae: command not found", code=127)
        write_runs(f"night/loops/{number}.json", script.trace(outcome="failure"))


def test_longest(tracedig, night):
    picks = read_lines(tracedig("sample", "night", "-o", "set", "-n", 2, "--by", "longest", "--json").stdout)
    assert [(pick["trace"], pick["turns"]) for pick in picks] == [("fix5.json", 52), ("fix4.json", 50)]
    assert Path("set/outcomes.csv").read_text().split() == ["trace,outcome", "fix5.json,failure", "fix4.json,failure"]
    assert json.loads(Path("set/sample.json").read_text())["out_of"] == 16
    assert [pick.turns for pick in sample("night", "passes", count=1, by="longest", only="success")] == [24]


def test_balanced_and_seeded(night):
    picks = sample("night", "set", count=8, seed=1)
    strata = Counter((pick.outcome, pick.failure_type) for pick in picks)
    assert (strata.pop(("success", None)), list(strata.values())) == (4, [2, 2])
    assert sample("night", "again", count=8, seed=1) == picks != sample("night", "other", count=8, seed=2)


def test_a_sample_holds_the_same_runs_and_its_labels_fit_the_whole(tracedig, night):
    result = tracedig("sample", "night", "-o", "set", "--json")
    assert "there are only 16" in result.stderr
    picks, originals = read_lines(result.stdout), {trace.trace_id: trace for trace in library.load("night")}
    for pick in picks:
        assert library.load(Path("set/traces", pick["trace"]))[0].events == originals[pick["trace_id"]].events
    write_labels("set/labels.jsonl", *(failed(pick["trace"], 2) for pick in picks))
    tracedig("diagnose", "night", "--experiment", "rules")
    for source in ((), ("--experiment", "rules")):
        assert figures(tracedig("bench", "set", *source, "--json"), "rules")["parse_success"]["count"] == 16


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("night", "-o", "night/loops"), "overwrites nothing"),
        (("night", "-o", "night/set"), "is inside night"),
        (("night/loops", "-o", "set", "--only", "success"), "none of the 2 runs"),
        (("nowhere", "-o", "set"), "nowhere"),
    ],
)
def test_refusals_write_nothing(tracedig, night, arguments, message):
    result = tracedig("sample", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not Path("set").exists() and not Path("night/set").exists()


@given(st.sets(st.text("a./#_-=\\é\0", min_size=1, max_size=6), max_size=20))
def test_file_names_are_plain_and_distinct(trace_ids):
    names = {sampled_name(trace_id) for trace_id in trace_ids}
    assert len(names) == len(trace_ids)
    assert all(name[0].isalnum() and name.isascii() and not set(name) & set("/\\#\0") for name in names)
