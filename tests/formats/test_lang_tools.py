import json

import pytest

from tests.formats.recordings import exchanges, outline, read, save, traces_at

CALL = {"name": "shelf", "args": {"isbn": "42"}, "id": "c1", "type": "tool_call"}
MESSAGES = [
    {"type": "human", "id": "m1", "content": "Where is the atlas?"},
    {
        "type": "ai",
        "id": "m2",
        "content": [{"type": "tool_use", "id": "c1", "name": "shelf", "input": {"isbn": "42"}}],
        "tool_calls": [CALL],
        "additional_kwargs": {"tool_calls": [{"id": "c1", "function": {"name": "shelf", "arguments": "{}"}}]},
        "usage_metadata": {"input_tokens": 30, "output_tokens": 4, "input_token_details": {"cache_read": 20}},
    },
    {"type": "tool", "id": "m3", "content": "Row F", "tool_call_id": "c1", "status": "success"},
    {"type": "ai", "id": "m4", "content": "In row F."},
]
SHELF = [("shelf", {"isbn": "42"}, "Row F")]
OUTLINE = [(1, "user", "text"), (2, "agent", "call"), (3, "tool", "result"), (4, "agent", "text")]
CLASSES = {"human": "HumanMessage", "ai": "AIMessage", "tool": "ToolMessage"}


def constructed(message):
    return {"lc": 1, "type": "constructor", "id": ["langchain", CLASSES[message["type"]]], "kwargs": message}


@pytest.mark.parametrize(
    ("value", "lines"),
    [
        (MESSAGES, False),
        (MESSAGES, True),
        ([{"type": message["type"], "data": message} for message in MESSAGES], False),
        ({"messages": [constructed(message) for message in MESSAGES]}, False),
        ([{"values": {"messages": MESSAGES[:count]}} for count in (1, 2, 3, 4)], True),
        ([{"values": {"messages": MESSAGES[:count]}, "next": []} for count in (4, 3, 2, 1, 0)], False),
        ([{"node": {"messages": [message]}} for message in MESSAGES], True),
    ],
)
def test_langchain_shapes(value, lines):
    trace = read(value, lines=lines)
    assert (trace.format, outline(trace), exchanges(trace)) == ("langchain", OUTLINE, SHELF)
    assert (trace.usage.input_tokens, trace.usage.cached_tokens, trace.coverage.warnings) == (30, 20, [])


def test_langchain_states_of_different_runs_stay_apart():
    anonymous = [{key: value for key, value in message.items() if key != "id"} for message in MESSAGES]
    traces = traces_at(save([{"messages": anonymous, "reward": reward} for reward in (0, 1)], lines=True))
    assert [(trace.turns, trace.outcome) for trace in traces] == [(4, "failure"), (4, "success")]


def test_langchain_keeps_invalid_calls_and_errors():
    invalid = {"type": "ai", "content": "", "invalid_tool_calls": [{"name": "shelf", "args": "{isbn", "id": "c2"}]}
    trace = read([*MESSAGES[:2], {**MESSAGES[2], "status": "error"}, invalid])
    assert (trace.events[-1].text, trace.events[-1].marker) == ("{isbn", "format_error")
    assert (trace.coverage.tool_calls, trace.coverage.failed_calls) == (2, 1)


def observations(tool_type="TOOL", trace="t1"):
    def twice(value):
        return json.dumps(json.dumps(value))

    usage = {"input": 10, "input_cache_read": 20, "output": 4, "total": 34}
    rows = [
        {"type": "GENERATION", "input": twice(MESSAGES[:1]), "output": twice(MESSAGES[1]), "usageDetails": usage},
        {"type": tool_type, "name": "shelf", "input": "{'isbn': '42'}", "output": '"Row F"'},
        {"type": "GENERATION", "input": MESSAGES[:3], "output": '"In row F."'},
    ]
    return [
        {"id": f"o{n}", "traceId": trace, "startTime": f"2027-01-01T00:00:0{n}Z", **row} for n, row in enumerate(rows)
    ][::-1]


@pytest.mark.parametrize("tool_type", ["TOOL", "SPAN"])
def test_a_langfuse_download(tool_type):
    rows = observations(tool_type)
    scores = [{"name": "toxicity", "value": 1}, {"name": "correctness", "value": 0}]
    trace = read({"trace": {"id": "t1", "observations": rows, "scores": scores}, "observations": rows})
    assert (trace.format, outline(trace), exchanges(trace), trace.outcome) == ("langfuse", OUTLINE, SHELF, "failure")
    assert (trace.usage.input_tokens, trace.usage.cached_tokens, trace.events[-1].text) == (30, 20, "In row F.")


def test_langfuse_exports_hold_several_traces():
    by_row = observations() + observations(trace="t2")
    by_trace = [{"id": name, "observations": observations(trace=name)} for name in ("t1", "t2")]
    for records in (by_row, by_trace):
        traces = traces_at(save(records, lines=True))
        assert [(trace.trace_id, exchanges(trace)) for trace in traces] == [("run#t1", SHELF), ("run#t2", SHELF)]


def test_a_langfuse_error_level_is_a_failure():
    rows = observations()
    rows[1] |= {"level": "ERROR", "statusMessage": "catalogue offline", "output": None}
    ((_, result),) = read(rows).calls()
    assert (result.status, result.text) == ("failed", "catalogue offline")


def runs():
    def model(count):
        generation = {"message": constructed(MESSAGES[count]), "text": ""}
        sent = [[constructed(message) for message in MESSAGES[:count]]]
        return {"run_type": "llm", "inputs": {"messages": sent}, "outputs": {"generations": [[generation]]}}

    tool = {"run_type": "tool", "name": "shelf", "inputs": {"input": "{'isbn': '42'}"}}
    steps = [
        {"run_type": "chain", "outputs": {"messages": MESSAGES}, "feedback_stats": {"correct": {"avg": 1.0}}},
        model(1),
        {"run_type": "chain", "name": "tools", "inputs": {"messages": MESSAGES[:2]}},
        {**tool, "outputs": {"output": MESSAGES[2]}},
        model(3),
    ]
    return [
        {"id": f"r{n}", "parent_run_id": "r0" if n else None, "start_time": f"2027-01-01T00:00:0{n}", **step}
        for n, step in enumerate(steps)
    ]


def ingested(listed):
    patches = [{"operation": "patch", "id": run["id"], "outputs": run.pop("outputs", None)} for run in listed]
    return patches + [{"operation": "post", **run} for run in listed]


@pytest.mark.parametrize("shape", [list, ingested, lambda listed: [{**listed[0], "child_runs": listed[1:]}]])
def test_langsmith_shapes(shape):
    trace = read(shape(runs()), lines=True)
    assert (trace.format, outline(trace), exchanges(trace), trace.outcome) == ("langsmith", OUTLINE, SHELF, "success")
    assert (trace.usage.input_tokens, trace.coverage.warnings) == (30, [])


def test_a_langsmith_root_alone_still_tells_the_run():
    trace = read([{**runs()[0], "error": "GraphRecursionError: limit\nTraceback"}])
    assert (exchanges(trace), trace.ending, trace.stopped_by) == (SHELF, "GraphRecursionError: limit", "error")


def test_an_unknown_kind_of_run_is_reported_and_letter_case_is_no_matter():
    listed, rows = runs(), observations("tool")
    listed[2]["run_type"], listed[3]["run_type"] = "hologram", "TOOL"
    trace = read(listed)
    assert (exchanges(trace), trace.coverage.records_not_understood) == (SHELF, 1)
    assert read(rows).coverage.records_not_understood == 0
