"""Mutates logs of every format, and takes each trace that is read through the store and an investigation.

python -m benchmarks.fuzz SECONDS OUT [SAMPLE_FOLDER...] [--seed N]

The first input for each kind of finding is saved in OUT. The exit status is 1 if there is any.
"""

import argparse
import ast
import copy
import gzip
import json
import random
import time
import traceback
from pathlib import Path

import tracedig
from tests.formats.renderings import RENDERINGS
from tests.formats.test_damage import JUNK, damage_records, places
from tracedig.loading import Input, Reading
from tracedig.store.packing import pack, unpack

SLOW_SECONDS = 2
LARGEST_SAMPLE = 150_000
ODD = (*JUNK, 0, 2**63, -(10**400), 1.7e308, -1e300, "\ud800", "\0", "9" * 5000, "\n", "{'a': 1e999}", '{"a": 1e999}')
# Whatever the readers look for is a string in their source.
WORDS = sorted(
    {
        node.value
        for path in (Path(tracedig.__file__).parent / "formats").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and len(node.value) < 40
    }
)


def samples(folders):
    yield from (rendering.make().value for rendering in RENDERINGS)
    for path in sorted(path for folder in folders for path in folder.rglob("*") if path.is_file()):
        if path.stat().st_size < LARGEST_SAMPLE:
            text = path.read_text(encoding="utf-8", errors="replace")
            for document in (text, "[" + text.strip().replace("\n", ",") + "]"):
                try:
                    yield json.loads(document)
                    break
                except ValueError:
                    continue


def spliced(text, piece, chance):
    start = chance.choice((0, len(text), chance.randint(0, len(text))))
    return text[:start] + piece + text[start + chance.choice((0, 0, 1, 5, 50, len(text))) :]


def mutate(value, chance):
    found = list(places(value))
    for _ in range(chance.choice((1, 2, 4, 12, 30))):
        (holder, key), (donor, donated) = chance.choice(found), chance.choice(found)
        try:
            old, other = holder[key], donor[donated]
        except LookupError:
            continue
        new = copy.deepcopy(chance.choice((chance.choice(ODD), chance.choice(WORDS), other, [old], json.dumps(old))))
        move = chance.randrange(6)
        if move == 0:
            del holder[key]
        elif move == 1 and isinstance(holder, dict):
            holder[chance.choice(WORDS)] = new
        elif move < 4 and isinstance(old, str):
            holder[key] = spliced(old, chance.choice(("", "\n", " ")) + str(new)[:6000], chance)
        elif move < 4 and isinstance(old, list) and len(old) > 3:
            damage_records(old, chance)
        else:
            holder[key] = new


def as_file(value, chance):
    records = value if isinstance(value, list) and chance.random() < 0.7 else [value]
    text = "".join(json.dumps(record, indent=1 if len(records) == 1 else None) + "\n" for record in records)
    if chance.random() < 0.85:
        return text.encode()
    data = text.encode(chance.choice(("utf-8", "utf-8-sig", "utf-16")))
    return spliced(gzip.compress(data, 1) if chance.random() < 0.2 else data, chance.randbytes(2), chance)


def exercise(data):
    for trace in Reading(Input("-", "fuzz", True, data)):
        assert not any("Error: " in w and "damaged " in w for w in trace.coverage.warnings), "a reader crashed"
        assert unpack(pack(trace)[1]) == trace, "the store changes the trace"
        report = tracedig.investigate(trace)
        for cited in (*report.evidence, *report.context):
            events = [event for event in trace.events if (event.thread, event.turn) == (cited.thread, cited.turn)]
            assert any(cited.quote in text for event in events for text in event.quotable()), "a stray quote"
        tracedig.find_patterns(trace)
        (tracedig.to_text(trace) + tracedig.to_markdown(report) + tracedig.to_json(report)).encode()


def finding(data):
    started = time.process_time()
    try:
        exercise(data)
    except Exception as error:
        if isinstance(error, tracedig.InputError):
            if "Error: " not in error.cause or error.__cause__ is None:
                return None
            error = error.__cause__  # a reader's crash, which loading turned into a refusal
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
    return "slow" if time.process_time() - started > SLOW_SECONDS else None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("seconds", type=float)
    parser.add_argument("out", type=Path)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    seeds = [json.dumps(sample) for sample in samples(options.folders) if sample]
    chance, end, found, rounds = random.Random(options.seed), time.monotonic() + options.seconds, set(), 0
    while time.monotonic() < end:
        value = json.loads(chance.choices(seeds, [1 / len(seed) for seed in seeds])[0])
        mutate(value, chance)
        data, rounds = as_file(value, chance), rounds + 1
        if (name := finding(data)) and name not in found:
            found.add(name)
            (options.out / f"{name}.json").write_bytes(data)
            print(name, flush=True)
    print(f"{rounds} inputs from {len(seeds)} samples, {len(found)} findings")
    return bool(found)


if __name__ == "__main__":
    raise SystemExit(main())
