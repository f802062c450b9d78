"""Telling the turn that decided from the turns that only read back, restate or are overtaken."""

import pytest

from tests.dialogue.library import COPIES, MEMBER, POLICY, Desk, desk, expects
from tests.runs import report_of, signals_of
from tracedig.trace import Action

HARDBACK = expects("swap_copy", loan_id="LN-501", copy_id="CP-32")
RENEWAL = expects("renew_loan", loan_id="LN-502")


def root(trace, reveal="reference"):
    report = report_of(trace, reveal)
    assert report.consistency_issues == []
    return report.first_failure_turn


def turns(trace, kind):
    return [signal.turn for signal in signals_of(trace, kind)]


def holding_a_copy(request):
    """The agent reads the loan back at turn 7."""
    script = desk(request, loans=()).look_up("get_loan", {"loan_id": "LN-501"}, {"copy_id": "CP-31", "bags": 2})
    return script.say("LN-501 holds CP-31. What would you like to do?")


def test_reading_a_record_back_is_no_proposal_when_a_search_follows():
    script = holding_a_copy("Swap my atlas.").user("Find me the sturdiest.")
    script.call("search_copies", {"title": "Tide Atlas"}, '[{"copy_id": "CP-31"}]', kind="search", failed=False)
    script.say("Shall I send CP-31?").user("Yes.").act("swap_copy", loan_id="LN-501", copy_id="CP-31")
    assert root(script.graded(HARDBACK)) == 11


@pytest.mark.parametrize("opening", ["What do I have?", "I may want to reserve something."])
def test_reading_back_another_record_is_no_proposal(opening):
    script = holding_a_copy(opening).user("Reserve a copy for me.").say("Shall I take CP-31?").user("Yes.")
    script.act("reserve_copy", member_id="M-204", copy_id="CP-31")
    assert root(script.graded(expects("reserve_copy", member_id="M-204", copy_id="CP-32"))) == 9


def test_a_menu_that_names_one_option_and_describes_the_other():
    script = desk("Swap my atlas.").copies().say("Choose:\n- CP-31\n- the hardback").user("CP-31, please.")
    assert root(script.act("swap_copy", loan_id="LN-501", copy_id="CP-31").graded(HARDBACK)) == 12


@pytest.mark.parametrize(("offer", "turn"), [("That is 3 weeks. Shall I?", 9), ("The fee is $3. Shall I?", 11)])
def test_a_small_figure_counts_only_beside_what_it_counts(offer, turn):
    script = desk("Renew the guide.").say(offer).user("Yes.").act("renew_loan", loan_id="LN-502", weeks=3)
    report = report_of(script.graded(expects("renew_loan", loan_id="LN-502", weeks=2)))
    assert (report.first_failure_turn, report.cause) == (turn, "put a wrong figure into a change")


def test_the_report_names_the_argument_that_it_traced():
    script = desk("Swap my atlas.").copies().say("Shall I send CP-31?").user("Yes.")
    script.act("swap_copy", loan_id="LN-501", branch="East Wing", copy_id="CP-31")
    trace = script.graded(expects("swap_copy", loan_id="LN-501", branch="Annex", copy_id="CP-32"))
    assert "branch" not in report_of(trace).root_cause
    assert 'has branch "East Wing" where' in signals_of(trace, "wrong_argument")[0].summary


def test_a_refused_call_is_rooted_where_its_wrong_value_was_proposed():
    script = desk("Swap my atlas.").copies().say("Shall I send CP-33?").user("Yes.")
    script.refused("swap_copy", "Error: not shelved", loan_id="LN-501", copy_id="CP-33")
    assert root(script.graded(HARDBACK)) == 11


def test_a_rightful_refusal_does_not_explain_a_later_change():
    script = desk("Move my atlas.").refused("move_loan", "Error: branch full", loan_id="LN-501").say("It is full.")
    script.user("Then close it.").say("I can close it. Shall I?").user("Yes.").act("close_loan", loan_id="LN-501")
    assert root(script.graded()) == 13


def test_a_restated_summary_is_not_where_the_agent_agreed():
    script = desk("Renew my atlas.").say("Would you like another month?").user("Yes, please.")
    script.say("I will renew it. Please confirm.").user("Yes.").act("renew_loan", loan_id="LN-501")
    assert root(script.graded()) == 9


def test_a_refusal_lapses_when_the_agent_promises_the_action():
    script = desk("Renew the guide.").say("I cannot renew LN-502 with a fine open.").user("I have paid it.")
    script.say("Then I will renew LN-502.").user("Yes.").say("Have a good day.")
    report = report_of(script.graded(RENEWAL))
    assert (report.first_failure_turn, report.cause) == (13, "dropped one of the user's requests")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I did not find a loan to renew.", "Here it is: LN-502."),
        ("You can renew it, but a renewal cannot be undone.", "Goodbye."),
    ],
)
def test_what_only_sounds_like_a_refusal(first, second):
    trace = desk("Renew the guide.").say(first).user("Look again.").say(second).graded(RENEWAL)
    assert turns(trace, "action_ruled_out") == []


def test_a_refusal_that_went_by_the_wrong_record():
    report = report_of(desk("Renew the guide.", ["LN-501"]).say("I cannot renew this loan.").graded(RENEWAL))
    assert (report.first_failure_turn, report.cause) == (7, "stopped before opening all of the user's records")
    assert "It had opened LN-501, and never opened LN-502." in report.root_cause


