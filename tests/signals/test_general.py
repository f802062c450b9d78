import pytest

from tests.runs import Script, signals_of
from tracedig.signals.general.attempts import complaint_in


def search(script, word, output=None):
    found = f'No matches found for "{word}"' if output is None else output
    return script.call("search", {"query": word}, found, kind="search", failed=False)


def test_an_error_is_recovered_when_the_same_aim_works_later():
    script = Script().shell("make docs", "make: no rule for docs", code=2).shell("make docs -C site", "built")
    [error] = signals_of(script.trace(), "error")
    assert (error.turn, error.recovered_at) == (2, 4)
    assert "`make docs`" in error.summary


def test_an_unrelated_success_does_not_recover_an_error():
    script = Script().shell("make docs", "make: no rule for docs", code=2).shell("date", "Monday")
    [error] = signals_of(script.trace(), "error")
    assert error.recovered_at is None
    assert error.harm is None


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("Traceback (most recent call last):\n  File 'a.py'\nKeyError: 'net'\n", "KeyError: 'net'"),
        ("loading\nsh: tidy: command not found\nbye", "sh: tidy: command not found"),
        ("The edit has errors:\n- undefined name 'tax'\nTry again.", "undefined name 'tax'"),
        ("\nfirst words\nprompt$", "first words"),
        ("noise\n" * 100_000 + "ValueError: deep", "ValueError: deep"),
    ],
    ids=["traceback", "shell", "list", "plain", "huge"],
)
def test_the_telling_line_of_a_failure(output, line):
    assert complaint_in(output) == line


def test_resending_a_failed_call_ignores_feedback_but_correcting_it_does_not():
    def after(second):
        script = Script().shell("gti log", "gti: command not found", code=127)
        return signals_of(script.shell(second, "gti: command not found", code=127).trace(), "ignored_feedback")

    assert [signal.turn for signal in after("gti log")] == [4]
    assert not after("gti status")


def test_a_loop_is_found_through_changing_process_ids_and_starts_at_its_first_near_copy():
    script = Script().read("app.py").shell("stopserver -x 7", "unknown option -x", code=2)
    for pid in range(100, 112):
        script.shell(f"stopserver {pid}", f"line {pid * 3}: no such process", code=1)
    [loop] = signals_of(script.trace(stopped_by="limit"), "loop")
    assert (loop.turn, loop.last_turn, loop.facts["times"]) == (4, 28, 12)
    assert (loop.recovered_at, loop.harm) == (None, "unmet_request")


def test_a_cycle_of_three_calls_is_one_loop():
    script = Script()
    for _ in range(4):
        script.read("a.py", "alpha").read("b.py", "beta").shell("ls", "a.py b.py")
    [loop] = signals_of(script.trace(), "loop")
    assert (loop.turn, loop.facts["calls"]) == (2, 12)


def test_empty_searches_with_new_words_are_a_loop_and_fruitful_ones_are_not():
    empty, fruitful = Script(), Script()
    for word in ("tax", "levy", "duty", "toll", "tithe"):
        search(empty, word)
        search(fruitful, word, f"rates.py: {word}")
    assert [loop.facts["manner"] for loop in signals_of(empty.trace(), "loop")] == ["empty_search"]
    assert not signals_of(fruitful.trace(), "loop")


@pytest.mark.parametrize(("kind", "output"), [("wait", ""), ("read", "status: pending")])
def test_polling_is_no_loop(kind, output):
    script = Script()
    for _ in range(20):
        script.call("job", {"id": "nightly"}, output, kind=kind)
    assert not signals_of(script.trace(), "loop")


def test_new_edits_between_failing_tests_are_no_loop():
    script = Script().read("tax.py")
    for name in ("floor", "ceil", "trunc", "round", "int", "abs"):
        script.edit("tax.py", f"return {name}(x)").shell("pytest", "FAILED test_tax", code=1)
    assert not signals_of(script.trace(), "loop")


def test_the_same_call_in_different_threads_is_no_loop():
    script = Script()
    for child in "abcdef":
        script.thread(child).shell("make", "make: error", code=2)
    assert not signals_of(script.trace(), "loop")


def test_a_loop_that_the_agent_leaves_does_no_harm():
    script = Script()
    for _ in range(12):
        script.shell("gti log", "gti: command not found", code=127)
    [loop] = signals_of(script.shell("git log", "first commit").say("Here is the log.").trace(), "loop")
    assert (loop.recovered_at, loop.harm) == (26, None)


@pytest.mark.parametrize(("exit_code", "proven"), [(1, True), (0, False)])
def test_rechecking_an_edit_until_the_limit_proves_failure_only_if_the_check_fails(exit_code, proven):
    script = Script().edit("tax.py", "return round(x)")
    for _ in range(12):
        script.read("tax.py").shell("python try.py", "10.004", code=exit_code)
    [loop] = signals_of(script.trace(stopped_by="limit"), "loop")
    assert (loop.certainty >= 0.7) == proven


