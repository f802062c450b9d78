import pytest

from tests.loading.samples import chat, mini_v1, scanned, swe_traj, tau_bench_run, write
from tracedig.errors import UsageError


def outcomes(table, *paths):
    traces, scan = scanned(*paths or ["runs"], outcomes=write("outcomes.csv", table))
    return [trace.outcome for trace in traces], scan.warnings


@pytest.fixture
def runs():
    write("runs/x/a.json", chat())
    write("runs/y/b.json", chat())


@pytest.mark.parametrize(
    "table",
    [
        "trace,outcome\na.json,success\nb.json,failure\n",
        "a,pass\nb,fail",
        "x/a,1\ny/b,0.0\n",
        "runs/x/a.json,true\n./runs/y/b.json,false\n",
        "runs\\x\\a.json\tPassed\r\ny\\b.json\tFailed\r\n",
        "Last night, all runs;\r\n;\r\nTrace;Outcome\r\na.json;TRUE\r\nb.json;FALSE\r\n;\r\n".encode("utf-8-sig"),
        'sep=;\n"trace";"outcome"\n"a.json";"1,0"\n"b.json";"0,0"\n'.encode("utf-16"),
        "n,Outcome,note,Trace ID\n1, pass ,fine,x/a\n2,fail,,y/b\n",
        "which,how it went\na.json,pass\nb.json,fail\n",
    ],
)
def test_tables_as_people_save_them(runs, table):
    assert outcomes(table) == (["success", "failure"], [])


def test_accents_match_however_they_are_composed():
    write("runs/cafe\u0301.json", chat())
    assert outcomes("caf\u00e9.json,pass\n") == (["success"], [])


def test_an_outcome_that_matches_no_trace_is_reported(runs):
    warning = "outcomes.csv: 1 outcome matches no trace: c.json"
    assert outcomes("a.json,pass\nb.json,\nc.json,fail\n") == (["success", None], [warning])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("trace,outcome\na.json,pass\n\nb.json,maybe\n", "line 4: 'maybe' is not an outcome"),
        ("a.json,maybe\nb.json,pass\n", "line 1: 'maybe' is not an outcome"),
        ("a.json,pass\na.json,fail\n", "line 2: 'a.json' was already given"),
        ("a.json,pass\nx/a,fail\n", "different outcomes"),
        ("", "no outcomes found"),
        ('{"a.json": "pass"}', "neither a CSV"),
        (b"PK\x03\x04", "save the sheet as CSV"),
    ],
)
def test_a_bad_table_names_the_cause(runs, table, message):
    with pytest.raises(UsageError, match=message):
        outcomes(table)


def test_a_key_that_matches_several_traces_is_an_error_before_any_is_printed(runs, tracedig):
    write("runs/z/a.json", chat())
    result = tracedig("check", "runs", "--json", "--outcomes", write("outcomes.csv", "a.json,pass\n"))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "'a.json' matches 2 traces" in result.stderr


def test_a_table_overrides_the_file_for_one_run_of_many():
    write("runs/all.json", [tau_bench_run(1), tau_bench_run(2)])
    assert outcomes("all#task2-trial0,pass\n") == (["failure", "success"], [])


def test_a_swe_bench_report_matches_by_instance():
    for number in (1, 2, 3):
        write(f"runs/{number}.traj.json", mini_v1(f"a__b-{number}"))
    report = {"resolved_ids": ["a__b-1"], "unresolved_ids": ["a__b-2"], "empty_patch_ids": ["a__b-3"]}
    assert outcomes(report) == (["success", "failure", "failure"], [])


@pytest.mark.parametrize(
    ("path", "report"),
    [
        ("logs/a__b-1/report.json", {"resolved": False}),
        ("logs/a__b-1/report.json", {"a__b-1": {"resolved": False}}),
        ("logs/run_evaluation/night/small/a__b-1/report.json", {"a__b-1": {"resolved": False}}),
        ("small.night.json", {"resolved_ids": [], "unresolved_ids": ["a__b-1"]}),
        ("trajs/results.json", {"resolved_ids": [], "empty_patch_ids": ["a__b-1"]}),
    ],
)
def test_reports_beside_the_traces(path, report):
    write(f"runs/{path}", report)
    (trace,), _ = scanned(write("runs/trajs/a__b-1/a__b-1.traj", swe_traj()))
    assert (trace.task_id, trace.outcome) == ("a__b-1", "failure")


def test_failed_tests_in_a_report_become_the_reference():
    tests = {"FAIL_TO_PASS": {"failure": ["test_total"]}, "PASS_TO_PASS": {"failure": [], "success": ["test_tax"]}}
    write("runs/logs/a__b-1/report.json", {"resolved": False, "tests_status": tests})
    write("runs/logs/a__b-1/test_output.txt", "1 failed")
    (trace,), _ = scanned(write("runs/one.traj.json", mini_v1("a__b-1")))
    assert (trace.reference.failed_checks, trace.reference.test_log) == (["test_total still fails"], "1 failed")
