import pytest
from playwright.sync_api import expect

from tests.pages.stores import blaming, report_file, without_a_root
from tests.runs import Script
from tracedig.report import Citation


def talk(turns):
    script = Script()
    for number in range(turns - 1):
        script.say(f"Note {number}.")
    return script.trace()


@pytest.fixture
def page(visit):
    retrying = Script().shell("cat a", "No such file", code=1).shell("cat b", "found").trace()
    by_user = {"responsible": "user", "failure_type": "user_error", "cause": "named another order"}
    return visit(
        report_file(
            without_a_root(retrying, trace_id="run-1", verdict="no_failure", outcome="success", confidence=1.0),
            blaming(talk(30), Citation(9, "Note"), trace_id="run-2", confidence=0.6),
            blaming(talk(100), Citation(20, "Note"), trace_id="run-10", confidence=0.9),
            blaming(talk(8), Citation(3, "Note"), trace_id="run-3", confidence=0.7, **by_user),
            blaming(talk(9), Citation(4, "Note"), trace_id="run-4", confidence=0.1, warnings=["a line was cut"]),
        )
    )


def listed(page):
    return page.locator("tbody th.run a")


def test_totals_and_ranked_causes(page):
    expect(page.locator("h1")).to_have_text("4 of 5 runs failed")
    causes = ["Changed the wrong thing", "Named another order", "Not explained, or only guessed at"]
    expect(page.locator(".causes h3")).to_have_text(causes)
    expect(page.locator(".causes .count")).to_have_text(["2", "1", "1"])
    expect(page.get_by_role("alert")).to_contain_text("1 run came with warnings")
    page.get_by_role("button", name="Copy as Markdown").click()
    expect(page.locator("#toast")).to_have_text("Copied Markdown")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert "| 2 | changed the wrong thing | agent | run-10, turn 20 |" in copied


def test_filters(page):
    page.get_by_label("Verdict").select_option("failure")
    expect(listed(page)).to_have_text(["run-10", "run-3", "run-2", "run-4"])
    page.get_by_label("Failure type").select_option("wrong_fix")
    expect(listed(page)).to_have_text(["run-10", "run-2", "run-4"])
    page.get_by_label("Filter runs").fill("WRONG run-2")
    expect(listed(page)).to_have_text(["run-2"])
    page.get_by_label("Responsible").select_option("user")
    expect(page.get_by_text("No run passes these filters.")).to_be_visible()
    for name, runs in (
        ("Changed the wrong thing", ["run-10", "run-2"]),
        ("Not explained", ["run-4"]),
        ("Retry", ["run-1"]),
    ):
        page.get_by_role("button", name=name).click()
        expect(listed(page)).to_have_text(runs)
    page.reload()
    expect(listed(page)).to_have_text(["run-1"])
    page.get_by_label("Remove the pattern filter").click()
    expect(listed(page)).to_have_count(5)


def test_sorting_is_by_value_and_survives_a_visit_to_a_run(page):
    orders = [
        ("Run", (1, 2, 3, 4, 10)),
        ("Turns", (1, 3, 4, 2, 10)),
        ("Root", (3, 4, 2, 10, 1)),
        ("Root", (10, 2, 4, 3, 1)),
    ]
    for column, order in orders:
        page.locator(".runs thead button", has_text=column).click()
        expect(listed(page)).to_have_text([f"run-{number}" for number in order])
    listed(page).first.click()
    expect(page.locator("h1")).to_have_text("Wrong fix at turn 20")
    page.get_by_role("link", name="All runs").click()
    expect(listed(page)).to_have_text(["run-10", "run-2", "run-4", "run-3", "run-1"])
    expect(listed(page).first).to_be_in_viewport()


def test_the_chart_marks_each_root_and_opens_its_run(page):
    assert page.locator(".bars path.root").get_attribute("d") == "M20 0.5h0M9 1.5h0M3 3.5h0"
    assert page.locator(".bars path.guessed").get_attribute("d") == "M4 2.5h0"
    page.locator(".bars").click(position={"x": 5, "y": 33})
    expect(page.locator(".here")).to_have_text("run-2")


def test_a_large_batch_is_listed_in_pages_and_equal_ids_stay_apart(visit):
    trace = talk(3)
    page = visit(report_file(*(blaming(trace, Citation(2, "Note"), root_cause=f"Reason {n}.") for n in range(130))))
    expect(listed(page)).to_have_count(100)
    page.get_by_role("button", name="Show more (30 left)").click()
    listed(page).last.click()
    expect(page.locator(".here")).to_have_text("run~130")
    expect(page.locator(".finding")).to_have_text("Reason 129.")
