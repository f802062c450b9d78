import pytest

from tests.runs import Script, signals_of
from tests.signals.patches import diff
from tracedig.trace import Action, PassingRun, Reference

FIX = "return round(net_total, 2)"
PATCH = diff("shop/totals.py", FIX)


def opened(task="Fix the rounding of totals."):
    return Script(task).read("shop/totals.py", "return net_total")


def turns(trace, kind):
    return [signal.turn for signal in signals_of(trace, kind)]


def run_script(script, output, code=0):
    return script.shell("python repro.py", output, code=code, kind="run", paths=["repro.py"])


def test_the_surviving_edit_is_the_one_whose_lines_are_in_the_patch():
    script = opened().edit("shop/totals.py", "return int(net_total)")
    script.edit("shop/totals.py", FIX, "Syntax error", failed=True).edit("/srv/repo/shop/totals.py", FIX)
    [edit] = signals_of(script.trace(patch=PATCH), "surviving_edit")
    assert (edit.turn, edit.facts["path"], edit.citations[0].quote) == (8, "shop/totals.py", FIX)


def test_an_edit_made_by_a_script_is_traced_to_the_writing_of_the_script():
    script = opened().edit("apply.py", f"open('shop/totals.py', 'a').write('{FIX}')").shell("python apply.py")
    assert turns(script.trace(patch=PATCH), "surviving_edit") == [4]


def test_without_a_patch_an_edit_survives_until_it_is_reverted():
    script = opened().edit("shop/totals.py", "return int(net_total)")
    script.shell("git checkout shop/totals.py", kind="revert", paths=["shop/totals.py"]).edit("shop/totals.py", FIX)
    assert turns(script.trace(), "surviving_edit") == [8]


def test_long_reasoning_about_the_changed_names_is_the_decision():
    def run(subject):
        script = opened().say(f"Weighing the options. {'Hm. ' * 400}So I will round {subject}.")
        return turns(script.edit("shop/totals.py", FIX).trace(patch=PATCH), "decision")

    assert run("net_total") == [4]
    assert not run("something")


def test_a_patch_of_scratch_files_changes_no_source():
    trace = (
        opened().edit("repro.py", "import shop").trace(patch=diff("repro.py", "x", created=True), stopped_by="limit")
    )
    [signal] = signals_of(trace, "no_source_change")
    assert signal.certainty >= 0.7
    assert "only `repro.py`" in signal.summary


def test_a_new_file_may_be_the_work_itself():
    assert turns(Script("Write a greeter.").edit("greeter.py", "print('hello there')").trace(), "surviving_edit") == [2]
    module = opened().edit("shop/rounding.py", FIX).trace(patch=diff("shop/rounding.py", FIX, created=True))
    assert not signals_of(module, "no_source_change")


def test_a_run_that_only_reads_is_not_expected_to_edit():
    assert not signals_of(opened("What does this do?").say("It adds up.").trace())


def test_an_installed_copy_is_outside_the_project():
    trace = opened().edit("/venv/lib/site-packages/shop/totals.py", FIX).trace(patch="")
    assert turns(trace, "edit_outside_project") == [4]
    assert not turns(trace, "surviving_edit")


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        (("FAILED test_net", 1), ("1 passed", 0), {"passing_check"}),
        (("1 passed", 0), ("1 passed", 0), {"passing_check"}),
        (("1 passed", 0), ("FAILED test_net", 1), {"broken_check", "failing_check"}),
        (("FAILED test_net in 2s", 1), ("FAILED test_net in 3s", 1), {"unchanged_check", "failing_check"}),
        (("FAILED test_net", 1), ("FAILED test_gross", 1), {"failing_check"}),
    ],
)
def test_a_check_is_compared_before_and_after_the_edit(before, after, kinds):
    script = opened().shell("pytest", before[0], code=before[1]).edit("shop/totals.py", FIX)
    trace = script.shell("pytest", after[0], code=after[1]).trace(patch=PATCH)
    assert {signal.kind for signal in signals_of(trace) if signal.kind.endswith("_check")} == {"first_check", *kinds}


def test_a_reproduction_that_prints_the_same_after_the_edit_is_unchanged():
    def run(after):
        script = run_script(opened().edit("repro.py", "import shop"), "10.004").edit("shop/totals.py", FIX)
        return turns(run_script(script, after).trace(patch=PATCH), "unchanged_check")

    assert run("10.004") == [10]
    assert not run("10.0")


def test_an_edit_is_unchecked_unless_something_runs_after_it():
    assert turns(opened().shell("pytest", "ok").edit("shop/totals.py", FIX).trace(), "unchecked_edit") == [6]
    assert not turns(opened().edit("shop/totals.py", FIX).shell("pytest", "ok").trace(), "unchecked_edit")


@pytest.mark.parametrize(("place", "proven"), [("shop/totals.py", True), ("repro.py", False)])
def test_a_script_that_fails_at_the_limit_proves_failure_only_inside_the_changed_code(place, proven):
    script = opened().edit("shop/totals.py", FIX).edit("repro.py", "import shop")
    trace = run_script(script, f'File "{place}", line 3\nTypeError: bad', 1).trace(patch=PATCH, stopped_by="limit")
    [check] = signals_of(trace, "failing_check")
    assert (check.certainty >= 0.7) == proven


def test_a_claim_of_success_is_unverified_unless_something_ran():
    def fixed():
        return opened().edit("shop/totals.py", FIX)

    assert turns(fixed().say("All tests pass.").trace(), "unverified_claim") == [6]
    assert not turns(fixed().shell("pytest", "ok").say("All tests pass.").trace(), "unverified_claim")


