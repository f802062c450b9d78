import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.processes import rows, run, start, write_many


def test_local_processes_give_the_same_reports(examples):
    (write_many(examples, 30) / "broken.json").write_text("{")
    alone, shared = (run("diagnose", examples, "--json", "--jobs", n, "--store", f"store{n}") for n in (1, 2))
    assert (shared.returncode, shared.stdout, shared.stderr) == (3, alone.stdout, alone.stderr)
    assert len(rows(shared.stdout)) == 34


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    with ExitStack() as stack:
        # Without restarts, the worker that the test kills stays dead.
        local = distributed.LocalCluster(
            host="127.0.0.1",
            n_workers=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        )
        stack.enter_context(local)
        workers = [stack.enter_context(_worker(local.scheduler_address)) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.kill)
        with distributed.Client(local, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield local.scheduler_address, workers


def _worker(address):

    options = [
        "--host",
        "127.0.0.1",
        "--nthreads",
        "1",
        "--no-nanny",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *options]
    return subprocess.Popen(command, cwd=os.environ["HOME"], stderr=subprocess.DEVNULL)


def test_a_cluster_that_loses_a_worker_gives_the_local_reports(examples, cluster):
    address, workers = cluster
    url = write_many(examples, 150).resolve().as_uri()
    local = run("diagnose", url, "--json", "--store", "local")
    with start("diagnose", url, "--json", "--cluster", address) as command:
        first = command.stdout.readline()
        # The rest cannot all be done yet: only a few chunks are sent ahead, and this pipe is not being read.
        workers[0].send_signal(signal.SIGKILL)
        output = first + command.stdout.read()
    assert (command.returncode, workers[0].wait()) == (0, -signal.SIGKILL)
    assert output == local.stdout and len(rows(output)) == 154
    relative = run("diagnose", examples / "slug-accents.json", "--json", "--cluster", address)
    assert rows(relative.stdout)[0]["verdict"] == "no_failure"
