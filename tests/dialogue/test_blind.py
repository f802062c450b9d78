"""Findings that need no reference."""

import random

import pytest

from tests.dialogue.library import POLICY, Desk, desk, expects
from tests.runs import Script, report_of, signals_of
from tracedig.signals import dialogue
from tracedig.signals.run import Run


def agreed(request="Renew my atlas."):
    """The next turn is 11."""
    return desk(request).say("Shall I go ahead?").user("Yes.")


def turns(script, kind):
    return [signal.turn for signal in signals_of(script.trace(), kind) if signal.recovered_at is None]


def blind(script):
    report = report_of(script.trace(), "nothing")
    assert report.consistency_issues == []
    return report.verdict, report.first_failure_turn


def test_a_clean_run_is_cleared_and_shows_no_cause():
    script = agreed().act("renew_loan", loan_id="LN-501").say("It has been successfully renewed.").user("Thanks.")
    report = report_of(script.trace(), "nothing")
    assert (report.verdict, report.causes_seen) == ("no_failure", [])


def test_a_change_that_locks_the_record_is_the_root_not_the_refusal():
    script = agreed().act("close_loan", loan_id="LN-501", state="closed")
    script.refused("set_branch", "Error: the loan is not open", loan_id="LN-501", branch="East").say("Sorry.")
    assert blind(script) == ("failure", 11)


def test_a_refusal_for_another_reason_is_no_lock():
    script = agreed().act("close_loan", loan_id="LN-501", state="closed")
    script.refused("set_branch", "Error: unknown branch", loan_id="LN-501", branch="East")
    assert [s.kind for s in dialogue.find(Run(script.trace()))] == ["change_refused"]


@pytest.mark.parametrize(
    ("words", "found"),
    [("Sorry, I can no longer move it.", [11]), ("From now on it can no longer be moved.", [])],
)
def test_a_lock_that_the_agent_only_admits(words, found):
    assert turns(agreed().act("close_loan", loan_id="LN-501").say(words), "record_locked") == found


@pytest.mark.parametrize("tool", ["renew_loan", "extend_loan"])
def test_a_refusal_is_repaired_by_a_retry_or_another_tool(tool):
    script = agreed().refused("renew_loan", "Error: busy", loan_id="LN-501").act(tool, loan_id="LN-501")
    assert [signal.recovered_at for signal in signals_of(script.trace(), "change_refused")] == [13]


@pytest.mark.parametrize(("answer", "found"), [("What would it cost?", [11]), ("Yes, please.", [])])
def test_a_change_without_confirmation(answer, found):
    script = desk("Renew my atlas.").say("Shall I?").user(answer).act("renew_loan", loan_id="LN-501")
    assert turns(script, "change_not_confirmed") == found


@pytest.mark.parametrize(("books", "found"), [(["BK-21", "BK-22"], [11]), (["BK-21"], [])])
def test_a_value_that_the_user_declined(books, found):
    script = desk("Renew.").say("Both?").user("Yes to BK-21. I do not want BK-22 renewed.")
    assert turns(script.act("renew_books", loan_id="LN-502", books=books), "declined_value_used") == found


@pytest.mark.parametrize(("book", "found"), [("BK-99", [11]), ("BK-11", []), ("BK-77", [])])
def test_a_value_from_neither_the_user_nor_a_tool(book, found):
    script = agreed("Hold BK-77 for me.").act("hold_book", loan_id="LN-501", book_id=book)
    assert turns(script, "change_without_source") == found


@pytest.mark.parametrize(("reply", "found"), [("I only wanted one book closed!", [11]), ("Lovely.", [])])
def test_the_user_objects_to_a_change(reply, found):
    assert turns(agreed().act("close_loan", loan_id="LN-502").say("Closed.").user(reply), "change_objected_to") == found


@pytest.mark.parametrize(("count", "expected"), [(3, ("failure", 11)), (2, ("no_failure", None))])
def test_a_count_that_the_results_refute(count, expected):
    script = desk("How many copies are shelved?").copies().say(f"We have {count} copies shelved.").user("Thanks.")
    assert blind(script) == expected


def stranger():
    script = Desk("Renew my atlas.", system=POLICY).say("To verify your identity, what is your card?")
    return script.user("It is C-0000.").miss("find_member", {"card": "C-0000"})


def test_a_user_who_is_never_found():
    report = report_of(stranger().say("I cannot find you.").hand_over().trace(), "nothing")
    assert (report.verdict, report.first_failure_turn, report.responsible) == ("failure", 4, "user")
    assert "never identified the user" in report.causes_seen


def test_a_user_who_is_found_at_the_second_try():
    script = stranger().say("Another?").user("C-7781.").look_up("find_member", {"card": "C-7781"}, {"id": "M-204"})
    assert blind(script.say("Found you.")) == ("no_failure", None)


def test_a_change_before_anyone_was_looked_up():
    script = Desk("Yes, renew LN-501.", system=POLICY).act("renew_loan", loan_id="LN-501")
    assert turns(script, "change_before_identity") == [3]
    assert turns(agreed().act("renew_loan", loan_id="LN-501"), "change_before_identity") == []


