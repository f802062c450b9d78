import random
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.bench.sets import failed, figures, passed, read_lines, short_run, write_labels, write_runs
from tests.llm.scripted import ScriptedServer, in_turn
from tests.runs import Script
from tracedig.bench.api import label, validate_labels
from tracedig.llm.relay import pending_requests, write_answer
from tracedig.tokens import estimate_tokens

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
LABELS = Path("set/labels.jsonl")
ANSWER = {
    "reasoning": "The edit misses the failing function.",
    "outcome": "failure",
    "first_failure_turn": 6,
    "also_defensible": [6, 2],
    "first_visible_turn": 6,
    "responsible": "agent",
    "failure_type": "wrong_file_or_location",
    "downstream_types": ["wrong_fix"],
    "root_cause": "It edited report.py, not billing.py.",
    "causal_chain": [{"turn": 6, "what": "edits the report"}],
    "evidence": [
        {"turn": 6, "quote": "PLACES = 2", "claim": "The edit.", "anchor": True},
        {"turn": 5, "quote": "total(0.5) gave 0", "claim": "The fault.", "anchor": False},
    ],
    "confidence": "high",
}


def label_with(tracedig, script, *arguments):
    with ScriptedServer(script) as server:
        return tracedig("label", "set", "--model", "openai:scripted", "--base-url", server.url, *arguments), server


def test_labels_are_marked_valid_and_read_by_bench(tracedig):
    write_runs("set/traces/one.json", short_run(note=f"Use {SECRET}."))
    write_runs(
        "set/traces/more/all.jsonl", replace(short_run(), trace_id="a"), replace(short_run("success"), trace_id="b")
    )
    result, server = label_with(tracedig, lambda request: ANSWER)
    labels = {line.pop("trace"): line for line in read_lines(LABELS.read_text())}
    assert (result.exit_code, len(server.requests)) == (0, 2)
    assert labels["more/all.jsonl#b"] == {"outcome": "success", "labelled_by": "grader"}
    same = ("outcome", "first_failure_turn", "first_visible_turn", "responsible", "failure_type", "downstream_types")
    assert (
        labels["one.json"]
        == labels["more/all.jsonl#a"]
        == {
            **{name: ANSWER[name] for name in (*same, "root_cause", "causal_chain", "confidence")},
            "also_defensible": [2],
            "evidence_turns": [5, 6],
            "anchor_turns": [6],
            "labelled_by": "model",
            "model": "openai:scripted",
            "packet": {"policy": "whole", "events": 10},
        }
    )
    assert not [text for request in server.requests for text in (SECRET, "one.json") if text in request.prompt]
    assert tracedig("label", "set", "--validate").exit_code == 0
    assert figures(tracedig("bench", "set", "--json"), "rules")["exact"]["n"] == 2


def test_other_labels_are_never_touched_and_a_rerun_resumes(tracedig):
    for name in "abc":
        write_runs(f"set/traces/{name}.json", short_run(note=name))
    theirs = b'{"trace":"a",  "outcome":"failure", "labelled_by":"human", "note":"mine"}'
    LABELS.write_bytes(theirs)
    asked = [len(label_with(tracedig, lambda request: ANSWER, "--limit", 1)[1].requests) for _ in range(3)]
    assert asked == [1, 1, 0]
    assert LABELS.read_bytes().startswith(theirs + b"\n")
    assert [line["trace"] for line in read_lines(LABELS.read_text())] == ["a", "b.json", "c.json"]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"also_defensible": [99]}, "no turn 99"),
        ({"outcome": "success"}, "recorded as a failure"),
        ({"first_failure_turn": None}, "needs first_failure_turn"),
        ({"first_failure_turn": 2}, "must quote turn 2"),
        ({"evidence": [{"turn": 6, "quote": "never said", "claim": "", "anchor": True}]}, "is not in turn 6"),
    ],
)
def test_a_wrong_answer_is_sent_back(tracedig, change, complaint):
    write_runs("set/traces/one.json", short_run())
    _, server = label_with(tracedig, in_turn(ANSWER | change, ANSWER))
    assert complaint in server.requests[1].prompt
    assert read_lines(LABELS.read_text())[0]["first_failure_turn"] == 6


def test_a_run_with_no_valid_answer_gets_no_label_and_the_rest_go_on(tracedig):
    write_runs("set/traces/a.json", short_run(note="Baffling."))
    write_runs("set/traces/b.json", short_run(None))
    success = ANSWER | {"outcome": "success"}
    result, _ = label_with(tracedig, lambda request: "Sorry." if "Baffling" in request.prompt else success)
    assert (result.exit_code, "a.json: not labelled" in result.stderr) == (3, True)
    (line,) = read_lines(LABELS.read_text())
    assert (line["trace"], line["outcome"], line["labelled_by"]) == ("b.json", "success", "model")
    assert "first_failure_turn" not in line


def test_a_first_failure_in_a_child_thread(tracedig):
    script = Script().say("Handing over.").thread("scout").say("The rate is 7.").thread(None).say("It is 7.")
    write_runs("set/traces/one.json", script.trace(outcome="failure"))
    evidence = [
        {"turn": 1, "thread": "scout", "quote": "rate is 7", "claim": "", "anchor": False},
        {"turn": 3, "thread": None, "quote": "It is 7", "claim": "", "anchor": True},
    ]
    turns = {"first_failure_turn": 1, "first_visible_turn": 1, "also_defensible": [], "causal_chain": []}
    label_with(tracedig, lambda request: ANSWER | turns | {"thread": "scout", "evidence": evidence})
    (line,) = read_lines(LABELS.read_text())
    assert (line["first_failure_thread"], line["evidence_turns"], line["anchor_turns"]) == ("scout", [1], [1])
    assert validate_labels("set") == []


