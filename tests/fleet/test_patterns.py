import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.runs import Script
from tracedig.fleet.patterns import find_patterns
from tracedig.fleet.recoveries import error_name, find_recoveries
from tracedig.loading import Scan

MISSING = "cat: biling.py: No such file or directory"


def found(script, pattern):
    return [(o.turns, o.result) for o in find_patterns(script.trace()) if o.pattern == pattern]


def mistyped():
    return Script().shell("cat biling.py", MISSING, code=1)


def edited():
    return Script().edit("billing.py", "total = round(total, 2)")


def looking(script, times):
    for number in range(times):
        script.read(f"notes{number}.txt")
    return script


def edits(*sizes, path="billing.py", script=None):
    script = script or Script()
    for size in sizes:
        script.edit(path, "x" * size)
    return script


def todo(script, *statuses):
    items = [{"content": f"Step {name}", "status": status} for name, status in zip("ABC", statuses, strict=False)]
    return script.call("TodoWrite", {"todos": items}, "Saved.")


def together(script, *calls):
    """Several calls in one turn, as (order, output, status), and then their results."""
    builder = script.builder
    builder.next_turn()
    for number, (order, _, _) in enumerate(calls):
        builder.call("get_order", {"order": order}, call_id=f"together-{number}")
    for number, (_, output, status) in enumerate(calls):
        builder.next_turn()
        builder.result(output, call_id=f"together-{number}", status=status)
    return script


def test_one_run_in_five_spellings_gives_the_same_patterns(cases):
    runs = list(Scan([str(cases / "same-run")]))
    patterns = [[(o.pattern, o.turns, o.result, o.summary) for o in find_patterns(run)] for run in runs]
    assert patterns == [patterns[0]] * 5
    assert [found[:3] for found in patterns[0]] == [("retry", [3, 5], "worked"), ("verify", [7, 9], "worked")]


class TestRetry:
    def test_each_try_has_its_own_result(self):
        script = mistyped().shell("cat bilng.py", MISSING, code=1).shell("ls").shell("cat billing.py", "x = 1")
        assert found(script, "retry") == [([2, 4], "failed"), ([4, 8], "worked")]

    def test_another_program_for_the_same_job(self):
        script = Script().shell("pytest -q", "pytest: command not found", code=127).shell("python -m pytest -q")
        assert found(script, "retry") == [([2, 4], "worked")]

    def test_an_unanswered_try_has_no_result(self):
        assert found(mistyped().shell("cat billing.py", None), "retry") == [([2, 4], "unknown")]

    @pytest.mark.parametrize(
        "script",
        [
            mistyped().shell("cat biling.py", MISSING, code=1),
            mistyped().shell("git status"),
            mistyped().read("billing.py"),
            looking(mistyped(), 3).shell("cat billing.py"),
            mistyped().thread("child").shell("cat billing.py"),
            Script().shell("cat a.py").shell("cat b.py"),
            together(Script(), ("A1", "Error: no such order", "failed"), ("A2", "shipped", "succeeded")),
        ],
        ids=["identical", "other job", "other tool", "too late", "other thread", "no failure", "sent together"],
    )
    def test_near_misses(self, script):
        assert found(script, "retry") == []


