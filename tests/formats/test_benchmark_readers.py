"""tau2, tau-bench, SWE-agent, mini-swe-agent and Who&When."""

import json

import msgspec
import pytest

from tests.loading import samples
from tests.loading.samples import benchmark_runs, read_one, scanned
from tracedig.trace import Action, Usage


def outline(trace):
    return [(event.turn, event.role, event.kind) for event in trace.events]


def calls(trace):
    return [(call.tool, call.tool_kind, call.paths, result and result.status) for call, result in trace.calls()]


def strings_in(value):
    if isinstance(value, dict | list):
        if isinstance(value, dict):
            yield json.dumps(value, ensure_ascii=False)
        for child in value.values() if isinstance(value, dict) else value:
            yield from strings_in(child)
    elif isinstance(value, str):
        yield value


@pytest.mark.parametrize("name", benchmark_runs())
def test_text_is_quotable_and_the_grader_stays_in_the_reference(name):
    run = benchmark_runs()[name]
    trace, sources = read_one(run, name), list(strings_in(run))
    assert all(any(event.text in source for source in sources) for event in trace.events)
    assert b"LABEL" not in msgspec.json.encode(trace)
    assert b"SECRET" not in msgspec.json.encode(msgspec.structs.replace(trace, reference=None))
    assert trace.coverage.warnings == []


def test_tau2_in_both_shapes():
    info = {"agent_info": {"llm": "small"}, "environment_info": {"policy": "Library rules."}}
    trace = read_one({"info": info, "tasks": [samples.tau2_task()], "simulations": [samples.tau2_simulation()]})
    alone = read_one(benchmark_runs()["tau2.json"])
    assert (alone.events, alone.reference) == (trace.events, trace.reference)
    assert outline(trace)[2:6] == [
        (3, "agent", "text"),
        (3, "agent", "call"),
        (4, "tool", "result"),
        (5, "user", "call"),
    ]
    assert calls(trace) == [("renew_loan", "act", (), "failed"), ("check_library_card", "read", (), "succeeded")]
    assert (trace.task, trace.task_id, trace.trial, trace.model) == ("Renew my loan.", "4", 1, "small")
    assert (trace.policy, trace.outcome, trace.stopped_by) == ("Library rules.", "failure", "limit")
    assert (trace.usage, trace.events[0].time) == (Usage(100, 10, 40, 0.5), 1735689610)
    reference = trace.reference
    assert reference.actions == [Action("renew_loan", {"loan_id": "SECRET-L2"}, "act", matched=False)]
    assert (reference.must_say, reference.failed_checks) == (["SECRET-21"], ["did not say: SECRET-21"])
    assert (reference.state_matched, reference.scenario) == (False, "SECRET: renew the atlas.")


def test_tau_bench():
    trace = read_one([samples.tau_bench_run()])
    assert (trace.format, trace.turns, trace.task_id, trace.trial) == ("tau_bench", 6, "7", 0)
    assert (trace.outcome, trace.stopped_by, trace.reference.state_matched) == ("failure", "user", False)
    assert trace.reference.actions == [Action("renew_loan", {"loan_id": "SECRET-L2"}, "act")]
    assert trace.reference.failed_checks == ["did not say: SECRET-21"]


@pytest.mark.parametrize(("name", "first_action"), [("row.json", 3), ("history.traj", 3), ("steps.traj", 1)])
def test_swe_agent_in_every_shape(name, first_action):
    trace = read_one(benchmark_runs()[name], name)
    assert calls(trace)[:3] == [
        ("open", "read", ("shop/total.py",), "succeeded"),
        ("edit", "edit", ("/repo/shop/total.py",), "failed"),
        ("bash", "run", ("repro.py",), "failed"),
    ]
    edit, result = list(trace.calls())[1]
    assert (edit.turn, result.turn, edit.change) == (first_action + 2, first_action + 3, "return n + 1")
    assert (trace.task, trace.coverage.unanswered_calls) == ("Totals are off by one.", 0)


def test_swe_agent_facts():
    row, traj = read_one(samples.swe_row()), read_one(samples.swe_traj())
    assert (row.stopped_by, row.patch, row.outcome, row.reference.test_log) == ("limit", "+1", "failure", "SECRET log")
    assert (traj.stopped_by, traj.usage, traj.policy) == ("agent", Usage(900, 80, 0, 0.25), "You edit code.")


