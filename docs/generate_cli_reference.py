"""Writes cli.md from the commands' own help. Run it with `make docs`."""

from pathlib import Path

import click

from tracedig.cli import COMMANDS, cli

PAGE = Path(__file__).with_name("cli.md")
OPENING = """# Command line

This page is generated from the commands' help by `make docs`.

| Exit status | Meaning |
|---|---|
| 0 | Done |
| 1 | A `--fail-on` gate tripped |
| 2 | Wrong usage, nothing readable, or an error that stopped the command |
| 3 | Done, but some input was refused, a stage failed or a budget ran out |
| 4 | Waiting for relay answers |
| 130, 141 | Ended by Ctrl-C, or by a closed pipe |

Where several apply, 2 comes first, then 4, 3 and 1. With `--json`, stdout is JSON Lines only. Progress and warnings go
to stderr.

For shell completion, add one of these to your shell's start-up file:

```sh
eval "$(_TRACEDIG_COMPLETE=bash_source tracedig)"
eval "$(_TRACEDIG_COMPLETE=zsh_source tracedig)"
_TRACEDIG_COMPLETE=fish_source tracedig | source
```
"""


def page():
    root = click.Context(cli, info_name="tracedig")
    commands = {name: cli.get_command(root, name) for name in COMMANDS}
    records = {name: _records(command, root) for name, command in commands.items()}
    shared = [record for record in records["diagnose"] if record in records["triage"] and record in records["bench"]]
    limits = [record for record in records["check"] if record[0].startswith("--max-")]
    sections = [OPENING]
    for name, command in commands.items():
        context = click.Context(command, parent=root, info_name=name)
        usage = " ".join(["tracedig", name, *command.collect_usage_pieces(context)])
        takes_shared = all(record in records[name] for record in shared)
        own = [record for record in records[name] if record not in (shared if takes_shared else limits)]
        sections += [
            f"## {name}\n",
            f"`{usage}`\n",
            " ".join(command.help.replace("\b", "").split()) + "\n",
            _table(own),
        ]
        if takes_shared:
            sections.append("It also takes the [shared options](#shared-options).\n")
        elif limits[0] in records[name]:
            sections.append("It also takes the [input limits](input.md#limits).\n")
    return "\n".join(filter(None, [*sections, "## Shared options\n", _table(shared)]))


def _records(command, root):
    context = click.Context(command, parent=root)
    return [option.get_help_record(context) for option in command.params if isinstance(option, click.Option)]


def _table(records):
    rows = [f"| `{flag}` | {' '.join(text.split())} |" for flag, text in (_escaped(record) for record in records)]
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows]) + "\n" if rows else ""


def _escaped(record):
    return [part.replace("|", "\\|") for part in record]


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
