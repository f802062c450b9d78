import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.llm.asking import GOOD, Pick, question
from tests.llm.scripted import MemoryAnswers
from tracedig.errors import AwaitingAnswers, ModelAccessError, ModelError, UsageError
from tracedig.llm import Session
from tracedig.llm.relay import pending_requests, write_answer
from tracedig.settings import Settings

BOX = Path("box")


def command(questions, answers=None, folder=BOX, **settings):
    """One run of a command: the session, and the answers unless it has to wait."""
    with Session(Settings(model=f"relay:{folder}", **settings), MemoryAnswers() if answers is None else answers) as run:
        try:
            return run, run.asker().ask_all(questions)
        except AwaitingAnswers:
            return run, None


def answer_all(answer):
    for request in pending_requests(BOX):
        write_answer(BOX, request.id, answer)


def test_every_request_is_written_in_one_round():
    asked = [question(f"part {number}") for number in range(12)]
    session, picks = command(asked, concurrency=2)
    assert picks is None
    assert session.waiting == {path.stem for path in (BOX / "requests").iterdir()}
    assert session.waiting_message().startswith("12 requests wait in box/requests")
    content = json.loads(next((BOX / "requests").iterdir()).read_text())
    assert list(content) == ["id", "stage", "instructions", "prompt", "schema"]
    assert content["schema"] == Pick.model_json_schema()

    answer_all(GOOD)
    session, picks = command(asked)
    assert (picks, session.waiting, pending_requests(BOX)) == ([Pick(turn=3)] * 12, set(), [])
    assert (session.name, session.spent.calls, session.spent.cost) == ("relay", 12, None)
    assert session.spent.input_tokens == sum(each.tokens for each in asked)


def test_a_request_is_the_same_in_another_process_and_folder_and_loads_no_client():
    code = (
        "import sys; from tests.llm.test_relay import command, question;"
        "command([question()], folder='other'); print('pydantic_ai' in sys.modules)"
    )
    root = str(Path(__file__).parents[2])
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys; sys.path.insert(0, {root!r}); {code}"])
    command([question()])
    here, there = ({path.name: path.read_bytes() for path in Path(f, "requests").iterdir()} for f in ("box", "other"))
    assert len(here) == 1
    assert here == there
    assert loaded.strip() == b"False"


@pytest.mark.parametrize(
    "data",
    [
        b'\xef\xbb\xbf{"turn": 3}',
        b'```json\n{"turn": 3}\n```\n',
        b'Given {this}, my answer:\n```json\n{\n"turn": 3}\n```',
        b'<think>{"turn": 1}?</think>{"turn": 3}',
        '{"turn": 3}'.encode("utf-16"),
    ],
)
def test_an_answer_may_come_wrapped(data):
    (request_id,) = command([question()])[0].waiting
    (BOX / "answers" / f"{request_id}.json").write_bytes(data)
    assert command([question()])[1] == [Pick(turn=3)]


def test_an_empty_file_is_not_yet_an_answer():
    waiting = command([question()])[0].waiting
    answer_all("")
    assert command([question()])[0].waiting == waiting == {request.id for request in pending_requests(BOX)}


def test_an_invalid_answer_makes_a_new_request_twice_and_then_fails():
    command([question()])
    for _ in range(2):
        answer_all({"turn": "early"})
        assert command([question()])[1] is None
        (repair,) = pending_requests(BOX)
        assert "turn: Input should be a valid integer" in repair.prompt
        assert '{"turn": "early"}' in repair.prompt
    answer_all({"turn": "early"})
    for _ in range(2):
        assert isinstance(command([question()])[1][0], ModelError)
    assert pending_requests(BOX) == []


def test_an_answer_can_be_corrected_in_place_and_outlives_the_folder():
    answers = MemoryAnswers()
    (request_id,) = command([question()], answers)[0].waiting
    for turn in (5, 3):
        write_answer(BOX, request_id, {"turn": turn})
        assert command([question()], answers)[1] == [Pick(turn=turn)]
    shutil.rmtree(BOX)
    session, picks = command([question()], answers)
    assert (picks, session.spent.calls) == ([Pick(turn=3)], 0)
    assert command([question()], answers, folder="another")[1] is None


def test_a_token_budget_limits_the_requests_of_a_round():
    asked = [question(str(number)) for number in range(5)]
    for expected in (2, 2, 1, 0):
        session, picks = command(asked, root_max_tokens=1000, token_budget=2500)
        assert len(session.waiting) == expected
        answer_all(GOOD)
    assert len(picks) == 5


@pytest.mark.parametrize("request_id", ["0" * 20, "../note", ""])
def test_only_a_request_that_exists_can_be_answered(request_id):
    command([question()])
    with pytest.raises(UsageError, match="no request"):
        write_answer(BOX, request_id, GOOD)


def test_a_folder_that_cannot_be_written_stops_the_command():
    BOX.write_text("a file")
    with pytest.raises(ModelAccessError, match="box: cannot write"):
        command([question()])
