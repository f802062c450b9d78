from pathlib import Path

import pytest

from tests.formats.recordings import exchanges, outline, read, save, traces_at

RESPONSE = {"id": "r1", "model": "m", "usage": {"prompt_tokens": 50, "completion_tokens": 5}}


def action(number, name, source="agent", **args):
    metadata = {"function_name": name, "tool_call_id": f"c{number}", "model_response": RESPONSE}
    fields = {"tool_call_metadata": metadata} if name in ("run", "finish") else {}
    return {"id": number, "source": source, "action": name, "args": args, **fields}


def observation(number, cause, name, content="", **extras):
    return {"id": number, "source": "agent", "cause": cause, "observation": name, "content": content, "extras": extras}


V0 = [
    action(0, "message", "user", content="Build it."),
    observation(1, 0, "null"),
    action(2, "run", command="make"),
    action(3, "run", command="make docs"),
    observation(5, 3, "run", "docs built", metadata={"exit_code": 0}),
    observation(6, 2, "run", "no rule", exit_code=2),
    action(7, "finish"),
]


def test_v0_pairs_by_cause_and_counts_a_response_once():
    trace = read(V0)
    assert [(call.command, result and result.exit_code) for call, result in trace.calls()] == [
        ("make", 2),
        ("make docs", 0),
        (None, None),
    ]
    assert [turn for turn, _, _ in outline(trace)] == [1, 2, 2, 3, 4, 5]
    assert (trace.usage.input_tokens, trace.stopped_by, trace.model) == (50, "agent", "m")
    assert (trace.coverage.records, trace.coverage.failed_calls, trace.coverage.unanswered_calls) == (7, 1, 0)


def test_v0_evaluation_lines():
    line = {"instance_id": "a", "history": V0, "test_result": {"git_patch": "diff"}, "report": {"resolved": True}}
    paired = {"instance_id": "b", "history": [V0[:2], [V0[2], V0[5]]], "error": "Agent reached maximum iteration"}
    first, second = traces_at(save([line, paired], lines=True))
    assert (first.trace_id, first.outcome, first.patch) == ("run#a", "success", "diff")
    assert (second.stopped_by, second.coverage.failed_calls) == ("limit", 1)


def test_v0_delegates_get_a_thread():
    events = [action(1, "delegate", agent="Helper"), V0[2], V0[5], observation(8, 1, "delegate", "gave up")]
    assert [(call.thread, result.text) for call, result in read(events).calls()] == [
        (None, "gave up"),
        ("Helper#1", "no rule"),
    ]


def v1(answer):
    return [
        {"kind": "MessageEvent", "source": "user", "llm_message": {"content": [{"type": "text", "text": "Build it."}]}},
        *({"kind": "ConversationStateUpdateEvent", "key": "execution_status", "value": "running"} for _ in range(8)),
        {
            "kind": "ActionEvent",
            "tool_name": "terminal",
            "tool_call_id": "c1",
            "llm_response_id": "r1",
            "action": None,
            "tool_call": {"arguments": '{"command": "make"}'},
        },
        {"tool_call_id": "c1", **answer},
    ]


FAILED = {"kind": "ObservationEvent", "observation": {"content": [{"type": "text", "text": "no"}], "exit_code": 2}}
MAKE = [("terminal", {"command": "make"}, "no")]


@pytest.mark.parametrize(
    "answer",
    [
        FAILED,
        {"kind": "ObservationEvent", "observation": {"content": "no", "exit_code": None, "is_error": True}},
        {"kind": "AgentErrorEvent", "error": "no"},
        {"kind": "UserRejectObservation", "rejection_reason": "no"},
    ],
)
def test_v1_answers(answer):
    trace = read(v1(answer), lines=True)
    assert (exchanges(trace), trace.coverage.failed_calls, trace.turns) == (MAKE, 1, 3)


def save_folder():
    for number, event in enumerate(v1(FAILED)):
        save(event, f"chat/events/event-{number}-x.json")


def test_a_v1_folder_is_one_run():
    save_folder()
    counted = {"prompt_tokens": 9, "completion_tokens": 1, "response_id": "r1"}
    stats = {"usage_to_metrics": {"agent": {"accumulated_token_usage": counted, "token_usages": [counted]}}}
    save({"agent": {"llm": {"model": "m"}}, "execution_status": "stuck", "stats": stats}, "chat/base_state.json")
    for path in ("chat", "chat/base_state.json", "chat/events"):
        (trace,) = traces_at(path)
        assert (exchanges(trace), trace.ending, trace.stopped_by, trace.model) == (MAKE, "stuck", "limit", "m")
        assert trace.usage.input_tokens == trace.events[1].usage.input_tokens == 9


def test_a_folder_without_state_and_with_a_damaged_event():
    save_folder()
    Path("chat/events/event-3-x.json").write_text('{"kind": "Conv')
    (trace,) = traces_at("chat")
    assert (exchanges(trace), trace.coverage.records, trace.coverage.records_not_understood) == (MAKE, 11, 1)