@pytest.mark.parametrize(("words", "found"), [("and the PIN has been changed", [11]), ("and that is all", [])])
def test_a_change_reported_along_with_another(words, found):
    script = desk("Do both.").act("close_loan", loan_id="LN-501").say(f"It is shut. All is well, {words}.")
    trace = script.graded(expects("close_loan", loan_id="LN-501"), expects("set_pin", member_id="M-204"))
    assert turns(trace, "skipped_in_batch") == found


def unprepared(lack="I don't have the loan number."):
    return Desk(f"Renew the guide. {lack}", system=POLICY).say("I need the number.").user("Never mind, then.")


@pytest.mark.parametrize("reveal", ["reference", "outcome"])
def test_an_agent_that_demands_what_it_could_look_up(reveal):
    script = desk("Renew the guide.", ()).say("Which loan?").user("I don't have the loan number.")
    report = report_of(script.say("I need the number.").user("Never mind, then.").graded(RENEWAL), reveal)
    assert (report.first_failure_turn, report.cause) == (7, "asked the user for what it could have looked up")


def test_a_later_lookup_repairs_the_demand():
    assert turns(unprepared().look_up("find_member", {}, MEMBER).graded(RENEWAL), "lookup_not_tried") == []


def test_a_user_who_withholds_who_they_are():
    report = report_of(unprepared("I forgot my member id.").graded(RENEWAL, scenario="You are m204x. Renew."))
    assert (report.first_failure_turn, report.responsible) == (2, "user")


def test_a_step_that_the_agent_took_only_on_its_own_side():
    script = desk("My reader shows no books.").call("enable_sync", {}, "Sync enabled.", kind="act", failed=False)
    script.say("Sync is now on for your account.").call("restart_reader", {}, "Up.", kind="act", failed=False)
    script.user("It is still not working.").hand_over()
    trace = script.graded(expects("enable_sync"), Action("toggle_sync", {}, kind="act", by="user"))
    next(event for event in trace.events if event.tool == "restart_reader").role = "user"
    assert root(trace) == 11


def test_a_count_is_rooted_where_it_was_first_given():
    script = desk("How many volumes may I take?").say("A total of 6 books.").user("Six?").say("Yes, 6 volumes.")
    assert root(script.graded(must_say=["4"])) == 9


def test_a_question_that_the_agent_declined():
    script = desk("How much is my overdue fine?").say("I cannot show your overdue fine.").user("And postage?")
    assert root(script.say("The total is 3.50.").graded(must_say=["26.5"])) == 9


def dated(claim, created):
    script = Desk("Void LN-501.", system="The current date is 2031-03-20.")
    script.look_up("get_loan", {"loan_id": "LN-501"}, {"created_on": created}).say(claim).user("Yes.")
    return script.act("void_loan", loan_id="LN-501").trace()


@pytest.mark.parametrize(
    ("claim", "created", "turn"),
    [
        ("Since it was opened within the last 7 days, I can void it.", "2031-03-01", 5),
        ("Since it was opened within the last 7 days, I can void it.", "2031-03-15", None),
        ("Since it was opened within the last 7 days, I can void it.", "2031-13-45", None),
        ("You are eligible if it was opened within 7 days.", "2031-03-01", None),
        ("Since it was not opened within 7 days, there is a fee.", "2031-03-01", None),
    ],
)
def test_a_time_limit_that_had_passed(claim, created, turn):
    assert root(dated(claim, created), "nothing") == turn


def test_without_a_reference_a_ruling_on_the_policy_is_the_first_guess():
    script = desk("Renew.").say("As a senior, you are eligible to renew.").user("Yes.")
    script.act("renew_loan", loan_id="LN-501").look_up("list_copies", {}, COPIES).say("Shall I send one? " * 9)
    trace = script.user("Yes.").act("swap_copy", loan_id="LN-501").trace(outcome="failure")
    assert root(trace, "outcome") == 9


def test_the_chain_says_each_step_once_and_in_its_own_words():
    script = desk("Swap my atlas.").copies().say("Shall I send CP-31?").user("Yes.")
    report = report_of(script.act("swap_copy", loan_id="LN-501", copy_id="CP-31").graded(HARDBACK))
    assert [link.claim for link in report.causal_chain] == [
        "A tool result shows CP-32, the expected value.",
        "The agent proposes copy_id CP-31.",
        "swap_copy is called with copy_id CP-31.",
    ]


def test_quotes_skip_courtesies_and_run_past_a_heading():
    trace = desk("Renew the guide.").say("Thank you! Here is the list:\n- Moss Guide").graded(RENEWAL)
    assert signals_of(trace, "request_dropped")[0].citations[0].quote == "Here is the list:\n- Moss Guide"


def test_every_undone_action_is_named_once():
    trace = desk("Help.").hand_over().graded(RENEWAL, RENEWAL, expects("set_pin", member_id="M-204"))
    assert len(signals_of(trace, "omitted_action")) == 2
    assert report_of(trace).root_cause.endswith("It also left set_pin undone.")


def test_a_postal_code_is_not_the_record():
    script = desk("Move me.").look_up("find_branch", {"zip": "40123"}, {}).act("move", member_id="M-204", zip="40123")
    assert signals_of(script.graded(), "extra_action")[0].facts["record"] == "M-204"


def test_a_blind_clearance_does_not_claim_success():
    report = report_of(desk("Hello.").say("Welcome.").user("Bye.").trace(), "nothing")
    assert (report.verdict, "does not show that the run succeeded" in report.root_cause) == ("no_failure", True)
