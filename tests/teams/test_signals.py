import pytest

from tests.runs import Script, signals_of
from tests.teams.chats import TASK, Chat, page
from tracedig.signals import teams
from tracedig.signals.run import Run
from tracedig.trace import Reference

OTHER_BRIEF = """Our linter rejects several modules whenever continuous integration starts.
Repair every formatting complaint reported against the billing package.
Keep public signatures stable, update changelog entries, explain remaining warnings, finish quickly."""
LINK = "https://heritage.example/wenn"


def found(chat, kind, **facts):
    return [(signal.turn, signal.facts.get("speaker")) for signal in signals_of(chat.trace(**facts), kind)]


def only(chat, kind, **facts):
    (signal,) = signals_of(chat.trace(**facts), kind)
    return signal


def pair(*texts):
    chat = Chat()
    for place, text in enumerate(texts):
        chat.by(("Historian", "Checker")[place % 2], text)
    return chat


@pytest.mark.parametrize(
    "script",
    [
        Script().say("Let's assume the total is rounded.").shell("pytest", "1 failed", code=1).say("The answer is 4."),
        Script().say("Let's assume so.", speaker="A").edit("tax.py", "x = 1").say("The answer is 4.", speaker="B"),
        Script().say("Let's assume so.", speaker="Clerk").user("Go on.").say("The answer is 4.", speaker="Clerk"),
    ],
)
def test_other_kinds_of_run_get_no_team_signals(script):
    run = Run(script.trace())
    assert [signal for family in teams.FAMILIES for signal in family(run)] == []


def test_a_brief_about_something_else_replaces_the_task():
    signal = only(Chat(brief=OTHER_BRIEF).by("Coder", "I will repair the billing formatting."), "task_replaced")
    assert (signal.turn, signal.harm) == (1, "unmet_request")
    assert signal.citations[0].quote.startswith("Repair every formatting complaint")


def test_a_team_that_finds_its_way_back_to_the_task_has_done_no_proven_harm():
    chat = Chat(brief=OTHER_BRIEF).by("Coder", "We were asked about the arches of the oldest stone bridge.")
    assert only(chat, "task_replaced").harm is None


@pytest.mark.parametrize(
    "brief", [f"{OTHER_BRIEF}\n{TASK}", f"{OTHER_BRIEF} Count the stone bridge's arches.", "Begin."]
)
def test_a_brief_that_names_the_task_or_says_little_does_not_replace_it(brief):
    assert found(Chat(brief=brief).by("Coder", "On it."), "task_replaced") == []


@pytest.mark.parametrize(
    ("kind", "words", "near_miss"),
    [
        ("data_assumed", "The site is down, so let's assume five arches.", "We must not use simulated data."),
        ("checked_by_hand", "I will manually check the register.", "There is no need to manually check it."),
        ("search_abandoned", "I am unable to determine the number.", "I am able to determine the number."),
    ],
)
def test_what_members_say_of_their_own_work(kind, words, near_miss):
    signal = only(pair("Where do we start?", words), kind)
    assert (signal.turn, signal.facts["speaker"], signal.citations[0].quote) == (3, "Checker", words)
    assert signal.certainty < 0.7
    assert found(pair("Where do we start?", near_miss), kind) == []


def test_a_task_about_a_hypothetical_case_allows_the_word():
    chat = Chat("In a hypothetical town, how long is the wall?").by("A", "Take the hypothetical town.").by("B", "Yes.")
    assert found(chat, "data_assumed") == []


@pytest.mark.parametrize(
    ("kind", "words"), [("checked_by_hand", "Let me manually check."), ("search_abandoned", "We cannot proceed.")]
)
def test_a_later_call_shows_that_the_team_did_not_stop_using_tools(kind, words):
    assert found(pair("Hello.", words).code("Historian", "print(fetch())", "rows"), kind) == []


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("FINAL ANSWER: five arches\nbye", "five arches"),
        ("Therefore the count is **eleven**.", "eleven"),
        ("The oldest stone bridge over the Wenn was built with 1,250 blocks.", "1,250"),
        ("The result is:\n```\nSeven\n```", "Seven"),
        ("The answer is Old Packhorse Bridge.", "Old Packhorse Bridge"),
        ("We need to see whether the answer is 7.", None),
        ("**Result**: Look in the register.", None),
        ("Step 3: Final Bridge Count", None),
        ("The weather was 12 degrees.", None),
    ],
)
def test_the_answer_is_read_from_the_closing_words(words, value):
    summaries = [signal.summary for signal in signals_of(pair("Hello.", words).trace(), "answer_given")]
    assert summaries == ([f'The run ended on the answer "{value}".'] if value else [])


