"""A fault in a file costs no more than the record that has it."""

import gzip
import json
import subprocess
import sys
from datetime import UTC, datetime

import pyarrow
import pyarrow.parquet
import pytest
import zstandard

from tests.loading.samples import chat, lines, read_one, scanned, write
from tracedig.limits import MB, Limits
from tracedig.store.packing import pack, unpack

A, B, C, D = map(json.dumps, chat())


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}{C}\n{D}\n",
        f"{A}\n{B},\n{C}\n{D},",
        f"{A}\n{B}\n\0\0\0{C}\n{D}\n",
        f"{A}\n{B}\n\x1e{C}\n{D}\n",
        f'[{A[:-1]}, "seed": {"9" * 5000}}}, {B}, {C}, {D}]',
    ],
    ids=["joined", "commas", "zero bytes", "record separator", "huge number"],
)
def test_whole_records_are_read_however_they_are_set_apart(text):
    trace = read_one(text)
    assert (trace.events, trace.coverage.warnings) == (read_one(chat()).events, [])


def test_a_comma_inside_the_last_line_is_not_called_a_cut():
    (warning,) = read_one(f"{A}\n{B}\n{C}\n{D[:-1]},}}").coverage.warnings
    assert "line 4 is not valid JSON" in warning


def test_a_list_that_opens_with_null_is_still_json():
    trace = read_one([None, *chat()])
    assert (trace.coverage.tool_calls, trace.coverage.records_not_understood) == (1, 1)


def test_a_damaged_document_does_not_cost_those_after_it():
    first, second, third = (json.dumps({"messages": chat(task)}, indent=1) for task in "abc")
    traces, _ = scanned(write("all.json", f"{first}\n{second[:90]}\n{third}\n"))
    assert [trace.task for trace in traces] == ["a", "c"]
    assert "is not valid JSON" in traces[-1].coverage.warnings[0]


@pytest.mark.parametrize("arguments", ['{"n": 1e999}', r'{"n": "\ud800"}'])
def test_documents_in_a_row_hold_only_what_the_store_can(arguments):
    messages = chat()
    messages[1]["tool_calls"][0]["function"]["arguments"] = "ARGUMENTS"
    trace = read_one(" ".join(map(json.dumps, messages)).replace('"ARGUMENTS"', arguments))
    assert trace.events[1].arguments["n"] in (None, "\ufffd")
    assert unpack(pack(trace)[1]) == trace


def test_a_lost_run_is_reported_and_does_not_change_the_last_runs_verdict(tracedig):
    run = lines([{"messages": chat(), "reward": 1}])
    path = write("all.jsonl", run + run[:50] + "\n" + run)
    first, last = map(json.loads, tracedig("diagnose", path, "--json").stdout.splitlines())
    assert (first["verdict"], last["verdict"]) == ("no_failure", "no_failure")
    assert "line 2 is not valid JSON" in last["warnings"][0]
    assert "88.8%" in tracedig("check", path).stdout


def test_runs_under_a_key_are_read_but_steps_are_not_taken_for_runs():
    runs = [{"messages": chat(task)} for task in "ab"]
    assert [trace.task for trace in scanned(write("a.json", {"suite": "x", "results": runs}))[0]] == ["a", "b"]
    traces, scan = scanned(write("b.json", {"steps": runs}))
    assert (traces, len(scan.refused)) == ([], 1)


def test_parquet_times_maps_and_filler_become_plain_json():
    moment = datetime(2026, 2, 3, 9, tzinfo=UTC)
    calls = [
        {"function": {"name": "tide", "arguments": arguments}} for arguments in ({"day": moment}, {"port": b"Ayr"})
    ]
    rows = [{"messages": [{"role": "assistant", "timestamp": moment, "tool_calls": calls}]}]
    table = pyarrow.Table.from_pylist(rows)
    facts = pyarrow.array([[("task_id", "t1")]], pyarrow.map_(pyarrow.string(), pyarrow.string()))
    pyarrow.parquet.write_table(table.append_column("metadata", facts), "rows.parquet")
    (trace,), _ = scanned("rows.parquet")
    assert [event.arguments for event in trace.events] == [{"day": "2026-02-03 09:00:00+00:00"}, {"port": "Ayr"}]
    assert (trace.task_id, trace.events[0].time) == ("t1", moment.timestamp())


def test_parquet_times_in_nanoseconds():
    times = pyarrow.array([1_770_109_200_000_000_001] * 2, pyarrow.timestamp("ns"))
    table = pyarrow.table({"role": ["user", "assistant"], "content": ["Hi.", "Hello."], "timestamp": times})
    pyarrow.parquet.write_table(table, "rows.parquet")
    (trace,), _ = scanned("rows.parquet")
    assert [event.time for event in trace.events] == [1_770_109_200] * 2


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
def test_a_file_that_unpacks_past_the_limit_is_refused_before_any_run_is_decoded(compress):
    run = lines([{"messages": chat()}]).encode()
    path = write("all.jsonl", compress(run * (2 * MB // len(run))))
    traces, scan = scanned(path, limits=Limits(max_decompressed_mb=1))
    assert traces == []
    assert "--max-decompressed-mb" in scan.refused[0].cause


def test_the_commands_own_output_is_not_an_input():
    write("run.json", chat())
    with open("out.jsonl", "wb") as out:
        command = [sys.executable, "-m", "tracedig", "check", ".", "--json"]
        done = subprocess.run(command, stdout=out, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 0
    assert "2 seen, 1 read, 1 skipped" in done.stderr


def test_an_outcome_with_a_line_break_is_named_on_one_line(tracedig):
    result = tracedig("check", write("a.json", chat()), "--outcomes", write("o.csv", 'trace,outcome\na,"so\nso"\n'))
    assert r"'so\nso' is not an outcome" in result.stderr