class TestLoop:
    def test_an_identical_repeat_is_one_loop_however_long(self):
        script = mistyped()
        for _ in range(4):
            script.shell("cat biling.py", MISSING, code=1)
        assert found(script, "loop") == [([2, 4, 6, 8, 10], "failed")]

    def test_a_cycle_is_one_loop(self):
        script = Script()
        for name in "abab":
            script.shell(f"cat {name}.py", "No such file or directory", code=1)
        assert found(script, "loop") == [([2, 4, 6, 8], "failed")]

    def test_a_passing_fault(self):
        script = Script().shell("git fetch", "timed out", code=128).shell("git fetch")
        assert found(script, "loop") == [([2, 4], "worked")]

    @pytest.mark.parametrize(
        "script",
        [
            Script().shell("pytest", "1 failed", code=1).edit("a.py", "x = 2").shell("pytest", "1 failed", code=1),
            mistyped().shell("cd src").shell("cat biling.py"),
            mistyped().user("I have added it.").shell("cat biling.py"),
            Script().shell("curl db", "refused", code=7).shell("sleep 5").shell("curl db", "refused", code=7),
            Script().read("a.py").read("a.py"),
            Script().read("log", "one").read("log", "two").read("log", "three"),
        ],
        ids=["changed between", "moved between", "user spoke", "polling", "second look", "new answers"],
    )
    def test_near_misses(self, script):
        assert found(script, "loop") == []


class TestVerify:
    @pytest.mark.parametrize("check", ["pytest -q", "ruff check .", "mypy src"])
    def test_the_third_call_after_a_change_still_counts(self, check):
        assert found(looking(edited(), 2).shell(check, "1 failed", code=1), "verify") == [([2, 8], "failed")]

    def test_a_change_is_verified_once(self):
        assert found(edited().shell("pytest", "3 passed").shell("mypy src"), "verify") == [([2, 4], "worked")]

    def test_a_new_script_can_check_an_earlier_change(self):
        script = edited().edit("test_totals.py", "assert total()").shell("python test_totals.py")
        assert found(script, "verify") == [([2, 6], "worked")]

    def test_a_change_and_its_check_in_one_command(self):
        assert found(Script().shell("sed -i s/1/2/ a.py && pytest", "3 passed"), "verify") == [([2], "worked")]

    @pytest.mark.parametrize(
        "script",
        [
            looking(edited(), 3).shell("pytest"),
            Script().shell("pytest").edit("a.py", "x"),
            Script().edit("a.py", "x", "no match", failed=True).shell("pytest"),
            edited().shell("cat tests/test_billing.py").shell("pip install pytest"),
            Script().shell("rm scratch.py").shell("pytest"),
            Script().edit("/app/test_idea.py", "print(1)").shell("python test_idea.py"),
        ],
        ids=["too late", "before the change", "change refused", "only names a test", "tidying", "an experiment"],
    )
    def test_near_misses(self, script):
        assert found(script, "verify") == []


class TestRefine:
    def test_shrinking_edits_are_judged_by_the_next_check(self):
        script = edits(20, script=edits(900, path="other.py", script=edits(400, 90))).shell("pytest", "3 passed")
        assert found(script, "refine") == [([2, 4, 8], "worked")]

    def test_without_a_check_the_result_is_unknown(self):
        assert found(edits(400, 90, 20, 5), "refine") == [([2, 4, 6, 8], "unknown")]

    def test_going_round_again_is_not_a_second_refinement(self):
        assert len(found(edits(400, 90, 20, 400, 90, 20), "refine")) == 1

    @pytest.mark.parametrize(
        "script",
        [
            edits(400, 90),
            edits(20, 90, 400),
            edits(100, 99, 98),
            edits(20, path="other.py", script=edits(400, 90)),
            edits(400, 90).edit("billing.py", "x", "no match", failed=True),
        ],
        ids=["two edits", "growing", "barely smaller", "two files", "edit refused"],
    )
    def test_near_misses(self, script):
        assert found(script, "refine") == []


