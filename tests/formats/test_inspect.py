import json
import struct
import zipfile
import zlib
from pathlib import Path

import pytest
import zstandard

from tests.formats.recordings import exchanges, read, traces_at
from tracedig.limits import Limits
from tracedig.loading import Scan

HEADER = {"version": 2, "status": "success", "eval": {"task": "sums", "model": "lab/m"}, "plan": {}}
REPLY = {
    "id": "m2",
    "role": "assistant",
    "content": "",
    "tool_calls": [{"id": "c1", "function": "add", "arguments": {}}],
}
USAGE = {"input_tokens": 5, "input_tokens_cache_read": 20, "output_tokens": 2, "total_tokens": 27}


def model_event(reply, **fields):
    output = {"choices": [{"message": reply}], "usage": USAGE}
    return {"event": "model", "timestamp": "2027-01-01T00:00:00Z", "output": output, **fields}


def sample(number=1, **fields):
    return {
        "id": number,
        "epoch": 1,
        "target": "7",
        "messages": [
            {"role": "user", "content": "Add 3 and 4."},
            REPLY,
            {"role": "tool", "tool_call_id": "c1", "content": "attachment://k"},
        ],
        "events": [model_event(REPLY), {"event": "tool", "id": "c1", "function": "add", "result": "seven"}],
        "attachments": {"k": "seven"},
        "scores": {"match": {"value": "I"}},
        "model_usage": {"lab/m": USAGE, "lab/grader": USAGE},
        **fields,
    }


def log(**fields):
    return read({**HEADER, "samples": [sample(**fields)]})


def test_messages_and_events_are_not_added_together():
    trace = log()
    assert (exchanges(trace), trace.turns, trace.coverage.child_tool_calls) == ([("add", {}, "seven")], 3, 0)
    assert (trace.task_id, trace.trial, trace.outcome, trace.reference.answer) == ("sums/1", 1, "failure", "7")
    assert trace.usage.input_tokens == trace.events[1].usage.input_tokens == 25
    assert trace.events[1].time == 1798761600


@pytest.mark.parametrize(
    ("value", "outcome"),
    [
        ("C", "success"),
        ("P", "failure"),
        (True, "success"),
        (0.0, "failure"),
        (7, None),
        ("maybe", None),
        ({"style": 0, "correct": "C"}, "success"),
        ({"a": 1, "b": 0}, None),
    ],
)
def test_scores(value, outcome):
    assert log(scores={"judge": {"value": value}}).outcome == outcome


def test_errors_limits_and_provider_tools():
    searched = {"type": "tool_use", "id": "w", "name": "web_search", "arguments": '{"q": "sum"}', "result": "7"}
    timed_out = {"role": "tool", "tool_call_id": "c1", "content": "", "error": {"type": "timeout", "message": "Slow"}}
    trace = log(messages=[{**REPLY, "content": [searched]}, timed_out], limit={"type": "token"})
    assert exchanges(trace) == [("web_search", {"q": "sum"}, "7"), ("add", {}, "Slow")]
    assert (trace.coverage.failed_calls, trace.stopped_by) == (1, "limit")


def test_children_come_from_events_and_graders_do_not():
    inner = {**REPLY, "id": "m9", "tool_calls": [{"id": "c9", "function": "count", "arguments": {}}]}
    events = [
        {"event": "span_begin", "id": "a", "type": "tool", "name": "add"},
        {"event": "tool", "span_id": "a", "id": "c1", "function": "add", "result": "seven"},
        model_event(inner, span_id="a", input_refs=[[0, 1]]),
        {"event": "span_begin", "id": "b", "parent_id": "a", "type": "tool", "name": "count"},
        {"event": "tool", "span_id": "b", "id": "c9", "function": "count", "result": "7"},
        {"event": "span_begin", "id": "c", "type": "scorer"},
        model_event({"role": "assistant", "content": "GRADE: I"}, span_id="c"),
    ]
    trace = log(events=events, message_pool=[{"role": "user", "content": "Count on."}])
    assert [(event.thread, event.text) for event in trace.events[3:]] == [
        ("add#1", t) for t in ("Count on.", "{}", "7")
    ]
    assert (trace.coverage.tool_calls, trace.coverage.child_tool_calls, trace.coverage.records) == (1, 1, 10)


def test_a_sample_that_crashed_is_told_by_its_events():
    trace = log(messages=[], error={"message": "Sandbox died"})
    assert (exchanges(trace), trace.coverage.tool_calls, trace.stopped_by) == ([("add", {}, "seven")], 1, "error")


def archive(members, *, zstd=False):
    """`zipfile` cannot write Zstandard, so the members are stored packed and the index is then corrected."""
    with zipfile.ZipFile("log.eval", "w", zipfile.ZIP_STORED if zstd else zipfile.ZIP_DEFLATED) as file:
        for name, value in members.items():
            data = value if isinstance(value, bytes) else json.dumps(value).encode()
            file.writestr(name, zstandard.compress(data[:9]) + zstandard.compress(data[9:]) if zstd else data)
            if zstd:
                member = file.getinfo(name)
                member.compress_type, member.file_size, member.CRC = 93, len(data), zlib.crc32(data)
    return "log.eval"


MEMBERS = {"_journal/start.json": HEADER, **{f"samples/{n}_epoch_1.json": sample(n) for n in (10, 2)}}


@pytest.mark.parametrize("zstd", [False, True])
def test_an_unfinished_archive(zstd):
    traces = traces_at(archive(MEMBERS, zstd=zstd))
    assert [(trace.trace_id, trace.model, trace.turns) for trace in traces] == [
        ("log#2-epoch1", "lab/m", 3),
        ("log#10-epoch1", "lab/m", 3),
    ]


@pytest.mark.parametrize("zstd", [False, True])
@pytest.mark.parametrize(
    ("member", "limits", "cause", "kept"),
    [
        (b'{"id": 3, "mess', Limits(), "3_epoch_1.json is damaged", 2),
        (b"[" * 40 + b"]" * 40, Limits(max_depth=20), "--max-depth", 2),
        (b" " * 2**21, Limits(max_record_mb=1), "--max-record-mb", 2),
        (b" " * 2**21, Limits(max_decompressed_mb=1), "--max-decompressed-mb", 0),
    ],
    ids=["damaged", "deep", "large", "unpacks"],
)
def test_a_bad_member_is_named(member, limits, cause, kept, zstd):
    scan = Scan([archive({**MEMBERS, "samples/3_epoch_1.json": member}, zstd=zstd)], limits)
    assert len(list(scan)) == kept
    assert cause in str(scan.refused[0])


def test_a_member_is_not_unpacked_past_its_stated_size():
    data = Path(archive({"header.json": HEADER, "samples/1.json": b" " * 2**22}, zstd=True)).read_bytes()
    Path("log.eval").write_bytes(data.replace(struct.pack("<I", 2**22), struct.pack("<I", 10)))
    scan = Scan(["log.eval"])
    assert not list(scan)
    assert "wrong checksum" in str(scan.refused[0])


def test_other_zips_are_skipped():
    Path(archive({"notes.json": {}})).rename("notes.zip")
    scan = Scan(["."])
    assert (list(scan), len(scan.skipped), scan.refused) == ([], 1, [])
