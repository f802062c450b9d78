"""The command line as a real process."""

import json
import subprocess
import sys

COMMAND = [sys.executable, "-m", "tracedig"]


def run(*args, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([*COMMAND, *map(str, args)], text=True, timeout=240, check=False, **options)


def start(*args, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen([*COMMAND, *map(str, args)], text=True, **options)


def rows(output):
    return [json.loads(line) for line in output.split("\n") if line]


def write_many(folder, count):
    """Failed runs that all differ, so that none can be answered from another's work."""
    from tracedig.examples.coding import wrong_module_then_loop

    folder.mkdir(exist_ok=True)
    text = json.dumps(wrong_module_then_loop())
    for number in range(count):
        (folder / f"run{number:03}.json").write_text(text.replace("Invoice totals", f"Invoice totals of shop {number}"))
    return folder