class TestChain:
    def test_an_id(self):
        script = Script().call("find_member", {"name": "Ada"}, '{"id": "M-20417"}').user("Thanks.")
        assert found(script.call("get_loans", {"member": "M-20417"}, "[]", failed=False), "chain") == [
            ([2, 5], "worked")
        ]

    def test_a_known_file_in_a_newly_found_folder(self):
        script = Script("Fix rates.py").shell("find . -name rates.py", "./tax/rates.py").shell("cat tax/rates.py")
        assert found(script, "chain") == [([2, 4], "worked")]

    @pytest.mark.parametrize(
        "script",
        [
            Script("Fix rates.py").shell("ls", "rates.py").shell("cat rates.py"),
            Script().shell("ls", "docs source").shell("ls source"),
            Script().shell("pwd", "/srv/shop_v2").shell("ls /srv/shop_v2"),
            Script().shell("ls", "a\n(Current directory: /shop_v2)").shell("cd /shop_v2 && make"),
            Script().shell("ls", "rates.py").shell("date").shell("cat rates.py"),
            Script().shell("cat rates.py", "rates.py: denied", code=1).shell("sudo cat rates.py"),
            Script().read("a.py", "def net_total(): ...").edit("a.py", "def net_total(): return 1"),
            together(Script(), ("A1", "replaced by ORD-777", "succeeded"), ("ORD-777", "shipped", "succeeded")),
        ],
        ids=["from the task", "word", "pwd", "cwd", "not next", "echo", "edit body", "sent together"],
    )
    def test_near_misses(self, script):
        assert found(script, "chain") == []


class TestDecompose:
    PLAN = "My plan:\n1. Read rates.py\n2. Fix the rounding\n3. Run the tests"

    @pytest.mark.parametrize("plan", [PLAN, PLAN.replace("\n", " ")])
    def test_a_written_plan(self, plan):
        script = Script().say(plan).read("rates.py").shell("ls").edit("rates.py", "x").shell("pytest", "3 passed")
        assert found(script, "decompose") == [([2, 3, 7, 9], "worked")]

    def test_a_checklist(self):
        script = todo(Script(), "pending", "pending", "pending").read("a.py")
        script = todo(todo(script, "completed", "pending", "pending").read("b.py"), "completed", "completed", "pending")
        assert found(script, "decompose") == [([2, 6, 10], "unknown")]

    def test_a_checklist_built_step_by_step(self):
        script = Script().call("TaskCreate", {"subject": "A"}).call("TaskCreate", {"subject": "B"})
        for number in "12":
            script.read(f"{number}.py").call("TaskUpdate", {"taskId": number, "status": "completed"})
        assert found(script, "decompose") == [([2, 8, 12], "worked")]

    @pytest.mark.parametrize(
        "script",
        [
            Script().say(PLAN).shell("pytest").edit("rates.py", "x").read("rates.py"),
            Script().say(PLAN).read("other.py").edit("other.py", "x").shell("pytest"),
            Script().say(PLAN).read("rates.py").submit(),
            Script().user(PLAN).read("rates.py").edit("rates.py", "x").shell("pytest"),
            Script().say(PLAN.replace("My plan", "Done")).read("rates.py").edit("rates.py", "x").shell("pytest"),
            todo(todo(Script(), "pending", "pending"), "completed", "completed"),
            todo(
                todo(todo(Script(), "pending", "pending").read("a"), "pending", "completed"), "completed", "completed"
            ),
        ],
        ids=["backwards", "other file", "dropped", "the user's", "a summary", "no work", "ticked backwards"],
    )
    def test_near_misses(self, script):
        assert found(script, "decompose") == []


class TestBranch:
    @pytest.mark.parametrize("command", ["git checkout -- billing.py", "git reset --hard", "git stash"])
    def test_the_result_is_that_of_the_next_approach(self, command):
        script = edited().shell(command).edit("tax.py", "x").shell("pytest", "3 passed")
        assert found(script, "branch") == [([2, 4], "worked")]

    def test_undo(self):
        script = edited().call("editor", {"command": "undo_edit", "path": "/app/billing.py"}, "Undone.")
        assert found(script, "branch") == [([2, 4], "unknown")]

    def test_a_change_made_by_a_script(self):
        script = Script().edit("fix.py", "open('src/tax.py', 'w').write(new)").shell("git checkout src/tax.py")
        assert found(script, "branch") == [([2, 4], "unknown")]

    @pytest.mark.parametrize(
        "script",
        [
            Script().shell("git reset --hard"),
            edited().shell("git checkout billing.py", said="Temporarily back to the old code, as a baseline."),
            edited().shell("git checkout -b rounding"),
            edited().shell("git checkout setup.cfg"),
            edited().shell("git stash").shell("pytest").shell("git stash pop"),
            edited().shell("git reset --hard", "fatal: not a git repository", code=128),
            Script().edit("a.py", "print('DEBUG', x)").shell("git checkout a.py"),
            edited().edit("setup.cfg", "x").shell("git checkout setup.cfg").submit(),
        ],
        ids=[
            "nothing to abandon",
            "for a moment",
            "new branch",
            "other file",
            "stash restored",
            "refused",
            "debugging line",
            "tidying",
        ],
    )
    def test_near_misses(self, script):
        assert found(script, "branch") == []


