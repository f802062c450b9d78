"""Speed on real runs, as ratios to plain `json.loads` over the same files and to a bare interpreter.

python benchmarks/speed.py $CORPUS/runs
"""

import shutil
import sys
import tempfile
from pathlib import Path

from measuring import TRACEDIG, best, measure

PLAIN_JSON = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.json"):
    json.loads(path.read_bytes())
"""
COPIES = ROUNDS = 10


def diagnose_afresh(folder, scratch, *options):
    shutil.rmtree(scratch / "store", ignore_errors=True)
    return diagnose(folder, scratch, *options)


def diagnose(folder, scratch, *options):
    return measure(TRACEDIG, "diagnose", folder, "--json", "--store", scratch / "store", *options)


def main(runs, scratch):
    # In rounds, so that a slow spell of the machine falls on every command alike.
    rounds = [
        (
            measure(sys.executable, "-c", PLAIN_JSON, runs).cpu,
            measure(TRACEDIG, "check", runs, "--json").cpu,
            diagnose_afresh(runs, scratch).cpu,
            diagnose(runs, scratch).cpu,
        )
        for _ in range(ROUNDS)
    ]
    plain, check, first, again = map(min, zip(*rounds, strict=True))
    print(f"json.loads      {plain:6.2f} s CPU")
    print(f"check           {check:6.2f} s CPU  {check / plain:5.1f} times json.loads")
    print(f"diagnose        {first:6.2f} s CPU  {first / plain:5.1f} times json.loads")
    print(f"diagnose again  {again:6.2f} s CPU  {first / again:5.1f} times faster")

    bare = best(lambda: measure(sys.executable, "-c", "pass"), 20).cpu
    helping = best(lambda: measure(TRACEDIG, "--help"), 20).cpu
    print(f"--help          {helping:6.3f} s CPU  {helping / bare:5.1f} times a bare interpreter")

    for copy in range(COPIES):
        shutil.copytree(runs, scratch / "large" / str(copy), copy_function=shutil.copyfile)
    one, two = (best(lambda n=n: diagnose_afresh(scratch / "large", scratch, "--jobs", n), 2) for n in (1, 2))
    print(f"{COPIES} copies, 1 job  {one.wall:6.2f} s wall, peak {one.peak_mb:.0f} MB")
    print(f"{COPIES} copies, 2 jobs {two.wall:6.2f} s wall  {one.wall / two.wall:5.2f} times faster")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), Path(folder))
