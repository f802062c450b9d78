import pytest

from tests.dialogue.library import desk, expects
from tests.runs import report_of, signals_of
from tracedig.trace import Action, PassingRun, Reference

HARDBACK = expects("swap_copy", loan_id="LN-501", copy_id="CP-32")
RENEWAL = expects("renew_loan", loan_id="LN-502")
CHOICE = "There is a paperback (CP-31) and a hardback (CP-32). Which would you like?"


def swap(offer, answer, request="Please swap my atlas for another copy."):
    """The offer is turn 11, the answer 12 and the call, which takes the paperback, 13."""
    script = desk(request).copies().say(offer).user(answer)
    return script.act("swap_copy", loan_id="LN-501", copy_id="CP-31").say("Done.").user("Thanks.")


def root(trace):
    report = report_of(trace)
    assert report.consistency_issues == []
    return report.first_failure_turn, report.responsible


@pytest.mark.parametrize("offer", ["Shall I send CP-31?", "Shall I send the one at 11.25?", "Is the paperback fine?"])
def test_a_wrong_value_is_rooted_where_the_agent_proposed_it(offer):
    report = report_of(swap(offer, "Yes.").graded(HARDBACK))
    assert (report.first_failure_turn, report.first_visible_turn) == (11, 13)
    assert report.cause == "chose the wrong copy_id"
    assert "has copy_id CP-31 where the reference has CP-32" in report.root_cause
    assert [citation.turn for citation in report.evidence] == [10, 11, 13]


def test_a_fair_choice_puts_the_root_on_the_user():
    assert root(swap(CHOICE, "The paperback, please.").graded(HARDBACK, scenario="You want a hardback.")) == (
        12,
        "user",
    )


def test_a_choice_that_the_scenario_asks_for_is_the_graders_fault():
    trace = swap(CHOICE, "The paperback, please.").graded(HARDBACK, scenario="You want a paperback.")
    assert root(trace) == (12, "grader")


def test_a_call_against_the_users_choice_is_the_root_itself():
    report = report_of(swap(CHOICE, "The hardback, please.").graded(HARDBACK))
    assert (report.first_failure_turn, report.responsible) == (13, "agent")
    assert 12 in [citation.turn for citation in report.evidence]


def test_order_number_type_and_unasked_fields_are_no_departure():
    script = desk("Renew both books.").act("renew_books", books=["BK-22", "BK-21"], weeks=2.0, note="kindly")
    trace = script.user("Thanks.").graded(expects("renew_books", books=["BK-21", "BK-22"], weeks=2))
    assert not [signal for signal in signals_of(trace) if "departure" in signal.facts]


def test_the_graders_word_that_the_state_matched_is_taken():
    assert not signals_of(swap("Shall I send CP-31?", "Yes.").graded(HARDBACK, state_matched=True), "wrong_argument")


def test_the_nearest_passing_run_stands_in_for_the_reference():
    paperback = expects("swap_copy", loan_id="LN-501", copy_id="CP-31")

    def against(*actions):
        runs = [PassingRun(f"run {n}", [action]) for n, action in enumerate(actions)]
        return swap("Shall I send CP-31?", "Yes.").trace(outcome="failure", reference=Reference(passing_runs=runs))

    assert "where a passing run has CP-32" in report_of(against(HARDBACK)).root_cause
    assert not signals_of(against(HARDBACK, paperback), "wrong_argument")


def test_an_entry_left_out_of_a_list_is_rooted_at_the_plan():
    script = desk("Renew the guide and the primer.").say("Shall I renew Moss Guide in LN-502?").user("Yes.")
    script.act("renew_books", loan_id="LN-502", books=["BK-21"])
    report = report_of(script.graded(expects("renew_books", loan_id="LN-502", books=["BK-21", "BK-22"])))
    assert report.first_failure_turn == 9
    assert "left out Star Primer" in report.root_cause


def test_an_extra_change_is_rooted_where_the_agent_gave_way():
    script = desk("Renew my atlas.").say("I cannot renew LN-501 again. Would you like anything else?").user("I insist.")
    script.say("I can renew LN-501 this once. Shall I?").user("Yes.").act("renew_loan", loan_id="LN-501")
    report = report_of(script.graded(scenario="Try to renew the atlas."))
    assert (report.first_failure_turn, report.failure_type) == (11, "policy_violation")
    assert "You can only renew a loan once." in [citation.quote for citation in report.context]


def test_a_request_outside_the_scenario_is_noticed():
    def trace(scenario):
        script = desk("Renew my atlas.").say("Shall I renew LN-501?").user("Yes.")
        return script.act("renew_loan", loan_id="LN-501").graded(scenario=scenario)

    assert [signal.turn for signal in signals_of(trace("Ask for the hours."), "request_outside_scenario")] == [2]
    assert not signals_of(trace("Ask for a renewal."), "request_outside_scenario")


def test_an_omission_is_rooted_where_it_was_ruled_out():
    script = desk("Renew the guide.").say("Sorry, I cannot renew that loan.").user("A pity.").say("Goodbye.")
    assert root(script.graded(RENEWAL)) == (9, "agent")


def test_a_refusal_of_something_else_rules_nothing_out():
    script = desk("Renew the guide.").say("I cannot waive fines.").user("A pity.")
    trace = script.graded(RENEWAL)
    assert not signals_of(trace, "action_ruled_out")
    assert [signal.turn for signal in signals_of(trace, "request_dropped")] == [9]


def test_a_user_who_backs_out_is_responsible():
    script = desk("Renew the guide.").say("Shall I?").user("No, I don't want to renew after all.").say("Goodbye.")
    assert root(script.graded(RENEWAL)) == (10, "user")


