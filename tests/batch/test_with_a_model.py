import json
import os
import shutil
from pathlib import Path

import pytest

import tracedig as library
from tests.llm.scripted import Fault, Say, ScriptedServer
from tests.model.investigator import answer, answer_pending, stage_of
from tests.processes import rows


@pytest.fixture
def server():
    with ScriptedServer(answer) as server:
        yield server


@pytest.fixture
def diagnose(tracedig, examples, server):
    model = ["--model", "openai:scripted", "--base-url", server.url]
    return lambda *flags: tracedig(
        "diagnose", examples, "--json", *model, *flags, env={"TRACEDIG_API_KEY": "dummy-key-1"}
    )


def test_no_call_is_paid_twice_and_the_key_is_not_stored(diagnose, server):
    first = diagnose()
    paid = len(server.requests)
    assert sum(spend["calls"] for row in rows(first.stdout) for spend in row["spend"].values()) >= paid > 0
    assert diagnose("--experiment", "again").stdout == first.stdout
    assert len(server.requests) == paid
    assert b"dummy-key-1" not in Path(".tracedig/store.sqlite").read_bytes()


def test_only_failed_asks_nothing_about_runs_that_passed(diagnose, server):
    analysts = {row["outcome"]: row["analyst"] for row in rows(diagnose("--only-failed").stdout)}
    assert analysts["success"] == "rules" != analysts["failure"]
    assert not any("slugify" in request.prompt for request in server.requests)


def test_a_dry_run_asks_nothing_and_does_not_invent_a_price(diagnose, server):
    estimates = rows(diagnose("--dry-run").stdout)
    assert len(estimates) == 4 and not server.requests
    assert all(
        row["estimate"]["segment"]["input_tokens"] > 0 and row["estimate"]["segment"]["cost"] is None
        for row in estimates
    )


def test_a_budget_stops_cleanly_and_the_batch_resumes(diagnose, server):
    stopped = diagnose("--token-budget", 4000, "--segment-max-tokens", 300, "--concurrency", 1)
    assert stopped.exit_code == 3 and "--token-budget" in stopped.stderr and server.requests
    resumed = diagnose("--segment-max-tokens", 300)
    assert (resumed.exit_code, len(rows(resumed.stdout))) == (0, 4)
    asked = [(request.instructions, request.prompt) for request in server.requests]
    assert len(asked) == len(set(asked))


def test_a_failed_stage_is_reported_and_tried_again_by_a_rerun(diagnose, server):
    server.script = lambda request: Fault(500) if stage_of(request) == "hypotheses" else answer(request)
    failed = diagnose("--retries", 0)
    assert failed.exit_code == 3
    assert {(row["verdict"], *row["failed_stages"]) for row in rows(failed.stdout)} == {("inconclusive", "hypotheses")}
    server.script = answer
    assert diagnose().exit_code == 0


def test_a_bad_key_stops_the_batch(diagnose, server):
    server.script = lambda request: Fault(401)
    result = diagnose("--concurrency", 1)
    assert (result.exit_code, result.stdout, len(server.requests)) == (2, "", 1)
    assert "TRACEDIG_API_KEY" in result.stderr


@pytest.mark.parametrize(("method", "most_rounds"), [("staged", 6), ("recursive", 7), ("full-context", 1)])
def test_a_batch_goes_through_the_relay_in_few_rounds(tracedig, examples, method, most_rounds):
    rounds = 0
    while (
        result := tracedig("diagnose", examples, "--json", "--model", "relay:desk", "--method", method)
    ).exit_code == 4:
        assert "desk" in result.stderr and answer_pending(Path("desk"))
        rounds += 1
    assert result.exit_code == 0 and 0 < rounds <= most_rounds
    assert [(row["analyst"], row["method"]) for row in rows(result.stdout)] == [("relay", method)] * 4


def test_the_library_waits_for_the_relay_too(examples):
    (trace,) = library.load(examples / "bike-rental-1.json")
    with pytest.raises(library.Paused, match="desk"):
        library.investigate(trace, model="relay:desk", method="full-context")
    answer_pending(Path("desk"))
    assert library.investigate(trace, model="relay:desk", method="full-context").verdict == "failure"


def test_the_names_of_passing_runs_do_not_shape_a_request(tracedig, examples):
    passing = (examples / "bike-rental-2.json").read_text()
    asked = []
    for folder, names in (("first", "abcdef"), ("second", "fedcba")):
        Path(folder).mkdir()
        Path(folder, "0.json").write_text((examples / "bike-rental-1.json").read_text())
        for number, name in enumerate(names):
            Path(folder, f"{name}.json").write_text(passing.replace("EB-", f"E{number}-"))
        tracedig("diagnose", folder, "--model", f"relay:{folder}-desk", "--method", "full-context")
        asked.append({path.name: path.read_bytes() for path in Path(f"{folder}-desk/requests").iterdir()})
    assert len(asked[0]) == 7 and asked[0] == asked[1]


def test_a_corrected_relay_answer_changes_a_finished_report(tracedig, examples):
    command = ["diagnose", examples / "bike-rental-1.json", "--json", "--model", "relay:desk"]
    command += ["--method", "full-context"]
    tracedig(*command)
    answer_pending(Path("desk"))
    assert "an assumption" in rows(tracedig(*command).stdout)[0]["root_cause"]
    (file,) = Path("desk/answers").iterdir()
    file.write_text(file.read_text().replace("an assumption", "a hunch"))
    assert "a hunch" in rows(tracedig(*command).stdout)[0]["root_cause"]


def test_a_mistyped_model_leaves_the_last_results(tracedig, examples):
    tracedig("diagnose", examples)
    assert tracedig("diagnose", examples, "--model", "opnai:gpt").exit_code == 2
    assert tracedig("explain", "bike-rental-1", "--experiment", "latest").exit_code == 0


def test_one_budget_covers_both_sides_of_a_comparison(tracedig, examples, server):
    server.script = lambda request: Say(answer(request), usage=(10_000, 0))
    shutil.copytree(examples, "after")
    for path in Path("after").iterdir():
        path.write_text(path.read_text().replace(" the ", " this "))
    model = ["--model", "openai:scripted", "--base-url", server.url, "--method", "full-context", "--concurrency", 1]
    result = tracedig("compare", examples, "after", *model, "--token-budget", 65_000, "--root-max-tokens", 5_000)
    assert result.exit_code == 3 and 4 < len(server.requests) <= 6
    assert f"new model use in this command: {len(server.requests)} calls" in result.stderr


def test_a_blind_label_request_does_not_change_with_the_outcome(tracedig, examples):
    shutil.copytree(examples, "set/traces")
    run = Path("set/traces/invoice-rounding.json")
    run.write_text(json.dumps({"messages": json.loads(run.read_text())["messages"]}))
    tracedig("label", "set", "--model", "relay:unknown", "--reveal", "nothing")
    Path("set/outcomes.csv").write_text("trace,outcome\ninvoice-rounding.json,fail\n")
    tracedig("label", "set", "--model", "relay:failed", "--reveal", "nothing")
    assert sorted(os.listdir("unknown/requests")) == sorted(os.listdir("failed/requests")) != []
