"""Where work runs: in this process, in local processes or on a Dask cluster. All are the same to the caller."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from typing import TypeVar

from tracedig.batch.keys import code_version
from tracedig.errors import MissingExtra, TracedigError, UsageError

Item = TypeVar("Item")
Done = TypeVar("Done")

CONNECT_SECONDS = 15


class Workers:
    """Maps over items in order, holding only a few at a time, so that memory does not grow with their number."""

    def __init__(self, executor: Executor | None = None, count: int = 1, chunk: int = 12) -> None:
        self.executor = executor
        self._in_flight = 3 * count
        self._chunk = chunk

    def map(self, work: Callable[[Item], Done], items: Iterable[Item]) -> Iterator[Done]:
        if self.executor is None:
            yield from map(work, items)
            return
        running: deque[Future[list[Done]]] = deque()
        try:
            for chunk in _chunks(items, self._chunk):
                running.append(self.executor.submit(_work_through, work, chunk))
                if len(running) >= self._in_flight:
                    yield from running.popleft().result()
            while running:
                yield from running.popleft().result()
        except BrokenExecutor as error:
            raise TracedigError("a worker process died, perhaps out of memory; the same command resumes") from error
        finally:
            for future in running:
                future.cancel()


@contextmanager
def open_workers(jobs: int, cluster: str | None) -> Iterator[Workers]:
    if cluster:
        with _cluster(cluster) as workers:
            yield workers
    elif jobs > 1:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        with ProcessPoolExecutor(jobs, get_context("spawn"), _prepare_process) as pool:
            yield Workers(pool, jobs)
    else:
        yield Workers()


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise MissingExtra.for_feature("--cluster", "cluster") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"--cluster {address}: {error}") from None
    with client:
        try:
            versions = client.run(code_version)
        except ImportError:
            raise UsageError(f"--cluster {address}: tracedig is not installed on every worker") from None
        if not versions:
            raise UsageError(f"--cluster {address}: the scheduler has no workers")
        if set(versions.values()) != {code_version()}:
            raise UsageError(f"--cluster {address}: a worker runs another version of tracedig")
        yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()))


def _work_through(work: Callable[[Item], Done], items: list[Item]) -> list[Done]:
    return [work(item) for item in items]


def _chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    chunk: list[Item] = []
    for item in items:
        chunk.append(item)
        if len(chunk) == size:
            yield chunk
            chunk = []
    if chunk:
        yield chunk


def _prepare_process() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it, even if it is killed."""
    from multiprocessing import parent_process

    def follow_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
