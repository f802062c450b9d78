import json
import re
from pathlib import Path

import jsonschema
import pytest
from msgspec.structs import fields, replace

from tests.formats.recordings import outline, read, save, traces_at
from tracedig.examples import write_examples
from tracedig.formats import BUILT_IN, native
from tracedig.loading import Scan
from tracedig.trace import Event, Trace

DOCS = Path(__file__).parents[2] / "docs"
BY_HAND = {
    "tracedig": 1,
    "events": [
        {"role": "user", "text": "Run the tests."},
        {"role": "agent", "text": "On it."},
        {"kind": "call", "tool": "bash", "arguments": {"command": "pytest"}},
        {"kind": "result", "text": "1 failed", "exit_code": 1},
    ],
}


def test_what_is_left_out_is_derived():
    trace = read(BY_HAND)
    assert outline(trace) == [(1, "user", "text"), (2, "agent", "text"), (2, "agent", "call"), (3, "tool", "result")]
    ((call, result),) = trace.calls()
    assert (call.tool_kind, call.command, result.status) == ("test", "pytest", "failed")
    assert (trace.task, trace.turns, trace.coverage.records) == ("Run the tests.", 3, 4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tracedig": 2, "novelty": 1}, "version 2 is newer"),
        ({"outcom": "failure"}, "unknown field `outcom`"),
        ({"events": [{"role": "assistant"}]}, "$.events[0].role"),
        ({"events": [{"text": "Hello"}]}, "needs a `role`"),
        ({"events": [{"kind": "call"}]}, "needs a `tool`"),
        ({"events": [{"role": "agent", "tool": "bash"}]}, "needs `kind`"),
        ({"events": [{"kind": "call", "tool": "bash", "pair": 5}]}, "`pair`"),
    ],
)
def test_mistakes_are_named(tracedig, change, cause):
    result = tracedig("check", save(BY_HAND | change))
    assert result.exit_code == 2
    assert "run.json" in result.stderr and cause in result.stderr


def test_the_format_covers_the_whole_vocabulary():
    def names(struct):
        return {field.name for field in fields(struct)}

    assert names(native.NativeEvent) == names(Event)
    assert names(Trace) - names(native.NativeRun) == {"trace_id", "source", "format"}


def test_the_documented_schema_and_example_are_current(tracedig):
    schema = json.loads(tracedig("convert", "--schema").stdout)
    assert schema == json.loads((DOCS / "native.schema.json").read_text())
    example = json.loads(re.search(r"```json\n(.*?)```", (DOCS / "formats.md").read_text(), re.DOTALL)[1])
    jsonschema.validate(example, schema)
    assert read(example).coverage.failed_calls == 1
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"tracedig": 1}, schema)


def assert_round_trip(tracedig, path):
    def content(traces):
        return [replace(trace, trace_id="", source="", format="") for trace in traces]

    tracedig("convert", path, "-o", "out.jsonl")
    before = list(Scan([str(path)]))
    assert len(before) > 3
    assert content(traces_at("out.jsonl")) == content(before)


def test_round_trip_of_the_cases(tracedig, cases):
    assert_round_trip(tracedig, cases)
    validator = jsonschema.Draft202012Validator(native.schema())
    for line in Path("out.jsonl").read_text().splitlines():
        validator.validate(json.loads(line))


def test_round_trip_of_the_examples(tracedig):
    write_examples(Path("examples"))
    assert_round_trip(tracedig, "examples")


def test_round_trip_of_every_sample_format(tracedig, corpus):
    assert_round_trip(tracedig, corpus / "formats" / "traces")


def test_convert_pipes(tracedig):
    converted = tracedig("convert", "-", input=json.dumps(BY_HAND)).stdout
    assert json.loads(converted)["events"][2]["pair"] == 3


def test_convert_destroys_nothing(tracedig):
    path = save(BY_HAND, "runs/run.json")
    before = Path(path).read_text()
    for given in (path, "runs", "missing.json"):
        assert tracedig("convert", given, "-o", path).exit_code == 2
    assert Path(path).read_text() == before


def test_whole_numbers_may_have_a_point():
    assert read(BY_HAND | {"tracedig": 1.0, "trial": 2.0}).trial == 2


def test_the_documented_reader_works():
    reader = {}
    exec(re.search(r"```python\n(.*?)```", (DOCS / "formats.md").read_text(), re.DOTALL)[1], reader)
    value = {"acme_steps": [{"prompt": "Count."}, {"tool": "count", "input": {}, "output": "3"}, {"odd": 1}]}
    assert reader["sniff"](value)
    (trace,) = reader["read"](value, None)
    assert (trace.coverage.tool_calls, trace.coverage.records, trace.coverage.records_not_understood) == (1, 3, 1)


def test_every_reader_is_documented():
    assert [name for name in BUILT_IN if f"`{name}`" not in (DOCS / "formats.md").read_text()] == []
