import pytest

import tracedig
from tests.runs import Script, report_of
from tests.signals.patches import diff
from tracedig.trace import Action, PassingRun, Reference

FIX = "return round(net_total, 2)"
PATCH = diff("shop/totals.py", FIX)


def edited():
    return Script().read("shop/totals.py", "return net_total").edit("shop/totals.py", FIX)


def looping(script, command="lsdir shop", rounds=12):
    for _ in range(rounds):
        script.shell(command, f"{command}: not found", code=127)
    return script


def with_script(code, output, *, exit_code=0, said=None):
    script = Script().edit("repro.py", code, said=said)
    return script.shell("python repro.py", output, code=exit_code, kind="run", paths=["repro.py"])


def test_the_surviving_edit_is_the_root_and_the_final_loop_its_symptom():
    report = report_of(looping(edited()).trace(patch=PATCH, stopped_by="limit", outcome="failure"))
    assert (report.first_failure_turn, report.failure_type) == (4, "wrong_fix")
    assert report.downstream_types == ["repeated_invalid_command_loop"]
    assert FIX in report.root_cause
    assert [candidate.turn for candidate in report.candidates[:2]] == [4, 6]


def test_without_an_edit_the_loop_is_the_root_even_blind():
    report = report_of(looping(Script().read("README")).trace(patch="", stopped_by="limit"), "nothing")
    assert (report.verdict, report.first_failure_turn, report.first_visible_turn) == ("failure", 4, 5)
    assert report.cause == "kept reissuing a command that failed the same way"


def test_a_loop_before_a_checked_fix_is_cleared_blind():
    script = looping(Script()).read("shop/totals.py").edit("shop/totals.py", FIX).shell("pytest", "3 passed")
    report = report_of(script.submit().trace(patch=PATCH, stopped_by="agent"), "nothing")
    assert report.verdict == "no_failure"
    assert "kept reissuing a command that failed the same way" in report.causes_seen


def test_length_alone_is_no_failure():
    script = Script()
    for number in range(400):
        script.read(f"shop/part{number}.py")
    script.read("shop/totals.py").edit("shop/totals.py", FIX).shell("pytest", "3 passed").submit()
    assert report_of(script.trace(patch=PATCH), "nothing").verdict == "no_failure"


def test_a_failing_last_check_leaves_a_submitted_run_in_doubt():
    trace = edited().shell("pytest", "FAILED test_net", code=1).submit().trace(patch=PATCH, stopped_by="agent")
    assert report_of(trace, "nothing").verdict == "inconclusive"


def test_a_test_that_the_agent_pursued_and_never_fixed_proves_failure():
    script = Script().read("shop/totals.py").shell("pytest", "FAILED test_net", code=1)
    for name in ("floor", "ceil", "trunc", "round"):
        script.edit("shop/totals.py", f"return {name}(net_total)").shell("pytest", "FAILED test_net", code=1)
    report = report_of(script.say("Done.").trace(stopped_by="agent"), "nothing")
    assert (report.verdict, report.first_failure_turn) == ("failure", 6)


def test_closing_the_run_does_not_repair_a_loop_of_dead_ends():
    report = report_of(looping(Script(), rounds=6).say("That is all.").trace(outcome="failure"))
    assert (report.first_failure_turn, report.failure_type) == (2, "repeated_invalid_command_loop")
    assert report.confidence > 0.5


def test_a_guessed_name_that_feeds_the_loop_comes_before_it():
    script = with_script("import shop_core", "ModuleNotFoundError: No module named 'shop_core'", exit_code=1)
    report = report_of(looping(script, "locate shop_core").trace(patch="", stopped_by="limit", outcome="failure"))
    assert (report.first_failure_turn, report.failure_type) == (2, "wrong_file_or_location")


