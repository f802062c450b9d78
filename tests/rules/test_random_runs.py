from hypothesis import given, settings
from hypothesis import strategies as st

from tests.runs import Script, report_of, signals_of
from tests.signals.patches import diff
from tracedig.signals.run import Run

FIX = "return round(net_total, 2)"
paths = st.sampled_from(["shop/totals.py", "/srv/shop/totals.py", "repro.py", "tests/test_net.py", "/usr/lib/x.py"])
texts = st.text(max_size=30) | st.sampled_from(
    [
        "",
        " \n",
        FIX,
        "All tests pass.",
        "That is unrelated.",
        "I give up",
        'Code from the issue:\nfrom zoo import "İ"',
        "No module named 'zoo_kit'",
        "FAILED tests/test_net.py",
        "Error: connection refused",
        "net_total " * 200,
    ]
)
commands = st.sampled_from(["pytest", "python repro.py", "grep zoo_kit .", "git checkout .", "cd a &&", " ", "sleep 1"])
markers = st.sampled_from([None, "format_error", "api_error", "compaction", "interrupted", "denied", "never_ran"])
moves = st.one_of(
    st.tuples(st.just("shell"), st.tuples(commands, texts), st.fixed_dictionaries({"code": st.integers(0, 1)})),
    st.tuples(st.just("shell"), st.tuples(commands, st.none()), st.just({})),
    st.tuples(
        st.just("edit"), st.tuples(paths, texts), st.fixed_dictionaries({"failed": st.booleans(), "said": texts})
    ),
    st.tuples(st.just("read"), st.tuples(paths, texts), st.fixed_dictionaries({"failed": st.booleans()})),
    st.tuples(st.sampled_from(["say", "user"]), st.tuples(texts), st.just({})),
    st.tuples(st.just("harness"), st.tuples(texts, markers), st.just({})),
    st.tuples(st.just("thread"), st.tuples(st.sampled_from([None, "child"])), st.just({})),
)


@st.composite
def runs(draw):
    script = Script(draw(texts))
    for stretch, rounds in draw(
        st.lists(st.tuples(st.lists(moves, max_size=4), st.sampled_from([1, 1, 6])), max_size=6)
    ):
        for method, arguments, options in stretch * rounds:
            getattr(script, method)(*arguments, **options)
    return script.trace(
        patch=draw(st.sampled_from([None, "", diff("shop/totals.py", FIX), diff("repro.py", "x", created=True)])),
        stopped_by=draw(st.sampled_from([None, "agent", "limit", "error"])),
        outcome=draw(st.sampled_from([None, "success", "failure", "failure"])),
    )


@settings(max_examples=200)
@given(runs())
def test_reports_hold_together_on_any_run(trace):
    run = Run(trace)
    for signal in signals_of(trace):
        assert all(run.has_quote(c.turn, c.quote, c.thread) for c in signal.citations if c.quote), signal
    for reveal in ("outcome", "nothing"):
        report = report_of(trace, reveal)
        assert not report.consistency_issues
        assert all(run.has_quote(c.turn, c.quote, c.thread) for c in (*report.evidence, *report.context))
        assert 0 <= report.confidence <= 1
    if trace.outcome:
        assert (report_of(trace, "outcome").verdict == "failure") == (trace.outcome == "failure")
