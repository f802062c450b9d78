import pytest

import tracedig
from tests.formats.logs import answers, load_one, results, write
from tracedig.trace import Usage

HEADER = {"sessionId": "main-1", "projectHash": "f00"}
ASK = {"id": "u", "type": "user", "content": "Go."}


def reply(output="ok", name="run_shell_command", status="success", **more):
    result = [{"functionResponse": {"response": {"output": output}}}]
    call = {"id": "c", "name": name, "args": {"command": "make"}, "status": status, "result": result, **more}
    return {"id": "g", "type": "gemini", "content": "", "toolCalls": [call]}


def test_the_last_version_of_a_message_stands_in_the_place_of_the_first():
    tokens = {"tokens": {"input": 50, "cached": 20, "output": 5, "thoughts": 7}}
    note = {"id": "n", "type": "info", "content": "Switched model."}
    lines = [HEADER, {"$set": {"messages": [ASK]}}, reply() | {"toolCalls": []} | tokens, note, reply() | tokens]
    trace = load_one([*lines, {"$rewindTo": "g"}], "session.jsonl")
    assert [(event.turn, event.kind) for event in trace.events] == [
        (1, "text"),
        (2, "call"),
        (2, "result"),
        (3, "text"),
    ]
    assert trace.usage == Usage(50, 12, 20)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (reply("Output: no\nExit Code: 2"), ("failed", 2, None)),
        (reply("Output: yes\nProcess Group PGID: 1", description="Exit Code: 1"), ("succeeded", 0, None)),
        (reply(status="cancelled"), ("failed", None, "denied")),
    ],
)
def test_success_means_only_that_the_shell_ran(message, expected):
    [result] = results(load_one(HEADER | {"messages": [ASK, message]}))
    assert (result.status, result.exit_code, result.marker) == expected


def test_injected_context_is_not_the_task():
    context = {"id": "s", "type": "user", "content": [{"text": "<session_context>Today</session_context>"}]}
    assert load_one(HEADER | {"messages": [context, ASK]}).task == "Go."


def test_a_subagent_is_a_thread_of_its_parent():
    write("chats/main-1/k.json", HEADER | {"sessionId": "k", "kind": "subagent", "messages": [ASK, reply("inner")]})
    write("chats/session.json", HEADER | {"messages": [ASK, reply("outer", "invoke_agent", agentId="k")]})
    [trace] = tracedig.load("chats")
    assert [text for _, text in answers(trace)] == ["outer", "inner"]
    assert (trace.events[-1].thread, trace.turns, trace.coverage.child_tool_calls) == ("k", 2, 1)
