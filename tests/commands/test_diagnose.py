import json
import os
import shutil
from pathlib import Path

import pytest

import tracedig as library
from tests.processes import rows, run

CONTRACT = {
    "schema_version", "source", "trace_id", "task_id", "trial", "verdict", "first_failure_turn", "first_visible_turn",
    "failure_type", "responsible", "responsible_agent", "root_cause", "causal_chain", "evidence", "context",
    "candidates", "confidence", "interventions", "causal_graph", "warnings", "analyst", "method", "reveal",
    "downstream_types", "compared_with",
}  # fmt: skip


def by_id(result):
    return {row["trace_id"]: row for row in rows(result.stdout)}


def test_the_examples_are_diagnosed_at_their_mistakes(tracedig, examples):
    result = tracedig("diagnose", examples, "--json")
    reports = by_id(result)
    assert result.exit_code == 0
    assert all(report.keys() >= CONTRACT and not report["consistency_issues"] for report in reports.values())
    assert {name: (report["verdict"], report["first_failure_turn"]) for name, report in reports.items()} == {
        "invoice-rounding": ("failure", 11),
        "bike-rental-1": ("failure", 11),
        "slug-accents": ("no_failure", None),
        "bike-rental-2": ("no_failure", None),
    }


@pytest.mark.parametrize(("reveal", "compared"), [("reference", ["bike-rental-2"]), ("outcome", []), ("nothing", [])])
def test_passing_runs_are_part_of_the_reference(tracedig, examples, reveal, compared):
    assert (
        by_id(tracedig("diagnose", examples, "--json", "--reveal", reveal))["bike-rental-1"]["compared_with"]
        == compared
    )


def test_a_task_of_the_same_id_in_another_domain_is_no_reference(tracedig, examples):
    passing = examples / "bike-rental-2.json"
    passing.write_text(passing.read_text().replace("You want to change booking", "You want to cancel flight"))
    assert by_id(tracedig("diagnose", examples, "--json"))["bike-rental-1"]["compared_with"] == []


def test_a_blind_diagnosis_ignores_the_outcome_and_the_file_name(tracedig, examples):
    run = json.loads((examples / "invoice-rounding.json").read_text())
    Path("passed.json").write_text(json.dumps(run | {"reward": 1}))
    Path("failed.json").write_text(json.dumps(run))
    first, second = rows(tracedig("diagnose", "passed.json", "failed.json", "--json", "--reveal", "nothing").stdout)
    assert {key for key in first if first[key] != second[key]} == {"source", "trace_id", "outcome"}
    assert first["verdict"] == "failure"


def test_a_run_known_to_have_passed_is_no_failure(tracedig, examples):
    Path("outcomes.csv").write_text("trace,outcome\ninvoice-rounding.json,pass\nmissing.json,fail\n")
    result = tracedig("diagnose", examples, "--json", "--outcomes", "outcomes.csv")
    assert by_id(result)["invoice-rounding"]["verdict"] == "no_failure"
    assert "missing.json" in result.stderr


@pytest.mark.parametrize("outcome", ["success", None])
def test_a_trace_that_was_not_understood_is_never_cleared(tracedig, cases, outcome):
    Path("outcomes.csv").write_text(f"trace,outcome\nunknown-call-syntax.jsonl,{outcome}\n")
    options = ["--outcomes", "outcomes.csv"] if outcome else []
    (report,) = rows(tracedig("diagnose", cases / "unknown-call-syntax.jsonl", "--json", *options).stdout)
    assert report["verdict"] != "no_failure"
    assert "4 results have no call" in report["warnings"][0]


@pytest.mark.parametrize("content", [b"", b"\x00\x01\x02\xff", b'{"messages": [{"role": "us', b'{"what": 1}', None])
def test_bad_input_gets_one_line_and_the_rest_finishes(tracedig, examples, content):
    if content is not None:
        Path("bad.json").write_bytes(content)
    alone, among = tracedig("diagnose", "bad.json", "--json"), tracedig("diagnose", "bad.json", examples, "--json")
    assert (alone.exit_code, alone.stdout, among.exit_code, len(rows(among.stdout))) == (2, "", 3, 4)
    for result in (alone, among):
        (line,) = result.stderr.splitlines()
        assert line.startswith("error: bad.json: ")


def test_a_folder_without_traces_says_so(tracedig):
    Path("notes").mkdir()
    Path("notes/README.md").write_text("hello")
    result = tracedig("diagnose", "notes")
    assert (result.exit_code, result.stderr) == (2, "error: notes: no traces found (1 other files skipped)\n")


def test_one_trace_fits_a_screen_with_a_timeline(tracedig, examples):
    text = tracedig("diagnose", examples / "invoice-rounding.json", env={"COLUMNS": "120"}).stdout
    assert "root: turn 11" in text and "first symptom" in text and "end: turn 215" in text
    assert "billing/display.py" in text
    assert len(text.splitlines()) <= 40


def test_many_traces_give_a_table_totals_and_the_top_causes(tracedig, examples):
    text = tracedig("diagnose", examples).stdout
    assert "11/215" in text and "2 failure, 2 no failure, 0 inconclusive" in text
    cause = by_id(tracedig("diagnose", examples, "--json"))["invoice-rounding"]["cause"]
    assert cause.split()[0] in text.partition("Verdicts:")[2]


def test_limit(tracedig, examples):
    assert list(by_id(tracedig("diagnose", examples, "--json", "--limit", 1))) == ["bike-rental-1"]


def test_standard_input(examples):
    (report,) = rows(run("diagnose", "-", "--json", input=(examples / "invoice-rounding.json").read_text()).stdout)
    assert (report["source"], report["first_failure_turn"]) == ("-", 11)


