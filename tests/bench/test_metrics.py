import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.bench.sets import blames, failed, figures, passed, read_lines, store_experiment, write_labels
from tests.runs import Script
from tracedig.bench.baselines import BASELINES
from tracedig.bench.figures import measure
from tracedig.bench.labels import Label
from tracedig.bench.metrics import METRICS, Attempt
from tracedig.report import Report, Spend
from tracedig.settings import Settings
from tracedig.signals.run import Run
from tracedig.trace import Action, Reference

BOTH = ("bench", "labels.jsonl", "--experiment", "old", "--experiment", "new")


@pytest.fixture
def experiments():
    write_labels(
        "labels.jsonl",
        failed("a.json", 4, evidence_turns=[4, 5, 6, 8], anchor_turns=[4], failure_type="wrong_fix"),
        failed("b.json", 6, also_defensible=[8], evidence_turns=[6, 7], anchor_turns=[6, 7], failure_type="wrong_fix"),
        failed("c.json", 2, evidence_turns=[2], anchor_turns=[2], failure_type="missed_action"),
        failed("d.json", 10, failure_type="Plan Misalignment"),
        passed("e.json"),
        passed("f.json"),
        passed("g.json"),
        failed("elsewhere.json", 4),
    )
    old = {
        "a.json": blames(4, cites=[4, 4, 5, 9], failure_type="wrong_fix", confidence=0.6),
        "b.json": blames(8, cites=[7], also=[2, 6], confidence=0.3, consistency_issues=["one", "two"]),
        "c.json": blames(12, also=[4, 6, 2], failure_type="missed_action", confidence=0.29),
        "e.json": Report(verdict="no_failure"),
        "f.json": blames(2),
        "g.json": Report(verdict="inconclusive", failed_stages=["judge"]),
        "unlabelled.json": blames(2),
    }
    store_experiment("old", old)
    spend = {"judge": Spend(1, 300, 20, 0.01), "control": Spend(1, 100, 10, 0.02)}
    new = {f"{name}.json": blames(turn, spend=spend) for name, turn in zip("abcd", (4, 6, 2, 10), strict=True)}
    store_experiment("new", new, settings=Settings(model="openai:some"))


def test_every_metric_has_the_value_worked_out_here(tracedig, experiments):
    old = figures(tracedig(*BOTH, "--json"), "old")
    assert {name: (figure["value"], figure["n"]) for name, figure in old.items()} == {
        "exact": (0.25, 4),  # d has no report, which is a miss
        "accepted": (0.5, 4),
        "top3": (0.5, 4),  # c's label is its fourth candidate
        "answered": (0.75, 4),
        "median_turn_error": (2, 3),  # of 0, 2 and 10
        "mean_turn_error": (4, 3),
        "evidence_precision": (round((2 / 3 + 1 + 0) / 3, 3), 3),
        "evidence_recall": (round((2 / 4 + 1 / 2 + 0) / 3, 3), 3),
        "anchor_recall": (round((1 + 1 / 2 + 0) / 3, 3), 3),
        "type_agreement": (0.667, 3),  # d's type is not one of ours
        "causal_consistency": (0.75, 4),
        "consistency_issues": (2, 6),
        "control_correctness": (round(4 / 7, 3), 7),
        "detected": (0.75, 4),
        "false_alarms": (0.333, 3),
        "cleared": (0.333, 3),
        "parse_success": (round(5 / 7, 3), 7),
        "input_tokens": (0, 6),
        "output_tokens": (0, 6),
        "cost": (0, 6),
        "seconds": (0.5, 6),
    }
    assert old["exact"]["interval"] == [0.046, 0.699]  # Wilson's, for 1 of 4


def test_later_methods_are_paired_with_the_first(tracedig, experiments):
    result = tracedig(*BOTH, "--json")
    new = figures(result, "new")
    assert figures(result, "old")["exact"]["difference"] is None
    assert new["exact"]["difference"] == {"value": 0.75, "n": 4, "interval": [0.25, 1], "p_value": 2 * 0.5**3}
    assert (new["mean_turn_error"]["difference"]["value"], new["mean_turn_error"]["difference"]["n"]) == (-4, 3)
    assert [new[name]["value"] for name in ("input_tokens", "output_tokens", "cost")] == [400, 30, 0.03]


def test_splits_by_type_length_and_confidence(tracedig, experiments):
    result = tracedig(*BOTH, "--json")

    def exact(*group):
        figure = figures(result, "old", *group)["exact"]
        return figure["count"], figure["n"]

    assert exact("failure_type", "wrong_fix") == (1, 2)
    assert exact("length", "1-30 turns") == (1, 4)
    bands = ("0.6 and above", "0.3 to 0.6", "below 0.3", "no turn named")
    assert [exact("confidence", band) for band in bands] == [(1, 1), (0, 1), (0, 1), (0, 1)]
    assert figures(result, "new", "failure_type", "wrong_fix")["exact"]["difference"]["value"] == 0.5


