import json
import sys

import pytest

from tests.loading.samples import chat, swe_row, write
from tracedig import formats

PLUG_IN = """
from tracedig.formats.builder import TraceBuilder

def sniff(value):
    return isinstance(value, dict) and "diary" in value

def read(value, origin):
    builder = TraceBuilder("diary")
    for entry in value["diary"]:
        builder.read()
        builder.next_turn()
        builder.text("agent", entry.strip())
    yield builder.finish()
"""


def test_the_table_accounts_for_files_and_formats(tracedig):
    for name, value in {"a.json": chat(), "b.json": swe_row(), "c.json": "", "notes.md": "Hello"}.items():
        write(f"runs/{name}", value)
    result = tracedig("check", "runs")
    rows = {line.split()[0]: line.split()[1:] for line in result.stdout.splitlines() if line}
    assert rows["swe_agent"] == ["1", "9", "4", "3", "2", "0", "0", "0", "100%"]
    assert rows["total"][:4] == ["2", "13", "5", "4"]
    assert "skipped: runs/notes.md" in result.stdout
    assert "Files: 4 seen, 2 read, 1 skipped, 1 refused." in result.stdout
    assert (result.exit_code, result.stderr) == (3, "error: runs/c.json: the file is empty\n")


def test_every_case_gives_its_counts(tracedig, cases):
    for label in map(json.loads, (cases / "labels.jsonl").read_text().splitlines()):
        row = json.loads(tracedig("check", cases / label["trace"], "--json").stdout)
        row["warns"] = bool(row["warnings"])
        wanted = {key: value for key, value in label.items() if key not in ("trace", "right")}
        assert {key: row[key] for key in wanted} == wanted, label["trace"]


def test_exit_statuses(tracedig, cases):
    clean, warned = write("a.json", chat()), cases / "cut-off-last-line.jsonl"
    write("notes/a.md", "Hello")
    assert tracedig("check", warned).exit_code == 0
    assert tracedig("check", clean, "--fail-on", "warning").exit_code == 0
    assert tracedig("check", warned, "--fail-on", "warning").exit_code == 1
    assert tracedig("check", warned, "absent", "--fail-on", "warning").exit_code == 3
    assert tracedig("check", "absent").exit_code == 2
    assert "no traces found" in tracedig("check", "notes").stderr


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(code):
        write("site/diary_reader.py", code)
        write("site/diary-1.dist-info/METADATA", "Name: diary\nVersion: 1\n")
        write("site/diary-1.dist-info/entry_points.txt", "[tracedig.formats]\ndiary = diary_reader\n")
        monkeypatch.syspath_prepend(tmp_path / "site")
        formats.outside_readers.cache_clear()

    yield install
    sys.modules.pop("diary_reader", None)
    formats.outside_readers.cache_clear()


def test_an_outside_reader_and_its_crash_on_one_file(install, tracedig):
    install(PLUG_IN)
    result = tracedig("check", write("a.json", {"diary": ["x", "y"]}), write("b.json", {"diary": [1]}), "--json")
    row = json.loads(result.stdout)
    assert (row["format"], row["turns"], result.exit_code) == ("diary", 2, 3)
    assert "b.json: damaged diary data" in result.stderr


@pytest.mark.parametrize("code", ["import not_installed", "def sniff(value): ..."])
def test_a_broken_plug_in_is_named(install, tracedig, code):
    install(code)
    result = tracedig("check", write("a.json", {"diary": []}))
    assert result.exit_code == 2
    assert "plug-in 'diary' (diary_reader) is broken" in result.stderr
