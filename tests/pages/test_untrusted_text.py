import html
import re
from contextlib import ExitStack

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec import inspect
from playwright.sync_api import expect

from tests.pages.stores import blaming, report_file, serving
from tests.runs import Script
from tracedig.investigation.artifacts import Investigation
from tracedig.render.graphs import to_dot, to_mermaid
from tracedig.render.safe import one_line
from tracedig.report import Citation, Edge, Graph, Node
from tracedig.trace import Event, Trace

MARKUP = "</script><!--<script>alert(1)</script>\"'><img src=x onerror=alert(2)><u>&amp;</u>"
SECRET = "sk-proj-" + "Zq8vT3mW7xKp2LrN9bYc" * 2


def filled(kind):
    """A value of any type, with markup in every string, so that a new field is covered on the day it is added."""
    match kind:
        case inspect.StructType():
            return kind.cls(**{field.name: filled(field.type) for field in kind.fields})
        case inspect.UnionType():
            return filled(kind.types[0])
        case inspect.LiteralType():
            return "failure" if "failure" in kind.values else kind.values[0]
        case inspect.ListType() | inspect.VarTupleType():
            return [filled(kind.item_type)]
        case inspect.DictType():
            return {MARKUP: filled(kind.value_type)}
    return {inspect.IntType: 1, inspect.FloatType: 0.5, inspect.BoolType: True}.get(type(kind), MARKUP)


@pytest.mark.parametrize("served", [False, True])
def test_markup_in_every_field_is_shown_as_text(visit, served):
    trace, found = filled(inspect.type_info(Trace)), filled(inspect.type_info(Investigation))
    trace.events = [filled(inspect.type_info(Event)) for _ in range(4)]
    for event, kind in zip(trace.events, ("text", "reasoning", "call", "result"), strict=True):
        event.kind, event.pair = kind, None
    found.report.causal_graph.nodes[0].kind = "root"
    runs = [(trace, found)] * 2
    with ExitStack() as stack:
        page = visit(stack.enter_context(serving("store", **{MARKUP: runs})).url if served else report_file(*runs))
        expect(page.locator("tbody .type p").first).to_have_text(MARKUP)
        assert page.locator("img, u, #page script").count() == 0
        page.locator("tbody th.run a").first.click()
        expect(page.locator(".verdict .finding")).to_have_text(MARKUP)
        while (closed := page.locator("details:not([open])")).count():
            closed.evaluate_all("(all) => all.forEach((details) => (details.open = true))")
            expect(page.locator("details[open]:not(:has(.disclosed))")).to_have_count(0)
        page.locator("a.citation").first.click()
        expect(page.locator("mark.active").first).to_have_text(MARKUP)
        assert page.locator("#page").text_content().count(MARKUP) > 60
        assert page.locator("img, u, #page script").count() == 0
        assert page.title() == f"{MARKUP} · tracedig"
        assert page.locator("#page a:not([href^='#'])").count() == 0


def test_the_policy_stops_a_script_that_is_not_ours(visit):
    target = report_file(blaming(Script().trace(), Citation(1, "Fix")))
    target.write_bytes(target.read_bytes().replace(b"</body>", b"<script>window.ran = true</script></body>"))
    assert visit(target, expected="Content Security Policy").evaluate("window.ran") is None


def test_controls_and_direction_overrides_are_visible(visit):
    page = visit(report_file(blaming(Script("a\x1b[31mb\u202ec\x00 and this").trace(), Citation(1, "this"))))
    expect(page.locator(".said")).to_have_text("a␛[31mb\ufffdc␀ and this")
    expect(page.locator("mark")).to_have_text("this")


def leaking():
    trace = Script().shell("env", f"OPENAI_API_KEY={SECRET} was set").trace()
    return blaming(trace, Citation(3, f"{SECRET} was set"), root_cause=f"It printed {SECRET}.", trace_id=SECRET)


def test_a_file_is_redacted_and_its_quotes_still_match(visit):
    assert SECRET in report_file(leaking(), redact=False).read_text(encoding="utf-8")
    target = report_file(leaking(), leaking())
    assert SECRET[8:24] not in target.read_text(encoding="utf-8")
    page = visit(target)
    page.locator("tbody th.run a").first.click()
    expect(page.locator("mark")).to_have_text("[REDACTED-1] was set")


def test_the_viewer_redacts_what_is_copied():
    with serving("store", latest=[leaking()]) as viewer:
        exports = viewer.pages.run(None, SECRET)["exports"]
    assert "REDACTED" in exports["markdown"]
    assert SECRET not in str(exports)


@example("$$$x$$")
@given(st.text(st.sampled_from('ab "\\\n<>&#;`[]{}|%$:\x1b'), max_size=12))
def test_graph_labels_cannot_become_syntax(text):
    graph = Graph([Node(text, "root", text, 3, text), Node("end", "outcome", "Lost.")], [Edge(text, "end", "leads_to")])
    wanted = [one_line(f"root, turn 3 of {text}"), *filter(None, [one_line(text)])]
    mermaid, dot = to_mermaid(graph).split("\n  "), to_dot(graph).split("\n  ")
    assert (len(mermaid), mermaid[3], len(dot), dot[4]) == (6, "n0 --> n1", 5, "n0 -> n1;\n}")
    label = re.fullmatch(r'n0\["((?:[a-z0-9 ,]|#\d+;|<br/>)*)"\]:::root', mermaid[1])[1]
    decoded = re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label.replace("<br/>", "\n"))
    assert "$$" not in decoded
    assert decoded.replace("\u200b", "").split("\n") == wanted
    label = re.fullmatch(r'n0 \[label="((?:[^"\\]|\\["\\n])*)", fillcolor="#\w+"\];', dot[2])[1]
    assert html.unescape(re.sub(r"\\(.)", lambda escape: escape[1].replace("n", "\n"), label)).split("\n") == wanted