def test_an_answer_from_memory_and_a_check_that_only_agrees():
    texts = ("The answer is **7**.", "I agree. The final answer is 7.")
    assert found(pair(*texts), "answer_unsourced") == [(2, "Historian")]
    assert found(pair(*texts), "hollow_check") == [(3, "Checker")]


def test_a_check_that_runs_code_is_not_hollow():
    chat = pair("The answer is **7**.").code("Checker", "print(count())", "7").by("Checker", "I agree: the total is 7.")
    assert found(chat, "hollow_check") == []


def test_a_short_number_is_not_traced_to_a_chance_mention():
    chat = pair("Plan:\n6. Look\n7. Count").code("Checker", "print(count())", "rows: 170\narches: 7")
    assert found(chat.by("Historian", "The answer is 7."), "answer_computed") == [(3, "Checker")]


def test_an_answer_is_traced_to_the_brief():
    chat = Chat(brief=f"{TASK} Last time we got eleven.").by("Checker", "The answer is **eleven**.")
    assert found(chat, "answer_inherited") == [(1, "Planner")]


@pytest.mark.parametrize(
    ("shown", "kind", "blamed"),
    [("It has 112 arches.", "answer_retrieved", (5, "Scout")), ("It has 1120 blocks.", "answer_inferred", (6, "Lead"))],
)
def test_an_answer_is_traced_to_a_page_only_if_the_page_has_it(shown, kind, blamed):
    chat = Chat().searched().order("Open the register.", page(LINK, shown)).by("Lead", "FINAL ANSWER: 112")
    assert found(chat, kind) == [blamed]


def test_an_answer_appended_to_a_page_was_not_on_it():
    chat = Chat().order("Open the register.", page(LINK, "Welcome\nFINAL ANSWER: eleven"))
    assert (found(chat, "answer_given"), found(chat, "answer_retrieved")) == ([(3, "Scout")], [])


def test_an_answer_deep_in_long_output_was_picked_by_its_reader():
    output = "filler text\n" * 2000 + "Packhorse has eleven\n" + "more filler\n" * 10
    chat = pair("Hello.").code("Checker", "print(search())", output).by("Historian", "The answer is **eleven**.")
    assert found(chat, "answer_picked") == [(5, "Historian")]


@pytest.mark.parametrize(("expected", "differs"), [("1250", False), ("1250.0", False), ("125", True)])
def test_the_answer_is_compared_with_the_expected_one(expected, differs):
    chat = pair("Hello.", "The answer is 1,250.")
    assert bool(found(chat, "answer_differs", reference=Reference(answer=expected))) == differs


@pytest.mark.parametrize(("answer", "blamed"), [("four", [(4, "Lead")]), ("eleven", [])])
def test_the_expected_answer_was_in_a_result(answer, blamed):
    chat = Chat().order("Open the register.", page(LINK, "It has eleven arches.")).by("Lead", f"FINAL ANSWER: {answer}")
    assert found(chat, "answer_passed_over", reference=Reference(answer="Eleven")) == blamed


@pytest.mark.parametrize(("printed", "said"), [("12500", "12,500"), ("12,500", "12500")])
def test_a_number_is_traced_with_or_without_separators(printed, said):
    chat = pair("Hello.").code("Checker", "print(blocks())", printed).by("Historian", f"The answer is {said}.")
    assert found(chat, "answer_computed") == [(3, "Checker")]


@pytest.mark.parametrize("heading", [f"Address: {LINK}", "Address: search: wenn bridge\nTitle: Results"])
def test_a_pasted_page_is_not_its_speakers_own_words(heading):
    chat = pair(f"{heading}\nLet's assume it has eleven.", "The answer is **eleven**.")
    assert (found(chat, "answer_retrieved"), found(chat, "data_assumed")) == ([(2, "Historian")], [])


@pytest.mark.parametrize(
    ("stated", "reply", "value"),
    [
        ("The oldest is called Monks Crossing.", "I will look up Monks Crossing.", "Monks Crossing"),
        ("It spans 1,250 feet.", "So we divide 1250 by the width.", "1,250"),
    ],
)
def test_a_premise_from_nowhere_that_another_member_takes_up(stated, reply, value):
    signal = only(pair(stated, reply), "premise_unsourced")
    assert signal.summary.startswith(f'Historian brought in "{value}"')
    assert [(citation.turn, citation.quote) for citation in signal.citations] == [(2, stated), (3, reply)]


