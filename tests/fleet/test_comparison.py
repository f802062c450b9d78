import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fleet.reports import failed, passed, shown
from tests.runs import Script
from tracedig.errors import UsageError
from tracedig.fleet.alignment import align
from tracedig.fleet.comparison import compare
from tracedig.render.comparison import evaluations


def evaluation(results, trials=1):
    """One task per letter: a dot passes, and any other letter is the cause of a failure."""
    return [passed(task) if mark == "." else failed(task, mark) for task, mark in enumerate(results)] * trials


def test_an_improvement_names_the_cause_that_shrank_and_the_tasks_that_flipped():
    found = compare(evaluation("aaaaaaaaaab........."), evaluation("..........bb........"))
    assert (found.verdict, found.paired_tasks) == ("improved", 20)
    assert (found.pass_rate.before, found.pass_rate.after, found.pass_rate.change) == (0.45, 0.9, 0.45)
    assert found.pass_rate.p_value == pytest.approx(24 / 2048)
    assert 0 < found.pass_rate.interval[0] < 0.45 < found.pass_rate.interval[1]
    causes = [(c.cause, c.failed_runs_before, c.failed_runs_after, c.verdict) for c in found.causes]
    assert causes == [("a", 10, 0, "improved"), ("b", 1, 2, "no_detectable_change")]
    assert [(f.task, f.direction, f.cause) for f in found.flipped[-2:]] == [
        ("9", "improved", "a"),
        ("11", "regressed", "b"),
    ]
    assert [(t.cause, t.failed_runs_before, t.failed_runs_after) for t in found.failure_types] == [
        ("wrong_tool_arguments", 11, 2)
    ]
    text = shown(evaluations(found))
    assert "Causes that shrank" in text and "Tasks that got worse: 1" in text


def test_a_regression():
    assert compare(evaluation("......"), evaluation("aaaaaa")).verdict == "regressed"


def test_more_trials_of_one_task_are_not_more_evidence():
    found = compare(evaluation("a.......", trials=50), evaluation("........", trials=50))
    assert (found.verdict, found.paired_tasks, found.pass_rate.p_value) == ("no_detectable_change", 8, 1)


def test_each_task_weighs_the_same_however_often_it_ran():
    found = compare([*[passed(1)] * 9, failed(2)], [passed(1), failed(1), passed(2)])
    assert (found.pass_rate.before, found.pass_rate.after) == (0.5, 0.75)


def test_a_cause_must_survive_the_number_of_causes():
    cause = compare(evaluation("aaaaaabcd"), evaluation("......bcd")).causes[0]
    assert cause.p_value < 0.05 < cause.adjusted_p_value == pytest.approx(4 / 32)
    assert cause.verdict == "no_detectable_change"


def test_no_flip_is_not_certainty_of_no_change():
    low, high = compare(evaluation("a.a.a."), evaluation("a.a.a.")).pass_rate.interval
    assert low < 0 < high


def test_an_unchanged_agent_rarely_seems_to_change():
    generator = random.Random(7)
    odds = [generator.random() for _ in range(12)]

    def rerun():
        return [passed(t) if generator.random() < odds[t] else failed(t) for t in range(12) for _ in range(3)]

    assert sum(compare(rerun(), rerun()).verdict != "no_detectable_change" for _ in range(40)) <= 2


def test_tasks_on_one_side_only_are_listed_and_left_out():
    found = compare([passed(1), failed(10), failed(9)], [passed(1), passed(3)])
    assert (found.paired_tasks, found.only_before, found.only_after) == (1, ["9", "10"], ["3"])
    assert (found.pass_rate.before, found.causes) == (1, [])
    assert "fewer than 6 paired tasks" in found.warnings[0]


def test_nothing_in_common_is_an_error():
    with pytest.raises(UsageError, match=r"no task is on both sides.*before has '1', '2', after has '3'"):
        compare([passed(1), passed(2)], [passed(3)])


@pytest.mark.parametrize(
    ("before", "after", "tasks"),
    [
        (["old/a.traj.json", "old/b-1.2.json"], ["new/x/a.json.gz", "new/b-1.2.json"], ["a", "b-1.2"]),
        (["old/a/log.jsonl", "old/b/log.jsonl"], ["new/a/log.jsonl", "new/b/log.jsonl"], ["a", "b"]),
        (["old/1/a.json", "old/2/a.json", "old/1/b.json"], ["new/a.json", "new/b.json"], ["a", "b"]),
    ],
)
def test_runs_without_a_task_id_pair_by_name(before, after, tasks):
    found = compare(
        [failed(0, task_id=None, source=source) for source in before],
        [passed(0, task_id=None, source=source) for source in after],
    )
    assert [flip.task for flip in found.flipped] == tasks


def run_of(commands):
    script = Script()
    for command in commands:
        script.shell(f"echo {command}")
    return script.trace()


def relations(alignment):
    return [row.relation for row in alignment.rows]


def test_an_extra_step_does_not_shift_the_rest():
    alignment = align(run_of("abc"), run_of("axbc"))
    assert relations(alignment) == ["same", "only_after", "same", "same"]
    assert (alignment.parting.after.turn, alignment.rows[2].before.turn, alignment.rows[2].after.turn) == (4, 4, 6)


def test_wording_and_timings_do_not_part_runs_but_results_do():
    before = Script().shell("make", "built in 1.5s", said="Building.").shell("pytest", "2 passed").trace()
    after = Script().shell("make", "built in 20.1s", said="I will build.").shell("pytest", "1 passed").trace()
    assert relations(align(before, after)) == ["same", "different_result"]


def test_runs_with_the_same_calls_part_at_a_message():
    alignment = align(Script().shell("date").say("Monday.").trace(), Script().shell("date").say("Friday.").trace())
    assert (alignment.aligned_by, alignment.parting.before.turn) == ("messages", 4)


@given(st.text("abc", max_size=12), st.text("abc", max_size=12))
def test_an_alignment_keeps_every_call_in_order(before, after):
    alignment = align(run_of(before), run_of(after))
    assert (alignment.parting is None) == (before == after)
    if before or after:
        assert "".join(row.before.text[-1] for row in alignment.rows if row.before) == before
        assert "".join(row.after.text[-1] for row in alignment.rows if row.after) == after
