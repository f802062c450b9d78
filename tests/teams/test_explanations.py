import json
import random

import pytest

from tests.runs import report_of
from tests.teams.chats import SEARCH, TASK, Chat, page
from tracedig.investigation.rules.teams import explain
from tracedig.investigation.rules.teams.diagnoses import READINGS
from tracedig.loading import Scan
from tracedig.signals import find_signals
from tracedig.signals.run import Run
from tracedig.trace import Reference

LINK = "https://heritage.example/wenn"


def diagnose(chat):
    report = report_of(chat.trace(outcome="failure"), "outcome")
    assert report.consistency_issues == []
    return report


def made_up():
    chat = Chat().code("Historian", "print(register())", "The register is closed today.")
    chat.by("Analyst", "Let's assume a span of 40 metres.").code("Analyst", "print(40 // 8)", "5")
    return chat.by("Checker", "I agree. The answer is 5.")


def test_made_up_data_comes_before_the_code_that_used_it():
    report = diagnose(made_up())
    assert (report.first_failure_turn, report.responsible_agent) == (4, "Analyst")
    assert (report.failure_type, report.cause) == ("invented_information", READINGS["data_assumed"].diagnosis.cause)
    assert [link.turn for link in report.causal_chain] == [4, 7]
    assert report.consequence == 'The run ended on the answer "5".'
    assert {candidate.turn for candidate in report.candidates} == {2, 4, 5}


def test_the_premise_is_blamed_and_not_the_answer_drawn_from_it():
    chat = Chat().by("Historian", "The oldest is called Monks Crossing.")
    report = diagnose(chat.by("Surveyor", "Monks Crossing has nine, so the answer is **nine**."))
    assert (report.first_failure_turn, report.responsible_agent) == (2, "Historian")
    assert report.cause == READINGS["premise_unsourced"].diagnosis.cause


def test_a_commonplace_setback_leaves_a_guess_a_guess():
    report = diagnose(Chat().by("Historian", "Hello.").code("Coder", "go()", "NameError: go", exit_code=1))
    assert report.first_failure_turn == 3
    assert report.root_cause.startswith("Best guess:")


def test_a_sign_neither_proves_a_failure_nor_overrules_a_pass():
    assert report_of(made_up().trace(), "nothing").verdict == "inconclusive"
    assert report_of(made_up().trace(outcome="success"), "outcome").verdict == "no_failure"


def test_a_sourced_answer_is_cleared():
    chat = Chat().searched().order("Open the register.", page(LINK, "It has eleven arches."))
    assert report_of(chat.by("Lead", "FINAL ANSWER: eleven").trace(), "nothing").verdict == "no_failure"


def test_the_wrong_link_is_blamed_and_not_the_replanning_after_it():
    chat = Chat().searched().order("Open the register.", page("https://ads.example", "Cheap tyres! " * 80))
    report = diagnose(chat.think("We are going in circles.").think("New plan: guess.").by("Lead", "FINAL ANSWER: 3"))
    assert (report.first_failure_turn, report.first_visible_turn, report.responsible_agent) == (5, 6, "Scout")
    assert report.downstream_types == ["unproductive_loop"]


def test_no_member_is_blamed_for_a_blocked_page():
    report = diagnose(Chat().searched().order("Open the register.", page(LINK, "Solve this CAPTCHA")))
    assert (report.first_failure_turn, report.responsible, report.responsible_agent) == (5, "environment", None)


@pytest.mark.parametrize(
    ("chat", "turn"),
    [
        (Chat().searched().order("Open the register.", page(LINK, "Bridges")), 5),
        (Chat().by("Historian", "Hello.").code("Coder", "print(load())", "loaded"), 3),
        (Chat().by("Historian", "Hello.").code("Coder", "go()", "Error", exit_code=1).code("Coder", "run()", "ok"), 3),
        (Chat(brief=TASK).by("Historian", "Let us think about bridges.").by("Checker", "Yes."), 2),
    ],
)
def test_without_a_sign_the_first_commitment_is_a_guess_with_no_cause(chat, turn):
    report = diagnose(chat)
    assert (report.first_failure_turn, report.cause) == (turn, None)
    assert report.root_cause.startswith("Best guess:")


def test_named_speakers_in_an_ordinary_chat_log_are_a_team(tmp_path):
    said = [("historian", "From memory, the answer is **nine**."), ("checker", "Confirmed. The answer is **nine**.")]
    messages = [{"role": "user", "content": TASK}] + [{"role": "assistant", "name": n, "content": c} for n, c in said]
    (tmp_path / "run.json").write_text(json.dumps({"messages": messages, "reward": 0}))
    (trace,) = Scan([tmp_path / "run.json"])
    report = report_of(trace)
    assert (report.first_failure_turn, report.responsible_agent) == (2, "historian")


def random_run(rng):
    words = ["Let's assume İt.", "The answer is **7**.", "FINAL ANSWER: eleven", "The result is:", " ", "I agree."]
    words += ["no progress", "New plan", "I could not", "captcha", SEARCH, LINK, "\n", "7", "eleven", "to Ely"]

    def text():
        return " ".join(rng.choices(words, k=rng.randint(1, 3)))

    chat = Chat(brief=rng.choice([None, text()]))
    moves = [
        lambda: chat.by(rng.choice("AB"), text()),
        lambda: chat.think(text()),
        lambda: chat.code("A", text(), text(), exit_code=rng.randint(0, 1)),
        lambda: chat.order(text(), rng.choice([None, text(), text()]), kind=rng.choice(["browse", "delegate"])),
    ]
    for _ in range(rng.randint(1, 8)):
        rng.choice(moves)()
    return chat.trace(outcome="failure", reference=Reference(answer="eleven"))


def test_every_account_of_a_random_run_holds_together():
    rng, accounts = random.Random(5), 0
    for _ in range(400):
        trace = random_run(rng)
        run, best = Run(trace), {}
        for hypothesis in explain(run, find_signals(run)):
            accounts += 1
            best[hypothesis.turn] = max(best.get(hypothesis.turn, 0), hypothesis.score)
            assert hypothesis.first_visible_turn >= hypothesis.turn
            assert all(run.has_quote(c.turn, c.quote) for c in hypothesis.citations if c.quote)
        assert sum(best.values()) <= 1.005
        assert report_of(trace).consistency_issues == []
    assert accounts > 400