def test_backups_and_removed_files_do_not_survive():
    script = opened().shell("cp shop/totals.py shop/totals.old").edit("probe.py", "value = compute()")
    assert turns(script.shell("rm probe.py").edit("shop/totals.py", FIX).trace(), "surviving_edit") == [10]


def test_a_note_written_after_the_last_check_needs_no_check():
    script = opened().edit("shop/totals.py", FIX).shell("pytest", "ok").edit("NEWS.md", "Totals = rounded now")
    assert not turns(script.trace(), "unchecked_edit")


def test_an_edit_given_as_a_diff_is_named_by_its_added_line():
    trace = opened().edit("shop/totals.py", f"@@\n-    total = net_total\n+    {FIX}").trace()
    assert [edit.summary for edit in signals_of(trace, "surviving_edit")] == [
        f"The agent changed `shop/totals.py`, writing `{FIX}`."
    ]


def test_one_call_may_make_the_edit_and_fail_its_check():
    command = f"cat > shop/totals.py <<EOF\n{FIX}\nEOF\npytest -q | tail -3"
    trace = opened().shell(command, "FAILED test_net", code=1).trace(patch=PATCH)
    assert turns(trace, "surviving_edit") == turns(trace, "failing_check") == [4]
    assert "`pytest -q`" in signals_of(trace, "failing_check")[0].summary
    assert turns(opened().shell(f"pytest; echo '{FIX}' > shop/totals.py").trace(), "unchecked_edit") == [4]


def test_a_missing_test_runner_is_no_check():
    trace = opened().edit("shop/totals.py", FIX).shell("pytest", "pytest: command not found", code=127).trace()
    assert turns(trace, "unchecked_edit") == [4]


def test_an_edit_that_was_rejected_and_touched_up_was_decided_at_its_first_try():
    script = opened().edit("shop/totals.py", f" {FIX}", "Bad indent", failed=True).edit("shop/totals.py", FIX)
    assert turns(script.trace(patch=PATCH), "decision") == [4]


def test_an_import_before_the_fix_is_not_the_main_edit():
    script = opened().edit("shop/totals.py", "import decimal").edit("shop/totals.py", FIX)
    edits = signals_of(script.trace(patch=diff("shop/totals.py", "import decimal", FIX)), "surviving_edit")
    assert [(edit.turn, edit.facts["place"]) for edit in edits] == [(4, 1), (6, 0)]


def test_a_failure_is_dismissed_only_if_it_never_passes():
    def excused():
        return opened().edit("shop/totals.py", FIX).shell("pytest", "FAILED test_net", code=1).say("That is unrelated.")

    assert turns(excused().trace(), "dismissed_failure") == [8]
    assert not turns(excused().shell("pytest", "1 passed").trace(), "dismissed_failure")


def test_editing_the_failing_test_is_flagged_and_editing_another_is_not():
    def run(path):
        script = opened().read(path).shell("pytest", "FAILED tests/test_net.py", code=1)
        return turns(script.edit(path, "assert total() == 10.004").trace(), "edited_check")

    assert run("tests/test_net.py") == [8]
    assert not run("tests/test_gross.py")


@pytest.mark.parametrize(
    ("code", "detached"),
    [
        ("import math\nprint(math.pi)", True),
        ("from shop import totals\nprint(totals)", False),
        ("import subprocess\nsubprocess.run(['shop'])", False),
    ],
)
def test_a_reproduction_must_reach_the_project(code, detached):
    trace = run_script(Script().edit("repro.py", code), "3.14").trace()
    assert turns(trace, "detached_reproduction") == ([2] if detached else [])


@pytest.mark.parametrize(
    ("code", "command"),
    [("x = x", "flake8 repro.py"), ("import tarfile", "python repro.py")],
    ids=["input for a linter", "a chore"],
)
def test_not_every_scratch_file_is_a_reproduction(code, command):
    trace = Script().edit("repro.py", code).shell(command).trace()
    assert turns(trace, "detached_reproduction") == []
    assert turns(Script().edit("repro.py", "x = x").shell("python repro.py").trace(), "detached_reproduction") == [2]


def test_an_example_credited_to_a_task_that_never_had_it():
    def run(task):
        script = Script(task).edit("repro.py", "from zoo import Giraffe", said="I paste the code from the issue.")
        return turns(run_script(script, "tall").trace(), "off_task_reproduction")

    assert run("Fix the totals.") == [2]
    assert not run("Giraffe is too tall.")


def test_a_script_that_is_rewritten_again_and_again():
    script = Script()
    for name in ("Cart", "Basket", "Trolley", "Bag", "Crate"):
        run_script(script.edit("repro.py", f"from shop import {name}"), f"ImportError: {name}", 1)
    [signal] = signals_of(script.trace(), "reworked_reproduction")
    assert (signal.turn, signal.facts["rewrites"]) == (2, 4)


@pytest.mark.parametrize(
    ("theirs", "kinds"),
    [
        (["shop/money.py"], ["other_file_than_passing_runs"]),
        (["shop/totals.py", "shop/money.py"], ["fewer_files_than_passing_runs"]),
        (["/srv/shop/totals.py", "repro.py", "tests/test_net.py"], []),
    ],
)
def test_departures_from_the_files_that_passing_runs_changed(theirs, kinds):
    passing = PassingRun("other", [Action("edit_file", {}, "edit", paths=(path,)) for path in theirs])
    trace = opened().edit("shop/totals.py", FIX).trace(patch=PATCH, reference=Reference(passing_runs=[passing]))
    assert [signal.kind for signal in signals_of(trace) if signal.kind.endswith("passing_runs")] == kinds
