import os
import re

import pytest

from tests.llm.asking import GOOD, question, serving
from tests.llm.scripted import in_turn
from tracedig.errors import AwaitingAnswers, BudgetExhausted, ModelAccessError, ModelError, StoreError
from tracedig.llm import LANGUAGE_GAPS, CellResult, Sandbox
from tracedig.llm.sandbox import MOST_OUTPUT_CHARS
from tracedig.settings import Settings


@pytest.fixture
def sandbox():
    turns = [{"turn": 1, "text": "héllo"}, {"turn": 2, "text": "Error"}]
    with Sandbox(Settings(repl_memory_mb=32), {"turns": turns}, {"twice": lambda n, by=2: n * by}) as box:
        yield box


def test_variables_and_functions_last_between_cells(sandbox):
    assert sandbox.run("def last(): return turns[-1]['turn']\nfound = twice(last(), by=3)") == CellResult("")
    assert sandbox.run("print('é'); found, twice(last())  # both") == CellResult("é\n(6, 4)\n")
    assert sandbox.run("next(t['turn'] for t in turns if 'Err' in t['text']), next(iter([]), 0)").output == "(2, 0)\n"


def test_an_error_is_text_and_keeps_what_came_before(sandbox):
    result = sandbox.run("kept = 1\nprint('before')\nturns[9]")
    assert result.output == "before\n"
    assert "line 3" in result.error
    assert "IndexError" in result.error
    assert "SyntaxError" in sandbox.run("def (").error
    assert "TypeError" in sandbox.run("twice()").error
    assert sandbox.run("kept").output == "1\n"


def test_the_models_code_raises_no_warning_here(sandbox, recwarn):
    assert sandbox.run("import re\nre.findall('\\d', 'a1')").output == "['1']\n"
    assert not recwarn.list


def test_the_listed_modules_are_there(sandbox):
    listed = re.sub(r"\(.*?\)", "", LANGUAGE_GAPS.partition("You can import ")[2].partition(".")[0])
    assert sandbox.run(f"import {listed.replace(' and ', ', ')}").error is None


@pytest.mark.parametrize(
    "code",
    [
        "open({path!r}).read()",
        "open({path!r}, 'w').write('changed')",
        "from pathlib import Path\nPath({path!r}).read_text()",
        "import os\nos.getenv('SANDBOX_TEST')",
        "import socket",
        "import urllib.request",
        "import subprocess",
    ],
)
def test_no_files_environment_or_network(sandbox, tmp_path, monkeypatch, code):
    monkeypatch.setenv("SANDBOX_TEST", "outside")
    (path := tmp_path / "note.txt").write_text("outside")
    result = sandbox.run(code.format(path=os.fspath(path)))
    assert result.error
    assert (result.output, path.read_text()) == ("", "outside")


@pytest.mark.parametrize(
    "loop", ["while True: print(n)", "while True:\n  try:\n    while True: pass\n  except BaseException: pass"]
)
def test_the_time_limit_undoes_the_cell(loop):
    with Sandbox(Settings(repl_seconds=0.4), {"n": 1}, {}) as sandbox:
        result = sandbox.run(f"n = 2\n{loop}")
        assert result.error.startswith("TimeoutError: the code ran for more than 0.4 s.")
        assert result.output == ""
        assert sandbox.run("n").output == "1\n"


@pytest.mark.parametrize("code", ["while True: turns.append('x' * 100_000 + str(len(turns)))", "'x' * 10**10"])
def test_the_memory_limit_undoes_the_cell(sandbox, code):
    assert sandbox.run(code).error.startswith("MemoryError: the code needed more than 32 MB.")
    assert sandbox.run("len(turns)").output == "2\n"


def test_data_larger_than_the_memory_limit_fails_the_stage():
    with pytest.raises(ModelError, match="1 MB"), Sandbox(Settings(repl_memory_mb=1), {"text": "x" * 9**7}, {}):
        pass


def test_the_recursion_limit(sandbox):
    assert "RecursionError" in sandbox.run("def down(n): return down(n + 1)\ndown(0)").error


def test_the_limit_on_host_calls_is_for_each_cell(sandbox, monkeypatch):
    monkeypatch.setattr("tracedig.llm.sandbox.MOST_HOST_CALLS", 20)
    assert "20" in sandbox.run("while True: twice(1)").error
    assert sandbox.run("twice(2)").output == "4\n"


def test_sleeping_takes_no_time(sandbox):
    assert sandbox.run("import time\ntime.sleep(86400)\n'awake'") == CellResult("'awake'\n")


def test_long_output_keeps_both_ends(sandbox):
    output = sandbox.run("for n in range(20_000): print(n)").output
    assert output.startswith("0\n1\n")
    assert output.endswith("19999\n")
    assert "characters left out" in output
    assert len(output) < MOST_OUTPUT_CHARS + 50


def test_a_replay_prints_the_same():
    code = "import random, datetime\nrandom.random(), datetime.datetime.now(), set('investigation'), hash('a'), next"
    results = []
    for _ in range(2):
        with Sandbox(Settings(), {}, {}) as sandbox:
            results.append(sandbox.run(code))
    assert results[0] == results[1]
    assert results[0].error is None


@pytest.mark.parametrize("stop", [AwaitingAnswers, BudgetExhausted, ModelAccessError, StoreError, KeyboardInterrupt])
@pytest.mark.parametrize("code", ["ask()", "while True:\n  try: ask()\n  except BaseException: pass"])
def test_a_stop_reaches_the_caller_even_if_the_cell_catches_it(stop, code):
    asked = []

    def ask():
        asked.append(1)
        raise stop("stop")

    with Sandbox(Settings(), {}, {"ask": ask}) as sandbox:
        with pytest.raises(stop):
            sandbox.run(code)
        assert asked == [1]
        assert sandbox.run("1 + 1").output == "2\n"


def test_a_cell_can_ask_a_model_and_open_a_sandbox_of_its_own():
    def child():
        with Sandbox(Settings(), {}, {"ask": lambda text: session.asker().ask(question(text)).turn}) as inner:
            return inner.run("ask('where?')").output

    with serving(in_turn(GOOD)) as (server, session), Sandbox(Settings(), {}, {"child": child}) as sandbox:
        assert sandbox.run("print(child().strip())") == CellResult("3\n")
    assert server.requests[0].prompt == "where?"
