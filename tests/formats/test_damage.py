"""Damage to a log costs the damaged records, which are counted. It never crashes a reader."""

import copy
import json
import random

import msgspec
import pytest

from tests.formats.renderings import RENDERINGS
from tracedig.errors import TracedigError
from tracedig.formats import readers

ROUNDS = 40
JUNK = (None, True, -1, 1e300, 10**30, "", "text", "{", '{"a": [1', [], [None], [[]], [{}], {}, {"type": {}}, {"x": 1})

every_rendering = pytest.mark.parametrize("rendering", RENDERINGS, ids=lambda rendering: rendering.name)


class Alone:
    """The origin of a file with nothing around it."""

    name, folder_name = "run.json", "runs"

    def json(self, path):
        return None

    text = claim = json

    def names(self, folder="."):
        return []


def read(value):
    """Readers are called directly, because loading would dress any crash up as a refusal."""
    name, reader = next(((name, reader) for name, reader in readers() if reader.sniff(value)), (None, None))
    try:
        return name, list(reader.read(value, Alone())) if reader else []
    except TracedigError:
        return None, []


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def damage_fields(value, chance):
    for _ in range(chance.randint(1, 4)):
        if not (found := list(places(value))):
            return
        holder, key = chance.choice(found)
        if chance.random() < 0.2:
            del holder[key]
        elif isinstance(holder[key], str) and chance.random() < 0.4:
            holder[key] = holder[key][: chance.randint(0, len(holder[key]))]
        else:
            holder[key] = copy.deepcopy(chance.choice(JUNK))


def damage_records(records, chance):
    for _ in range(chance.randint(1, 3)):
        position, other = chance.randrange(len(records)), chance.randrange(len(records))
        match chance.randrange(4):
            case 0:
                del records[position]
            case 1:
                records.insert(position, copy.deepcopy(records[other]))
            case 2:
                records[position], records[other] = records[other], records[position]
            case 3:
                records.insert(position, copy.deepcopy(chance.choice(JUNK)))


def accounted(traces):
    coverages = [trace.coverage for trace in traces]
    return sum(c.records_read + sum(c.records_skipped.values()) + c.records_not_understood for c in coverages)


@every_rendering
def test_damaged_fields_give_a_sound_trace_or_our_own_error(rendering):
    chance = random.Random(rendering.name)
    for _ in range(ROUNDS):
        value = json.loads(json.dumps(rendering.make().value))
        damage_fields(value, chance)
        for trace in read(value)[1]:
            # Decoding checks that every field has its declared type.
            assert msgspec.json.decode(msgspec.json.encode(trace), type=type(trace)) == trace
            for event in trace.events:
                if event.pair is not None:
                    assert {event.kind, trace.events[event.pair].kind} == {"call", "result"}


@every_rendering
def test_every_record_is_read_skipped_or_not_understood(rendering):
    clean = rendering.make()
    # A reader may also count what a document keeps outside its list of records.
    outside = accounted(read(clean.value)[1]) - len(clean.records)
    assert outside == 0 or (outside > 0 and clean.document is not None)
    chance, checked = random.Random(rendering.name), 0
    for _ in range(ROUNDS):
        log = rendering.make()
        damage_records(log.records, chance)
        name, traces = read(log.value)
        if name == rendering.format:
            assert accounted(traces) == len(log.records) + outside
            checked += 1
    assert checked >= ROUNDS // 4
