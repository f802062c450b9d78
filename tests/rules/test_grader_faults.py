import pytest

from tests.runs import Script, report_of, signals_of
from tracedig.trace import Reference

TASK = "Totals crash with KeyError: 'currency_code' when a line is free."
NOT_LOADED = "{}:3: in <module>\n    rate = lookup()\nE   {}\n1 error during collection"


def graded(outcome="failure", **reference):
    script = Script(TASK).read("shop/totals.py").edit("shop/totals.py", "return round(net_total, 2)")
    return script.trace(outcome=outcome, reference=Reference(**reference))


def failures(count):
    return "".join(f"FAILED tests/test_net.py::test_{number}\n" for number in range(count))


@pytest.mark.parametrize(
    ("log", "cause", "words"),
    [
        ("PASSED tests/test_net.py::test_zero\nFAILED tests/test_net.py::test_half", "behaviour", "test_half` failed."),
        ("FAILED tests/test_net.py::test_half - assert 1 == 2", "behaviour", '"assert 1 == 2"'),
        ("FAILED tests/test_net.py::test_half - TypeError: un...", "raise an error", '"TypeError"'),
        ("FAILED tests/test_net.py::test_free - KeyError: 'currency_code'", "reported error", "the task reports"),
        ("FAILED tests/test_net.py::test_free - KeyError: 'something_else'", "raise an error", "something_else"),
        ("FAILED test_net.py::test_a - TypeError: f() got an unexpected keyword 'tax'", "lacks a name", "'tax'"),
        (failures(10) + "PASSED tests/test_net.py::test_zero", "nearly every", "only 1 passed"),
        (failures(10) + "10 failed, 200 passed", "behaviour", "9 more failed."),
        (
            "FAILED test_net.py::test_a[x = 1]\nFAILED test_net.py::test_a[x = 2] - assert [1]",
            "behaviour",
            "1]` and 1 more",
        ),
        ("--- FAIL: TestHalf (0.00s)", "behaviour", "`TestHalf`"),
        ("test net::half ... FAILED", "behaviour", "`net::half`"),
        (NOT_LOADED.format("shop/totals.py", "NameError: lookup"), "in a changed file", "`shop/totals.py`"),
        ("./shop/totals.py:3:1: undefined: x\nFAIL shop [build failed]", "in a changed file", "`shop/totals.py`"),
        (NOT_LOADED.format("tests/test_net.py", "ImportError: cannot import name 'vat'"), "lacks a name", "'vat'"),
        ("shop/totals.py:1: in <module>\n" + NOT_LOADED.format("lib/db.py", "OSError: no"), "did not load", "not show"),
        ("1 error during collection\nKeyError: 'test_net.py::test_half'", "did not load", "loaded; the log"),
    ],
)
def test_the_log_says_what_is_wrong_with_the_patch(log, cause, words):
    report = report_of(graded(test_log=log))
    assert cause in report.cause
    assert words in report.consequence


@pytest.mark.parametrize(
    ("checks", "cause", "words"),
    [
        (["test_half still fails"], "behaviour", "`test_half`, which a fix should make pass, still failed."),
        (["test_half still fails", "test_zero passed before and now fails"], "broke tests", "`test_zero` passed"),
        (["the patch did not apply", "test_half still fails"], "does not apply", "could not apply"),
    ],
)
def test_the_report_says_what_is_wrong_with_the_patch(checks, cause, words):
    report = report_of(graded(failed_checks=checks))
    assert cause in report.cause
    assert words in report.consequence


def test_the_log_is_read_only_when_revealed():
    assert "grader" not in report_of(graded(test_log=failures(1)), "outcome").cause


def test_failures_in_the_log_of_a_pass_did_not_count():
    assert not signals_of(graded("success", test_log=failures(1)), "failed_hidden_tests")
