import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import tracedig as library
from tests.processes import rows
from tracedig.store import Store
from tracedig.store.migrations import MIGRATIONS

STORE_FILE = Path(".tracedig/store.sqlite")


def query(sql):
    with closing(sqlite3.connect(STORE_FILE)) as database, database:
        return database.execute(sql).fetchall()


def test_a_rerun_is_a_look_up(tracedig, examples):
    first = tracedig("diagnose", examples, "--json").stdout
    stored = query("SELECT rowid, key, seconds FROM investigations")
    assert tracedig("diagnose", examples, "--json").stdout == first
    assert query("SELECT rowid, key, seconds FROM investigations") == stored


def test_an_edited_trace_gets_a_new_report_even_with_the_same_size_and_time(tracedig, examples):
    path = examples / "invoice-rounding.json"
    tracedig("diagnose", path)
    shutil.copy2(path, "before.json")
    path.write_text(path.read_text().replace("display.py", "showing.py"))
    shutil.copystat("before.json", path)
    assert "showing.py" in rows(tracedig("diagnose", path, "--json").stdout)[0]["root_cause"]


def test_an_outcome_report_that_appears_later_is_seen(tracedig, cases):
    Path("trajs/a__b-1").mkdir(parents=True)
    shutil.copy(cases / "mini-swe-format-errors.traj.json", "trajs/a__b-1/a__b-1.traj.json")
    assert rows(tracedig("diagnose", "trajs", "--json").stdout)[0]["outcome"] is None
    Path("logs/a__b-1").mkdir(parents=True)
    Path("logs/a__b-1/report.json").write_text('{"resolved": true}')
    assert rows(tracedig("diagnose", "trajs", "--json").stdout)[0]["outcome"] == "success"


def test_a_changed_rule_gets_a_new_report(examples):
    shutil.copytree(Path(library.__file__).parent, "tracedig")
    command = [sys.executable, "-m", "tracedig", "diagnose", "runs/invoice-rounding.json", "--json"]
    assert "Maybe:" not in subprocess.check_output(command, text=True)
    with open("tracedig/investigation/reporting.py", "a") as rule:
        rule.write("GUESS_BELOW = 2\nGUESS = 'Maybe:'\n")
    assert "Maybe:" in subprocess.check_output(command, text=True)


def test_a_newer_store_is_refused_untouched(tracedig, examples):
    tracedig("diagnose", examples)
    query(f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    before = STORE_FILE.read_bytes()
    result = tracedig("diagnose", examples)
    assert result.exit_code == 2 and "newer tracedig" in result.stderr
    assert STORE_FILE.read_bytes() == before


def test_a_damaged_store_is_a_clear_error(tracedig, examples):
    STORE_FILE.parent.mkdir()
    STORE_FILE.write_text("this is not a database, but it is long enough to be taken for one")
    result = tracedig("diagnose", examples)
    assert result.exit_code == 2 and str(STORE_FILE) in result.stderr


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_store_of_each_released_version_opens_whole(tracedig, version):
    STORE_FILE.parent.mkdir()
    with closing(sqlite3.connect(STORE_FILE)) as database:
        database.executescript((Path(__file__).parent / f"stores/version-{version}.sql").read_text())
    with Store(STORE_FILE.parent) as store:
        assert store.experiment("kept").settings.reveal == "reference"
        failed, passed = (result.investigation for result in store.results("kept"))
        assert (store.report(failed).first_failure_turn, store.report(passed).verdict) == (11, "no_failure")
        assert store.investigation(failed).artifacts.judgment.ranking
        assert store.trace(failed).turns == 16
        (asked,) = store.results("asked")
        (call,) = store.investigation(asked.investigation).artifacts.model_calls
        assert call.reply and call.spend.input_tokens
    assert "Final judge" in tracedig("explain", "bike-rental-1", "--experiment", "kept").stdout
