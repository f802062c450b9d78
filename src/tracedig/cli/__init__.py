"""The command line. Each command lives in the module of its name and is imported only when it runs."""

import os
import sys
from importlib import import_module
from typing import Any, cast

import click

from tracedig import __version__
from tracedig.errors import AwaitingAnswers, BudgetExhausted, TracedigError

GATE_TRIPPED, WRONG_USAGE, INCOMPLETE, WAITING, INTERRUPTED, PIPE_CLOSED = 1, 2, 3, 4, 130, 141

# Summaries stand here so that `--help` imports no command.
COMMANDS = {
    "diagnose": "Find where each run first went wrong.",
    "explain": "Show what every stage of an investigation found.",
    "show": "Replay a run.",
    "check": "Show how much of each file was understood.",
    "convert": "Write traces in tracedig's own JSON format.",
    "triage": "Rank the causes of failure across many runs.",
    "patterns": "Find retries, checks, refinements and other patterns.",
    "compare": "Tell whether a change helped, or where two runs part.",
    "view": "Browse stored experiments and correct their diagnoses.",
    "bench": "Score diagnoses against labels.",
    "label": "Have a model write labels, or validate a label file.",
    "sample": "Pick a set of traces from a folder.",
    "mcp": "Serve tracedig to a coding agent over MCP.",
    "demo": "Diagnose the bundled example runs.",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return cast(click.Command, getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        """The one place where an error becomes a line on stderr and an exit status."""
        from tracedig.render.encodings import tolerate_any_text

        if sys.stdout is None:
            _stop("error: standard output is closed", WRONG_USAGE)
        tolerate_any_text(sys.stdout)
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except AwaitingAnswers as pause:
            _stop(str(pause), WAITING)
        except BudgetExhausted as pause:
            _stop(str(pause), INCOMPLETE)
        except TracedigError as error:
            _stop(f"error: {error}", WRONG_USAGE)
        except KeyboardInterrupt:
            _stop("interrupted; the same command resumes from what is stored", INTERRUPTED)
        except BrokenPipeError:
            _discard_stdout()
            sys.exit(PIPE_CLOSED)
        except OSError as error:
            if error.filename is None:
                _discard_stdout()
            _stop(f"error: {error.filename or 'output'}: {error.strerror or error}", WRONG_USAGE)


def _discard_stdout() -> None:
    """Python flushes stdout again at exit, which would print a second error."""
    if sys.__stdout__ and sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stdout__.fileno())


def _stop(message: str, status: int) -> None:
    from tracedig.render.safe import printable

    click.echo(printable(message), err=True)
    sys.exit(status)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="tracedig")
def cli() -> None:
    """Find where an LLM agent's run first went wrong, and the turns that prove it."""


def main() -> None:
    try:
        cli(prog_name="tracedig")
    except Exception:
        import traceback

        # Python's own status would be 1, which scripts take for a gate that tripped.
        traceback.print_exc()
        sys.exit(WRONG_USAGE)
