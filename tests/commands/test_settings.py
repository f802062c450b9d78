from pathlib import Path

import pytest

from tests.processes import rows, run
from tracedig.store import Store


def reveal_used(tracedig, *args, **env):
    return rows(tracedig("diagnose", "runs/slug-accents.json", "--json", *args, env=env).stdout)[0]["reveal"]


def test_flags_beat_variables_which_beat_the_file(tracedig, examples):
    Path("tracedig.toml").write_text('reveal = "nothing"\nsegment-limit = 3\n')
    assert reveal_used(tracedig) == "nothing"
    assert reveal_used(tracedig, TRACEDIG_REVEAL="outcome") == "outcome"
    assert reveal_used(tracedig, "--reveal", "reference", "--experiment", "a", TRACEDIG_REVEAL="outcome") == "reference"
    with Store(".tracedig") as store:
        settings = store.experiment("a").settings
    assert (settings.reveal, settings.segment_limit) == ("reference", 3)


@pytest.mark.parametrize(
    ("toml", "named"), [("revael = 1", "revael"), ("concurrency = 0", "concurrency"), ("a b", "line 1")]
)
def test_a_bad_setting_names_the_file_and_the_cause(tracedig, examples, toml, named):
    Path("tracedig.toml").write_text(toml)
    result = tracedig("diagnose", examples)
    assert result.exit_code == 2 and "tracedig.toml" in result.stderr and named in result.stderr


@pytest.mark.parametrize("flags", [["--method", "recursive"], ["--segment-model", "openai:x"], ["--dry-run"]])
def test_model_flags_need_a_model(tracedig, examples, flags):
    result = tracedig("diagnose", examples, *flags)
    assert result.exit_code == 2 and "needs --model" in result.stderr


def test_a_named_experiment_grows_and_keeps_to_its_settings(tracedig, examples):
    for name in ("slug-accents", "invoice-rounding", "slug-accents"):
        tracedig("diagnose", examples / f"{name}.json", "--experiment", "night")
        tracedig("diagnose", examples / f"{name}.json")
    mixed = tracedig("diagnose", examples, "--experiment", "night", "--reveal", "nothing")
    assert mixed.exit_code == 2 and "another reveal" in mixed.stderr
    with Store(".tracedig") as store:
        assert {e.name: e.results for e in store.experiments()} == {"night": 2, "latest": 1}


def test_commands_without_a_model_import_no_model_client(examples, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    assert "msgspec" not in run("--help").stderr
    imported = run("diagnose", examples, "--json").stderr
    assert "msgspec" in imported and "pydantic" not in imported
