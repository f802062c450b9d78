"""Times a whole process, start-up included."""

import compileall
import importlib.util
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

TRACEDIG = Path(sys.executable).with_name("tracedig")

# As an installation does. Otherwise, with PYTHONDONTWRITEBYTECODE set, the compiler would be measured.
compileall.compile_dir(Path(importlib.util.find_spec("tracedig").origin).parent, quiet=1)


class Measured(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float


def measure(*command):
    started = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"exit {process.returncode}: {command}")
    return Measured(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def best(run, times):
    """The least of each figure, since noise only ever adds."""
    return Measured(*map(min, zip(*(run() for _ in range(times)), strict=True)))
