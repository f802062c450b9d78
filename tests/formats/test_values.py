import pytest

from tracedig.formats.values import as_id, decoded, epoch, outcome_of, usage_of
from tracedig.trace import Usage

NOON = 1_767_268_800


@pytest.mark.parametrize(
    "written",
    [NOON, NOON * 1000, NOON * 10**6, str(NOON * 10**9), "2026-01-01T12:00:00", "2026-01-01T13:00:00.000+01:00"],
)
def test_every_spelling_of_a_time(written):
    assert epoch(written) == NOON


@pytest.mark.parametrize("written", [None, True, 0, "soon", "inf", "2026-13-01", 10**400, []])
def test_what_is_no_time(written):
    assert epoch(written) is None


@pytest.mark.parametrize(
    "counts",
    [
        {"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 80}},
        {"prompt_tokens": 100, "completion_tokens": 5, "cache_read_input_tokens": 80},
        {"input_tokens": 100, "output_tokens": 5, "input_token_details": {"cache_read": 80}},
        {"input_tokens": 100, "output_tokens": 5, "cached_input_tokens": 80},
        {"input_tokens": 12, "output_tokens": 5, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 8},
    ],
)
def test_input_includes_the_cache_once(counts):
    assert usage_of(counts) == Usage(100, 5, 80)


def test_data_inside_a_string():
    assert [decoded(text) for text in ("[1]", '"[1]"', "[1,]")] == [[1]] * 3
    assert [decoded(text) for text in ('"word"', "[open('x')]")] == ['"word"', "[open('x')]"]


def test_only_a_full_reward_is_a_success():
    found = [outcome_of(value) for value in (1, "PASS", 0.9, False, None, "maybe")]
    assert found == ["success", "success", "failure", "failure", None, None]


def test_an_id_may_be_any_whole_number():
    assert [as_id(value) for value in (0, 1.0, "a", 1.5, True, "")] == ["0", "1", "a", None, None, None]
