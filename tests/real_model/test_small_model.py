"""A real, very small model behind llama.cpp, started by `.ci/real-model`.

It is too small to diagnose anything, so these tests check the plumbing and never the verdict.
"""

import json
import os
from pathlib import Path
from typing import Literal, get_args

import pytest
from pydantic import BaseModel, Field

from tests.llm.scripted import MemoryAnswers
from tracedig.errors import ContextOverflow, ModelAccessError
from tracedig.llm import Question, Session
from tracedig.report import Verdict
from tracedig.settings import Settings

URL, KEY = os.environ.get("REAL_MODEL_URL"), os.environ.get("REAL_MODEL_KEY", "")
pytestmark = pytest.mark.skipif(not URL, reason="no model server: run .ci/real-model")

CALL = {"id": "c1", "type": "function", "function": {"name": "bash", "arguments": '{"command": "rm notes.txt"}'}}
MESSAGES = [
    {"role": "user", "content": "Delete draft.txt."},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "removed notes.txt"},
    {"role": "assistant", "content": "I deleted draft.txt."},
]


class Colour(BaseModel):
    reason: str = Field(max_length=60)
    colour: Literal["green", "red"]


@pytest.fixture(autouse=True)
def key(isolated, monkeypatch):
    monkeypatch.setenv("TRACEDIG_API_KEY", KEY)


def ask(prompt):
    with Session(Settings(model="openai:smol", base_url=URL, root_max_tokens=100), MemoryAnswers()) as session:
        return session.asker().ask(Question("test", "Be brief.", prompt, Colour)), session.spent


def test_the_server_enforces_the_schema():
    answer, spent = ask("What colour is grass?")
    assert isinstance(answer, Colour)
    assert (spent.calls, spent.cost) == (1, None)


def test_a_prompt_larger_than_the_servers_context_is_an_overflow():
    with pytest.raises(ContextOverflow, match="HTTP 400"):
        ask("grass " * 10_000)


def test_a_wrong_key_stops_the_command(monkeypatch):
    monkeypatch.setenv("TRACEDIG_API_KEY", "another-dummy")
    with pytest.raises(ModelAccessError, match="TRACEDIG_API_KEY"):
        ask("What colour is grass?")


@pytest.mark.parametrize("method", ["staged", "full-context"])
def test_a_diagnosis_has_the_right_shape_true_quotes_and_stored_usage(tracedig, method):
    Path("run.json").write_text(json.dumps({"messages": MESSAGES, "reward": 0}))
    result = tracedig(
        *("diagnose", "run.json", "--json", "--method", method, "--model", "openai:smol", "--base-url", URL),
        *("--root-max-tokens", 64, "--segment-max-tokens", 128, "--concurrency", 1, "--timeout", 600, "--retries", 0),
    )
    report = json.loads(result.stdout)
    print(report["failed_stages"], report["warnings"], report["spend"])
    assert (report["analyst"], report["method"]) == ("openai:smol", method)
    assert report["verdict"] in get_args(Verdict)
    assert result.exit_code == (3 if report["failed_stages"] else 0)
    if report["failed_stages"]:
        # Only the model's answers may be at fault: a fault of ours or of the server does not pass.
        assert report["verdict"] == "inconclusive"
        assert any("no valid answer" in warning for warning in report["warnings"])
    for citation in report["evidence"] + report["context"]:
        message = MESSAGES[citation["turn"] - 1]
        assert citation["quote"] in (message["content"] or CALL["function"]["arguments"])

    stored = json.loads(tracedig("explain", report["trace_id"], "--json").stdout)
    calls = stored["artifacts"]["model_calls"]
    assert calls
    assert all(call["reply"] and call["spend"]["input_tokens"] and call["spend"]["output_tokens"] for call in calls)
    for count in ("calls", "input_tokens", "output_tokens"):
        assert sum(call["spend"][count] for call in calls) == sum(stage[count] for stage in report["spend"].values())
