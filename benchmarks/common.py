"""Helpers that the benchmark scripts share."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA_DIRECTORY = Path(os.environ.get("UNSHORTCUT_DATA") or sys.exit("Set UNSHORTCUT_DATA to the datasets."))
COMMAND = [sys.executable, "-m", "unshortcut"]


@dataclass(frozen=True)
class ResourceUsage:
    """The CPU time and the peak resident memory of a process."""

    cpu_seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.cpu_seconds:.1f} s, {self.gigabytes:.2f} GB"


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    """Return the CPU time that all threads of this process use while `function` runs."""
    start = time.process_time()
    function()
    return time.process_time() - start


def measure_process(command: Sequence[Any], **popen_options: Any) -> ResourceUsage:
    """Run `command` with `popen_options`, and return its usage. Its peak memory starts at this process's."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **popen_options)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return ResourceUsage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6)


def get_peak_gigabytes() -> float:
    """Return the peak resident memory of this process."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def print_row(*cells: object) -> None:
    """Print `cells` as a row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
