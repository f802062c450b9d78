import pytest

from tests.llm.scripted import Fault
from tests.model import long_runs
from tests.model.investigator import WEIGHING, Investigator, prompts, stage_of, stages, turns_in
from tests.model.support import MISTAKE, ROOT, altering, investigator, over_http, through_relay, wrong_file
from tracedig.report import Spend

TOO_LONG = Fault(400, "This model's maximum context length is exceeded.", "context_length_exceeded")
finder = Investigator(suspect=long_runs.MISTAKE)


def mistake_in(trace):
    return next(event.turn for event in trace.events if long_runs.MISTAKE in event.text)


def in_first(**changes):
    return lambda answer: answer["hypotheses"][0].update(changes)


def in_first_quote(**changes):
    return lambda answer: answer["hypotheses"][0]["evidence"][0].update(changes)


@pytest.mark.parametrize(
    ("stage", "change", "told"),
    [
        ("segment", lambda answer: answer["findings"][0].update(turn=99), "The run has no turn 99"),
        ("hypotheses", in_first_quote(quote="never said at all"), "is not in turn 4. Copy a short"),
        ("hypotheses", in_first_quote(quote="10.3 != 10.25"), "is not in turn 4. It is in turn 7."),
        ("hypotheses", in_first_quote(quote=f"{MISTAKE}... there"), f'Only its start is: "{MISTAKE}"'),
        ("hypotheses", in_first_quote(quote="  "), "is not in turn 4"),
        ("hypotheses", in_first_quote(shows="background"), "must quote that turn itself"),
        ("hypotheses", lambda answer: answer["hypotheses"][0]["chain"].reverse(), "be in turn order"),
        ("hypotheses", in_first(first_visible_turn=2), "first_visible_turn must be"),
        ("hypotheses", lambda answer: answer.update(hypotheses=[]), "so give hypotheses"),
        ("pruning", lambda _: {"drop": [{"quote": 1, "reason": "long"}]}, "H1 must keep a quote from its own turn"),
        ("pruning", lambda _: {"drop": [{"quote": 77, "reason": "long"}]}, "There is no quote 77"),
        ("entailment", lambda answer: answer.update(labels=answer["labels"][1:]), "Missing: 1."),
        ("control", lambda answer: answer.update(verdict="no_failure"), "so the verdict is failure"),
        ("judge", lambda answer: answer["ranking"][0].update(hypothesis="H9"), "each once, by id: H1, H2, H3"),
    ],
)
def test_a_bad_answer_goes_back_with_its_problem(stage, change, told, tmp_path):
    found, rounds = through_relay(wrong_file(), tmp_path, altering(stage, change))
    assert rounds.count([stage]) == 2
    assert told in [call.prompt for call in found.artifacts.model_calls if call.stage == stage][1]
    assert (found.report.first_failure_turn, found.report.failed_stages) == (ROOT, [])


def test_white_space_and_long_sentences_cost_no_repair():
    def loosen(answer):
        in_first_quote(quote="The rounding\n must  live in display.py")(answer)
        in_first(claim="word " * 70, interventions=["Test it."] * 9)(answer)

    found, requests = over_http(wrong_file(), altering("hypotheses", loosen))
    assert stages(requests).count("hypotheses") == 1
    assert found.report.evidence[0].quote == MISTAKE
    assert len(found.report.root_cause.split()) == 70


def test_a_segment_sees_only_itself_and_may_cite_nothing_else():
    trace = long_runs.unfolding_run(16_000)
    elsewhere = {"turn": 2, "quote": trace.events[1].text, "claim": "It began here.", "recovered": False}
    found, requests = over_http(trace, altering("segment", lambda a: a.update(findings=[elsewhere]), script=finder))
    asked = prompts(requests, "segment")
    first_attempts = [prompt for prompt in asked if "was rejected" not in prompt]
    shown = sorted([turn.turn for turn in turns_in(prompt)] for prompt in first_attempts)
    assert shown == [list(range(s.first_turn, s.last_turn + 1)) for s in found.artifacts.segments]
    assert all(trace.task in prompt and "FAILED" not in prompt for prompt in asked)
    assert sum("You were not shown turn 2." in prompt for prompt in asked) == len(shown) - 1 > 0


def test_segments_share_a_round_and_one_too_big_is_split(tmp_path):
    trace = long_runs.unfolding_run(30_000)
    found, rounds = through_relay(trace, tmp_path, finder, context_tokens=8_000, without=["segmentation"])
    assert len(rounds[0]) >= 8
    assert [set(asked) for asked in rounds] == [{stage} for stage in ("segment", "hypotheses", *WEIGHING)]
    assert len(found.artifacts.analyses) == 1
    assert found.report.first_failure_turn == mistake_in(trace)


