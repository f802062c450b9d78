import pytest
from playwright.sync_api import expect

from tests.model.support import over_http, wrong_file
from tests.pages.stores import blaming, report_file, without_a_root
from tests.runs import Script
from tracedig.investigation.artifacts import Dropped
from tracedig.render.graphs import to_dot, to_mermaid
from tracedig.render.markdown import to_markdown
from tracedig.report import Citation
from tracedig.trace import Trace

NEEDLE = "the ledger is closed"
HUGE = "a line of no interest\n" * 20_000


def chatter(script, count):
    for number in range(count):
        script.say(f"Note {number}.")
    return script


def long_run():
    """Turn 2 edits, 4 to 203 are notes, 205 is a huge output, and 206 to 305 are a loop."""
    script = chatter(Script().edit("a.py", 'rate = "7"\nfee = 2'), 200).shell("cat log", HUGE + NEEDLE + HUGE)
    for number in range(50):
        script.shell("pytest", f"FAILED in {number} ms", code=1)
    trace = script.say("Done.").trace()
    return blaming(
        trace,
        Citation(2, 'rate = "7"\nfee'),
        Citation(2, trace.events[1].text[:20]),  # only the raw JSON holds this one
        Citation(205, NEEDLE),
        Citation(251, "FAILED in 22 ms"),
    )


def current(page):
    return page.locator(".turn.current")


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


