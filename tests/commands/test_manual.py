"""The manual's examples run, its links lead somewhere, and its generated page is current."""

import re
import runpy
import shlex
from pathlib import Path

import msgspec
import pytest

import tracedig as library

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (PROJECT / page).read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md"])
def test_the_commands_run(tracedig, page):
    assert tracedig("demo").exit_code == 0
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("tracedig ")]
    assert lines
    for line in lines:
        result = tracedig(*shlex.split(line, comments=True)[1:])
        assert result.exit_code == 0 and result.stdout, (line, result.stderr)


@pytest.mark.parametrize("page", ["README.md", "docs/library.md"])
def test_the_python_runs(tracedig, page, capsys):
    tracedig("demo")
    (code,) = blocks(page, "python")
    exec(code, {})
    assert capsys.readouterr().out.startswith("11 ")


def test_the_library_page_names_the_public_api():
    text = (PROJECT / "docs/library.md").read_text()
    assert [name for name in library.__all__ if not re.search(rf"`{name}\b", text)] == []


def test_the_report_is_documented():
    text = (PROJECT / "docs/investigation.md").read_text()
    assert [field.name for field in msgspec.structs.fields(library.Report) if f"`{field.name}`" not in text] == []


def test_the_command_line_reference_is_current():
    generated = runpy.run_path(str(PROJECT / "docs/generate_cli_reference.py"))["page"]()
    assert (PROJECT / "docs/cli.md").read_text() == generated, "run make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`(?!\])", "", page.read_text(), flags=re.DOTALL)
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
        if not target.exists() or (
            anchor and anchor not in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
        ):
            broken.append(f"{path}#{anchor}")
    assert broken == []
