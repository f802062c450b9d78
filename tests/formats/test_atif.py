import json
from pathlib import Path

import pytest

from tests.formats.recordings import exchanges, read, save, traces_at

TASK = {"source": "user", "message": "Sort the photos."}
LISTING = {
    "source": "agent",
    "message": "Executed ls c1",
    "tool_calls": [{"tool_call_id": "c1", "function_name": "ls", "arguments": {"path": "."}}],
    "observation": {"results": [{"source_call_id": "c1", "content": "a.jpg"}]},
    "metrics": {"prompt_tokens": 40, "cached_tokens": 30, "completion_tokens": 3},
}


def trajectory(*steps, **fields):
    return {"schema_version": "ATIF-v1.7", "agent": {"model_name": "m"}, "steps": list(steps), **fields}


def reply(message, observed):
    return {"source": "agent", "message": message, "observation": {"results": [{"content": observed}]}}


def test_a_step_is_a_turn():
    trace = read(trajectory(TASK, {**LISTING, "extra": {"tool_result_is_error": True}}, "junk"))
    assert [(event.turn, event.kind) for event in trace.events] == [(1, "text"), (2, "call"), (2, "result")]
    assert (trace.usage.input_tokens, trace.coverage.failed_calls, trace.coverage.records_not_understood) == (40, 1, 1)


KEYS = [{"keystrokes": "cd photos\n"}, {"keystrokes": "ls\n"}]


@pytest.mark.parametrize(
    "message",
    [
        json.dumps({"analysis": 'A "fresh" shell.', "plan": "Look.", "commands": KEYS}),
        "<analysis>Fresh.</analysis><commands><keystrokes>cd photos\n</keystrokes>"
        '<keystrokes duration="1">ls\n</keystrokes></commands>',
    ],
)
def test_one_capture_answers_all_keystrokes(message):
    trace = read(trajectory(TASK, reply(message, "a.jpg")))
    assert [(call.command, result.text) for call, result in trace.calls()] == [("cd photos", "a.jpg"), ("ls", "a.jpg")]
    assert all(event.text in message for event in trace.events if event.role == "agent")


def test_calls_in_text_and_complaints_about_it():
    tagged = reply("<function=ls>\n<parameter=path>.</parameter>\n</function>", "a.jpg")
    trace = read(trajectory(TASK, tagged, reply('{"analysis": ', "Previous response had parsing errors")))
    assert exchanges(trace) == [("ls", {"path": "."}, "a.jpg")]
    assert (trace.events[-1].role, trace.events[-1].marker, trace.coverage.warnings) == ("harness", "format_error", [])


def test_continuations_and_children_are_read_once():
    links = [{"session_id": "kid", "trajectory_path": "kid.json"}, {"trajectory_id": "inner"}]
    handoff = {"source": "system", "observation": {"results": [{"subagent_trajectory_ref": links}]}}
    inner = [trajectory(LISTING, trajectory_id="inner")]
    first = trajectory(TASK, LISTING, handoff, continued_trajectory_ref="more.json", subagent_trajectories=inner)
    save(first, "job/trajectory.json")
    save(trajectory(LISTING), "job/kid.json")
    copied = {**LISTING, "is_copied_context": True}
    save(trajectory(copied, LISTING, continued_trajectory_ref="more.json"), "job/more.json")
    (trace,) = traces_at("job")
    assert [call.thread for call, _ in trace.calls()] == [None, "kid", "inner", None]
    assert (trace.coverage.tool_calls, trace.coverage.child_tool_calls, trace.coverage.warnings) == (2, 2, [])


def test_a_missing_continuation_is_reported():
    assert "more.json" in read(trajectory(TASK, continued_trajectory_ref="more.json")).coverage.warnings[0]


def test_the_verdict_is_beside_the_trajectory():
    path = save(trajectory(TASK), "trial/agent/trajectory.json")
    result = {"task_name": "photos", "exception_info": {"exception_type": "AgentTimeoutError"}}
    save({**result, "verifier_result": {"rewards": {"reward": 1.0}}}, "trial/result.json")
    (trace,) = traces_at(path)
    assert (trace.outcome, trace.task_id, trace.stopped_by) == ("success", "photos", "limit")
    Path("trial/verifier").mkdir()
    Path("trial/verifier/reward.txt").write_text("0\n")
    Path("trial/verifier/test-stdout.txt").write_text("1 failed")
    (trace,) = traces_at(path)
    assert (trace.outcome, trace.reference.test_log) == ("failure", "1 failed")
