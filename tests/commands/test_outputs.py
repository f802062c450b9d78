import json
import os
import pty
import re
from contextlib import suppress
from pathlib import Path

import pytest

import tracedig as library
from tests.llm.scripted import ScriptedServer
from tests.model.investigator import answer
from tests.processes import run, start
from tests.runs import Script

EXPORTS = [
    ["diagnose", "runs", "--markdown"],
    ["diagnose", "runs", "--html"],
    ["triage", "runs", "--csv"],
    ["patterns", "runs", "--csv"],
    ["patterns", "runs", "--out"],
    ["compare", "runs", "runs", "--csv"],
    ["explain", "runs/slug-accents.json", "--export"],
]
PASSWORD = "zq81vmw4krt7"


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
@pytest.mark.parametrize("command", ["diagnose", "explain", "show"])
def test_an_output_encoding_that_lacks_characters(examples, encoding, command):
    path = examples / "invoice-rounding.json"
    path.write_text(path.read_text().replace("display.py", "\\u8868\\u793a.py"))
    result = run(command, path, env=os.environ | {"PYTHONIOENCODING": encoding}, errors="replace")
    assert (result.returncode, result.stderr) == (0, "")
    assert "billing/" in result.stdout


def test_a_closed_stdout_is_a_clear_error(examples):
    result = run("diagnose", examples, preexec_fn=lambda: os.close(1))
    assert (result.returncode, result.stderr) == (2, "error: standard output is closed\n")


@pytest.mark.parametrize("command", EXPORTS)
def test_an_impossible_target_is_refused_before_any_work(tracedig, examples, command):
    result = tracedig(*command, examples / "slug-accents.json/out")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "slug-accents.json is not a folder" in result.stderr
    assert not Path(".tracedig").exists()


@pytest.mark.parametrize("command", EXPORTS)
def test_missing_folders_are_made(tracedig, examples, command):
    assert tracedig(*command, "new/deeper/out").exit_code == 0
    assert Path("new/deeper/out").stat().st_size


@pytest.mark.parametrize("command", EXPORTS)
def test_a_trace_is_never_overwritten(tracedig, examples, command):
    path = examples / "bike-rental-1.json"
    before = path.read_bytes()
    assert tracedig(*command, path).exit_code == 2
    assert path.read_bytes() == before


@pytest.mark.parametrize("command", EXPORTS)
def test_the_outcomes_are_never_overwritten(tracedig, examples, command):
    Path("results.csv").write_text("slug-accents,pass\n")
    assert tracedig(*command, "results.csv", "--outcomes", "./results.csv").exit_code == 2
    assert Path("results.csv").read_text() == "slug-accents,pass\n"


def test_an_experiment_of_the_rules_can_be_exported_either_way(tracedig, examples):
    for choice in ("--redact", "--no-redact"):
        assert tracedig("diagnose", examples, "--experiment", "monday", "--markdown", "-", choice).exit_code == 0


@pytest.mark.parametrize("command", EXPORTS[1:])
def test_a_dash_is_no_file_name(tracedig, examples, command):
    assert tracedig(*command, "-").exit_code == 2
    assert not Path("-").exists()


def test_a_narrow_terminal_keeps_the_causes_readable(tracedig, examples):
    assert "different" in tracedig("diagnose", examples, env={"COLUMNS": "44"}).stdout.partition("Verdicts")[2]


@pytest.mark.parametrize("path", ["runs", "runs/bike-rental-1.json"])
def test_the_progress_bar_leaves_nothing_on_a_terminal(examples, path):
    ours, theirs = pty.openpty()
    process = start("diagnose", path, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    sent = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while block := terminal.read(65536):
            sent += block
    # The bar is erased where it stands, or from the line below.
    screen = re.sub(r"[^\n]*(\n[^\n]*\x1b\[1A)?\x1b\[2K", "", sent.decode())
    assert process.wait() == 0 and b"Investigating" in sent
    assert "wrong tool arguments" in screen and not re.search("Reading|Investigating", screen)


def test_a_root_in_a_child_thread_is_not_shown_as_a_turn_of_the_main_one(tracedig, examples):
    script = Script().call("Task", {"prompt": "Look."}, "Done.", kind="delegate").thread("scout").user("Look.")
    for _ in range(9):
        script.shell("cat biling.py", "cat: biling.py: No such file or directory", code=1)
    (examples / "team.json").write_text(library.to_json(script.thread(None).say("Fixed.").trace(outcome="failure")))
    table = tracedig("diagnose", examples, "--markdown", "report.md").stdout
    assert "child/4" in table and "At turn 2 of scout: " in table
    assert re.search(r"First visible at turn \d+ of scout", Path("report.md").read_text())


@pytest.fixture
def secretive(examples):
    path = examples / "invoice-rounding.json"
    path.write_text(path.read_text().replace("Invoice totals", f"DB_PASSWORD={PASSWORD} Invoice totals", 1))
    return path


@pytest.fixture
def indiscreet_model():
    """It names the secret in every sentence, without the words that give it away."""

    def script(request):
        return json.dumps(answer(request)).replace("assumption", "[REDACTED-1]")

    with ScriptedServer(script) as server:
        yield ["--model", "openai:scripted", "--base-url", server.url, "--method", "full-context"]


@pytest.mark.parametrize(
    "command",
    [
        ["explain", "--graph", "dot"],
        ["explain", "--graph", "mermaid"],
        ["diagnose", "--markdown", "-"],
        ["triage", "--csv", "out.csv"],
    ],
)
def test_exports_hide_a_secret_behind_the_placeholder_that_the_model_saw(
    tracedig, secretive, indiscreet_model, command
):
    assert PASSWORD in tracedig("diagnose", secretive, *indiscreet_model, "--json").stdout
    result = tracedig(*command, secretive, *indiscreet_model)
    text = Path("out.csv").read_text() if "--csv" in command else result.stdout
    assert PASSWORD not in text and "REDACTED-1" in text