def test_a_swe_action_is_the_last_outermost_fence():
    row = samples.swe_row()
    row["trajectory"][2]["text"] = "Like\n```python\nx\n```\nso:\n```\nedit 1:1\n```sh\nls\n```\nend_of_edit\n```\nOK?"
    trace = read_one(row)
    assert next(trace.calls())[0].change == "```sh\nls\n```"
    assert [event.kind for event in trace.events if event.turn == 3] == ["text", "call", "text"]


def test_the_newer_swe_editor():
    run = samples.swe_traj()
    run["trajectory"][1]["action"] = "str_replace_editor str_replace /repo/a.py --old_str 'n' --new_str 'n + 1'"
    call, _ = list(read_one(run).calls())[1]
    assert (call.tool_kind, call.paths, call.change) == ("edit", ("/repo/a.py",), "n + 1")


@pytest.mark.parametrize("bare", [False, True])
def test_mini_version_1(bare):
    run = samples.mini_v1()
    trace = read_one(run["messages"] if bare else run)
    assert calls(trace) == [("bash", "test", (), "failed"), ("bash", "submit", (), None)]
    assert [(event.turn, event.role) for event in trace.events if event.marker == "format_error"] == [(4, "harness")]
    assert (trace.task, trace.patch, trace.coverage.unanswered_calls) == ("Totals are off.", "diff --git a/x b/x", 0)
    assert [(result.text, result.exit_code) for _, result in trace.calls() if result] == [("1 failed", 1)]


def test_mini_version_2_with_parallel_calls():
    def result(call_id, code):
        extra = {"returncode": code, "raw_output": f"from {call_id}", "timestamp": 1700000000.5}
        return {"role": "tool", "tool_call_id": call_id, "content": "{}", "extra": extra}

    actions = [{"command": "make", "tool_call_id": "a"}, {"command": "ls", "tool_call_id": "b"}]
    extra = {"actions": actions, "response": {"usage": {"prompt_tokens": 9, "completion_tokens": 2}}}
    reply = {"role": "assistant", "content": None, "extra": extra}
    trace = read_one([{"role": "user", "content": "Build it."}, reply, result("b", 0), result("a", 2)])
    assert [(c.command, r.text, r.status) for c, r in trace.calls()] == [
        ("make", "from a", "failed"),
        ("ls", "from b", "succeeded"),
    ]
    assert (trace.usage, trace.events[-1].time) == (Usage(9, 2), 1700000000.5)


def test_unparsable_replies_are_no_messages_from_a_person(cases, tracedig):
    path = cases / "mini-swe-format-errors.traj.json"
    (trace,), _ = scanned(path)
    complaints = [(event.turn, event.role) for event in trace.events if event.marker == "format_error"]
    assert complaints == [(5, "harness"), (6, "harness"), (7, "harness")]
    assert [event.turn for event in trace.events if event.role == "user"] == [2]
    assert json.loads(tracedig("diagnose", path, "--json").stdout)["first_failure_turn"] == 5


def test_only_code_that_the_terminal_ran_is_a_call():
    trace = read_one(samples.group_chat())
    assert [(call.tool, call.speaker, result.exit_code) for call, result in trace.calls()] == [
        ("sh", "Planner", 1),
        ("python", "Planner", 1),
    ]
    assert outline(trace)[-3:] == [(3, "agent", "text"), (4, "agent", "text"), (5, "harness", "text")]
    assert (trace.task, trace.outcome, trace.reference.answer) == ("How many?", "failure", "SECRET 3")


def test_an_order_to_a_worker_is_a_call():
    roles = ["human", "Lead (thought)", "Lead (-> WebReader)", "Lead (thought)", "WebReader"]
    trace = read_one({"question": "Who?", "history": [{"role": role, "content": "..."} for role in roles]})
    ((order, reply),) = trace.calls()
    assert (order.speaker, order.tool, order.tool_kind) == ("Lead", "WebReader", "browse")
    assert (reply.turn, reply.role, reply.speaker) == (5, "agent", "WebReader")
