"""Installs into clean environments outside the checkout, which needs a package index."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tracedig import __version__

PROJECT = Path(__file__).parents[2]


def call(*command, **options):
    return subprocess.run([str(word) for word in command], text=True, capture_output=True, check=False, **options)


def must(*command, **options):
    done = call(*command, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def copy_of_project():
    shutil.copytree(PROJECT / "src", "project/src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(PROJECT / name, "project")
    return Path("project").resolve()


def built_wheel():
    must(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", copy_of_project())
    return next(Path("dist").glob("*.whl"))


def git_url():
    project = copy_of_project()
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Snapshot"]):
        must("git", *words, cwd=project)
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_a_clean_installation_works(source):
    must(sys.executable, "-m", "venv", "clean")
    must("clean/bin/python", "-m", "pip", "install", "-q", "--no-compile", "-c", PROJECT / "constraints.txt", source())
    tracedig = Path("clean/bin/tracedig").resolve()

    assert "root: turn 11" in must(tracedig, "demo")
    assert "invoice-rounding" in Path("tracedig-demo/report.html").read_text()
    assert __version__ in must(tracedig, "--version")
    assert list(Path("clean").glob("lib/*/site-packages/tracedig/py.typed"))

    completion = {
        "_TRACEDIG_COMPLETE": "bash_complete",
        "COMP_WORDS": "tracedig diagnose --reveal n",
        "COMP_CWORD": "3",
    }
    assert must(tracedig, env=completion).split() == ["plain,nothing"]

    Path("rows.parquet").write_bytes(b"PAR1" + bytes(20) + b"PAR1")
    needing = {
        "cluster": ["diagnose", "tracedig-demo/runs", "--cluster", "tcp://127.0.0.1:1"],
        "mcp": ["mcp"],
        "parquet": ["check", "rows.parquet"],
    }
    for extra, words in needing.items():
        refused = call(tracedig, *words)
        assert refused.returncode == 2 and f"pip install '.[{extra}]'" in refused.stderr
