"""Any one field may have the wrong type. That costs the field or its record, and never the run."""

import copy
import random

import pytest

from tests.formats import test_atif, test_inspect, test_lang_tools, test_openhands, test_otel
from tests.formats.recordings import save
from tracedig.loading import Scan
from tracedig.render.replay import replay

RECORDINGS = {
    "otlp": test_otel.otlp(test_otel.run()),
    "spans": test_otel.run(),
    "langfuse": {"trace": {"id": "t1", "scores": [{}]}, "observations": test_lang_tools.observations()},
    "langsmith": test_lang_tools.runs(),
    "langchain": {"messages": test_lang_tools.MESSAGES},
    "openhands-v0": test_openhands.V0,
    "openhands-v1": test_openhands.v1(test_openhands.FAILED),
    "atif": test_atif.trajectory(test_atif.TASK, test_atif.LISTING),
    "inspect": {**test_inspect.HEADER, "samples": [test_inspect.sample()]},
}
WRONG = [None, True, -1, 1e300, "", "x", [], [None], [[1]], {}, {"type": []}, [{"type": {}}]]


def places(value):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield value, key
        yield from places(child)


@pytest.mark.parametrize("name", RECORDINGS)
def test_no_reader_trips_over_a_wrong_type(name):
    chance = random.Random(name)
    for _ in range(150):
        damaged = copy.deepcopy(RECORDINGS[name])
        holder, key = chance.choice(list(places(damaged)))
        holder[key] = chance.choice(WRONG)
        scan = Scan([save(damaged)])
        for trace in scan:
            assert replay(trace)
            assert not [warning for warning in trace.coverage.warnings if "damaged" in warning]
        assert not [error for error in scan.refused if "damaged" in error.cause]