@pytest.mark.parametrize("width", [1400, 380])
def test_every_citation_jumps_to_its_quote(visit, width):
    run = long_run()
    page = visit(report_file(run))
    page.set_viewport_size({"width": width, "height": 800})
    for index, citation in enumerate(run[1].report.evidence):
        page.locator("a.citation").nth(index).click()
        expect(current(page)).to_have_attribute("data-turn", str(citation.turn))
        expect(page.locator("mark.active")).to_have_text(citation.quote)
        expect(page.locator("mark.active")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_link_opens_a_turn_inside_a_fold_and_back_leaves_it(visit):
    page = visit(report_file(long_run()), "#turn=280")
    expect(current(page)).to_have_attribute("data-turn", "280")
    expect(current(page)).to_be_in_viewport()
    page.get_by_role("link", name="Root cause · 2").click()
    expect(current(page)).to_have_attribute("data-turn", "2")
    page.go_back()
    expect(current(page)).to_have_attribute("data-turn", "280")


def test_repeats_are_folded_around_cited_turns_until_asked_for(visit):
    page = visit(report_file(long_run()), "#turn=206")
    expect(page.locator(".fold strong")).to_have_text(["Turns 208–250 folded", "Turns 252–305 folded"])
    page.locator(".fold button").first.click()
    expect(page.locator('[data-turn="209"]')).to_contain_text("FAILED in 1 ms")
    expect(page.locator(".fold")).to_have_count(0)


def test_a_huge_output_is_clipped_around_its_quote(visit):
    page = visit(report_file(long_run()), "#turn=205")
    assert NEEDLE in current(page).text_content()
    assert len(current(page).text_content()) < 2_000
    current(page).locator("button.gap").first.click()
    assert 40_000 < len(current(page).text_content()) < 42_000


def test_a_call_with_very_many_arguments_is_abridged_around_its_quote(visit):
    trace = Script().call("write_rows", {"rows": [f"row\n{number};" for number in range(500)]}).trace()
    page = visit(report_file(blaming(trace, Citation(2, "row\n300;"))))
    expect(current(page).locator("mark")).to_have_text("row\n300;")
    expect(current(page).locator("button.gap")).to_have_text(["250 more", "199 more"])
    current(page).locator("button.gap").last.click()
    expect(current(page).locator("dt")).to_have_text([f"rows.{n}" for n in (*range(50), *range(300, 351))])


def test_search_and_keys_reach_what_is_folded(visit):
    page = visit(report_file(long_run()))
    page.keyboard.press("/")
    page.keyboard.type("failed IN 4")
    expect(page.locator(".search .tally")).to_have_text("1 of 11 turns")
    page.keyboard.press("Enter")
    expect(current(page).locator("mark.hit")).to_have_text("FAILED in 4")
    expect(current(page)).to_have_attribute("data-turn", "287")
    page.locator("h1").click(position={"x": 1, "y": 1})
    for key, turn in (("n", 289), ("r", 2), ("j", 3), ("k", 2), ("e", 207)):
        page.keyboard.press(key)
        expect(current(page)).to_have_attribute("data-turn", str(turn))
    page.get_by_role("slider").press("End")
    expect(current(page)).to_contain_text("Done.")
    page.get_by_role("searchbox").fill("(.*")
    expect(page.locator(".search .tally")).to_have_text("No match")


def test_scrolling_passes_every_turn_in_order_with_few_in_the_document(visit):
    page = visit(report_file(blaming(chatter(Script(), 399).trace(), Citation(200, "Note"))))
    sweep = """async (pixels) => {
      const pane = document.querySelector("div.turns"), seen = [];
      for (let step = 0; step < 40; step++) {
        pane.scrollTop += pixels;
        await new Promise(requestAnimationFrame);
        seen.push([...pane.children].map((node) => Number(node.dataset.turn)));
      }
      return seen;
    }"""
    down, up = page.evaluate(sweep, 900), page.evaluate(sweep, -900)
    assert (down[-1][-1], up[-1][0]) == (400, 1)
    assert all(shown == list(range(shown[0], shown[-1] + 1)) and len(shown) <= 100 for shown in down + up)


def test_a_root_in_a_child_thread(visit):
    trace = Script().say("Delegating.").thread("helper").say("Looking.").say("I deleted it.").thread(None).say("Ok.")
    page = visit(report_file(blaming(trace.trace(), Citation(2, "deleted", thread="helper"), Citation(3, "Ok."))))
    expect(page.locator("h1")).to_have_text("Wrong fix at turn 2 of helper")
    expect(page.locator(".turn.root")).to_contain_text("I deleted it.")
    expect(page.locator(".timeline")).to_contain_text("Thread helper")
    page.locator("a.citation", has_text="Ok.").click()
    expect(current(page)).to_contain_text("Ok.")
    expect(page.locator(".turn.root, .pin")).to_have_count(0)
    page.get_by_label("Thread", exact=True).select_option(label="helper")
    expect(current(page)).to_contain_text("Looking.")


def test_each_kind_of_verdict_says_what_it_is(visit):
    trace = Script().say("Done.").trace()
    target = report_file(
        blaming(trace, Citation(2, "Done"), trace_id="guess", confidence=0.1, root_cause="Best guess: It stopped."),
        without_a_root(trace, trace_id="pass", verdict="no_failure"),
        without_a_root(trace, trace_id="unknown", verdict="failure", failure_type="unexplained"),
        without_a_root(Trace(), trace_id="unread", warnings=["3 results have no call"]),
    )
    page = visit(target)
    headlines = {
        "guess": "Possibly wrong fix at turn 2",
        "pass": "Nothing shows a lasting failure",
        "unknown": "The run failed, and the cause is unknown",
        "absent": "Nothing to show",
        "unread": "Could not tell whether this run failed",
    }
    for name, headline in headlines.items():
        page.goto(f"{target.as_uri()}#run={name}")
        expect(page.locator("h1")).to_have_text(headline)
        expect(page.get_by_text("Root cause")).to_have_count(0)
    expect(page.get_by_role("alert")).to_contain_text("3 results have no call")
    expect(page.get_by_role("alert")).to_be_in_viewport()


def test_the_audit_trail_of_a_model(visit):
    trace = wrong_file()
    found, requests = over_http(trace, method="recursive")
    pruned = found.artifacts.pruned[0]
    pruned.dropped.append(Dropped(Citation(3, "round(sum"), "it repeats another quote"))
    page = visit(report_file((trace, found)))
    for title in ("REPL cells", "Hypotheses", "Control verdict", "Model calls"):
        page.locator("summary", has_text=title).click()
    trail = page.locator(".appendix")
    expect(trail).to_contain_text(found.artifacts.cells[0].code)
    expect(trail).to_contain_text(f"Why it lost: {found.artifacts.judgment.ranking[-1].reason}")
    expect(trail.locator(".citation.kept").first).to_contain_text("supports")
    expect(trail.locator("tr", has_text="In all").locator("td").first).to_have_text(str(len(requests)))
    trail.locator(".citation.dropped", has_text="it repeats another quote").click()
    expect(page.locator("mark.active")).to_have_text("round(sum")


def test_copying_and_the_theme(visit):
    run = long_run()
    report, page = run[1].report, visit(report_file(run))
    graph = report.causal_graph
    for label, text in (
        ("Copy as Markdown", to_markdown(report)),
        ("Mermaid", to_mermaid(graph)),
        ("DOT", to_dot(graph)),
    ):
        page.get_by_role("button", name=label).click()
        expect(page.locator("#toast")).to_contain_text(label.split()[-1])
        assert clipboard(page) == text
    light, dark = "rgb(252, 251, 249)", "rgb(22, 23, 25)"
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.get_by_label("Switch between light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", light)
