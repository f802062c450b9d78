import re

from tests.llm.scripted import Fault
from tests.model import long_runs
from tests.model.investigator import Investigator, prompts, stage_of, stages
from tests.model.support import MISTAKE, ROOT, altering, over_http, through_relay, wrong_file
from tracedig.report import Spend

CHILD = "child = investigate('Was the right file changed?', 4, 7)\nprint(child['error'], child['hypotheses'][:1])"


def explore(*cells, **settings):
    found, requests = over_http(wrong_file(), Investigator(MISTAKE, cells), method="recursive", **settings)
    assert found.report.first_failure_turn == ROOT
    return found.artifacts.cells, requests


def test_the_repl_holds_the_trace_and_keeps_variables():
    cells, requests = explore(
        "failed = [t['turn'] for t in turns if t['failed']]\nprint(task, [m['turn'] for m in search('^FAILED')])",
        "print(failed, similarity('two places', 'Two cents'), show(failed[0]))",
    )
    assert [(cell.investigation, cell.number, cell.error) for cell in cells] == [("root", 1, None), ("root", 2, None)]
    assert cells[0].output.strip() == "Totals must be rounded to two places. [7]"
    assert cells[1].output.strip() == "[7] 0.333 § turn 7 tool error\nFAILED test_total: 10.3 != 10.25"
    assert all(cell.output in prompts(requests, "repl")[-1] for cell in cells)


def test_errors_go_back_to_the_model():
    cells, requests = explore("show(99)", "search('(?<=a)b')", "ask_many([{'turn': 1}])")
    assert "holds no such turns" in cells[0].error
    assert "RE2" in cells[1].error
    assert "TypeError" in cells[2].error
    assert "holds no such turns" in prompts(requests, "repl")[1]


def test_a_failed_sub_call_is_told_apart_from_an_answer():
    cell = """
results = ask_many([dict(question=q, first=4) for q in ('Up?', 'Down?')])
print([(result['answer'], bool(result['error'])) for result in results])
"""
    script = Investigator(MISTAKE, (cell, "print(ask('Any?', text=show(4))['quotes'][0]['turn'])"))
    found, _ = over_http(
        wrong_file(),
        lambda r: Fault(500) if stage_of(r) == "sub-call" and "Down?" in r.prompt else script(r),
        method="recursive",
        retries=0,
    )
    assert [cell.output.strip() for cell in found.artifacts.cells] == ["[('Yes.', False), (None, True)]", "4"]
    assert [bool(call.error) for call in found.artifacts.model_calls if call.stage == "sub-call"] == [
        False,
        True,
        False,
    ]


def test_a_child_has_its_own_turns_and_stops_at_the_depth_limit():
    cells, requests = explore("print([t['turn'] for t in turns])\n" + CHILD)
    root, child = cells
    assert (root.investigation, child.investigation) == ("root", "root.1")
    assert child.output.startswith("[4, 5, 6, 7]\nthe depth limit of 1 is reached")
    assert f"None [{{'turn': {ROOT}," in root.output
    assert "Was the right file changed?" in prompts(requests, "repl")[1]


def test_no_child_starts_at_depth_zero():
    cells, _ = explore(CHILD, repl_depth=0)
    assert [cell.output.strip() for cell in cells] == ["the depth limit of 0 is reached []"]


def test_an_answer_is_demanded_when_the_cells_run_out():
    cells, requests = explore(*["print('more')"] * 9, repl_turns=2)
    assert len(cells) == 2
    assert ["No cells are left" in prompt for prompt in prompts(requests, "repl")] == [False, False, True]


def test_a_model_that_never_answers_fails_the_stage():
    endless = altering("repl", lambda answer: answer.update(code="print(1)", hypotheses=[]), stubborn=True)
    found, _ = over_http(wrong_file(), endless, method="recursive", repl_turns=1)
    assert (found.report.failed_stages, len(found.artifacts.cells)) == (["repl"], 1)


def test_history_is_trimmed_to_the_context():
    cells, requests = explore(*["print('word ' * 50000)"] * 6, context_tokens=8_000)
    last = prompts(requests, "repl")[-1]
    assert len(cells) == 6
    assert re.search(r"cells 1 to \d: no longer shown", last)
    assert re.search(r"cell 6, your reasoning.*\d+ chars cut", last, re.DOTALL)


def test_a_chain_may_not_pass_through_a_turn_that_was_never_seen():
    trace = long_runs.unfolding_run(100_000)

    def guess(answer):
        chain = answer["hypotheses"][0]["chain"]
        chain[1:] = [{"turn": turn, "claim": "It spread."} for turn in range(201, 206)]

    _, requests = over_http(trace, altering("repl", guess, script=Investigator(cells=())), method="recursive")
    assert stages(requests)[:2] == ["repl", "repl"]
    assert "You were not shown turn 20" in requests[1].prompt


def test_a_trace_a_hundred_times_the_context_is_searched_in_one_round(tmp_path):
    trace = long_runs.unfolding_run(810_000)
    assert sum(len(event.text) for event in trace.events) / 3.5 > 100 * 7_500
    cell = """
results = ask_many([dict(chunk, question='Is data dropped here?') for chunk in chunks()])
for result in results:
    for quote in result['quotes']:
        print(show(quote['turn'], quote['turn'] + 1))
"""
    script = Investigator(long_runs.MISTAKE, (cell,))
    found, rounds = through_relay(trace, tmp_path, script, method="recursive", context_tokens=7_500)
    assert [asked[0] for asked in rounds[:3]] == ["repl", "sub-call", "repl"]
    assert len(rounds) == 7
    assert len(rounds[1]) > 100
    assert long_runs.MISTAKE in found.report.evidence[0].quote
    assert Spend.total(found.report.spend.values()).largest_prompt_tokens < 7_500


def test_sub_calls_beyond_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr("tracedig.investigation.recursive.subcalls.MOST_SUB_CALLS", 2)
    batch = "print([r['error'] is None for r in ask_many([dict(question='Why?', first=n) for n in (2, 4, 6)])])"
    cells, requests = explore(batch, "print(ask('Why?', 8)['error'])")
    assert [cell.output.strip() for cell in cells] == ["[True, True, False]", "the limit of 2 sub-calls is reached"]
    assert stages(requests).count("sub-call") == 2