def test_a_very_long_loop_gives_a_handful_of_signals():
    script = Script()
    for number in range(5_000):
        script.shell(f"probe {number}", f"probe: error {number}", code=1)
    signals = signals_of(script.trace(stopped_by="limit"))
    assert len(signals) < 10
    assert sum(len(signal.citations) for signal in signals) < 30


@pytest.mark.parametrize(("marker", "kind"), [("format_error", "unparsable_reply"), ("api_error", "api_error")])
def test_mishaps_do_harm_only_if_work_never_resumes(marker, kind):
    def troubled():
        return Script().harness("That did not work.", marker).harness("That did not work.", marker)

    [fatal] = signals_of(troubled().trace(), kind)
    [passing] = signals_of(troubled().shell("ls", "a.py").trace(), kind)
    assert (fatal.turn, fatal.facts["times"], fatal.harm) == (2, 2, "unmet_request")
    assert (passing.recovered_at, passing.harm) == (4, None)


def test_repeated_denials_are_one_spell():
    script = Script()
    for command in ("rm -r build", "rm -rf build"):
        script.shell(command, "Not allowed.", code=1, marker="denied")
    [denied] = signals_of(script.say("I may not.").trace(), "denied")
    assert (denied.turn, denied.last_turn, denied.recovered_at) == (3, 5, None)


def test_a_forced_stop_proves_less_when_files_were_changed():
    [idle] = signals_of(Script().read("a.py").trace(stopped_by="limit"), "forced_stop")
    [busy] = signals_of(Script().edit("a.py", "x = 1").trace(stopped_by="limit"), "forced_stop")
    assert idle.certainty >= 0.7 > busy.certainty
    assert not signals_of(Script().read("a.py").trace(stopped_by="agent"), "forced_stop")


def test_context_is_lost_when_work_is_redone_after_a_summary():
    def run(later_files):
        script = Script().read("a.py").read("b.py").read("c.py").harness("Summary so far.", "compaction")
        for path in later_files:
            script.read(path)
        return signals_of(script.trace(), "lost_context")

    assert [signal.turn for signal in run(["a.py", "b.py", "c.py"])] == [8]
    assert not run(["a.py", "d.py", "e.py"])


def test_a_dead_end_tried_again_much_later_was_forgotten():
    script = search(Script(), "ledger")
    for letter in "abcdefghijklmnop":
        script.read(f"{letter}.py")
    assert [signal.turn for signal in signals_of(search(script, "ledger").trace(), "lost_context")] == [36]


def test_a_missing_name_is_unsourced_unless_the_task_or_an_output_gave_it():
    def run(task, listing):
        script = Script(task).shell("ls", listing).edit("try.py", "import shop_core")
        script.shell("python try.py", "ModuleNotFoundError: No module named 'shop_core'", code=1)
        return signals_of(script.trace(), "unsourced_name")

    assert [(signal.turn, signal.facts["name"]) for signal in run("Fix it.", "shop")] == [(4, "shop_core")]
    assert not run("Fix shop_core.", "shop")
    assert not run("Fix it.", "shop_core")


@pytest.mark.parametrize(
    ("words", "failed", "flagged"),
    [
        ("The invite was sent successfully.", True, True),
        ("The invite was sent successfully.", False, False),
        ("The invite was not sent successfully.", True, False),
        ("The draft was saved successfully, but sending failed.", True, False),
    ],
)
def test_a_claim_of_success_needs_a_call_that_worked(words, failed, flagged):
    script = Script().call("send", {"to": "Ada"}, "Mailbox status 5", kind="act", failed=failed).say(words)
    assert bool(signals_of(script.trace(), "unsupported_claim")) == flagged


def test_giving_up_does_harm_except_in_a_conversation():
    alone = Script().read("a.py").say("I was unable to fix this.")
    talking = Script().say("Which?").user("Mine.").read("a").say("Sure?").user("Yes.").say("I cannot proceed.")
    assert [signal.harm for signal in signals_of(alone.trace(), "gave_up")] == ["unmet_request"]
    assert [signal.harm for signal in signals_of(talking.trace(), "gave_up")] == [None]


def test_an_escalation_is_over_once_work_goes_on():
    def asked():
        return Script().call("ask_person", {"question": "Which rate?"}, "Sent.", kind="escalate")

    assert [signal.recovered_at for signal in signals_of(asked().trace(), "escalation")] == [None]
    assert [signal.recovered_at for signal in signals_of(asked().read("a.py").trace(), "escalation")] == [4]
