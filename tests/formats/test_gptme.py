import pytest

import tracedig
from tests.formats.logs import answers, load_one, marked, results, say, write
from tracedig.trace import Usage


def log(*messages):
    opening = [say("system", "You are gptme.", pinned=True), say("user", "Tidy up.")]
    return [message | {"timestamp": "2026-01-05T08:00:00"} for message in (*opening, *messages)]


def run(*messages):
    return load_one(log(*messages), "conversation.jsonl")


def reply(text, **more):
    return say("assistant", text, **more)


def ran(command, **more):
    return say("system", f"Ran command: `{command}`\n\n`done`\n", **more)


def commands(trace):
    return [command for command, _ in answers(trace)]


def test_a_fence_inside_a_saved_file_is_content():
    body = "# Use\n\n```shell\nmake\n```\n\n```\nplain\n```\nThe end."
    trace = run(reply(f"```save USE.md\n{body}\n```"), say("system", "Saved to USE.md"))
    [(call, result)] = trace.calls()
    assert (call.arguments, call.paths, result.status) == (
        {"path": "USE.md", "content": body},
        ("USE.md",),
        "succeeded",
    )


@pytest.mark.parametrize(
    "text",
    [
        "```shell\nls\n```\n\n```shell\npwd\n```",
        "```shell\nls\n``````shell\npwd\n```",
        "```shell\r\nls\r\n```\r\n\r\n```shell\r\npwd\r\n```\r\n",
        "````shell\nls\n````\n\n```stdout\nguessed\n```\n\n```shell\npwd\n```",
        "```shell\nls\n```\nThen:\n```shell\npwd\n```",
        "```bash\nls\n```\n\n```sh\npwd\n```",
        "<think>\n```shell\nls\n```\n</think>\n```shell\npwd\n```",
        '@shell(a:0):\n{"command":\n "ls"}\n@shell(a:0): {"command": "pwd"}',
        "<tool-use>\n<shell>ls</shell>\n<shell>pwd</shell>\n</tool-use>",
    ],
)
def test_two_calls_in_one_reply_each_get_their_result(text):
    trace = run(reply(text), ran("ls"), ran("pwd"))
    assert answers(trace) == [(command, ran(command)["content"]) for command in ("ls", "pwd")]
    assert all(event.text in text for event in trace.events if event.turn == 3)


@pytest.mark.parametrize("decoy", ["```bash\nvi a\n```", "```python\n1\n```", "<think>\n```shell\nrm a\n```\n</think>"])
def test_an_unanswered_decoy_is_no_call(decoy):
    trace = run(reply(f"{decoy}\n\n```shell\nls\n```"), ran("ls"))
    assert (commands(trace), marked(trace)) == (["ls"], [])


@pytest.mark.parametrize("attempt", ["```shell\npwd\n```", "<tool-use>\n<shell>pwd</shell>"])
def test_a_call_that_the_session_cannot_run_is_marked(attempt):
    trace = run(reply("<tool-use><shell>ls</shell></tool-use>"), ran("ls"), reply(attempt))
    assert (commands(trace), marked(trace)) == (["ls"], [("agent", "never_ran")])


def test_xml_bodies_need_not_be_well_formed():
    trace = run(reply("<tool-use><save file='a&amp;b.py'>if 1 < 2 & 3: x = '&lt;'</save></tool-use>"))
    assert next(trace.calls())[0].arguments == {"path": "a&b.py", "content": "if 1 < 2 & 3: x = '<'"}


def test_a_plug_in_tag_counts_when_it_is_answered():
    trace = run(reply("```weather.today\nOslo\n```"), say("system", "Rain."), reply("```haskell\nmain\n```"))
    assert answers(trace) == [("weather.today", "Rain.")]


def test_broken_arguments_are_kept_as_written():
    trace = run(reply('@shell(a): {"command": "ls\n@shell(b): {"command": "pwd"}'), ran("pwd", call_id="b"))
    assert [(call.arguments, bool(result)) for call, result in trace.calls()] == [
        (None, False),
        ({"command": "pwd"}, True),
    ]


@pytest.mark.parametrize("first_id", [{}, {"call_id": "a"}])
def test_several_messages_for_one_call_are_one_result(first_id):
    trace = run(
        reply('@save(a): {"path": "x", "content": ""}'),
        say("system", "Saved to x", **first_id),
        say("system", "Error: the hook refused x", call_id="a"),
    )
    assert [result.status for result in results(trace)] == ["failed"]
    assert trace.coverage.warnings == []


def test_a_skipped_call_does_not_take_the_next_result():
    trace = run(reply("```shell\nls\n```\n\n```save a\nb\n```"), say("system", "Saved to a"))
    assert answers(trace) == [("ls", None), ("save", "Saved to a")]


@pytest.mark.parametrize(
    ("tag", "text", "expected"),
    [
        ("shell", "Ran command: `x`\n\n```stderr\nError: noise\n```\n", ("succeeded", 0, None)),
        ("shell", "Ran command: `x`\n\nNo output\nReturn code: 3\n", ("failed", 3, None)),
        ("shell", "Command denied: `x`", ("failed", None, "denied")),
        ("shell", "Interrupted by user", ("failed", None, "interrupted")),
        ("ipython", "Executed code block.\n\nException during execution on line 1", ("failed", None, None)),
        ("read", "File not found: x", ("failed", None, None)),
        ("tmux", "Tool 'tmux' is not available for execution", ("failed", None, None)),
    ],
)
def test_status_comes_from_gptmes_wording(tag, text, expected):
    [(_, result)] = run(reply(f"```{tag}\nx\n```"), say("system", text)).calls()
    assert (result.status, result.exit_code, result.marker) == expected


def test_notices_and_nudges_are_the_harness():
    trace = run(
        reply("```shell\nls\n```"),
        say("system", "Shellcheck found potential issues"),
        ran("ls"),
        say("system", "<system_info>moved</system_info>"),
        say("user", "<system>Are you done?</system>"),
    )
    assert [event.role for event in trace.events[3:]] == ["harness", "tool", "harness", "harness"]


@pytest.mark.parametrize("nest", [lambda counts: {"usage": counts}, dict])
def test_usage_includes_the_cache(nest):
    counts = {"input_tokens": 5, "output_tokens": 2, "cache_read_tokens": 90, "cache_creation_tokens": 10}
    trace = run(reply("```complete\n```", metadata={"model": "m", "cost": 0.5, **nest(counts)}))
    assert (trace.usage, trace.model, trace.stopped_by) == (Usage(105, 2, 90, 0.5), "m", "agent")


def test_branches_are_not_further_sessions():
    for name in ("conversation.jsonl", "branches/main-1.jsonl"):
        write(f"logs/tidy/{name}", log(reply("Done.")))
    assert len(tracedig.load("logs")) == 1


def test_a_chat_with_times_and_a_fence_is_not_gptme():
    assert load_one(log(reply("```shell\nls\n```"))[1:]).format == "openai_chat"
