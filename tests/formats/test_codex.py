import json

import pytest

import tracedig
from tests.formats.logs import answers, load_one, marked, results, say, write
from tracedig.trace import Usage

PARENT, CHILD = (f"01990000-0000-7000-8000-00000000000{n}" for n in (1, 5))


def record(kind, **payload):
    return {"timestamp": "2026-01-05T08:00:00Z", "type": kind, "payload": payload}


def event(kind, **fields):
    return record("event_msg", type=kind, **fields)


def message(role, text):
    return record("response_item", type="message", **say(role, [{"type": "input_text", "text": text}]))


def step(tool, arguments, output, call_id="a"):
    call = {"type": "function_call", "arguments": json.dumps(arguments)}
    if isinstance(arguments, str):
        call = {"type": "custom_tool_call", "input": arguments}
    return [
        record("response_item", name=tool, call_id=call_id, **call),
        record("response_item", type=f"{call['type']}_output", call_id=call_id, output=output),
    ]


def tokens(total):
    return event("token_count", info={"total_token_usage": {"input_tokens": total, "cached_input_tokens": total // 2}})


def rollout(*records):
    return load_one([record("session_meta", id=PARENT), message("user", "Go."), *records], "rollout.jsonl")


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ('{"output": "no", "metadata": {"exit_code": 2}}', ("failed", 2, "no")),
        ("Exit code: 3\nWall time: 1 seconds\nOutput:\nno", ("failed", 3, "no")),
        ("Chunk ID: 1\nProcess exited with code 0\nOutput:\nExit code: 9", ("succeeded", 0, "Exit code: 9")),
        ("Chunk ID: 1\nProcess running with session ID 7\nOutput:\n", ("unknown", None, "")),
        ("unsupported call: make", ("failed", None, "unsupported call: make")),
    ],
)
def test_the_output_says_how_a_command_ended(output, expected):
    [result] = results(rollout(*step("shell_command", {"command": "make"}, output)))
    assert (result.status, result.exit_code, result.text) == expected


STARTED = step("exec_command", {"cmd": "pytest"}, "Chunk ID: 1\nProcess running with session ID 7\nOutput:\n")
ENDED = event("exec_command_end", call_id="a", exit_code=1)


def test_the_poll_that_sees_the_end_carries_the_verdict():
    poll = {"session_id": 7, "chars": ""}
    trace = rollout(
        *STARTED,
        *step("write_stdin", poll, STARTED[1]["payload"]["output"], "b"),
        ENDED,
        *step("write_stdin", poll, "Chunk ID: 2\nProcess exited with code 1\nOutput:\n", "c"),
    )
    found = [(call.tool_kind, result.status) for call, result in trace.calls()]
    assert found == [("test", "unknown"), ("wait", "unknown"), ("test", "failed")]


def test_a_mirror_event_adds_an_exit_code_and_no_result():
    assert [result.exit_code for result in results(rollout(*STARTED, ENDED))] == [1]


def test_a_script_shows_its_commands_and_their_failure():
    script = (
        """// don't stop\nawait tools.exec_command({cmd: 'echo \\'a\\''}); await tools.exec_command({"cmd": `make`})"""
    )
    [(call, result)] = rollout(*step("exec", script, 'Script completed\nOutput:\n{"exit_code": 2}')).calls()
    assert (call.command, result.status) == ("echo 'a'\nmake", "failed")


def test_usage_is_what_the_total_grew_by():
    replies = [message("assistant", "a"), tokens(100), tokens(100), message("user", "b"), message("assistant", "c")]
    trace = rollout(event("token_count", info=None), *replies, tokens(260))
    assert [e.usage.input_tokens for e in trace.events if e.usage] == [100, 160]
    assert trace.usage == Usage(260, 0, 130)


def test_injected_text_and_endings():
    trace = rollout(
        message("developer", "Rules"),
        message("user", "<environment_context></environment_context>"),
        record("compacted", message="So far", replacement_history=[say("user", "Go.")]),
        event("turn_aborted", reason="interrupted"),
    )
    assert [e.role for e in trace.events] == ["user"] + ["harness"] * 4
    assert (marked(trace), trace.stopped_by) == ([("harness", "compaction"), ("harness", "interrupted")], "user")


def test_a_rollout_of_events_alone_is_read_from_them():
    item = {
        "type": "CommandExecution",
        "id": "a",
        "command": ["sh", "-c", "ls"],
        "aggregated_output": "x",
        "exit_code": 0,
    }
    trace = load_one([event("user_message", message="Go."), event("item_completed", item=item)], "rollout.jsonl")
    assert (trace.task, answers(trace)) == ("Go.", [("ls", "x")])


@pytest.mark.parametrize("day", ["05", "06"])
def test_a_forked_child_is_read_once_without_its_replay(day):
    shared = [record("session_meta", id=PARENT), message("user", "Go."), message("assistant", "Asking."), tokens(100)]
    own = [
        event("task_started", turn_id=CHILD[:-1] + "6"),
        message("user", "Count."),
        *step("shell", {"command": ["wc"]}, "3"),
    ]
    child = [record("session_meta", id=CHILD, forked_from_id=PARENT), *shared, *own, tokens(130)]
    path = write(f"logs/{day}/rollout-a-{CHILD}.jsonl", child)
    write(f"logs/05/rollout-b-{PARENT}.jsonl", [*shared, *step("spawn_agent", {}, json.dumps({"agent_id": CHILD}))])
    [trace] = tracedig.load("logs")
    assert [e.kind for e in trace.events if e.thread == CHILD] == ["text", "call", "result"]
    assert (trace.coverage.tool_calls, trace.coverage.child_tool_calls, trace.usage.input_tokens) == (1, 1, 130)
    [alone] = tracedig.load(path)
    assert (alone.task, alone.usage.input_tokens) == ("Count.", 30)


def test_exec_json_keeps_a_command_that_never_ended():
    def command(stage, name, **fields):
        return {"type": f"item.{stage}", "item": {"id": name, "type": "command_execution", "command": name, **fields}}

    change = {"id": "f", "type": "file_change", "changes": [{"path": "a.py", "kind": "update"}], "status": "failed"}
    lines = [
        command("started", "ls", status="in_progress"),
        command("completed", "ls", aggregated_output="x", exit_code=0),
        {"type": "item.completed", "item": change},
        command("started", "make", status="in_progress"),
        {"type": "turn.failed", "error": {"message": "overloaded"}},
    ]
    trace = load_one(lines, "out.jsonl")
    assert answers(trace) == [("ls", "x"), ("file_change", ""), ("make", None)]
    assert (trace.events[2].paths, trace.coverage.failed_calls, trace.stopped_by) == (("a.py",), 1, "error")


def test_a_message_of_an_unknown_role_is_not_taken_for_the_harness():
    trace = rollout(message("Assistant ", "Hello."), message("narrator", "Meanwhile."))
    assert (trace.events[-1].role, trace.coverage.records_not_understood) == ("agent", 1)
