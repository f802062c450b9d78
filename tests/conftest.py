import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"
MODEL_PROVIDER_PREFIXES = ("OPENAI_", "ANTHROPIC_", "OPENROUTER_", "TRACEDIG_")


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Every test runs in an empty folder, with a scratch home and none of the machine's keys or settings."""
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    for name in [name for name in os.environ if name.startswith(MODEL_PROVIDER_PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("the corpus is not beside this checkout")
    return CORPUS


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parent / "cases"


@pytest.fixture
def tracedig():
    """Run the command line in this process: `tracedig("check", path).stdout`."""
    from click.testing import CliRunner

    from tracedig.cli import cli

    return lambda *args, **options: CliRunner().invoke(cli, [str(a) for a in args], catch_exceptions=False, **options)


@pytest.fixture
def examples(tmp_path):
    """The demo's runs, in `runs/` below the current folder."""
    from tracedig.examples import write_examples

    write_examples(tmp_path / "runs")
    return Path("runs")
