import pytest

import tracedig
from tests.runs import Script, report_of, signals_of
from tests.signals.patches import diff
from tracedig.examples import write_examples

FIX = "return round(net_total, 2)"
PATCH = diff("shop/totals.py", FIX)
CRASH = "KeyError: 'currency_code'"


def edited(task="Fix the rounding of totals.", said=None):
    return Script(task).read("shop/totals.py", "return net_total").edit("shop/totals.py", FIX, said=said)


def run(script, output, code=1):
    return script.shell("python repro.py", output, code=code, kind="run", paths=["repro.py"])


def test_the_example_blames_the_wrong_file_and_says_each_thing_once(tmp_path):
    write_examples(tmp_path)
    [trace] = tracedig.load(tmp_path / "invoice-rounding.json")
    report = report_of(trace)
    assert (report.first_failure_turn, report.failure_type) == (11, "wrong_file_or_location")
    assert "`billing/totals.py`" in report.root_cause
    assert "`billing/totals.py`" in report.interventions[-1]
    assert (report.root_cause + report.consequence).count("AssertionError") == 1
    assert sum("in circles" in link.claim for link in report.causal_chain) == 1
    assert report.causal_chain[-1].claim == "The agent reports success."
    assert "pytest -q tests" not in [citation.quote for citation in report.evidence]


@pytest.mark.parametrize(
    ("task", "misplaced"),
    [
        ("The sum in shop/money.py is off.", True),
        ("See https://example.org/shop/blob/main/shop/money.py#L3 for the sum.", True),
        ("The sum in shop/money.py is off, or perhaps in totals.py.", False),
        ("The sum in shop/mine.py is off.", False),
        ('It fails:\n  File "shop/money.py", line 3', False),
        ("The sum in money.py is off.", False),
    ],
)
def test_a_file_that_the_task_names_and_the_agent_left_alone(task, misplaced):
    report = report_of(edited(task).shell("ls shop", "money.py\ntotals.py").trace(outcome="failure"))
    assert (report.failure_type == "wrong_file_or_location") == misplaced


@pytest.mark.parametrize(("after", "misplaced"), [("10.004", True), ("10.01", False)])
def test_a_named_function_counts_only_if_the_change_had_no_effect(after, misplaced):
    script = run(Script("add_tax() is off.").read("shop/money.py", "def add_tax(net):"), "10.004", 0)
    report = report_of(
        run(script.read("shop/totals.py").edit("shop/totals.py", FIX), after, 0).trace(outcome="failure")
    )
    assert ("`add_tax()`, which is in `shop/money.py`" in report.root_cause) == misplaced


@pytest.mark.parametrize(("subject", "turn"), [("the issue", 4), ("the code", 5)])
def test_a_debate_on_what_the_task_means_is_the_root(subject, turn):
    thought = f"Perhaps {subject} wants something else here. " * 40 + "I will round net_total."
    script = Script().read("shop/totals.py").say(thought).edit("shop/totals.py", FIX)
    assert report_of(script.trace(patch=PATCH, outcome="failure")).first_failure_turn == turn


def test_the_reason_given_for_an_edit_is_quoted():
    report = report_of(edited(said="I have read it. The bug is that nothing rounds.").trace(outcome="failure"))
    assert "The bug is that nothing rounds." in [citation.quote for citation in report.evidence]


def test_a_failing_check_is_not_told_again_as_the_consequence():
    trace = edited().shell("pytest", "FAILED test_net", code=1).trace(outcome="failure", stopped_by="limit")
    report = report_of(trace)
    assert "test_net" in report.root_cause
    assert "limit" in report.consequence


def test_the_chain_shows_that_a_failed_check_passed_later():
    report = report_of(run(run(edited(), "TypeError: bad"), "10.0", 0).trace(outcome="failure"))
    assert [link.turn for link in report.causal_chain] == [3, 4, 6, 8]


def test_tidying_up_is_no_claim_of_success():
    assert not signals_of(edited().say("The script was successfully removed.").trace(), "unverified_claim")


@pytest.mark.parametrize(("before", "verdict"), [((CRASH, 1), "failure"), (("accepted", 0), "inconclusive")])
def test_the_reported_error_proves_failure_unless_the_change_was_to_bring_it_about(before, verdict):
    script = run(Script(f"Free lines and {CRASH}.").read("shop/totals.py"), *before).edit("shop/totals.py", FIX)
    assert report_of(run(script, CRASH).submit().trace(stopped_by="agent"), "nothing").verdict == verdict


