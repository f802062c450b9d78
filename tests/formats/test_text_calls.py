from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracedig
from tests.formats.logs import answers, load_one, marked, say
from tracedig.formats.gptme.syntax import candidates
from tracedig.formats.text_calls import find_calls

CALL = '<tool_call>{"name": "sky", "arguments": {}}</tool_call>'
NATIVE = [{"id": "a", "function": {"name": "sky", "arguments": "{}"}}]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<tool_call>{"name": "a", "arguments": "{\\"k\\": \\"}\\"}"}', [("a", {"k": "}"})]),
        (f'<tool_call>{{"name": "a", "arguments": {{\n{CALL}', [("a", '{"name": "a", "arguments": {'), ("sky", {})]),
        ("<function=a>\n<parameter=k>\n\n  x <b>\n\n</parameter>", [("a", {"k": "\n  x <b>\n"})]),
        ("<function=a><parameter=k><function=b></parameter></function>", [("a", {"k": "<function=b>"})]),
        ("<function=a><parameter=k>cut", [("a", {"k": "cut"})]),
        ('<function=a>{"k": 1}</function>', [("a", {"k": 1})]),
        ("Action 2: Lookup[a [b]]", [("Lookup", {"input": "a [b]"})]),
        ("Calls go in <tool_call> tags.\nAction: none is needed.", []),
    ],
)
def test_payloads(text, expected):
    assert [(call.tool, call.arguments) for call in find_calls(text)] == expected


def test_examples_in_prompts_are_no_calls():
    prompts = [say("system", CALL), say("user", f"<tool_response>x</tool_response>{CALL}")]
    trace = load_one([*prompts, say("assistant", "Hello.")])
    assert [event.kind for event in trace.events] == ["text"] * 3


def test_one_turn_may_hold_several_calls_or_results():
    back = "<tool_response>wet</tool_response>\n<tool_response>dry</tool_response>"
    trace = load_one([say("user", "Go."), say("assistant", f"<think>{CALL}</think>{CALL}{CALL}"), say("user", back)])
    assert answers(trace) == [("sky", "wet"), ("sky", "dry")]


def test_text_in_a_native_run_is_a_copy_or_an_attempt():
    converted = [say("assistant", CALL, tool_calls=NATIVE), say("tool", "wet", tool_call_id="a")]
    trace = load_one([say("user", "Go."), *converted, say("assistant", CALL), say("user", "Well?")])
    assert (answers(trace), marked(trace)) == ([("sky", "wet")], [("agent", "never_ran")])


def test_an_observation_in_the_models_own_turn_is_not_a_result():
    trace = load_one([say("user", "Go."), say("assistant", "Action: sky\nAction Input: Oslo\nObservation: dry")])
    assert answers(trace) == [("sky", None)]


def test_a_react_run_as_one_string():
    run = "Question: Rain?\nThought 1: Look.\nAction 1: Search[sky]\nObservation 1: wet\nAction 2: Finish[yes]\n"
    Path("run.txt").write_text(run)
    for trace in (*tracedig.load("run.txt"), load_one({"trajectory": run})):
        assert answers(trace) == [("Search", "wet"), ("Finish", None)]
        assert (trace.turns, trace.coverage.unanswered_calls) == (4, 0)


@pytest.mark.parametrize(
    ("call", "back"),
    [
        ("~sky~", say("tool", "wet")),
        ("~sky~", say("user", "<tool_response>wet</tool_response>")),
        ("~sky~", say("user", "Output: wet")),
        ('[TOOL_CALLS] sky {"at": 1}', say("user", "wet")),
        ('{"tool": "sky"}', say("user", "wet")),
        ("<execute_bash>ls</execute_bash>", say("user", "a.txt")),
    ],
)
def test_an_unknown_syntax_ends_in_a_warning(call, back):
    trace = load_one([say("user", "Go."), say("assistant", call), back, say("assistant", "Done.")])
    assert trace.coverage.warnings
    assert tracedig.investigate(trace).verdict != "no_failure"


def test_plain_talk_gets_no_warning():
    talk = [say("user", "Which tool?"), say("assistant", "Call the function `f`."), say("user", "The result is fine.")]
    assert load_one(talk).coverage.warnings == []


TAGS = ("tool_call", "function", "parameter", "tool-use", "shell", "think")
PIECES = [f"<{slash}{tag}>" for tag in TAGS for slash in ("", "/")] + ["<function=a>", "<parameter=k>", "@a(b):"]
PIECES += ["```", "```shell", "``````save", "{", "}", '"', "'", "Action:", "a[", "]", "x"]


@given(st.lists(st.sampled_from([*PIECES, *["\n"] * 8, " "]), max_size=30).map("".join))
def test_calls_lie_in_order_within_the_text(text):
    for calls in (list(find_calls(text)), [candidate.call for candidate in candidates(text)]):
        bounds = [0, *(edge for call in calls for edge in (call.start, call.end)), len(text)]
        assert bounds == sorted(bounds)
