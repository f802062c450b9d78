"""The kind, paths and status that every format's calls and results get."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.loading.samples import scanned
from tracedig.formats.builder import TraceBuilder
from tracedig.formats.shell import command_effect
from tracedig.formats.tool_kinds import tool_kind


def finished(tool, arguments, output="", **stated):
    builder = TraceBuilder("invented")
    call, result = builder.call(tool, arguments), builder.result(output, **stated)
    builder.finish()
    return call, result


@pytest.mark.parametrize(
    ("command", "kind", "paths"),
    [
        ("cat a.py | head -5", "read", ["a.py"]),
        ("sed -n '1,9p' a.py", "read", ["a.py"]),
        ("grep -rn -A 3 'x > y' src", "search", ["src"]),
        ("grep -e total --include '*.py' src", "search", ["src"]),
        ("cd /repo && sed -i 's/a/b/' src/a.py", "edit", ["/repo/src/a.py"]),
        ("sed -i -e s/a/b/ -e 3d a.py b.py", "edit", ["a.py", "b.py"]),
        ("cat <<'EOF' > a.py\npytest; rm -rf x\nEOF\npython a.py", "edit", ["a.py"]),
        ("echo x | tee -a notes.txt", "edit", ["notes.txt"]),
        ("echo x >> a.txt 2>/dev/null", "edit", ["a.txt"]),
        ("apply_patch <<'P'\n*** Begin Patch\n*** Update File: a.py\n+x\n*** End Patch\nP", "edit", ["a.py"]),
        ("python - <<E\np = 'a.py'\ns = open(p).read()\nopen(p, 'w').write(s)\nE", "edit", ["a.py"]),
        ("python -c 'print(1 > 0)'", "run", []),
        ("python repro.py; rm repro.py", "run", ["repro.py"]),
        ("CI=1 timeout 60 uv run python -m pytest t/a.py::x > out.log 2>&1", "test", ["t/a.py"]),
        ("bash -lc 'npm run test:unit'", "test", []),
        ("./tests/runtests.py forms", "test", ["./tests/runtests.py"]),
        ("cargo clippy", "test", []),
        ("pip install pytest", "run", []),
        ("git stash && pytest; git stash pop", "test", []),
        ("git -C repo checkout -- a.py", "revert", ["a.py"]),
        ("git checkout -b fix", "run", []),
        ("git diff > fix.patch", "read", []),
        ("sort a.txt > b.txt", "edit", ["b.txt"]),
        ("sleep 30 && tail -n 3 build.log", "wait", []),
        ("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && git diff", "submit", []),
    ],
)
def test_commands(command, kind, paths):
    effect = command_effect(command)
    assert (effect.kind, list(effect.paths)) == (kind, paths)


@given(st.lists(st.sampled_from([*"'\"\\|&;<>()\n #-", "<<E", "E", "cd", "git", "sed -i", "bash -c", "python", "cp"])))
def test_any_command_has_an_effect(pieces):
    assert all(isinstance(path, str) for path in command_effect(" ".join(pieces)).paths)


@pytest.mark.parametrize(
    ("kind", "tools"),
    [
        ("read", "Read read_file getPatientRecord mcp__bank__list_accounts can_send_fax get_human_readable_name"),
        ("search", "Glob grep_search find_member_by_card list_directory"),
        ("edit", "MultiEdit write_file apply_patch save"),
        ("act", "transfer_funds reset_password cancelBooking crm.update_contact submit_claim delete_bookmark_url"),
        ("escalate", "transfer_to_human_agents AskUserQuestion escalate_ticket connect_to_live_agent"),
        ("delegate", "Task spawn_agent transfer_to_billing_agent"),
        ("plan", "TodoWrite update_plan"),
        ("browse", "WebFetch web_search browser_click"),
        ("wait", "BashOutput wait_agent write_stdin"),
        ("submit", "finish final_answer complete"),
    ],
)
def test_tools_by_name(kind, tools):
    assert {tool: tool_kind(tool) for tool in tools.split()} == dict.fromkeys(tools.split(), kind)


@pytest.mark.parametrize(
    ("tool", "arguments", "described"),
    [
        ("file_editor", {"command": "view", "path": "a"}, ("read", None, ("a",), None)),
        ("str_replace_editor", {"command": "create", "path": "a", "file_text": "x"}, ("edit", None, ("a",), "x")),
        ("replace", {"file_path": "a", "old_string": "x", "new_string": "y"}, ("edit", None, ("a",), "y")),
        ("shell", {"command": ["bash", "-lc", "cat a"]}, ("read", "cat a", ("a",), None)),
        ("exec_command", {"cmd": "echo x > a"}, ("edit", "echo x > a", ("a",), "x")),
        ("ipython", {"code": "cat = 1"}, ("run", "cat = 1", (), None)),
    ],
)
def test_tools_by_arguments(tool, arguments, described):
    call, _ = finished(tool, arguments)
    assert (call.tool_kind, call.command, call.paths, call.change) == described


@pytest.mark.parametrize(
    ("command", "output", "code", "status"),
    [
        ("grep x a.py", "", 1, "succeeded"),
        ("grep x a.py", "grep: a.py: No such file or directory", 2, "failed"),
        ("cd src && grep x a.py", "bash: cd: src: No such file or directory", 1, "failed"),
        ("pytest | tail -1", "2 failed, 9 passed in 1s", 0, "failed"),
        ("mvn test | tail", "[INFO] BUILD FAILURE", 0, "failed"),
        ("mvn test | tail", "[INFO] BUILD SUCCESS", 0, "succeeded"),
        ("rspec | tail", "12 examples, 1 failure", 0, "failed"),
        ("rspec | tail", "12 examples, 0 failures", 0, "succeeded"),
        ("rake test | tail", "3 runs, 5 assertions, 0 failures, 2 errors, 0 skips", 0, "failed"),
        ("dotnet test | tail", "Failed!  - Failed:     1, Passed:     4", 0, "failed"),
        ("ruby a.rb | tail", "a.rb:3:in `total': divided by 0 (ZeroDivisionError)", 0, "failed"),
        ("python demo.py", "ValueError: as expected", 0, "succeeded"),
        ("cat crash.log", "Traceback (most recent call last):\nKeyError: 1", None, "succeeded"),
        ("cat gone.log", "cat: gone.log: No such file or directory", None, "failed"),
        ("python a.py", "start\nTraceback (most recent call last):\nKeyError: 1", None, "failed"),
        ("python a.py", "0 errors, no Error: here", None, "unknown"),
        ("pytest", "=== 9 passed in 1s ===", None, "succeeded"),
        ("make", "stopped\nExit code: 2", None, "failed"),
        ("tool --help", "usage: tool [-h]", None, "unknown"),
    ],
)
def test_status_of_a_command(command, output, code, status):
    assert finished("bash", {"command": command}, output, exit_code=code)[1].status == status


@pytest.mark.parametrize(
    ("output", "flag", "status"),
    [
        ("Error: member not found", "unknown", "failed"),
        ("SQL Error: no such table", "unknown", "failed"),
        ('{"error": "no such member"}', "unknown", "failed"),
        ('{"error": null, "note": "Error: none"}', "unknown", "succeeded"),
        ("fine", "failed", "failed"),
    ],
)
def test_status_of_a_business_tool(output, flag, status):
    assert finished("get_member", {"id": 1}, output, status=flag)[1].status == status


def test_an_empty_search_is_no_failure(cases):
    (trace,), _ = scanned(cases / "empty-search-is-no-failure.jsonl")
    assert [(result.exit_code, result.status) for _, result in trace.calls()] == [(1, "succeeded"), (1, "failed")]


def test_a_repeated_id_pairs_with_the_nearest_turn_in_order():
    builder = TraceBuilder("invented")
    for turn in (["stale"], ["first", "second"]):
        builder.next_turn()
        for tool in turn:
            builder.call(tool, call_id="0")
    for call_id in ("0", "0", "other"):
        builder.result("", call_id=call_id)
    trace = builder.finish()
    assert [event.tool for event in trace.events if event.kind == "result"] == ["first", "second", None]
    assert (trace.coverage.unanswered_calls, trace.coverage.orphan_results) == (1, 1)
