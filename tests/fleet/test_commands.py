import csv
import json
from itertools import combinations
from pathlib import Path

import pytest

from tracedig.render.spreadsheet import csv_rows

MISTYPED = [
    ("cat biling.py", "cat: biling.py: No such file or directory\nExit code: 1"),
    ("cat billing.py", "Exit code: 0"),
]


def write_run(path, calls=MISTYPED, **facts):
    messages = [{"role": "user", "content": "Fix the rounding of totals."}]
    for number, (command, output) in enumerate(calls):
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        messages.append({"role": "assistant", "tool_calls": [{"id": f"c{number}", "function": function}]})
        messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": output})
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps({"messages": [*messages, {"role": "assistant", "content": "Done."}], **facts}))


def write_evaluation(folder, rewards):
    for task, reward in enumerate(rewards):
        write_run(f"{folder}/task{task}.json", reward=reward)


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_patterns_writes_a_catalog_a_playbook_and_csv(tracedig):
    write_run("runs/a.json", reward=1, model="old")
    write_run("runs/b.json", MISTYPED[:1] * 3, reward=0, model="new")
    result = tracedig("patterns", "runs", "--json", "--out", "book", "--csv", "found.csv", "--by", "model")
    assert [(row["pattern"], row["turns"]) for row in rows(result)] == [("retry", [2, 4]), ("loop", [2, 4, 6])]
    assert [json.loads(line) for line in Path("book/catalog.jsonl").read_text().splitlines()] == rows(result)
    assert [row["turns"] for row in read_csv("found.csv")] == ["2 | 4", "2 | 4 | 6"]
    playbook = Path("book/playbook.md").read_text()
    assert playbook.startswith("# Playbook\n\n## Coverage\n\n2 runs (1 passed, 1 failed")
    assert "| retry | 1 | 100% (1/1) | 0 | 100% (1/1) | 0% (0/1) |" in playbook
    assert "| retry | new | 0% (0/1) |" in playbook and "| old | 100% (1/1) |" in playbook
    assert "| repeated the call | 2 | 0% (0/2) |" in playbook and "| changed the input | 1 | 100% (1/1) |" in playbook
    assert "Warning" not in playbook


def test_a_pattern_absent_from_a_whole_format_is_a_warning(tracedig, cases):
    write_run("a.json")
    result = tracedig("patterns", "a.json", cases / "same-run", "--out", "book", "--by", "week")
    assert "Absent from openai_chat (runs: 1, calls: 2) but found in other formats: verify." in result.stderr
    assert "**Warning.**" in Path("book/playbook.md").read_text()
    assert "2026-W10" in result.stdout


def test_exports_hold_no_secret_and_no_live_markup(tracedig):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    command = f"fetch '<img src=x>' {'-v ' * 15}{secret}"
    write_run("a.json", [(command + " 1", "Error: [x](http://e) \x1b[2J\nExit code: 1"), (command, "Exit code: 0")])
    result = tracedig("patterns", "a.json", "--out", "book", "--csv", "found.csv")
    playbook = Path("book/playbook.md").read_text()
    for text in (playbook, Path("book/catalog.jsonl").read_text(), Path("found.csv").read_text()):
        assert "REDACTED" in text and secret[:14] not in text
    assert r"\<img src=x\>" in playbook and "\x1b" not in playbook + result.stdout


def test_a_mistyped_path_leaves_an_earlier_playbook_alone(tracedig):
    write_run("a.json")
    tracedig("patterns", "a.json", "--out", "book")
    assert tracedig("patterns", "b.json", "--out", "book").exit_code == 2
    assert "retry" in Path("book/catalog.jsonl").read_text()


@pytest.mark.parametrize("text", ["=1+1", " +1", "-2", "@SUM(A1)", "\t=1", "\n=1"])
def test_a_formula_stays_text_and_a_number_stays_a_number(text):
    with csv_rows("out.csv", ["text", "list", "number"]) as write:
        write({"text": text, "list": [text, "x"], "number": -2})
    assert read_csv("out.csv") == [{"text": f"'{text}", "list": f"'{text} | x", "number": "-2"}]


