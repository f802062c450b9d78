import os
import queue
import random
import resource
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.llm.scripted import ScriptedServer
from tests.model.investigator import answer
from tests.processes import rows, run, start, write_many

KILLS, CONCURRENCY = 20, 2


def stored_answers():
    with closing(sqlite3.connect(".tracedig/store.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return database.execute("SELECT count(*) FROM answers").fetchone()[0]


def model_options(server):
    return ["--model", "openai:scripted", "--base-url", server.url, "--concurrency", CONCURRENCY, "--json"]


def test_kills_lose_no_finished_model_call(monkeypatch):
    runs, rng, asked = write_many(Path("runs"), 36), random.Random(1), {}

    def answer_and_tell(request):
        asked[request.headers["authorization"].split()[-1]].put(request)
        return answer(request)

    def requests_of_next_command():
        """Each command has its own key, so that a killed one's last request is never counted as its successor's."""
        key = f"dummy-{len(asked)}"
        monkeypatch.setenv("TRACEDIG_API_KEY", key)
        return asked.setdefault(key, queue.SimpleQueue())

    with ScriptedServer(answer_and_tell) as server:
        requests = requests_of_next_command()
        expected = run("diagnose", runs, *model_options(server), "--store", "undisturbed")
        needed, stored = requests.qsize(), 0
        for _ in range(KILLS):
            requests, allowed = requests_of_next_command(), rng.randint(CONCURRENCY + 2, 7)
            with start("diagnose", runs, *model_options(server), stdout=subprocess.DEVNULL) as command:
                try:
                    for _ in range(allowed):
                        requests.get(timeout=60)
                    time.sleep(rng.uniform(0, 0.02))
                finally:
                    command.kill()
            before, stored = stored, stored_answers()
            # Every request but those still in the air became a new stored answer, so none was a repeat.
            assert stored - before >= allowed + requests.qsize() - CONCURRENCY
        requests = requests_of_next_command()
        resumed = run("diagnose", runs, *model_options(server))
        assert requests.qsize() == needed - stored
    assert (resumed.returncode, resumed.stdout) == (0, expected.stdout)
    assert len(rows(resumed.stdout)) == 36


def test_kills_during_reading_and_writing_change_no_report():
    runs, rng = write_many(Path("runs"), 60), random.Random(2)
    started = time.monotonic()
    expected = run("diagnose", runs, "--json", "--store", "undisturbed").stdout
    duration = time.monotonic() - started
    for moment in sorted(rng.uniform(0.1, 0.9) * duration for _ in range(KILLS)):
        with start("diagnose", runs, "--json", stdout=subprocess.DEVNULL) as command:
            time.sleep(moment)
            command.kill()
    assert run("diagnose", runs, "--json").stdout == expected
    assert len(rows(expected)) == 60 and stored_answers() == 0


def interrupt(command):
    os.killpg(command.pid, signal.SIGINT)
    _, errors = command.communicate(timeout=60)
    assert command.returncode == 130
    assert errors.startswith("interrupted") and "Traceback" not in errors


def start_in_own_group(*args):
    return start(*args, start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_ends_cleanly(jobs):
    with start_in_own_group("diagnose", write_many(Path("runs"), 80), "--json", "--jobs", jobs) as command:
        command.stdout.readline()
        interrupt(command)


def test_ctrl_c_does_not_wait_for_the_model(examples):
    asked, released = threading.Event(), threading.Event()

    def never_answer(request):
        asked.set()
        released.wait()
        return {}

    with (
        ScriptedServer(never_answer) as server,
        start_in_own_group("diagnose", examples, *model_options(server)) as command,
    ):
        try:
            assert asked.wait(120)
            interrupt(command)
        finally:
            released.set()


def test_a_closed_pipe_ends_quietly():
    with start("diagnose", write_many(Path("runs"), 80), "--json") as command:
        command.stdout.readline()
        command.stdout.close()
        assert (command.stderr.read(), command.wait()) == ("", 141)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("output", [["--json"], [], ["--markdown", "/dev/full"]])
def test_a_full_disk_under_the_output_is_a_clear_error(examples, output):
    with open("/dev/full" if "--markdown" not in output else os.devnull, "w") as stdout:
        done = run("diagnose", examples, *output, stdout=stdout)
    where = "/dev/full: cannot be written" if "--markdown" in output else "output"
    assert (done.returncode, done.stderr) == (2, f"error: {where}: No space left on device\n")


def test_a_full_disk_under_the_store_is_a_clear_error_and_does_no_damage():
    runs = write_many(Path("runs"), 20)
    full = run(
        "diagnose", runs, "--json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
    )
    (line,) = full.stderr.splitlines()
    assert full.returncode == 2 and line.startswith("error: .tracedig/store.sqlite: ")
    assert len(rows(run("diagnose", runs, "--json").stdout)) == 20


def test_a_folder_that_cannot_be_written_is_a_clear_error(tracedig, examples):
    Path("locked").mkdir(mode=0o555)
    # Permission bits do not stop root, but nobody can create a folder in /proc.
    folder = "/proc" if os.geteuid() == 0 else "locked"
    result = tracedig("diagnose", examples, "--store", f"{folder}/store")
    assert result.exit_code == 2 and folder in result.stderr and "--store" in result.stderr


def test_two_commands_share_one_store():
    runs = write_many(Path("runs"), 30)
    commands = [start("diagnose", runs, "--json") for _ in range(2)]
    (first, _), (second, _) = (command.communicate(timeout=240) for command in commands)
    assert [command.returncode for command in commands] == [0, 0]
    assert first == second and len(rows(first)) == 30 and stored_answers() == 0