@pytest.mark.parametrize(("scope", "traces"), [("any", 7), ("every", 3), ("labelled", 8)])
def test_scope_chooses_the_traces(tracedig, experiments, scope, traces):
    result = tracedig(*BOTH, "--scope", scope, "--json")
    assert {row["traces"] for row in read_lines(result.stdout) if row["split"] == "all"} == {traces}
    assert f"{traces} of 8 labelled traces" in result.stderr


def test_terminal_markdown_and_csv_hold_the_same_figures(tracedig, experiments):
    result = tracedig(*BOTH, "--misses", "--csv", "out.csv", "--markdown", "out.md")
    for text in (result.stdout, Path("out.md").read_text()):
        for wanted in ("25% [5,70] 1/4", "+75 [+25,+100] p=0.25", "Failure-type agreement", "c.json", *BASELINES):
            assert wanted in text
        assert "not scored on 1 label with other words" in text
        assert "Same root cause" not in text
    with open("out.csv", newline="") as file:
        rows = {(row["method"], row["split"], row["metric"]): row for row in csv.DictReader(file)}
    row = rows["new", "all", "exact"]
    assert [row[column] for column in ("value", "n", "difference", "p_value")] == ["1.0", "4", "0.75", "0.25"]


def test_text_from_labels_stays_text(tracedig):
    write_labels("labels.jsonl", failed("a.json", 4, failure_type="=1+1 | <b>\x1b[2J $\\frac{$"))
    store_experiment("old", {"a.json": blames(4)})
    result = tracedig(*BOTH[:4], "--csv", "out.csv", "--markdown", "out.md", "--plots", "plots")
    assert "\x1b" not in result.stdout
    assert "=1+1 \\| \\<b\\>" in Path("out.md").read_text()
    assert "\"'=1+1" in Path("out.csv").read_text()
    assert sorted(path.name for path in Path("plots").iterdir() if path.read_bytes().startswith(b"\x89PNG")) == [
        "failure-types.png",
        "first-failures.png",
        "metrics.png",
    ]


def test_a_turn_in_another_thread_is_not_the_labelled_turn():
    label = Label(trace="a", outcome="failure", first_failure_turn=4)
    attempts = [Attempt(label, blames(4, first_failure_thread="child"))]
    assert measure(METRICS["exact"], attempts).value == 0
    assert measure(METRICS["mean_turn_error"], attempts) is None


def attempts_off_by(errors):
    label = Label(trace="a", outcome="failure", first_failure_turn=1)
    return [Attempt(label, blames(1 + error)) for error in errors]


@pytest.mark.parametrize(("count", "interval"), [(5, None), (6, (1, 6)), (10, (2, 9)), (20, (6, 15))])
def test_the_median_has_the_sign_tests_interval(count, interval):
    assert measure(METRICS["median_turn_error"], attempts_off_by(range(1, count + 1))).interval == interval


@given(st.lists(st.integers(0, 50), min_size=1, max_size=12))
def test_intervals_hold_their_figure_and_a_method_does_not_differ_from_itself(errors):
    attempts = attempts_off_by(errors)
    for name in ("exact", "median_turn_error", "mean_turn_error"):
        figure = measure(METRICS[name], attempts, attempts)
        low, high = figure.interval or (figure.value, figure.value)
        assert low <= figure.value <= high
        assert figure.difference is None or (figure.difference.value, figure.difference.p_value) == (0, 1)


def test_baselines():
    script = Script().say("First I will look at how the totals are put together. " * 5)  # 2
    script.edit("try.py", "").edit("try.py", "print(1)").shell("make", "no rule", code=2)  # 3, 5, 7
    script.call("refund", {"id": 1}, "ok", kind="act").call("refund", {"id": 2}, "ok", kind="act")  # 9, 11
    trace = script.edit("billing.py", "x = 1").trace(reference=Reference(actions=[Action("refund", {"id": 1})]))
    assert [rule(Run(trace)) for rule in BASELINES.values()] == [7, 2, 13, 11, 2]
    loop = Script().shell("ls").shell("make").shell("pwd").shell("make").trace()
    assert [rule(Run(loop)) for rule in BASELINES.values()] == [None, 4, 4, None, 2]


@pytest.mark.parametrize("reveal", ["outcome", "nothing"])
def test_figures_agree_with_the_corpus_script(tracedig, corpus, reveal, monkeypatch):
    script, folder = corpus.parent / "score.py", corpus / "labelled" / "tau2-retail"
    if not script.is_file():
        pytest.skip("the corpus has no scoring script")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    command = [sys.executable, script, "diagnose", folder, "--reveal", reveal]
    expected = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1])
    row = read_lines(tracedig("bench", folder, "--reveal", reveal, "--json").stdout)[0]
    ours = {name: figure["value"] for name, figure in row["metrics"].items()}
    ours |= {"traces": row["traces"], "reports": row["reports"], "answered": row["metrics"]["answered"]["count"]}
    assert {name: ours.get(name) for name in expected} == expected