def test_triage_accounts_for_every_failed_run(tracedig):
    for number, reward in enumerate([0, 0, 0, 1]):
        write_run(f"runs/={number}.json", reward=reward)
    causes = rows(tracedig("triage", "runs", "--json", "--csv", "causes.csv"))
    assert [(cause["failed_runs"], cause["failures"], cause["successes"]) for cause in causes] == [(3, 3, 1)]
    assert [example["trace_id"] for example in causes[0]["examples"]] == ["=0", "=1", "=2"]
    assert read_csv("causes.csv")[0]["examples"].startswith("'=0")
    assert tracedig("triage", "runs").stdout.startswith("4 runs: 3 failed, 1 passed.")


def test_the_gate_trips_on_a_regression_alone(tracedig):
    write_evaluation("good", [1] * 8)
    write_evaluation("bad", [0] * 7 + [1])
    regression = tracedig("compare", "good", "bad", "--fail-on", "regression", "--csv", "change.csv")
    assert (regression.exit_code, regression.stdout.split(":")[0]) == (1, "Regressed")
    first, *_, last = read_csv("change.csv")
    assert (first["kind"], first["change"], last["kind"], last["name"]) == (
        "pass_rate",
        "-0.875",
        "flipped_task",
        "task6",
    )
    assert tracedig("compare", "good", "bad").exit_code == 0
    assert tracedig("compare", "bad", "good", "--fail-on", "regression").exit_code == 0


def test_each_side_can_have_its_own_outcomes(tracedig):
    for side, outcome in (("old", "fail"), ("new", "pass")):
        write_evaluation(side, [None] * 6)
        Path(f"{side}.csv").write_text("trace,outcome\n" + "".join(f"task{n}.json,{outcome}\n" for n in range(6)))
    options = ("--before-outcomes", "old.csv", "--after-outcomes", "new.csv", "--json")
    assert rows(tracedig("compare", "old", "new", *options))[0]["verdict"] == "improved"


@pytest.mark.parametrize(("after", "complaint"), [("other", "no task is on both sides"), ("absent", "absent")])
def test_no_verdict_is_given_without_pairs(tracedig, after, complaint):
    write_evaluation("old", [1, 1])
    write_run("other/unrelated.json", reward=1)
    result = tracedig("compare", "old", after, "--json", "--fail-on", "regression")
    assert (result.exit_code, result.stdout) == (2, "")
    assert complaint in result.stderr


def test_two_single_traces_are_aligned_whatever_their_names(tracedig):
    write_run("a.json")
    write_run("b.json", [MISTYPED[0], ("ls", "billing.py"), MISTYPED[1]])
    parting = rows(tracedig("compare", "a.json", "b.json", "--json"))[0]["alignment"]["parting"]
    assert (parting["relation"], parting["after"]["turn"]) == ("only_after", 4)
    assert "The runs part at turn 4 after" in tracedig("compare", "a.json", "b.json").stdout
    assert "do not part" in tracedig("compare", "a.json", "a.json").stdout


def test_trials_of_an_unchanged_agent_do_not_differ(tracedig, corpus):
    for before, after in combinations(sorted((corpus / "runs" / "tau-airline").iterdir()), 2):
        (found,) = rows(tracedig("compare", before, after, "--json"))
        assert (found["verdict"], found["paired_tasks"]) == ("no_detectable_change", 50)
        assert {cause["verdict"] for cause in found["causes"]} == {"no_detectable_change"}


def test_a_stronger_model_is_an_improvement(tracedig, corpus):
    runs = corpus / "runs" / "tau2-retail"
    (found,) = rows(tracedig("compare", runs / "gpt-5-nano", runs / "gemini-3-flash", "--json"))
    assert found["verdict"] == "improved"
    assert found["causes"][0]["change"] < 0