def long_run(steps):
    generator = random.Random(steps)
    script = Script().read("billing.py").shell("pytest", "total(0.5) gave 0", code=1).edit("report.py", "PLACES = 2")
    for step in range(steps):
        name = "".join(generator.choices("abcdefgh", k=8))
        script.read(f"{name}.py", f"{name} " * 60 + "end of file")
        if step == steps // 3:
            for _ in range(20):
                script.shell("make lint", "ok")
        if step == steps // 2:
            script.shell("make docs", "x " * 100 + "the builder is missing", code=2)
    return script.say("That is everything.").trace(outcome="failure")


@pytest.mark.parametrize(("steps", "context", "every_event"), [(150, 128_000, True), (3_000, 16_000, False)])
def test_a_long_run_gets_a_layered_packet_that_fits(tracedig, steps, context, every_event):
    trace = long_run(steps)
    write_runs("set/traces/long.json", trace)
    command = ("label", "set", "--model", "relay:relay", "--context-tokens", context)
    assert (tracedig(*command).exit_code, LABELS.exists()) == (4, False)
    (request,) = pending_requests(Path("relay"))
    write_answer(Path("relay"), request.id, ANSWER)
    assert tracedig(*command).exit_code == 0

    assert estimate_tokens(request.instructions + request.prompt) < context * 3 // 4
    packet = read_lines(LABELS.read_text())[0]["packet"]
    skeleton, windows = request.prompt.split("== SKELETON")[1].split("== WINDOWS")
    assert len(re.findall(r"^§ turn \d", skeleton, re.M)) == packet["skeleton_lines"]
    assert (packet["skeleton_lines"] == len(trace.events)) == every_event == ("skeleton_stride" not in packet)
    assert {w["reason"] for w in packet["windows"]} == {"head", "tail", "error", "repetition", "change", "middle"}
    recorded = {turn for w in packet["windows"] for turn in range(w["first_turn"], w["last_turn"] + 1)}
    assert recorded == set(map(int, re.findall(r"^§ turn (\d+)", windows, re.M)))
    assert "the builder is missing" in windows and "That is everything." in windows
    middles = [w["first_turn"] for w in packet["windows"] if w["reason"] == "middle"]
    assert min(middles) < trace.turns / 3 < max(middles)


def test_a_context_with_no_room_for_the_run_is_refused(tracedig):
    write_runs("set/traces/long.json", long_run(150))
    result = tracedig("label", "set", "--model", "relay:relay", "--context-tokens", 4_000)
    assert (result.exit_code, "raise --context-tokens" in result.stderr, Path("relay").exists()) == (3, True, False)


def test_the_library_labels_into_a_second_file():
    write_runs("set/traces/one.json", short_run())
    write_labels(LABELS, failed("one.json", 2))
    with ScriptedServer(lambda request: ANSWER) as server:
        result = label("set/second.jsonl", model="openai:scripted", base_url=server.url)
    assert [new.first_failure_turn for new in result.written] == [6]
    assert read_lines(LABELS.read_text()) == [failed("one.json", 2)]


def test_validation_names_each_line_and_cause(tracedig):
    for name in "abcdefg":
        write_runs(f"set/traces/{name}.json", short_run())
    Path("set/traces/cut.json").write_text('{"messages": [')
    expected = [
        (failed("a.json", 6), None),
        (failed("a", 4), "line 1 labels the same run"),
        (failed("b.json", 0), "Expected `int` >= 1 - at `first_failure_turn`"),
        (failed("b.json", 4, evidence_turns=[4, 11]), "turn 11 is past the run's last, turn 10"),
        (passed("c.json"), "the outcome is success, but the run is recorded as a failure"),
        (failed("d.json", 4, failure_type="oops"), "'oops' is not a failure type"),
        (failed("e.json", 4, labelled_by=None), "labelled_by is missing"),
        (failed("f.json", 4, first_failure_thread="x"), "the run has no thread 'x'"),
        (failed("g.json", None, anchor_turns=[4]), "first_failure_turn is missing"),
        (failed("z.json", 4), "'z.json' names no run"),
        (failed("cut.json", 4), "'cut.json' cannot be read"),
        ({"trace": "a.json"}, "missing required field `outcome`"),
        ([], "not a JSON object"),
    ]
    write_labels(LABELS, *(line for line, _ in expected))
    LABELS.write_text(LABELS.read_text() + '{"trace": ')
    result = tracedig("label", "set", "--validate")
    causes = [*(cause for _, cause in expected[1:]), "not valid JSON"]
    assert result.exit_code == 3
    for number, (line, cause) in enumerate(zip(result.stdout.splitlines(), causes, strict=True), 2):
        assert line.startswith(f"{LABELS}: line {number}: ") and cause in line


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("set",), "give --model"),
        (("set/traces", "--model", "relay:r"), "no traces/ folder"),
        (("nowhere", "--validate"), "no such folder"),
        (("set", "--validate"), "labels.jsonl: No such file"),
    ],
)
def test_wrong_usage(tracedig, arguments, message):
    write_runs("set/traces/one.json", short_run())
    result = tracedig("label", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
