from itertools import count

import pytest

import tracedig
from tests.formats.logs import answers, load_one, marked, outline, results, say, write
from tracedig.trace import Usage

UUIDS = count()


def line(role, content, message=None, **more):
    return {
        "type": role,
        "uuid": f"u{next(UUIDS)}",
        "sessionId": "s",
        "message": say(role, content, **message or {}),
        **more,
    }


def use(call_id, command="ls", reply=None, tool="Bash", **more):
    block = {"type": "tool_use", "id": call_id, "name": tool, "input": {"command": command}}
    return line("assistant", [block], {"id": reply or f"m{call_id}"}, **more)


def answer(call_id, text="ok", error=False, **more):
    return line("user", [{"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": error}], **more)


def session(*lines):
    return load_one([line("user", "Go."), *lines], "s.jsonl")


def test_a_result_between_the_lines_of_a_reply_does_not_split_it():
    trace = session(use("a", reply="m"), answer("a"), use("b", reply="m"), answer("b"))
    assert outline(trace)[1:] == [(2, "agent", "call")] * 2 + [(3, "tool", "result"), (4, "tool", "result")]


@pytest.mark.parametrize("renamed", [{}, {"uuid": None}])
def test_copies_are_dropped(renamed):
    lines = [use("a"), answer("a")]
    trace = session(*lines, *(copy | renamed for copy in lines))
    assert (answers(trace), trace.coverage.records_skipped) == ([("ls", "ok")], {"copy": 2})


def test_a_reused_call_id_is_no_copy():
    trace = session(use("a", reply="m1"), answer("a"), use("a", reply="m2"), answer("a"))
    assert answers(trace) == [("ls", "ok")] * 2


def child(**more):
    return [line("user", "Look.", **more), use("c", "pwd", **more), answer("c", "/srv", **more)]


def echoes(lines):
    return [{"type": "progress", "data": {"type": "agent_progress", "agentId": "k", "message": each}} for each in lines]


@pytest.mark.parametrize("echoed", [False, True])
@pytest.mark.parametrize("path", ["logs/agent-k.jsonl", "logs/s/subagents/agent-k.jsonl"])
def test_a_childs_file_is_read_once_as_a_thread(path, echoed):
    lines = child(isSidechain=True, agentId="k")
    write(path, lines)
    report = answer("t", "Seen.", toolUseResult={"agentId": "k"})
    write("logs/s.jsonl", [line("user", "Go."), use("t", tool="Task"), *echoes(lines if echoed else []), report])
    [trace] = tracedig.load("logs")
    assert [(event.thread, event.turn) for event in trace.events] == [
        *((None, 1), (None, 2), ("k", 1), ("k", 2), ("k", 3), (None, 3))
    ]
    assert (trace.coverage.tool_calls, trace.coverage.child_tool_calls) == (1, 1)
    [alone] = tracedig.load(path)
    assert (answers(alone), alone.events[0].thread) == ([("pwd", "/srv")], None)


def test_echoes_stand_in_for_a_missing_file():
    trace = session(use("t", tool="Task"), *echoes(child()), answer("t"))
    assert (trace.turns, trace.coverage.tool_calls, trace.coverage.child_tool_calls) == (3, 1, 1)


def test_interleaved_inline_children_stay_apart():
    chains = [child(isSidechain=True), child(isSidechain=True)]
    for chain in chains:
        chain[1]["parentUuid"], chain[2]["parentUuid"] = chain[0]["uuid"], chain[1]["uuid"]
    trace = session(*(each for pair in zip(*chains, strict=True) for each in pair))
    threads = [(call.thread, result.thread) for call, result in trace.calls()]
    assert threads == [(chain[0]["uuid"],) * 2 for chain in chains]


def test_injected_lines_are_no_person():
    trace = session(
        {"type": "system", "subtype": "compact_boundary", "content": "Compacted"},
        line("user", "So far...", isCompactSummary=True),
        line("user", "Rules", isMeta=True),
        line("user", "<local-command-stdout>ok</local-command-stdout>"),
        line("assistant", "API Error: 529", {"model": "<synthetic>"}, isApiErrorMessage=True),
        line("user", [{"type": "text", "text": "[Request interrupted by user]"}]),
    )
    assert {event.role for event in trace.events[1:]} == {"harness"}
    assert [marker for _, marker in marked(trace)] == ["compaction", "api_error", "interrupted"]
    assert (trace.stopped_by, trace.model) == ("user", None)


def test_a_refusal_is_marked():
    [result] = results(session(use("a"), answer("a", "The user doesn't want to proceed with this tool use.", True)))
    assert (result.status, result.marker) == ("failed", "denied")


def test_headless_totals_and_ending():
    counts = {"inputTokens": 4, "outputTokens": 3, "cacheReadInputTokens": 20}
    end = {"type": "result", "subtype": "error_max_turns", "total_cost_usd": 0.25, "modelUsage": {"m": counts}}
    trace = session(*child(parent_tool_use_id="t"), end)
    assert (trace.usage, trace.stopped_by, trace.outcome) == (Usage(24, 3, 20, 0.25), "limit", None)
    assert trace.events[-1].thread == "t"


def test_unknown_lines_and_blocks_are_reported():
    trace = session({"type": "hologram"}, line("assistant", [{"type": "gesture", "hand": "left"}]))
    assert trace.coverage.records_not_understood == 1
    assert "left" in trace.events[-1].text
    assert any("gesture" in warning for warning in trace.coverage.warnings)