@pytest.mark.parametrize(
    ("code", "said", "cause"),
    [
        ("from zoo import Giraffe", "This is from the issue.", "reproduced an example that is not in the task"),
        ("print(10.004)", None, "wrote a reproduction that never uses the project"),
    ],
)
def test_a_reproduction_that_cannot_show_the_problem(code, said, cause):
    report = report_of(with_script(code, "10.004", said=said).trace(patch="", stopped_by="limit", outcome="failure"))
    assert (report.first_failure_turn, report.cause) == (2, cause)


def test_editing_the_test_instead_of_the_code():
    script = Script().read("tests/test_net.py").shell("pytest", "FAILED tests/test_net.py", code=1)
    script.edit("tests/test_net.py", "assert total() == 10.004").shell("pytest", "1 passed")
    report = report_of(script.trace(outcome="failure"))
    assert (report.first_failure_turn, report.failure_type) == (6, "ignored_test_failure")


def test_submitting_an_empty_patch_is_a_missed_action():
    trace = Script().read("shop/totals.py").submit("The bug is fixed.").trace(patch="", stopped_by="agent")
    report = report_of(trace, "nothing")
    assert (report.verdict, report.first_failure_turn, report.failure_type) == ("failure", 4, "missed_action")


def test_passing_runs_inform_the_diagnosis_only_when_revealed():
    passing = PassingRun("other", [Action("edit_file", {}, "edit", paths=("shop/money.py",))])
    trace = edited().trace(patch=PATCH, outcome="failure", reference=Reference(passing_runs=[passing]))
    assert report_of(trace).failure_type == "wrong_file_or_location"
    assert "money" not in report_of(trace, "outcome").root_cause


@pytest.mark.parametrize(
    ("marker", "responsible"),
    [("api_error", "environment"), ("denied", "environment"), ("never_ran", "agent"), ("interrupted", "user")],
)
def test_a_mishap_that_ends_the_run_is_its_root(marker, responsible):
    report = report_of(Script().read("README").harness("It did not go through.", marker).trace(outcome="failure"))
    assert (report.first_failure_turn, report.responsible) == (4, responsible)


def test_a_run_cut_off_while_making_progress_blames_the_limit():
    report = report_of(Script().read("a.py").read("b.py").trace(stopped_by="limit"), "nothing")
    assert (report.verdict, report.responsible) == ("failure", "environment")


def test_a_blank_turn_is_never_blamed():
    script = Script().say("Let me look.").harness("", "api_error").harness("Overloaded.", "api_error")
    report = report_of(script.trace(outcome="failure"))
    assert report.first_failure_turn != 3
    assert not report.consistency_issues


def test_editing_an_installed_copy():
    trace = Script().edit("/venv/site-packages/shop/totals.py", FIX).submit().trace(patch="", outcome="failure")
    assert report_of(trace).cause == "edited an installed copy instead of the project"


def test_a_lasting_outage_is_the_environments_fault():
    script = Script("Fetch the rates.").call("rates", {}, "Error: connection refused", failed=True).say("No luck.")
    report = report_of(script.trace(outcome="failure"))
    assert (report.responsible, report.failure_type) == ("environment", "environment_blocker")


def test_a_failed_run_with_no_sign_gets_a_guess_and_no_cause():
    report = report_of(Script("What is the capital?").say("It is surely Sydney.").trace(outcome="failure"))
    assert (report.first_failure_turn, report.cause) == (2, None)
    assert report.root_cause.startswith("Best guess")


@pytest.mark.parametrize("reveal", ["reference", "nothing"])
def test_unparsable_replies_to_the_end_are_a_failure(cases, reveal):
    [trace] = tracedig.load(next(cases.rglob("mini-swe-format-errors.traj.json")))
    report = report_of(trace, reveal)
    assert (report.verdict, report.first_failure_turn) == ("failure", 5)


def test_one_clean_run_is_no_failure_in_every_call_syntax(cases):
    traces = list(tracedig.load(next(cases.rglob("same-run"))))
    assert [report_of(trace, "nothing").verdict for trace in traces] == ["no_failure"] * 5