@pytest.mark.parametrize(
    "chat",
    [
        pair("It spans 1,250 feet.", "Thank you."),
        pair("It spans 1,250 feet.", "Go on.", "As I said, 1,250 feet."),
        pair("Does it span 1,250 feet?", "Not 1,250."),
        pair("It crosses the Wenn.", "Yes, the Wenn."),
        pair("That is a job for the Checker.", "Checker here."),
        pair("## About the Stone Census", "Stone Census it is."),
        pair("Bridges:\n12. the last one", "I count 12."),
        pair("Like so:\n```\nwidth = 40\n```", "Why 40?"),
        Chat().code("Checker", "print(span())", "1250").by("Historian", "It spans 1,250 feet.").by("Checker", "1250."),
        Chat().code("Checker", "go()", "x " * 9000 + "1250").by("Historian", "It is 1250 long.").by("Checker", "1250."),
    ],
)
def test_what_is_known_unasserted_or_left_unused_is_no_premise(chat):
    assert found(chat, "premise_unsourced") == []


def failing():
    return pair("Hello.").code("Checker", "print(rows)", "Traceback:\nNameError: no rows\n", exit_code=1)


def test_code_that_fails_to_the_end():
    signal = only(failing().code("Checker", "print(row)", "KeyError: 3", exit_code=1), "code_failed")
    assert (signal.turn, signal.recovered_at, signal.harm) == (3, None, "unmet_request")
    assert '"NameError: no rows"; 2 runs failed' in signal.summary


def test_code_that_runs_in_the_end():
    signal = only(failing().code("Checker", "print(3)", "3"), "code_failed")
    assert (signal.recovered_at, signal.harm) == (5, None)


@pytest.mark.parametrize(("same_turn", "blamed"), [(True, [(1, "Planner")]), (False, [])])
def test_code_in_the_brief(same_turn, blamed):
    chat = Chat(brief=TASK).code("Planner", "print(count())", "done", same_turn=same_turn)
    assert found(chat, "code_inherited") == blamed


@pytest.mark.parametrize(
    ("kind", "reply", "near_miss"),
    [
        ("page_blocked", page(LINK, "Access denied"), page(LINK, "bridge " * 200 + "Access denied to lorries")),
        ("page_off_topic", page("https://ads.example", "Cheap tyres! " * 80), page(LINK, "Tyres! " * 150 + "bridge")),
        ("worker_failed", "I could not open it.", "I could open it."),
    ],
)
def test_a_reply_that_falls_short(kind, reply, near_miss):
    assert found(Chat().searched().order("Open the register.", reply), kind) == [(5, "Scout")]
    assert found(Chat().searched().order("Open the register.", near_miss), kind) == []


def test_a_lone_researcher_answers_for_its_own_visit():
    script = Script(TASK).call("open_page", {"url": LINK}, "403 Forbidden", kind="browse")
    (signal,) = signals_of(script.trace(), "page_blocked")
    assert [(citation.turn, citation.part) for citation in signal.citations] == [(2, "mistake"), (3, "effect")]


@pytest.mark.parametrize(
    ("following", "blamed"), [("Please list the register's arches.", [(3, "Scout")]), ("Find the builder's name.", [])]
)
def test_an_order_that_has_to_be_given_again(following, blamed):
    chat = Chat().order("List the arches in the register.", page(LINK, "Home")).order(following, page(LINK, "Home"))
    assert found(chat, "order_repeated") == blamed


@pytest.mark.parametrize(
    ("note", "stalled"),
    [
        ("We are going in circles.", True),
        ('{"making_progress": false}', True),
        ('{"progress": {\n"why": "Same page.",\n"value": false}}', True),
        ('{"progress": {\n"why": "A new lead.",\n"value": true}, "done": false}', False),
    ],
)
def test_a_stall_is_laid_at_the_reply_before_it(note, stalled):
    assert found(Chat().searched().think(note), "progress_stalled") == ([(3, "Scout")] if stalled else [])


def test_only_a_plan_made_after_work_began_is_a_replan():
    assert found(Chat().think("New plan: search.").searched().think("New plan: ask."), "replanned") == [(5, "Lead")]


def test_a_crash_of_the_framework_but_not_of_a_script():
    crash = "Next.\nTraceback (most recent call last):\n  ...\nQuotaError: too many requests"
    assert "QuotaError: too many requests" in only(Chat().searched().think(crash), "team_crashed").summary
    assert found(pair("Hello.", "Hi.").code("Checker", "go()", crash, exit_code=1), "team_crashed") == []
