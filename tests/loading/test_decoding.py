import gzip
import io
import json
import sys
import zipfile

import msgspec
import pyarrow
import pyarrow.parquet
import pytest
import zstandard

from tests.loading.samples import chat, lines, read_one, scanned, swe_row, tau_bench_run, write
from tracedig.limits import MB, Limits
from tracedig.loading import Reading, discover

SPELLINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be without a mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf and blank lines": lambda text: ("\r\n" + text.replace("\n", "\r\n \r\n")).encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip of utf-16": lambda text: gzip.compress(text.encode("utf-16")),
    "zstandard in two frames": lambda text: b"".join(zstandard.compress(p.encode()) for p in (text[:30], text[30:])),
}
LAYOUTS = {
    "lines": lines(chat()),
    "document": json.dumps(chat(), ensure_ascii=False),
    "indented": json.dumps({"messages": chat()}, indent=2, ensure_ascii=False),
    "an item a line": "[\n" + ",\n".join(lines(chat()).splitlines()) + "\n]",
    "indented records": "\n".join(json.dumps(message, indent=2) for message in chat()),
}


def refusal(path, **limits):
    _, scan = scanned(path, limits=Limits(**limits))
    (error,) = scan.refused
    assert "\n" not in str(error)
    return str(error)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_way_of_saving_gives_the_clean_result(spelling, layout):
    saved = read_one(SPELLINGS[spelling](LAYOUTS[layout]), "run.txt")
    assert saved.events == read_one(chat()).events
    assert saved.coverage.warnings == []


def test_a_cut_off_last_line_costs_only_that_line(cases):
    (trace,), _ = scanned(cases / "cut-off-last-line.jsonl")
    coverage = trace.coverage
    assert (coverage.records, coverage.records_read, coverage.records_not_understood) == (4, 3, 1)
    assert "line 4 is cut off" in coverage.warnings[0]


def test_the_first_record_survives_a_byte_order_mark(cases):
    (trace,), _ = scanned(cases / "bom-crlf-blank-lines.jsonl")
    text = (cases / "bom-crlf-blank-lines.jsonl").read_text("utf-8-sig")
    clean = read_one([json.loads(line) for line in text.split("\n") if line.strip()], "clean.jsonl")
    assert (trace.events, trace.coverage) == (clean.events, clean.coverage)


def test_a_line_separator_stays_inside_its_record(cases):
    (trace,), _ = scanned(cases / "line-separator-in-text.jsonl")
    assert any("\u2028" in event.text for event in trace.events)
    assert trace.coverage.warnings == []


def test_lone_surrogates_and_nan_can_be_diagnosed_stored_and_printed(cases, tracedig):
    (trace,), _ = scanned(cases / "lone-surrogate-and-nan.json")
    assert (trace.coverage.tool_calls, trace.coverage.tool_results) == (1, 1)
    assert "\ufffd" in msgspec.json.encode(trace).decode()
    assert tracedig("diagnose", cases / "lone-surrogate-and-nan.json").exit_code == 0


def test_a_surrogate_inside_nested_arguments_is_replaced():
    messages = chat()
    messages[1]["tool_calls"][0]["function"]["arguments"] = r'{"command": "echo \ud83d \\ud83d \ud83d\ude00"}'
    ((call, _),) = read_one(messages).calls()
    assert call.command == "echo \ufffd \\ud83d 😀"


def test_a_bad_first_line_costs_only_that_line():
    trace = read_one("starting the agent...\n" + lines(chat()), "out.log")
    assert (trace.turns, trace.coverage.records_not_understood) == (4, 1)
    assert "line 1" in trace.coverage.warnings[0]


def test_bad_lines_among_many_runs_are_named():
    good = lines([tau_bench_run(1)])
    traces, scan = scanned(write("all.jsonl", good + '{"task_id": 2, "tr\n[5]\n' + lines([tau_bench_run(3)])))
    assert ([trace.task_id for trace in traces], scan.refused) == (["1", "3"], [])
    (warning,) = traces[-1].coverage.warnings
    assert "line 2 is not valid JSON" in warning and "line 3 is not a run" in warning


def test_many_runs_are_streamed():
    path = write("all.jsonl", lines([tau_bench_run(n) for n in range(200)]))
    runs = iter(Reading(next(discover([path]))))
    next(runs)
    with open(path, "a") as file:
        file.write(lines([tau_bench_run("late")]))
    assert list(runs)[-1].task_id == "late"


