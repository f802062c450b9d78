"""Copies out the traces on which the model methods are tuned and measured, by a rule that ignores their content.

python benchmarks/model_study_sets.py $CORPUS OUT

Each set's failures and successes are ordered by the SHA-256 of the file name. The three first failures of 500 turns or
more are for tuning, with the last two of swe-long and the last four of tau2-retail. The first twelve of the other
failures are measured. The blind set has the next two failures and the first three successes of each.
"""

import json
import shutil
import sys
from hashlib import sha256
from pathlib import Path

import tracedig


def ordered(folder, outcome):
    labels = [json.loads(line) for line in (folder / "labels.jsonl").read_text().split("\n") if line]
    chosen = [label for label in labels if label["outcome"] == outcome]
    return [(folder, label) for label in sorted(chosen, key=lambda label: sha256(label["trace"].encode()).digest())]


def write_set(out, members):
    (out / "traces").mkdir(parents=True)
    for folder, label in members:
        shutil.copyfile(folder / "traces" / label["trace"], out / "traces" / label["trace"])
    (out / "labels.jsonl").write_text("".join(json.dumps(label) + "\n" for _, label in members))
    (out / "outcomes.csv").write_text(
        "trace,outcome\n" + "".join(f"{label['trace']},{label['outcome']}\n" for _, label in members)
    )


def main(corpus, out):
    blind = []
    for name, last in (("swe-long", 2), ("tau2-retail", 4)):
        folder = corpus / "labelled" / name
        failures = ordered(folder, "failure")
        long = [f for f in failures if tracedig.load(folder / "traces" / f[1]["trace"])[0].turns >= 500][:3]
        rest = [failure for failure in failures if failure not in long]
        write_set(out / f"{name}-tuning", long + rest[-last:])
        write_set(out / name, rest[:12])
        blind += rest[12:14] + ordered(folder, "success")[:3]
    write_set(out / "blind", blind)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
