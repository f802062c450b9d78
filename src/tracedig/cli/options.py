"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, get_args

import click

from tracedig.limits import Limits
from tracedig.settings import Ablation, Method, Reveal, Settings

Command = Callable[..., Any]
COUNT = click.IntRange(min=1)
COUNT_OR_ZERO = click.IntRange(min=0)
AMOUNT = click.FloatRange(min=0, min_open=True)
COUNT.name = COUNT_OR_ZERO.name = "n"
AMOUNT.name = "number"

paths_argument = click.argument("paths", nargs=-1, required=True, metavar="PATH...")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
# Eager, so that the options that name files to write can be checked against it.
outcomes_option = click.option(
    "--outcomes", metavar="FILE", is_eager=True, help="A CSV of trace,outcome, or a SWE-bench report."
)
store_option = click.option(
    "--store",
    metavar="DIR",
    default=".tracedig",
    envvar="TRACEDIG_STORE",
    show_default=True,
    help="Where results are kept.",
)
jobs_option = click.option("--jobs", type=COUNT, default=1, envvar="TRACEDIG_JOBS", help="Local processes to use.")

_LIMITS = {
    "max_file_mb": "Refuse a larger file.",
    "max_decompressed_mb": "Refuse a file that unpacks to more.",
    "max_record_mb": "Refuse a longer JSON Lines record.",
    "max_depth": "Refuse JSON that nests deeper.",
}
_SETTINGS: dict[str, tuple[Any, str]] = {
    "reveal": (click.Choice(get_args(Reveal)), "What the investigation may see besides the run."),
    "model": (str, "PROVIDER:NAME, or relay:DIR. Without one, the rules investigate."),
    "method": (click.Choice(get_args(Method)), "How the model investigates."),
    "segment_model": (str, "A cheaper model for segments and sub-calls."),
    "base_url": (str, "A compatible server. Its key is TRACEDIG_API_KEY."),
    "segment_limit": (COUNT, "Analyse this many segments. By default, what the budget allows."),
    "without": (click.Choice(get_args(Ablation)), "Switch a stage off. Repeatable."),
    "only_failed": (bool, "Ask the model nothing about runs known to have passed."),
    "context_tokens": (COUNT, "The model's context window."),
    "root_max_tokens": (COUNT, "The longest reply of the main model."),
    "segment_max_tokens": (COUNT, "The longest reply about a segment."),
    "redact": (bool, "Hide keys and tokens in requests and shareable exports. On by default."),
    "concurrency": (COUNT, "Model requests at a time."),
    "timeout": (AMOUNT, "Seconds to wait for a reply."),
    "retries": (COUNT_OR_ZERO, "Further tries after a 429, a 5xx or a timeout."),
    "max_cost": (AMOUNT, "Stop before this command spends more US dollars."),
    "token_budget": (COUNT, "Stop before this command uses more tokens."),
    "repl_turns": (COUNT, "Recursive method: cells per investigation."),
    "repl_depth": (COUNT_OR_ZERO, "Recursive method: levels of child investigations."),
    "repl_seconds": (AMOUNT, "Recursive method: time per cell."),
    "repl_memory_mb": (COUNT, "Recursive method: memory per REPL."),
}


def limit_options(command: Command) -> Command:
    """Add the input limits, and pass them as `limits`."""

    @wraps(command)
    def with_limits(**arguments: Any) -> Any:
        limits = Limits(**{name: arguments.pop(name) for name in _LIMITS})
        return command(limits=limits, **arguments)

    for name, text in reversed(_LIMITS.items()):
        default, variable = getattr(Limits(), name), f"TRACEDIG_{name.upper()}"
        click.option(_flag(name), type=COUNT, default=default, envvar=variable, show_default=True, help=text)(
            with_limits
        )
    return with_limits


def settings_options(command: Command) -> Command:
    """Add every setting, and pass them as `settings`, resolved from flags, variables and `tracedig.toml`."""

    @wraps(command)
    def with_settings(**arguments: Any) -> Any:
        from tracedig.config import resolve_settings

        flags = {name: arguments.pop(name) for name in _SETTINGS}
        return command(settings=resolve_settings({k: v for k, v in flags.items() if v not in (None, ())}), **arguments)

    for name, (kind, text) in reversed(_SETTINGS.items()):
        default = getattr(Settings(), name)
        text += f"  [default: {default}]" if default and kind is not bool else ""
        if kind is bool:
            click.option(f"{_flag(name)}/{_flag('no_' + name)}", default=None, help=text)(with_settings)
        else:
            click.option(_flag(name), type=kind, multiple=name == "without", help=text)(with_settings)
    return with_settings


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
