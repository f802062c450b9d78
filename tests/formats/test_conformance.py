"""However a run is written down, everything after the readers must see the same run."""

import pytest

import tracedig
from tests.formats.renderings import RENDERINGS
from tests.formats.renderings.run import EDIT, STEPS, TASK
from tests.runs import signals_of
from tracedig.formats import BUILT_IN

every_rendering = pytest.mark.parametrize("rendering", RENDERINGS, ids=lambda rendering: rendering.name)
BASELINE = next(rendering for rendering in RENDERINGS if rendering.name == "openai_chat-lines")


def load(rendering, folder):
    [trace] = tracedig.load(rendering.make().write(folder / f"{rendering.name}.json"))
    trace.outcome = "failure"
    return trace


def work(trace):
    """Some harnesses can end a run only through a call, which is not a step of the run itself."""
    return [(call, result) for call, result in trace.calls() if call.tool_kind != "submit"]


def test_every_reader_has_a_rendering():
    assert {rendering.format for rendering in RENDERINGS} == set(BUILT_IN)


@every_rendering
def test_the_right_reader_understands_all_of_it(rendering, tmp_path):
    trace = load(rendering, tmp_path)
    assert (trace.format, trace.task, trace.coverage.warnings) == (rendering.format, TASK, [])


@every_rendering
def test_same_calls_and_results(rendering, tmp_path):
    calls = work(load(rendering, tmp_path))
    assert [(call.tool_kind, call.paths) for call, _ in calls] == [(step.kind, step.paths) for step in STEPS]
    for (call, result), step in zip(calls, STEPS, strict=True):
        if step.kind == "test" or not rendering.file_tools:
            assert call.command == step.command
        assert step.output in result.text
        # A format with no error flag cannot tell success from unknown.
        assert (result.status == "failed") == bool(step.code)


@every_rendering
def test_same_signals(rendering, tmp_path):
    expected = {signal.kind for signal in signals_of(load(BASELINE, tmp_path))}
    assert expected
    assert {signal.kind for signal in signals_of(load(rendering, tmp_path))} - {"submission"} == expected


@every_rendering
def test_same_root_action(rendering, tmp_path):
    trace = load(rendering, tmp_path)
    report = tracedig.investigate(trace)
    edit, _ = work(trace)[STEPS.index(EDIT)]
    # Where a reply's words and its call are separate turns, either names the action.
    turns = {edit.turn, *(event.turn for event in trace.events if EDIT.said in event.text)}
    assert report.verdict == "failure"
    assert report.first_failure_turn in turns
