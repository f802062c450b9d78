"""How `bench` finds its diagnoses, and the judge."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.bench.sets import (
    blames,
    failed,
    figures,
    passed,
    read_lines,
    short_run,
    store_experiment,
    write_labels,
    write_runs,
)
from tests.llm.scripted import ScriptedServer
from tests.model.investigator import answer, answer_pending
from tracedig.bench.api import benchmark
from tracedig.errors import UsageError
from tracedig.llm.relay import pending_requests, write_answer
from tracedig.report import Report

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.fixture
def small_set():
    write_runs("set/traces/one.json", short_run(None))
    write_runs("set/traces/deep/two.json", short_run(None, note="Two."))
    write_runs("set/traces/unlabelled.json", short_run(note="Never asked about."))
    Path("set/outcomes.csv").write_text("trace,outcome\none.json,failure\ntwo.json,success\n")
    write_labels("set/labels.jsonl", failed("one.json", 6), passed("deep/two.json"))


def methods(result):
    return [row["method"] for row in read_lines(result.stdout) if row["split"] == "all" and not row["baseline"]]


def test_a_set_is_diagnosed_with_its_outcomes_and_scores_as_its_experiment_does(tracedig, small_set):
    tracedig("diagnose", "set/traces", "--outcomes", "set/outcomes.csv", "--experiment", "rules")
    fresh, stored = tracedig("bench", "set", "--json"), tracedig("bench", "set", "--experiment", "rules", "--json")
    assert (fresh.exit_code, fresh.stdout) == (0, stored.stdout)
    assert figures(fresh, "rules")["control_correctness"]["count"] == 2
    assert figures(fresh, "first edit, else most repeated call")["exact"]["count"] == 1
    assert "outcomes were shown" in fresh.stderr
    assert "outcomes were shown" not in tracedig("bench", "set", "--reveal", "nothing", "--json").stderr


def test_ablations_are_further_columns(tracedig, small_set):
    result = tracedig("bench", "set", "--ablations", "--json")
    stages = ("segmentation", "pruning", "entailment", "control")
    assert methods(result) == ["rules", *(f"without {stage}" for stage in stages)]
    assert figures(result, "without control")["false_alarms"]["difference"]["value"] == 1
    assert methods(tracedig("bench", "set", "--without", "pruning", "--json")) == ["rules without pruning"]


def test_a_missing_or_damaged_trace_is_a_miss_and_is_reported(tracedig, small_set):
    Path("set/traces/damaged.json").write_text('{"messages": [')
    write_labels("set/labels.jsonl", failed("one.json", 600), failed("damaged.json", 2), failed("gone.json", 2))
    result = tracedig("bench", "set", "--json")
    assert (result.exit_code, figures(result, "rules")["exact"]["n"]) == (3, 3)
    for wanted in ("2 missing reports", "no run matches 2 labels", "error: set/traces/damaged.json", "past the end"):
        assert wanted in result.stderr


@pytest.mark.parametrize("source", [(), ("--experiment", "latest")])
def test_labels_with_absolute_paths_and_runs(tracedig, source):
    write_runs("night/all #1.jsonl", replace(short_run(), trace_id="a"), replace(short_run(steps=20), trace_id="b"))
    tracedig("diagnose", "night")
    name = f"{Path('night/all #1.jsonl').resolve()}#b"
    write_labels(".tracedig/labels.jsonl", failed(name, 2), failed(name, 6, labelled_by="viewer"))
    row = read_lines(tracedig("bench", ".tracedig/labels.jsonl", *source, "--json").stdout)[0]
    assert [(place["turns"], place["labelled_turn"]) for place in row["placements"]] == [(42, 6)]


def test_a_name_that_fits_two_runs_is_an_error_and_a_longer_one_is_not(tracedig):
    store_experiment("x", {"mon/log.json": blames(2), "tue/log.json": blames(4), "all.json#7": blames(6)})
    write_labels("labels.jsonl", failed("log.json", 4))
    assert "'log.json' matches 2 runs in experiment x" in tracedig("bench", "labels.jsonl", "--experiment", "x").stderr
    write_labels("labels.jsonl", failed("tue/log.json", 4), failed("mon/log", 2), failed("all.json#7", 6))
    assert benchmark("labels.jsonl", experiments="x", store=".tracedig").scores[0].metrics["exact"].count == 3


@pytest.mark.parametrize(
    ("labels", "arguments", "message"),
    [
        ("", (), "holds no labels"),
        ('\n{"trace": "one.json", "outcome": "failure", "first_failure_turn": "6"}', (), "line 2: Expected `int"),
        ('{"trace": "gone.json", "outcome": "failure"}', (), "none of the labelled traces could be read"),
        ('{"trace": "gone.json", "outcome": "failure"}', ("--experiment", "x"), "such as gone.json, is in x"),
        (None, ("--experiment", "y"), "no experiment named y"),
        (None, ("--experiment", "x", "--ablations"), "give one of them"),
        (None, ("--model", "relay:r", "--method", "full-context", "--ablations"), "no stages"),
    ],
)
def test_wrong_usage_gets_one_line(tracedig, small_set, labels, arguments, message):
    store_experiment("x", {"one.json": blames(6)})
    if labels is not None:
        Path("set/labels.jsonl").write_text(labels)
    result = tracedig("bench", "set", *arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_the_library_does_not_take_experiment_for_experiments(small_set):
    with pytest.raises(UsageError, match="the keyword is experiments"):
        benchmark("set", experiment="x", store=".tracedig")


def test_nothing_is_scored_until_the_relay_has_answered(tracedig, small_set):
    command = ("bench", "set", "--model", "relay:relay", "--method", "full-context", "--json")
    waiting = tracedig(*command)
    assert (waiting.exit_code, waiting.stdout) == (4, "")
    assert "2 requests wait" in waiting.stderr
    answer_pending(Path("relay"))
    scores = figures(tracedig(*command), "full-context")
    assert (scores["parse_success"]["count"], scores["rejected_replies"]["value"]) == (2, 0)
    assert scores["input_tokens"]["value"] > 0


def test_a_budget_holds_for_all_columns_together(tracedig, small_set):
    with ScriptedServer(answer) as server:
        command = ("bench", "set", "--model", "openai:scripted", "--base-url", server.url, "--ablations", "--json")
        stopped = tracedig(*command, "--token-budget", 10)
        assert (stopped.exit_code, stopped.stdout, server.requests) == (3, "", [])
        assert len(methods(tracedig(*command))) == 5


@pytest.fixture
def causes():
    labels = [failed(f"{name}.json", 4, root_cause="It edited the report.") for name in "abcd"]
    write_labels("labels.jsonl", *labels, failed("no-cause.json", 4))
    reports = {
        "a.json": blames(4, root_cause=f"Best guess: it changed report.py with {SECRET}"),
        "b.json": blames(4, root_cause="It looped."),
        "c.json": Report(verdict="no_failure"),
        "d.json": blames(4, root_cause="It is puzzling."),
        "no-cause.json": blames(4, root_cause="Unasked."),
    }
    store_experiment("hidden-name", reports)
    return ("bench", "labels.jsonl", "--experiment", "hidden-name", "--json")


def ruling(request):
    return {"reason": "Compared.", "same": "report.py" in request.prompt}


def test_the_judge_sees_two_accounts_and_nothing_else(tracedig, causes):
    with ScriptedServer(lambda request: "no idea" if "puzzling" in request.prompt else ruling(request)) as server:
        result = tracedig(*causes, "--judge", "openai:scripted", "--base-url", server.url)
    figure = figures(result, "hidden-name")["semantic_root_cause"]
    assert (figure["count"], figure["n"], result.exit_code) == (1, 3, 3)
    assert "1 root cause could not be judged" in result.stderr
    sent = json.dumps([request.prompt for request in server.requests])
    assert not [text for text in (SECRET, "Best guess", "hidden-name", "Unasked") if text in sent]


def test_the_judge_through_the_relay(tracedig, causes):
    assert tracedig(*causes, "--judge", "relay:relay").exit_code == 4
    for request in pending_requests(Path("relay")):
        write_answer(Path("relay"), request.id, ruling(request))
    assert figures(tracedig(*causes, "--judge", "relay:relay"), "hidden-name")["semantic_root_cause"]["value"] == 0.25
