import os
import pickle
import sys

import fsspec
import pytest

from tests.loading.samples import chat, lines, mini_v1, scanned, tau_bench_run, write
from tracedig.errors import MissingExtra
from tracedig.loading import Reading, canonical, discover, fingerprint


def ids(*paths):
    return [trace.trace_id for trace in scanned(*paths)[0]]


def test_ids_are_the_path_below_the_common_folder():
    for folder in ("night/b", "night/a"):
        write(f"{folder}/conversation.jsonl", chat())
    assert ids("night") == ["a/conversation", "b/conversation"]
    assert ids("night/a/conversation.jsonl", "night/b") == ["a/conversation", "b/conversation"]
    assert ids("night/a/conversation.jsonl") == ["conversation"]


def test_ids_stay_unique_when_only_the_extension_differs():
    write("runs/a.json", chat())
    write("runs/a.jsonl", chat())
    assert ids("runs") == ["a", "a.jsonl"]


def test_repeated_trials_and_even_copies_stay_distinct():
    write("all.json", [tau_bench_run(7, 0), tau_bench_run(7, 1), tau_bench_run(7, 1), tau_bench_run(7, 1)])
    assert ids("all.json") == ["all#task7-trial0", "all#task7-trial1", "all#task7-trial1~2", "all#task7-trial1~3"]


def test_a_file_reached_twice_is_read_once_and_cycles_end():
    write("runs/a.json", chat())
    write("runs/.git/b.json", chat())
    os.symlink("..", "runs/up")
    os.symlink("a.json", "runs/link.json")
    os.mkfifo("runs/pipe.jsonl")
    traces, scan = scanned("runs", "runs/a.json")
    assert [trace.source for trace in traces] == ["runs/a.json"]
    assert [str(error) for error in scan.skipped] == ["runs/pipe.jsonl: a pipe, socket or device"]


def test_a_missing_path_is_refused_and_the_rest_is_read():
    traces, scan = scanned("absent.json", write("a.json", chat()))
    assert len(traces) == 1
    assert [str(error) for error in scan.refused] == ["absent.json: no such file or folder"]


@pytest.mark.parametrize("name", ["a b [1]/é*?.json", "-x/#1.json", os.fsdecode(b"\xff/run.json")])
def test_odd_names(name, tracedig):
    write(f"runs/{name}", chat())
    assert '"tool_calls":1' in tracedig("check", "runs", "--json").stdout


def test_inputs_can_be_sent_to_another_process():
    (found,) = discover([write("a.json", chat())])
    assert pickle.loads(pickle.dumps(found)) == found


def test_urls_are_walked_and_their_neighbours_found(tmp_path):
    write("runs/trajs/one.traj.json", mini_v1())
    write("runs/logs/shop__till-1/report.json", {"resolved": True})
    memory = fsspec.filesystem("memory")
    memory.put(str(tmp_path / "runs"), f"/{tmp_path.name}", recursive=True)
    for url in (f"memory://{tmp_path.name}", f"file://{tmp_path}/runs"):
        (trace,), scan = scanned(url)
        assert (trace.trace_id, trace.source) == ("trajs/one", f"{url}/trajs/one.traj.json")
        assert (trace.outcome, len(scan.skipped)) == ("success", 1)
    memory.rm(f"/{tmp_path.name}", recursive=True)


def test_a_url_without_the_extra_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(MissingExtra, match="cluster"):
        scanned("memory://runs")


def test_a_report_that_appears_later_changes_a_touched_fingerprint():
    (found,) = discover([write("night/run/trajs/one.traj.json", mini_v1())])
    reading = Reading(found)
    assert [trace.outcome for trace in reading] == [None]
    before = {path: fingerprint(path) for path in reading.touched}
    report = canonical(write("night/run/logs/shop__till-1/report.json", {"resolved": False}))
    assert fingerprint(report) != before[report]
    assert [trace.outcome for trace in Reading(found)] == ["failure"]


@pytest.mark.parametrize("parent", ["a.jsonl", "z.jsonl"])
def test_a_child_log_is_read_once_whatever_the_order(parent):
    def line(number, kind, content, **more):
        return {
            "type": kind,
            "uuid": f"u{number}",
            "sessionId": "s",
            "message": {"role": kind, "content": content},
        } | more

    call = {"type": "tool_use", "id": "t", "name": "Task", "input": {"prompt": "Look."}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": "Seen."}
    records = [line(1, "user", "Go."), line(2, "assistant", [call])]
    write(f"runs/{parent}", lines([*records, line(3, "user", [result], toolUseResult={"agentId": "k"})]))
    write("runs/agent-k.jsonl", lines([line(4, "user", "Look.", isSidechain=True, agentId="k")]))
    (trace,), scan = scanned("runs")
    assert (trace.source, scan.files_read) == (f"runs/{parent}", 2)
    assert any(event.thread for event in trace.events)
    assert ids("runs/agent-k.jsonl") == ["agent-k"]
