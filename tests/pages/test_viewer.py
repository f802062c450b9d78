import http.client
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import processes
from tests.pages.stores import blaming, serving
from tests.runs import Script
from tracedig.report import Citation

LABELS = Path("store/labels.jsonl")
REVIEW = {"outcome": "failure", "turn": 2, "failure_type": "wrong_fix", "responsible": "agent"}


def run_named(name):
    return blaming(Script().say("One.").say("Two.").trace(), Citation(2, "One."), trace_id=name)


@pytest.fixture
def viewer():
    with serving("store", first=[run_named(f"a{n}") for n in range(8)], second=[run_named("b")]) as started:
        yield started


def ask(viewer, path, body=None, **headers):
    headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): text for name, text in headers.items()}
    with closing(http.client.HTTPConnection(*viewer.server_address)) as connection:
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, data, headers)
        return connection.getresponse().status


def labels():
    return processes.rows(LABELS.read_text())


@contextmanager
def view_command():
    with processes.start("view", "--store", "store", "--no-open") as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_a_correction_survives_a_restart_and_bench_scores_it(visit, tracedig, examples):
    run = examples / "invoice-rounding.json"
    (report,) = processes.rows(tracedig("diagnose", run, "--store", "store", "--json").stdout)
    with view_command() as url:
        page = visit(url, "#run=invoice-rounding")
        page.get_by_role("button", name="Confirm").click()
        expect(page.locator(".review-status")).to_contain_text("Confirmed")
        assert labels()[0]["root_cause"] == report["root_cause"]
        page.get_by_role("button", name="Correct").click()
        page.get_by_label("Root turn").fill("3")
        page.get_by_label("Failure type").select_option("context_loss")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".review-status")).to_contain_text("Corrected")
    with view_command() as url:
        status = visit(url, "#run=invoice-rounding").locator(".review-status")
        expect(status).to_have_text("Corrected: context loss at turn 3; responsible: agent.")
    root = {"first_failure_turn": 3, "failure_type": "context_loss", "responsible": "agent"}
    assert labels() == [{"trace": str(run.resolve()), "outcome": "failure", **root, "labelled_by": "viewer"}]
    scored = tracedig(
        "bench",
        LABELS,
        "--store",
        "store",
    )
    assert scored.exit_code == 0
    assert scored.stdout.startswith("1 of 1 labelled trace: 1 failed")


def test_switching_experiment_and_a_refused_correction(visit, viewer):
    page = visit(viewer.url, expected="status of 400")
    expect(page.locator("h1")).to_have_text("8 of 8 runs failed")
    page.get_by_label("Experiment").select_option("second")
    expect(page.locator("h1")).to_have_text("1 of 1 run failed")
    page.locator("tbody th.run a").click()
    page.get_by_role("button", name="Correct").click()
    page.get_by_label("Root turn").fill("99")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".review-status")).to_have_text("Not saved: the run has no turn 99")
    assert not LABELS.exists()
    page.get_by_role("button", name="It did not fail").click()
    expect(page.locator(".review-status")).to_have_text("Corrected: the run did not fail.")
    assert labels() == [{"trace": "/runs/second.jsonl#0", "outcome": "success", "labelled_by": "viewer"}]


def test_labels_saved_at_once_all_land_and_other_lines_stay(viewer):
    foreign = 'not a label\n{"trace": "other.json", "outcome": "success", "note": "mine"}'
    LABELS.write_text(foreign)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda n: ask(viewer, f"/api/label?run=a{n % 8}", REVIEW), range(16))) == {200}
    text = LABELS.read_text()
    assert text.startswith(foreign + "\n")
    saved = sorted(label["trace"] for label in processes.rows(text.removeprefix(foreign)))
    assert saved == [f"/runs/first.jsonl#{n}" for n in range(8)]


def test_only_its_own_host_and_origin_are_answered(viewer):
    address, port = viewer.server_address
    assert address == "127.0.0.1"
    assert ask(viewer, "/api/batch", Host=f"localhost:{port}", Origin=f"http://localhost:{port}") == 200
    strangers = [{"Host": host} for host in (f"site.example:{port}", f"localhost.example:{port}", "localhost", "")]
    strangers += [{"Origin": origin} for origin in ("http://site.example", "null", f"http://{address}:{port + 1}")]
    for headers in strangers:
        assert ask(viewer, "/", **headers) == 403
    for headers in [*strangers, {"Sec_Fetch_Site": "cross-site"}]:
        assert ask(viewer, "/api/run?run=a0", **headers) == 403
        assert ask(viewer, "/api/label?run=a0", REVIEW, **headers) == 403
    assert not LABELS.exists()


def test_nothing_but_the_pages_is_served_and_bad_requests_change_nothing(viewer):
    for path in ("/store.sqlite", "/../store/.gitignore", "/api/run?run=../x", "/api/batch?experiment=x", "/api/label"):
        assert ask(viewer, path) == 404
    target = "/api/label?run=a0"
    assert ask(viewer, target, REVIEW, Content_Type="text/plain") == 415
    assert [ask(viewer, target, "", Content_Length=length) for length in ("99999999", "-1", "x")] == [413, 413, 411]
    for body in (b"\xff", "[" * 9000, {"outcome": "failure"}, REVIEW | {"failure_type": "x"}, REVIEW | {"thread": "x"}):
        assert ask(viewer, target, body) == 400
    assert not LABELS.exists()


def test_what_stops_it_from_starting(tracedig, viewer):
    cases = {
        "no store here": ("--store", "absent"),
        "no experiment named third": ("--store", "store", "--experiment", "third"),
        "cannot listen on port": ("--store", "store", "--port", viewer.server_address[1]),
    }
    for message, options in cases.items():
        result = tracedig("view", "--no-open", *options)
        assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
        assert message in result.stderr