@pytest.mark.parametrize(
    ("error", "checks", "verdict"),
    [("TypeError: bad", 5, "failure"), ("TypeError: bad", 2, "inconclusive"), ("[Errno 2] gone", 5, "inconclusive")],
)
def test_a_run_cut_off_after_every_check_failed(error, checks, verdict):
    script = edited()
    for name in "abcde"[:checks]:
        run(script.edit("repro.py", f"from shop import {name}"), f"{error} {name}")
    assert report_of(script.trace(patch=PATCH, stopped_by="limit"), "nothing").verdict == verdict


def test_a_check_from_before_an_endless_loop_does_not_excuse_it():
    script = run(Script(), "10.004", 0).read("shop/totals.py").edit("shop/totals.py", FIX)
    for _ in range(12):
        script.read("shop/totals.py").read("shop/money.py")
    assert report_of(script.trace(patch=PATCH, stopped_by="limit"), "nothing").verdict == "failure"


@pytest.mark.parametrize(("path", "verdict"), [("repro.py", "failure"), ("greeter.py", "inconclusive")])
def test_a_patch_of_throwaway_files_proves_failure(path, verdict):
    trace = Script().edit(path, "x").submit().trace(patch=diff(path, "x", created=True), stopped_by="agent")
    assert report_of(trace, "nothing").verdict == verdict


def test_a_hidden_file_in_the_patch_is_no_change_to_the_source():
    assert signals_of(run(Script(), "done", 0).trace(patch=diff(".gitignore", "/data")), "no_source_change")


def reworking(script):
    for _ in range(4):
        for name in ("Cart", "Basket"):
            run(script.edit("repro.py", f"from shop import {name}"), "TypeError: no such basket")
    return script.trace(patch="", stopped_by="limit", outcome="failure")


def test_the_root_of_a_reworked_script_is_the_draft_after_which_it_never_ran():
    script = run(Script().edit("repro.py", "import shop"), "10.004", 0)
    run(script.edit("repro.py", "import shop; shop.compose()"), "TypeError: compose")
    assert report_of(reworking(script)).first_failure_turn == 6


def test_turning_to_the_script_once_it_shows_the_reported_error():
    report = report_of(reworking(run(Script(f"It ends in {CRASH}.").edit("repro.py", "import shop"), CRASH)))
    assert (report.first_failure_turn, report.failure_type) == (6, "wrong_file_or_location")


@pytest.mark.parametrize(
    ("command", "alone", "attached"),
    [
        ("node repro.js", "const assert = require('node:assert')", "const totals = require('./totals')"),
        ("node repro.mjs", "console.log(1.005)", "import { total } from 'shop'"),
        ("node repro.cjs", "console.log(1.005)", "require(process.argv[2])"),
        ("go run repro.go", 'import (\n\t"fmt"\n)', 'import (\n\t"fmt"\n\tt "shop/totals"\n)'),
        ("ruby repro.rb", "require 'json'", "require_relative 'totals'"),
    ],
)
def test_a_reproduction_must_reach_the_project_in_other_languages(command, alone, attached):
    def detached(code):
        trace = Script().edit(command.split()[-1], code).shell(command, "1.0").trace()
        return bool(signals_of(trace, "detached_reproduction"))

    assert detached(alone)
    assert not detached(attached)


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("cargo test", "error[E0425]: cannot find value `x`"),
        ("cargo test", "thread 'net' panicked at src/net.rs:3:4:"),
        ("npx tsc", "net.ts(3,4): error TS2304: Cannot find name 'x'."),
        ("npm test", "● totals round half up"),
        ("go test ./...", "panic: index out of range"),
    ],
)
def test_the_telling_line_of_other_toolchains(command, line):
    trace = edited().shell(command, f"building\n{line}\nerror: the command failed", code=1).trace()
    assert signals_of(trace, "failing_check")[0].citations[0].quote == line


@pytest.mark.parametrize("command", ["cargo fmt", "npm install", "node --version"])
def test_upkeep_is_no_check(command):
    assert signals_of(edited().shell(command, kind="run").trace(), "unchecked_edit")


def test_a_replacement_is_named_by_a_new_line_and_a_long_path_by_its_end():
    path, kept = "/home/ada/work/shop/billing/totals.go", "if lines != nil {"
    trace = Script().read(path).edit(path, f"{kept}\ntotal = round(net)", old=f"{kept}\ntotal = net").trace()
    [edit] = signals_of(trace, "surviving_edit")
    assert edit.summary == "The agent changed `…/shop/billing/totals.go`, writing `total = round(net)`."
