import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import processes
from tests.llm.scripted import ScriptedServer
from tests.mcp_server.client import advice, connected, over_stdio, waiting
from tests.model.investigator import Investigator, answer, stage_of, stages

RUN = "runs/invoice-rounding.json"


def test_a_client_completes_a_model_investigation_over_stdio(examples, tmp_path, tracedig):
    with over_stdio(tmp_path) as caller:
        report, asked = caller.investigate(answer, path=RUN, method="staged")
    assert {"segment", "hypotheses", "entailment", "control", "judge"} <= set(stages(asked))
    assert "by relay, staged" in report

    same = tracedig("diagnose", RUN, "--model", "relay:.tracedig/relay", "--json")
    assert same.exit_code == 0
    row = json.loads(same.stdout)
    assert f"Failure from turn {row['first_failure_turn']}: wrong fix" in report
    assert json.dumps(row["evidence"][0]["quote"], ensure_ascii=False) in report


@pytest.mark.parametrize(("method", "stage"), [("full-context", "full-context"), ("recursive", "repl")])
def test_every_method_can_be_answered(examples, caller, method, stage):
    report, asked = caller.investigate(answer, path="runs", run="invoice-rounding", method=method)
    assert stages(asked)[0] == stage
    assert "Failure from turn" in report
    assert f"by relay, {method}" in report


def test_the_report_follows_the_answers(examples, caller):
    turn = re.search(r"^turn (\d+) agent", caller.read("search", path=RUN, pattern="pytest"), re.MULTILINE)[1]
    report, _ = caller.investigate(Investigator(suspect="pytest"), path=RUN, method="full-context")
    assert f"Failure from turn {turn}:" in report
    assert f"Failure from turn {turn}:" not in caller.read("diagnose", path=RUN)


def test_only_this_investigations_requests_are_listed(examples, caller):
    abandoned = waiting(caller.read("diagnose", path="runs/bike-rental-1.json", method="full-context"))
    own = waiting(caller.read("diagnose", path=RUN, method="full-context"))
    assert len(abandoned) == len(own) == 1
    assert own != abandoned


def test_a_rejected_answer_is_explained_and_a_failed_stage_can_be_resumed(examples, caller):
    call = {"path": RUN, "method": "full-context"}
    (first,) = waiting(caller.read("diagnose", **call))
    request_id = first
    for attempt in (1, 2):
        caller.reply("answer_request", request_id=request_id, answer={"reasoning": "Hm."})
        reply = caller.read("diagnose", **call)
        assert f"request {first} again" in reply
        assert f"attempt {attempt} was rejected" in reply
        assert "hypotheses" in reply
        (request_id,) = waiting(reply)
    caller.reply("answer_request", request_id=request_id, answer={"reasoning": "Hm."})
    assert f"answer request {request_id} again" in advice(caller.reply("diagnose", **call))

    as_text = json.dumps(answer(caller.request(request_id)))
    caller.reply("answer_request", request_id=request_id, answer=as_text)
    reply = caller.reply("diagnose", **call)
    assert "Failure from turn" in reply
    assert "The investigation is over" in advice(reply)


def test_only_the_question_that_was_never_answered_is_named(caller):
    messages = [{"role": "user", "content": "Read the notes."}]
    for name in ("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta"):
        call = {"id": name, "type": "function", "function": {"name": "read_file", "arguments": f'{{"path": "{name}"}}'}}
        messages += [
            {"role": "assistant", "content": f"Now {name}. " * 500, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": name, "content": f"{name} note\n" * 500},
        ]
    Path("run.json").write_text(json.dumps(messages))

    def careless(request):
        hopeless, repaired = "Now beta." in request["prompt"], "was rejected" in request["prompt"]
        return {} if stage_of(request) == "segment" and (hopeless or not repaired) else answer(request)

    _, asked = caller.investigate(careless, path="run.json", method="staged")
    assert stages(asked).count("segment") > 3
    reply = caller.reply("diagnose", path="run.json", method="staged")
    (request_id,) = re.findall(r"[0-9a-f]{20}", advice(reply))
    assert "Now beta." in caller.request(request_id)["prompt"]


@pytest.mark.parametrize("request_id", ["../../kept", "../requests/x", "0" * 20, "", "a\0b"])
def test_a_request_id_names_no_path(examples, caller, request_id):
    caller.reply("diagnose", path=RUN, method="full-context")
    kept = Path(".tracedig/kept.json")
    kept.write_text("{}")
    assert "there is no request" in caller.error("fetch_request", request_id=request_id)
    assert "there is no request" in caller.error("answer_request", request_id=request_id, answer={"a": 1})
    assert kept.read_text() == "{}"
    assert not list(Path(".tracedig/relay/answers").iterdir())


def test_a_configured_model_is_never_called(examples, monkeypatch, tracedig):
    with ScriptedServer(answer) as server:
        Path("tracedig.toml").write_text(
            f'model = "openai:scripted"\nbase_url = "{server.url}"\nmethod = "full-context"\ntoken_budget = 900000\n'
        )
        monkeypatch.setenv("TRACEDIG_SEGMENT_MODEL", "openai:small")
        with connected() as caller:
            assert "by rules" in caller.read("diagnose", path=RUN)
            assert "2 failed" in caller.read("triage", path="runs")
            assert "by relay" in caller.investigate(answer, path=RUN, method="staged")[0]
        assert not server.requests
        tracedig("diagnose", RUN)
        assert server.requests


def test_stdout_carries_only_the_protocol(examples):
    Path("runs/broken.json").write_text('{"messages": [')
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "diagnose", "arguments": {"path": "-"}}},
        {"id": 3, "method": "tools/call", "params": {"name": "triage", "arguments": {"path": "runs"}}},
    ]
    replies = []
    with processes.start("mcp", stdin=subprocess.PIPE) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            replies += [json.loads(server.stdout.readline())] if "id" in message else []
        rest, errors = server.communicate(timeout=120)
    assert [reply["id"] for reply in replies] == [1, 2, 3]
    assert replies[1]["result"]["isError"]
    assert "refused: runs/broken.json" in replies[2]["result"]["content"][0]["text"]
    assert (rest, errors, server.returncode) == ("", "", 0)


def test_without_the_sdk_the_extra_is_named(tracedig, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    result = tracedig("mcp")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "'mcp' extra" in result.stderr
