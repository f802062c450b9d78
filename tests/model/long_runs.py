"""Generates runs of any length in which no turn repeats another."""

import random

from tests.runs import Script

MISTAKE = "drop the currency column"
WORDS = [
    "ledger",
    "invoice",
    "total",
    "parse",
    "amount",
    "batch",
    "cursor",
    "schema",
    "column",
    "export",
    "rounding",
    "account",
    "entry",
    "period",
    "tax",
]
TOKENS_A_STEP = 465


def unfolding_run(tokens, mistake_at=0.6):
    """A failed run of about `tokens`. The agent says `MISTAKE` once, this far through it."""
    chance = random.Random(tokens)
    script = Script("Move the ledger to the new schema and keep every amount exact.")
    steps = tokens // TOKENS_A_STEP

    def words(count):
        return " ".join(chance.choices(WORDS, k=count))

    for step in range(steps):
        path = f"ledger/{'_'.join(chance.choices(WORDS, k=3))}.py"
        output = "\n".join(words(11) for _ in range(19))
        said = f"I will {MISTAKE} next." if step == int(steps * mistake_at) else f"Next I check the {words(12)}."
        if step % 5 == 4:
            script.shell(f"python {path}", output, said=said)
        else:
            script.read(path, output, said=said)
    return script.say("The ledger is moved.").trace(outcome="failure")
