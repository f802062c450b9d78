import random

from tests.fleet.reports import failed, passed, shown
from tracedig.fleet.triage import Triage, triage
from tracedig.render.causes import all_causes, top_causes


def tally_of(reports):
    tally = Triage()
    for report in reports:
        tally.add(report)
    return tally


def test_causes_are_ranked_by_runs_explained_and_the_remainder_comes_last():
    reports = [failed(1, "rare"), failed(2, "common"), failed(3, "common")]
    reports += [failed(task, "hunch", confidence=0.29) for task in (4, 5, 6)]
    assert [(c.cause, c.failed_runs) for c in triage(reports)] == [("common", 2), ("rare", 1), ("unexplained", 3)]


def test_both_rates_count_signs_whether_or_not_they_were_decisive():
    reports = [failed(1, "a"), failed(2, "b", causes_seen=["a", "b"]), failed(3, "b"), failed(4, "b")]
    reports += [passed(5, causes_seen=["a"]), *(passed(task) for task in range(6, 10))]
    cause = triage(reports)[1]
    assert (cause.cause, cause.failed_runs) == ("a", 1)
    assert (cause.seen_in_failures, cause.failures, cause.rate_in_failures) == (2, 4, 0.5)
    assert (cause.seen_in_successes, cause.successes, cause.rate_in_successes) == (1, 5, 0.2)


def test_without_successes_there_is_no_rate_in_successes():
    assert triage([failed(1)])[0].rate_in_successes is None


def test_a_verdict_stands_in_for_a_missing_outcome_and_the_output_says_so():
    tally = tally_of(
        [failed(1, outcome=None), passed(2, outcome=None), passed(3, outcome=None, verdict="inconclusive")]
    )
    assert (tally.failures, tally.successes, tally.undecided) == (1, 1, 1)
    assert tally.causes()[0].outcomes_from_verdicts == 2
    text = shown(top_causes(tally, 3))
    assert "2 runs had no recorded outcome" in text and "1 inconclusive run" in text


def test_the_recorded_outcome_outranks_a_blind_verdict():
    causes = triage([passed(1, outcome="failure"), failed(2, outcome="success")])
    assert [(c.cause, c.failed_runs, c.successes) for c in causes] == [("unexplained", 1, 1)]


def test_a_diagnosis_without_a_phrase_is_grouped_by_its_type():
    assert triage([failed(1, None, causes_seen=[])])[0].cause == "wrong tool arguments"


def test_waste_is_summed_and_tokens_stay_unknown_where_none_are_recorded():
    reports = [failed(1, "a", wasted_turns=3, wasted_tokens=50), failed(2, "a", wasted_turns=4), failed(3, "b")]
    assert [(c.wasted_turns, c.wasted_tokens) for c in triage(reports)] == [(7, 50), (0, None)]


def test_examples_are_the_clearest_of_different_tasks_in_any_order():
    reports = [failed(1, trace_id=f"trial-{n}", confidence=0.9, interventions=["Ask first."]) for n in range(4)]
    reports += [failed(task, confidence=0.3 + task / 100) for task in range(2, 30)]
    for seed in range(5):
        random.Random(seed).shuffle(reports)
        (cause,) = triage(reports)
        assert [example.trace_id for example in cause.examples] == ["trial-0", "run-29", "run-28"]
        assert cause.intervention == "Ask first."


def test_others_failures_stand_apart_from_the_agents():
    reports = [failed(task, "gave a wrong postcode", responsible="user") for task in (1, 2)]
    text = shown(all_causes(tally_of([*reports, failed(3), failed(4, confidence=0.1)]), 5))
    order = ["The agent's failures: 1 of 4", "1. refunded", "Caused by the user: 2 of 4", "1. gave", "Not explained: 1"]
    assert sorted(order, key=text.index) == order


def test_the_top_of_the_list_accounts_for_the_rest():
    reports = [failed(1, "a"), failed(2, "a"), failed(3, "b"), failed(4, "c"), failed(5, confidence=0)]
    assert "2 with 2 other causes, 1 unexplained" in shown(top_causes(tally_of(reports), 1))


def test_a_sign_that_passes_share_is_marked():
    tally = tally_of([failed(1, "shared"), failed(2, "telling"), passed(3, causes_seen=["shared"])])
    brief, full = shown(top_causes(tally, 2)), shown(all_causes(tally, 2))
    assert "shared (as common in passes)" in brief and "telling (" not in brief
    assert full.count("does not set failures apart") == 1


def test_trace_text_cannot_drive_the_terminal():
    tally = tally_of([failed("\x1b[2J", "[red]\x1b]0;x\x07", interventions=["\x1b[1A"])])
    for text in (shown(all_causes(tally, 1)), shown(top_causes(tally, 1))):
        assert "\x1b" not in text and "[red]" in text