def test_a_file_name_that_is_not_utf8(examples):
    os.rename(examples / "invoice-rounding.json", b"runs/caf\xe9.json")
    first, again = run("diagnose", examples, "--json"), run("diagnose", examples, "--json")
    assert (first.returncode, len(rows(first.stdout)), again.stdout) == (0, 4, first.stdout)


def test_every_case_can_be_diagnosed_stored_and_printed(tracedig, cases):
    labels = rows((cases / "labels.jsonl").read_text())
    for label in labels:
        assert tracedig("diagnose", cases / label["trace"]).exit_code == 0
        assert "Final judge" in tracedig("explain", cases / label["trace"]).stdout


@pytest.fixture
def hostile(examples):
    path = examples / "invoice-rounding.json"
    nasty = json.dumps("\x1b[2J\x9b31m <img src=x> [a](http://x) sk-proj-abcdefghij0123456789ABCDEFGHIJ ")[1:-1]
    path.write_text(
        path.read_text()
        .replace("E   Assertion", f"E {nasty} Assertion")
        .replace("The bug must", nasty + "The bug must")
    )
    return path


@pytest.mark.parametrize(
    "command", [["diagnose"], ["diagnose", "--json"], ["diagnose", "--markdown", "-"], ["explain"]]
)
def test_control_characters_never_reach_the_terminal(tracedig, hostile, command):
    text = tracedig(*command, hostile).stdout
    assert "2J" in text
    assert "\x1b" not in text and "\x9b" not in text


def test_markdown_is_inert_and_redacted(tracedig, hostile):
    assert tracedig("diagnose", hostile, "--markdown", "report.md").exit_code == 0
    text = Path("report.md").read_text()
    assert "### Evidence" in text and r"\<img src=x\>" in text and "[a](" not in text
    assert "abcdefghij0123456789" not in text
    assert "abcdefghij0123456789" in tracedig("diagnose", hostile, "--markdown", "-", "--no-redact").stdout


def test_the_library_gives_what_the_command_gives(tracedig, examples):
    (trace,) = library.load(examples / "invoice-rounding.json")
    (row,) = rows(tracedig("diagnose", examples / "invoice-rounding.json", "--json").stdout)
    report = library.investigate(trace)
    assert (report.root_cause, report.trace_id, report.source) == (row["root_cause"], row["trace_id"], row["source"])
    assert report == next(iter(library.diagnose(examples / "invoice-rounding.json")))


def test_the_library_raises_its_own_errors(examples):
    with pytest.raises(library.InputError, match=r"nowhere\.json"):
        library.load("nowhere.json")
    with pytest.raises(library.TracedigError, match="reveal"):
        library.investigate(library.load(examples)[0], reveal="everything")


def test_every_public_name_exists():
    assert all(getattr(library, name) for name in library.__all__)


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        yield json.dumps(value, ensure_ascii=False)
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)


def test_every_quote_of_the_labelled_corpus_is_in_its_source_message(corpus):
    folders = sorted(corpus.glob("labelled/*/traces"))
    reports = list(library.diagnose(folders))
    assert len(reports) == sum(len(list(folder.iterdir())) for folder in folders)
    for report in reports:
        source = json.loads(Path(report.source).read_text())
        source = source[0] if isinstance(source, list) else source
        messages = next(source[key] for key in ("messages", "trajectory", "traj", "history") if key in source)
        assert not report.failed_stages and not report.consistency_issues, report.source
        for citation in (*report.evidence, *report.context):
            assert any(citation.quote in text for text in strings_in(messages[citation.turn - 1])), report.source


def test_the_library_exports_what_the_commands_print(tracedig, examples):
    path = examples / "slug-accents.json"
    (trace,) = library.load(path)
    assert json.loads(library.to_json(trace)) == json.loads(tracedig("convert", path).stdout)
    assert json.loads(library.to_json(library.investigate(trace))) == json.loads(
        tracedig("diagnose", path, "--json").stdout
    )
    assert "NameError" in library.to_text(trace, errors=True) and "18 passed" not in library.to_text(trace, errors=True)


@pytest.mark.parametrize("option", [{"limit": -1}, {"limit": 0}, {"jobs": 0}, {"jobs": "2"}])
def test_the_library_refuses_counts_that_the_command_refuses(examples, option):
    with pytest.raises(library.TracedigError, match=next(iter(option))):
        library.diagnose(examples, **option)


def test_one_outcomes_file_is_matched_against_both_sides_of_a_comparison(tracedig, examples):
    shutil.copytree(examples, "after")
    Path("vague.csv").write_text("invoice-rounding.json,pass\n")
    Path("exact.csv").write_text("runs/invoice-rounding.json,fail\nafter/invoice-rounding.json,pass\n")
    vague, exact = (
        tracedig("compare", examples, "after", "--json", "--outcomes", name) for name in ("vague.csv", "exact.csv")
    )
    assert vague.exit_code == 2 and "matches 2 traces" in vague.stderr
    assert rows(exact.stdout)[0]["pass_rate"]["change"] > 0 and "no trace" not in exact.stderr


def test_the_library_estimates_aligns_and_writes_the_playbook_as_the_commands_do(tracedig, examples):
    estimates = library.estimate(library.diagnose(examples, model="relay:desk"))
    printed = rows(tracedig("diagnose", examples, "--model", "relay:desk", "--dry-run", "--json").stdout)
    assert [json.loads(library.to_json(estimate)) for estimate in estimates] == printed != []
    tracedig("patterns", examples, "--out", "book")
    assert library.playbook(library.load(examples)) == Path("book/playbook.md").read_text()
    failed, passed = library.load(sorted(examples.glob("bike-*")))
    assert library.align(failed, passed).parting.before.turn == 13
