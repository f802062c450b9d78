"""How time and memory grow, on generated runs.

python benchmarks/growth.py
"""

import json
import random
import shutil
import tempfile
from pathlib import Path

from measuring import TRACEDIG, best, measure

WORDS = [
    f"{a}{b}{c}" for a in ("re", "un", "pre", "co") for b in ("load", "pars", "sort", "mapp") for c in ("ed", "er")
]


def text(rng, size):
    return "".join(" ".join(rng.choices(WORDS, k=8)) + "\n" for _ in range(size // 72 + 1))


def exchange(number, command, output):
    call = {"id": f"c{number}", "function": {"name": "bash", "arguments": json.dumps({"command": command})}}
    yield {"role": "assistant", "content": "Next.", "tool_calls": [call]}
    yield {"role": "tool", "tool_call_id": f"c{number}", "content": output}


def varied(turns, output_size=150):
    rng = random.Random(turns)
    for number in range(turns // 2):
        path = f"src/{rng.choice(WORDS)}/{rng.choice(WORDS)}_{rng.choice(WORDS)}.py"
        command, output = rng.choice(
            [
                (f"cat {path}", text(rng, output_size * 4)),
                (f"cat {path}", f"cat: {path}: No such file or directory\nExit code: 1"),
                (f"sed -i 's/{rng.choice(WORDS)}/{rng.choice(WORDS)}/' {path}", ""),
                (f"pytest {path}", f"FAILED {path}::test_{rng.choice(WORDS)}\n1 failed\nExit code: 1"),
            ]
        )
        yield from exchange(number, command, output)


def one_loop(turns):
    for number in range(turns // 2):
        yield from exchange(number, "make built", f"bash: line {number}: make: command not found\nExit code: 127")


def one_output(size):
    yield from exchange(0, "python build.py", text(random.Random(0), size))


def write_run(file, messages, number=0):
    """Message by message, because a child process starts with this one's peak memory."""
    file.write(f'{{"reward": 0, "messages": [{{"role": "user", "content": "Fix build {number}."}}')
    for message in messages:
        file.write("," + json.dumps(message))
    file.write("]}\n")


def diagnose(scratch, runs):
    path = scratch / "runs.json"
    with path.open("w") as file:
        for number, messages in enumerate(runs):
            write_run(file, messages, number)

    def afresh():
        shutil.rmtree(scratch / "store", ignore_errors=True)
        return measure(TRACEDIG, "diagnose", path, "--json", "--store", scratch / "store")

    return best(afresh, 2), path.stat().st_size / 1e6


def main(scratch):
    shapes = {
        "runs of 200 turns in one file": (lambda count: (varied(200) for _ in range(count)), 200),
        "turns of varied work": (lambda turns: [varied(turns, output_size=690)], 10_000),
        "turns of one loop": (lambda turns: [one_loop(turns)], 10_000),
        "turns with long outputs": (lambda turns: [varied(turns, output_size=20_000)], 500),
        "bytes in one output": (lambda size: [one_output(size)], 5_000_000),
    }
    for name, (make, size) in shapes.items():
        (small, _), (large, megabytes) = diagnose(scratch, make(size)), diagnose(scratch, make(10 * size))
        print(
            f"{size:,} and {10 * size:,} {name} ({megabytes:.0f} MB): {small.cpu:.2f} and {large.cpu:.2f} s CPU, "
            f"{large.cpu / small.cpu:.1f} times; peak {small.peak_mb:.0f} and {large.peak_mb:.0f} MB"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