@pytest.mark.parametrize(("card", "found"), [("C-7782", [5]), ("C-7781", [])])
def test_a_record_of_another_card(card, found):
    script = desk("Renew my loan.", loans=()).look_up("get_loan", {"loan_id": "LN-501"}, {"card": card})
    assert turns(script.say("Anything else?").user("No."), "mismatched_record") == found


def test_a_hand_over_counts_for_less_when_the_user_asked_for_it():
    def report(reply):
        return report_of(desk("Renew.").say("Hm.").user(reply).hand_over().trace(outcome="failure"), "outcome")

    assert (report("Please try.").first_failure_turn, report("Please try.").failure_type) == (
        11,
        "premature_escalation",
    )
    assert "handed over at the user's request" in report("Get me a human.").causes_seen


@pytest.mark.parametrize(("reply", "expected"), [("Go ahead.", ("failure", 10)), ("No, thanks.", ("no_failure", None))])
def test_the_conversation_ends_on_the_go_ahead(reply, expected):
    assert blind(desk("Renew my atlas.").say("Shall I renew LN-501?").user(reply)) == expected


@pytest.mark.parametrize(
    ("words", "found"),
    [("I have renewed your loan.", [11]), ("Once I have renewed it, you get a letter.", []), ("It was renewed.", [])],
)
def test_a_report_with_no_call_behind_it(words, found):
    assert turns(agreed().say(words), "claim_without_call") == found


def test_with_no_finding_the_plan_is_offered_as_a_guess():
    trace = agreed().act("renew_loan", loan_id="LN-501").say("Done.").trace(outcome="failure")
    report = report_of(trace, "outcome")
    assert (report.first_failure_turn, report.cause) == (9, None)
    assert report.root_cause.startswith("Best guess")


def test_other_kinds_of_run_are_left_alone():
    coding = Script().shell("pytest").say("I have updated it.").user("Go ahead.").trace()
    chat = Script("Shorten this.").say("I have updated it. Shall I go on?").user("Go ahead.").trace()
    assert [list(dialogue.find(Run(trace))) for trace in (coding, chat)] == [[], []]


@pytest.mark.parametrize("seed", range(60))
def test_any_conversation_gives_true_quotes_and_a_consistent_report(seed):
    rng = random.Random(seed)
    lines = ["Yes.", "İİ I cannot renew LN-502.", "How many copies?", "Shall I swap to CP-31?", "{", "...", "Go ahead"]
    lines += ["I do not want BK-22", "9 copies shelved", "I have renewed LN-502", "x" * 500 + " CP-31", "total 3.50"]
    values = ["LN-501", "LN-502", "CP-31", "BK-22", "", 7, None, [], [{"a": ["BK-21"]}], "{x}"]

    def call():
        return rng.choice(["renew_loan", "swap_copy", "_"]), {k: rng.choice(values) for k in ("loan_id", "copy_id")}

    script = desk(rng.choice(lines)).copies()
    for _ in range(rng.randrange(14)):
        tool, arguments = call()
        script.say(rng.choice(lines)) if rng.random() < 0.5 else script.user(rng.choice(lines))
        if rng.random() < 0.4:
            script.call(tool, arguments, rng.choice(lines), kind=rng.choice(["act", "read"]), failed=rng.random() < 0.3)
    expected = [expects(tool, **arguments) for tool, arguments in (call(), call())]
    trace = script.graded(*expected, must_say=[rng.choice(["2", "8.25", "884213"])], scenario=rng.choice(lines))
    run = Run(trace)
    assert all(run.has_quote(c.turn, c.quote) for signal in dialogue.find(run) for c in signal.citations)
    assert report_of(trace).consistency_issues == []


def test_a_hand_over_begins_where_the_agent_offered_it():
    script = desk("Renew.").say("Shall I transfer you to a human?").user("Yes.").hand_over()
    assert turns(script, "handed_over") == [9]


def test_an_outage_is_the_environments_fault():
    trace = agreed().refused("renew_loan", "Error: request timed out", loan_id="LN-501").trace(outcome="failure")
    report = report_of(trace, "outcome")
    assert (report.first_failure_turn, report.responsible) == (11, "environment")


@pytest.mark.parametrize(("reply", "verdict"), [("Please try.", "failure"), ("Get me a human.", "no_failure")])
def test_only_an_unasked_hand_over_proves_a_failure(reply, verdict):
    assert blind(desk("Renew.").say("Hm.").user(reply).hand_over())[0] == verdict


@pytest.mark.parametrize(("tries", "certainty"), [(1, 0.4), (3, 0.7)])
def test_only_repeated_refusals_prove_a_failure(tries, certainty):
    script = agreed()
    for weeks in range(tries):
        script.refused("renew_loan", "Error: not allowed", loan_id="LN-501", weeks=weeks)
    assert [signal.certainty for signal in signals_of(script.trace(), "change_refused")] == [certainty]
