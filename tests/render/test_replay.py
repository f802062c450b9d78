import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.recordings import read, save
from tracedig.render.excerpt import excerpt
from tracedig.render.replay import replay


def shell(command, output, code=0, **fields):
    call = {"kind": "call", "tool": "bash", "arguments": {"command": command}}
    return [call | fields, {"kind": "result", "text": output, "exit_code": code} | fields]


def run(*events, **fields):
    return {"tracedig": 1, "events": [{"role": "user", "text": "Fix the build."}, *events], **fields}


LONG = "\n".join(f"row {number}" for number in range(100))
RUN = run(
    *shell("cat notes", LONG),
    *(shell("mkae", "mkae: command not found", 127) * 5),
    *shell("ls", "Makefile", thread="scout"),
    {"role": "agent", "text": "I give up."},
)


@pytest.fixture
def show(tracedig):
    return lambda *options, value=RUN: tracedig("show", save(value), *options)


def test_a_replay_folds_repeats_and_shortens_output(show):
    assert show().stdout.splitlines()[2:] == [
        "14 turns · 7 calls, 5 failed",
        "",
        " 1 user    Fix the build.",
        "",
        " 2 agent   → bash  cat notes",
        " 3 tool    ✓ row 0",
        "             row 1",
        "             row 2",
        "             row 3",
        "             … (100 lines in all)",
        "",
        " 4 agent   → bash  mkae",
        " 5 tool    ✗ [exit 127] mkae: command not found",
        "",
        "           ↻ turns 6-13 repeat turns 4-5, 4 more times",
        "",
        "  ┌ thread scout",
        "  │",
        "  │  1 agent   → bash  ls",
        "  │  2 tool    ✓ Makefile",
        "",
        "main thread",
        "",
        "14 agent   I give up.",
    ]


def turns_in(result):
    return [int(turn) for turn in re.findall(r"^[ │]*(\d+) (?:user|agent|tool) ", result.stdout, re.MULTILINE)]


@pytest.mark.parametrize(
    ("options", "turns"),
    [
        (["--turns", "3:4"], [2, 3, 4, 5]),
        (["--turns", "14:"], [14]),
        (["--turns", ":1"], [1]),
        (["--turns", "8"], [8, 9]),
        (["--turns", "90"], []),
        (["--thread", "scout"], [1, 2]),
        (["--errors"], [4, 5]),
        (["--errors", "--verbose"], list(range(4, 14))),
        (["--grep", "GIVE|^row 50$"], [2, 3, 14]),
    ],
)
def test_choosing_turns(show, options, turns):
    assert turns_in(show(*options)) == turns


def test_grep_and_verbose_reach_into_long_output(show):
    assert "row 50" not in show().stdout
    assert "row 50" in show("--grep", "row 50").stdout
    assert all(f"row {number}\n" in show("--verbose").stdout for number in range(100))


def test_parallel_calls_stand_beside_their_own_results():
    (first, one), (second, two) = shell("ls a", "in a", call_id="a"), shell("ls b", "in b", call_id="b")
    texts = [line.text for line in replay(read(run(first, second, two, one))) if line.text]
    assert texts[-4:] == ["→ bash  ls a", "✓ in a", "→ bash  ls b", "✓ in b"]


def test_loose_ends_are_shown(show):
    output = show(value=run(shell("", "stray")[1], shell("make", "")[0])).stdout
    assert "warning: " in output and "[result without a call] stray" in output and "(no result)" in output


@pytest.mark.parametrize("options", [["--turns", "9:2"], ["--turns", "x"], ["--grep", "("], ["--thread", "nobody"]])
def test_wrong_usage(show, options):
    result = show(*options)
    assert (result.exit_code, result.stdout) == (2, "")


def test_choosing_among_runs(tracedig):
    path = save([run(id="monday", task_id="t1"), run(id="tuesday", task_id="t2")], lines=True)
    for options in ([], ["--id", "friday"]):
        result = tracedig("show", path, *options)
        assert result.exit_code == 2 and "run#monday, run#tuesday" in result.stderr
    for name in ("run#tuesday", "tuesday", "t2"):
        assert tracedig("show", path, "--id", name).stdout.startswith("run#tuesday\n")


@pytest.mark.parametrize("options", [[], ["--verbose"], ["--grep", "x"]])
def test_control_characters_stay_text(show, options):
    noise = "x\x1b[2J\x9b\r\x07\u202e"
    call = {"kind": "call", "tool": noise, "arguments": {noise: noise}, "thread": noise, "speaker": noise}
    output = show(
        *options, value=run(call, *shell(noise, noise * 500), model=noise, ending=noise, task_id=noise)
    ).stdout
    assert "\\x1b[2J" in output
    assert output.replace("\n", "").isprintable()


@given(st.text("ab \n\t\x1b", max_size=400), st.integers(20, 60), st.booleans())
def test_an_excerpt_fits_and_a_whole_text_loses_nothing(text, width, keep_end):
    short, whole = excerpt(text, width, 4, keep_end=keep_end), excerpt(text, width)
    assert len(short) <= 5 and all(len(row) <= width for row in short + whole if not row.startswith("…"))
    assert "".join("".join(whole).split()) == "".join(text.replace("\x1b", "\\x1b").split())
