import json
from pathlib import Path

import pytest

from tests.processes import rows

STAGES = ("signals", "segments", "analyses", "hypotheses", "pruned", "entailments", "control", "judgment")


def explained(tracedig, *args):
    (row,) = rows(tracedig("explain", *args, "--json").stdout)
    return row["report"], row["artifacts"]


def test_the_report_follows_from_the_artifacts(tracedig, examples):
    report, found = explained(tracedig, examples / "invoice-rounding.json")
    assert all(found[stage] for stage in STAGES)
    winner = next(h for h in found["hypotheses"] if h["id"] == found["judgment"]["ranking"][0]["hypothesis"])
    supporting = [
        e["citation"] for e in found["entailments"] if (e["hypothesis"], e["label"]) == (winner["id"], "supports")
    ]
    assert (report["first_failure_turn"], report["verdict"]) == (winner["turn"], found["control"]["verdict"])
    assert report["evidence"] == supporting
    assert found["hypotheses"][-1]["id"] == "H0" and 3 <= len(found["hypotheses"]) <= 5
    assert all(segment["reasons"] for segment in found["segments"])


def test_segment_limit_bounds_what_is_analysed(tracedig, examples):
    path = examples / "invoice-rounding.json"
    path.write_text(path.read_text().replace("Amounts as people read them.", "A long comment. " * 500))
    _, found = explained(tracedig, path, "--segment-limit", 1)
    assert len(found["segments"]) > 1
    assert [a["segment"] for a in found["analyses"]] == [s["id"] for s in found["segments"] if s["selected"]]
    assert len(found["analyses"]) == 1


def test_export_writes_a_file_per_stage(tracedig, examples):
    assert tracedig("explain", examples / "invoice-rounding.json", "--export", "out").exit_code == 0
    assert all(json.loads(Path(f"out/{name}.json").read_text()) for name in (*STAGES, "report"))


def test_it_explains_the_report_that_the_batch_gave(tracedig, examples):
    tracedig("diagnose", examples)
    for name in (examples / "bike-rental-1.json", "bike-rental-1"):
        assert explained(tracedig, name)[0]["compared_with"] == ["bike-rental-2"]
    assert explained(tracedig, examples / "bike-rental-1.json", "--reveal", "nothing")[0]["reveal"] == "nothing"


def test_an_edited_file_is_investigated_again(tracedig, examples):
    tracedig("diagnose", examples)
    (examples / "bike-rental-1.json").write_text((examples / "bike-rental-2.json").read_text())
    for name in (examples / "bike-rental-1.json", "bike-rental-1"):
        assert explained(tracedig, name)[0]["verdict"] == "no_failure"


def test_one_of_several_runs_is_picked_by_id(tracedig, examples):
    refused = tracedig("explain", examples)
    assert refused.exit_code == 2 and "--id: bike-rental-1, " in refused.stderr
    assert explained(tracedig, examples, "--id", "slug-accents")[0]["verdict"] == "no_failure"


@pytest.mark.parametrize("command", [["diagnose", "--experiment", "monday"], ["triage"]])
def test_an_id_that_a_command_printed_can_be_explained(tracedig, examples, command):
    assert "bike-rental-1" in tracedig(*command, examples).stdout
    assert explained(tracedig, "bike-rental-1")[0]["compared_with"] == ["bike-rental-2"]


def test_standard_input_is_not_taken_for_the_last_standard_input(tracedig, examples):
    tracedig("diagnose", "-", input=(examples / "invoice-rounding.json").read_text())
    (row,) = rows(tracedig("explain", "-", "--json", input=(examples / "slug-accents.json").read_text()).stdout)
    assert row["report"]["verdict"] == "no_failure"


@pytest.mark.parametrize(
    ("flags", "reveal"),
    [
        ([], "outcome"),
        (["--no-redact"], "outcome"),
        (["--timeout", 5], "outcome"),
        (["--outcomes", "same.csv"], "outcome"),
        (["--outcomes", "other.csv"], "reference"),
        (["--reveal", "reference"], "reference"),
    ],
)
def test_only_a_different_question_is_investigated_anew(tracedig, examples, flags, reveal):
    Path("same.csv").write_text("bike-rental-1,fail\n")
    Path("other.csv").write_text("bike-rental-1,pass\n")
    tracedig("diagnose", examples, "--reveal", "outcome")
    assert explained(tracedig, "bike-rental-1", *flags)[0]["reveal"] == reveal


def test_a_deleted_file_is_explained_from_the_store_but_not_with_other_settings(tracedig, examples):
    tracedig("diagnose", examples)
    (examples / "bike-rental-1.json").unlink()
    for name in (examples / "bike-rental-1.json", "bike-rental-1"):
        assert explained(tracedig, name)[0]["verdict"] == "failure"
        assert tracedig("explain", name, "--reveal", "nothing").exit_code == 2