def test_standard_input(tracedig):
    row = json.loads(tracedig("check", "-", "--json", input=gzip.compress(lines(chat()).encode())).stdout)
    assert (row["source"], row["trace_id"], row["tool_calls"]) == ("-", "stdin", 1)


def test_parquet_rows(monkeypatch):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([swe_row("a__b-1"), swe_row("a__b-2")]), "rows.parquet")
    traces, _ = scanned("rows.parquet")
    assert [trace.trace_id for trace in traces] == ["rows#a__b-1", "rows#a__b-2"]
    assert traces[0].events == read_one(swe_row()).events
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert "'parquet' extra" in refusal("rows.parquet")


def a_zip():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("notes.txt", "hello")
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", b"", "empty"),
        ("a.jsonl", b" \n\n", "empty"),
        ("a.traj", b"\x89PNG\0\0\x01", "binary"),
        ("a.json", json.dumps(chat())[:-30], "cut off"),
        ("a.json", json.dumps(chat(), indent=1)[:-3], "cut off"),
        ("a.json", '{\n\n"messages": [,]\n}', "line 3"),
        ("a.json", '{\n"messages": [],\n}', "comma before"),
        ("a.json", "<html>502</html>", "neither JSON"),
        ("a.json", {"steps": [{"who": "me"}]}, "not in a format"),
        ("a.jsonl", [{"actor": "me", "said": "hi"}] * 2, "not in a format"),
        ("a.json", [], "no records"),
        ("a.json.gz", gzip.compress(lines(chat()).encode())[:-20], "gzip data is cut off"),
        ("a.jsonl.zst", zstandard.compress(lines(chat()).encode())[:-20], "Zstandard data is cut off"),
        ("a.parquet", b"PAR1 and no more", "damaged Parquet"),
    ],
)
def test_what_may_have_been_a_trace_is_refused_even_in_a_folder(name, content, cause):
    write(f"runs/{name}", content)
    assert refusal("runs").startswith(f"runs/{name}: ")
    assert cause in refusal("runs")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".lock", b""),
        ("notes.md", "# Last night\n\nIt went badly.\n"),
        ("run.log", "[INFO] started\n[INFO] stopped\n"),
        ("outcomes.csv", "trace,outcome\na,pass\n"),
        ("plot.png", b"\x89PNG\0\0\x01"),
        ("._a.json", b"\0\x05\x16\x07\0\x02"),
        ("backup.zip", a_zip()),
        ("config.json", {"temperature": 0, "steps": 40}),
        ("report.json", {"resolved_ids": ["a"], "unresolved_ids": []}),
        ("labels.jsonl", [{"trace": "a.json", "outcome": "failure", "turns": [1, 2]}] * 2),
        ("preds.jsonl", [{"instance_id": "a__b-1", "model_patch": ""}] * 2),
    ],
)
def test_other_files_are_skipped_in_a_folder_and_refused_by_name(name, content):
    path = write(f"runs/{name}", content)
    _, scan = scanned("runs")
    assert ([error.source for error in scan.skipped], scan.refused) == ([path], [])
    assert refusal(path).startswith(path)


@pytest.mark.parametrize(
    ("content", "limit", "refused_at", "read_at"),
    [
        (lambda: lines(chat("x" * MB)), "max_file_mb", 1, 2),
        (lambda: lines(chat("x" * MB)), "max_record_mb", 1, 2),
        (lambda: gzip.compress(lines(chat("x" * MB)).encode()), "max_decompressed_mb", 1, 2),
        (lambda: zstandard.compress(lines(chat("x" * MB)).encode()), "max_decompressed_mb", 1, 2),
        (lambda: json.dumps({"messages": chat(), "x": json.loads("[" * 20 + "]" * 20)}), "max_depth", 20, 21),
    ],
)
def test_each_limit_names_its_flag(content, limit, refused_at, read_at):
    path = write("a.json", content())
    assert f"--{limit.replace('_', '-')}" in refusal(path, **{limit: refused_at})
    assert len(scanned(path, limits=Limits(**{limit: read_at}))[0]) == 1


def test_nesting_beyond_the_decoder_is_refused():
    assert "--max-depth" in refusal(write("a.json", "[" * 100_000 + "]" * 100_000))