def test_prompts_that_the_server_finds_too_long_are_split_or_shortened():
    trace = long_runs.unfolding_run(12_000)
    found, requests = over_http(trace, lambda request: TOO_LONG if len(request.prompt) > 12_000 else finder(request))
    assert {"segment", "hypotheses"} <= {stage_of(request) for request in requests if len(request.prompt) > 12_000}
    read = [turn.turn for prompt in prompts(requests, "segment") if len(prompt) <= 12_000 for turn in turns_in(prompt)]
    assert sorted(read) == list(range(1, trace.turns + 1))
    assert (found.report.first_failure_turn, found.report.failed_stages) == (mistake_in(trace), [])


def test_the_rest_go_on_when_one_segment_fails():
    trace = long_runs.unfolding_run(20_000)
    found, _ = over_http(trace, lambda r: Fault(500) if "SEGMENT: turns 1 " in r.prompt else finder(r), retries=0)
    assert [analysis.segment for analysis in found.artifacts.analyses] == [s.id for s in found.artifacts.segments[1:]]
    assert (found.report.first_failure_turn, found.report.failed_stages) == (mistake_in(trace), ["segment"])
    assert "S1, turns 1 to" in found.report.warnings[-1]


def test_a_long_run_costs_a_fraction_of_reading_it_whole(tmp_path):
    trace = long_runs.unfolding_run(250_000)
    staged = through_relay(trace, tmp_path / "a", context_tokens=16_000)[0].report
    whole = through_relay(trace, tmp_path / "b", method="full-context", context_tokens=400_000)[0].report
    spent = Spend.total(staged.spend.values())
    assert staged.failed_stages == []
    assert spent.largest_prompt_tokens <= 12_000
    assert spent.input_tokens <= 0.4 * whole.spend["full-context"].input_tokens


def test_the_judge_rereads_each_candidate_and_its_choice_is_reported():
    def prefer_last(answer):
        answer["ranking"].reverse()
        answer["ranking"][0]["chance"] = 0.7

    found, requests = over_http(long_runs.unfolding_run(30_000), altering("judge", prefer_last, script=finder))
    *rivals, _ = found.artifacts.hypotheses
    assert (found.report.first_failure_turn, found.report.confidence) == (rivals[-1].turn, 0.7)
    reread = {turn.turn for turn in turns_in(prompts(requests, "judge")[0])}
    assert all({rival.turn, rival.turn + 1, rival.turn + 2} <= reread for rival in rivals)
    assert len(reread) < found.report.turns / 2


def test_only_kept_and_supporting_quotes_are_evidence():
    found, _ = over_http(wrong_file(), altering("entailment", lambda a: a["labels"][1].update(label="context")))
    assert [dropped.citation.turn for dropped in found.artifacts.pruned[0].dropped] == [6]
    assert [cited.turn for cited in found.report.evidence] == [ROOT, 8]
    assert [cited.turn for cited in found.report.context] == [5]


def test_true_quotes_that_show_nothing_put_no_claim_in_the_report():
    def dismiss(answer):
        for label in answer["labels"]:
            label["label"] = "irrelevant"

    found, requests = over_http(wrong_file(), altering("entailment", dismiss))
    assert (found.report.failure_type, found.report.first_failure_turn) == ("unexplained", None)
    assert found.report.candidates == []
    assert "judge" not in stages(requests)


def test_blind_the_verifier_decides_and_needs_proof():
    def clear(request):
        answer = investigator(request)
        if stage_of(request) == "control":
            answer.update(verdict="no_failure", proof=answer["proof"] if "was rejected" in request.prompt else [])
        return answer

    found, requests = over_http(wrong_file(), clear, reveal="nothing")
    assert "needs a quote as proof" in requests[-1].prompt
    assert (found.report.verdict, found.report.confidence, found.report.candidates) == ("no_failure", 0.9, [])
    assert found.artifacts.judgment.ranking[0].hypothesis == "H0"


@pytest.mark.parametrize("stage", ["pruning", "entailment", "control"])
def test_an_ablated_stage_is_not_asked(stage):
    found, requests = over_http(wrong_file(), without=[stage])
    assert stages(requests) == [name for name in ("segment", "hypotheses", *WEIGHING) if name != stage]
    assert found.report.first_failure_turn == ROOT
    assert ("H0." in prompts(requests, "judge")[0]) == (stage == "control")


def test_a_context_too_small_for_the_instructions_is_named_as_the_cause():
    found, requests = over_http(wrong_file(), context_tokens=600)
    assert (requests, found.report.failed_stages) == ([], ["segment"])
    assert "--context-tokens 600 leaves room" in found.report.warnings[-1]