class TestEscalate:
    @pytest.mark.parametrize("tool", ["transfer_to_human", "AskUserQuestion"])
    def test_turning_to_a_person(self, tool):
        assert found(Script().call(tool, {"text": "Which?"}, "Sent.", failed=False), "escalate") == [([2], "worked")]

    @pytest.mark.parametrize(
        "script",
        [
            Script().call("transfer_funds", {"amount": 5}),
            Script().call("transfer_to_billing_agent", {}),
            Script().say("I could escalate this to a human.").shell("grep -r escalate ."),
        ],
        ids=["money", "another agent", "only words"],
    )
    def test_near_misses(self, script):
        assert found(script, "escalate") == []


@pytest.mark.parametrize(
    ("output", "name"),
    [
        ("cat: src/a.py: No such file or directory", "cat: …: No such file or directory"),
        (
            "Traceback:\n  File \"a.py\"\nModuleNotFoundError: No module named 'yaml'",
            "ModuleNotFoundError: No module named …",
        ),
        ("E   AssertionError\n2 failed, 7 passed in 0.3s", "tests failed"),
        ("Error: loan L-2291 is overdue", "Error: loan … is overdue"),
        ("", "failed with no error message"),
    ],
)
def test_an_error_is_named_without_its_particulars(output, name):
    assert error_name(output) == name


@pytest.mark.parametrize(
    ("script", "response", "result"),
    [
        (mistyped().shell("ls").shell("cat billing.py"), "looked around, then changed the input", "worked"),
        (mistyped().edit("biling.py", "x").shell("cat biling.py"), "edited a file, then repeated the call", "worked"),
        (mistyped().shell("cat biling.py", MISSING, code=1), "repeated the call", "failed"),
        (
            mistyped().user("Try billing.").shell("cat billing.py"),
            "heard from the user, then changed the input",
            "worked",
        ),
        (
            Script().call("find_member_by_email", failed=True).call("find_member_by_name", failed=False),
            "used another tool",
            "worked",
        ),
        (mistyped().shell("git log"), "moved on to something else", "unknown"),
        (mistyped().say("I give up."), "made no further call", "unknown"),
    ],
)
def test_recoveries(script, response, result):
    first = next(find_recoveries(script.trace()))
    assert (first.turn, first.response, first.result) == (2, response, result)


COMMANDS = ["cat a.py", "cat b.py", "sed -i s/1/2/ a.py", "pytest", "git stash", "git checkout a.py", "sleep 1"]


@given(st.lists(st.tuples(st.sampled_from(COMMANDS), st.sampled_from(["", "b.py", None]), st.integers(0, 2))))
def test_occurrences_name_calls_in_order(calls):
    script = Script()
    for command, output, code in calls:
        script.shell(command, output, code=code)
    trace = script.trace()
    commands = {call.turn: call.command for call, _ in trace.calls()}
    for occurrence in find_patterns(trace):
        assert occurrence.turns == sorted(set(occurrence.turns) & commands.keys())
        if occurrence.pattern == "retry":
            assert len({commands[turn] for turn in occurrence.turns}) == 2
