"""Invented runs for the demo, the manual and the tests, written in the formats that real tools use."""

import json
from pathlib import Path

from tracedig.examples import coding, rental


def write_examples(folder: Path) -> None:
    runs = {
        "invoice-rounding.json": coding.wrong_module_then_loop(),
        "slug-accents.json": coding.recovers_and_passes(),
        "bike-rental-1.json": rental.booking_change(trial=1, mistaken=True),
        "bike-rental-2.json": rental.booking_change(trial=2, mistaken=False),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, run in runs.items():
        (folder / name).write_text(json.dumps(run, indent=1) + "\n", encoding="utf-8")