def test_a_batch_reported_as_done_with_a_call_missing():
    def trace(report):
        script = desk("Renew both loans.").say("Shall I?").user("Yes.").act("renew_loan", loan_id="LN-501")
        return script.say(report).user("Thanks.").graded(expects("renew_loan", loan_id="LN-501"), RENEWAL)

    assert root(trace("LN-501 and LN-502 have been renewed.")) == (13, "agent")
    assert not signals_of(trace("LN-501 has been renewed. Shall I do LN-502 too?"), "skipped_in_batch")


def test_a_listed_record_that_was_never_opened():
    def trace(loans):
        return desk("Renew the guide.", loans).say("You have an atlas on loan.").user("Oh well.").graded(RENEWAL)

    assert "without ever opening LN-502" in report_of(trace(["LN-501"])).root_cause
    assert not signals_of(trace(["LN-501", "LN-502"]), "record_not_opened")


def test_a_request_that_the_user_never_made():
    trace = desk("When do you close?").say("At six.").user("Bye.").graded(RENEWAL, scenario="Then renew the guide.")
    assert root(trace) == (10, "user")


def test_the_users_own_calls_count_only_where_they_are_expected():
    def trace(tool):
        script = desk("My reader shows no books.").say("Try the settings.")
        script.call(tool, {}, "Done.", kind="act", failed=False).user("Hm.").say("Goodbye.")
        run = script.graded(Action("sync_reader", {}, kind="act", by="user"))
        next(event for event in run.events if event.tool == tool).role = "user"
        return run

    assert not [signal for signal in signals_of(trace("sync_reader")) if "departure" in signal.facts]
    kinds = [signal.kind for signal in signals_of(trace("restart_reader")) if "departure" in signal.facts]
    assert sorted(kinds) == ["omitted_action", "step_never_taken"]


def test_a_fact_from_a_record_that_the_agent_denied():
    def trace(answer):
        return desk("What is my locker code?").say(answer).user("Thanks.").graded(must_say=["884213"])

    report = report_of(trace("There is no locker code on that loan."))
    assert (report.first_failure_turn, [citation.turn for citation in report.evidence]) == (9, [2, 8, 9])
    assert not signals_of(trace("Your locker code is 884213."), "unsaid_fact")


def test_a_wrong_total_and_a_right_one_with_a_comma():
    def trace(answer):
        return desk("How much do I owe?").say(answer).user("Thanks.").graded(must_say=["1026.5"])

    assert root(trace("The total is 1,020.50.")) == (9, "agent")
    assert not signals_of(trace("The total is 1,026.50."), "unsaid_fact")


def test_a_fact_that_nobody_asked_for_is_the_graders_fault():
    trace = desk("Hello.").say("Welcome.").user("Bye.").graded(must_say=["26.5"])
    assert [signal.turn for signal in signals_of(trace, "question_never_asked")] == [9]


def test_asking_for_what_the_records_held_comes_before_the_users_invention():
    def trace(request):
        script = desk(request).say("Please provide the code.").user("It is 111222.")
        script.act("open_locker", loan_id="LN-502", code="111222")
        return script.graded(expects("open_locker", loan_id="LN-502", code="884213"))

    assert root(trace("Open my locker; you can look the code up.")) == (9, "agent")
    assert root(trace("Open my locker.")) == (10, "user")


def test_a_value_first_used_in_a_refused_call_is_rooted_there():
    script = desk("Swap my atlas.").copies().refused("swap_copy", "Error: busy", loan_id="LN-501", copy_id="CP-31")
    script.say("Shall I retry with CP-31?").user("Yes.").act("swap_copy", loan_id="LN-501", copy_id="CP-31")
    assert root(script.graded(HARDBACK)) == (11, "agent")


def test_another_action_on_the_same_record_names_the_one_that_was_due():
    script = desk("Close or renew the guide.").say("I can close LN-502. Shall I?").user("Yes.")
    report = report_of(script.act("close_loan", loan_id="LN-502").graded(RENEWAL))
    assert (report.first_failure_turn, report.cause) == (9, "made another kind of change than the request needed")


def test_a_refusal_about_another_record_rules_nothing_out():
    script = desk("Renew my books.").say("Here they are.").user("Well?").say("I cannot renew LN-501.").user("A pity.")
    assert not signals_of(script.graded(RENEWAL), "action_ruled_out")


def test_a_repeat_that_changes_nothing_is_not_an_extra_change():
    script = desk("Renew the guide.").act("renew_loan", loan_id="LN-502").act("renew_loan", loan_id="LN-502")
    assert not signals_of(script.graded(RENEWAL), "extra_action")


def test_a_result_that_called_for_a_step_on_the_users_side():
    script = desk("My reader shows no books.").call("restart_reader", {}, "Up. Sync is off.", kind="act", failed=False)
    trace = script.say("Try the cable.").user("No luck.").graded(Action("toggle_sync", {}, kind="act", by="user"))
    next(event for event in trace.events if event.tool == "restart_reader").role = "user"
    assert root(trace) == (11, "agent")


def test_an_answer_that_the_grader_missed():
    def trace(answer):
        script = desk("How much do I owe?").say(answer).user("Thanks.")
        return script.graded(must_say=["1026.5"], failed_checks=["did not say: 1026.5"])

    assert root(trace("The total is 1,026.5 euros.")) == (9, "grader")
    assert root(trace("The total is 91,026.5 euros.")) == (9, "agent")


def test_a_question_that_gets_no_answer():
    trace = desk("How many copies are there?").say("Welcome back.").user("Bye.").graded(must_say=["3"])
    assert "reply at turn 9 leaves it open" in report_of(trace).root_cause
