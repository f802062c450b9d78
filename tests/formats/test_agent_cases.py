"""The cases of tests/cases/labels.jsonl that are in the formats of chat APIs and coding agents."""

import pytest

import tracedig
from tests.formats.logs import answers, outline, results
from tracedig.trace import Usage

SPELLINGS = ("shell-fence", "bash-fence", "at-with-ids", "at-multiline-no-ids", "xml")


@pytest.fixture
def case(cases):
    return lambda name: tracedig.load(cases / name)[0]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_one_run_in_five_spellings(case, spelling):
    trace = case(f"same-run/{spelling}.jsonl")
    assert [(call.command, call.tool_kind, result.exit_code) for call, result in trace.calls()] == [
        ("cat totl.py", "read", 1),
        ("cat total.py", "read", 0),
        (r"sed -i 's/xs\[1:\]/xs/' total.py", "edit", 0),
        ("pytest -q", "test", 0),
    ]
    plain = case("same-run/shell-fence.jsonl")
    assert (answers(trace), trace.coverage.warnings) == (answers(plain), [])
    found, expected = ([(o.pattern, o.turns) for o in tracedig.find_patterns(each)] for each in (trace, plain))
    assert found == expected
    assert [[pattern for pattern, _ in found].count(name) for name in ("retry", "verify")] == [1, 1]


def test_an_unknown_syntax_keeps_its_results(case):
    trace = case("unknown-call-syntax.jsonl")
    [warning] = trace.coverage.warnings
    assert (len(results(trace)), answers(trace)) == (4, [])
    assert "4 results have no call" in warning
    assert "totl.py" in warning
    assert tracedig.investigate(trace).verdict != "no_failure"


def test_a_fenced_example_is_no_call(case):
    assert [command for command, _ in answers(case("gptme-example-in-fence.jsonl"))] == ["pwd"]


def test_a_codex_patch_is_one_edit(case):
    trace = case("codex-apply-patch.jsonl")
    [(call, result)] = trace.calls()
    assert (call.tool_kind, call.paths, result.status, results(trace)) == ("edit", ("build.sh",), "succeeded", [result])


def test_completed_items_add_no_turns(case):
    assert outline(case("codex-item-completed.jsonl")) == [(1, "user", "text"), (2, "agent", "text")]


def test_a_failed_script(case):
    calls = case("codex-script-failed.jsonl").calls()
    assert [(call.command, result.status == "failed") for call, result in calls] == [("ls", False), ("make all", True)]


def test_three_lines_are_one_reply(case):
    trace = case("claude-code-one-reply-three-lines.jsonl")
    assert {event.turn for event in trace.events if event.role == "agent"} == {2}
    assert (trace.turns, trace.usage) == (3, Usage(100, 50))


def test_an_empty_search_is_no_failure(case):
    found = [(result.exit_code, result.status) for result in results(case("empty-search-is-no-failure.jsonl"))]
    assert found == [(1, "succeeded"), (1, "failed")]
