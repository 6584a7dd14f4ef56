"""A benchmark's Markdown page: its heading, its tables, and how its CPU times are measured."""

import os
import platform
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import click
import cv2
from tabulate import tabulate

from edge_nsvm.common.files import write_atomically
from edge_nsvm.engine.kernels import available_kernels


def write_report(path: Path, title: str, command: str, body: str) -> None:
    """`body`, under the command and the machine that made it."""
    command = command if command.startswith("tests.") else f"edge_nsvm.benchmarks.{command}"
    text = (
        f"# {title}\n\nWritten by `python -m {command}`. Measured on "
        f"{os.cpu_count()} {platform.machine()} cores with the `{available_kernels()[0]}` kernels, "
        f"Python {platform.python_version()} and OpenCV {cv2.__version__}.\n\n{body}"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode())
    click.echo(text)


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Aligned, so that it can be read in a terminal too. A cell may hold any text."""
    cells = [[" ".join(str(c).split()).replace("|", "\\|") for c in row] for row in (header, *rows)]
    return tabulate(cells[1:], cells[0], "github", disable_numparse=True)


def least_cpu_s(work: Callable[[], object], repeats: int = 1) -> float:
    """CPU time, which other programs disturb less than they do the wall clock."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return max(min(times), 1e-9)


def timing_note() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"Times are measured CPU time on one thread of: {(names or [platform.machine()])[0]}."
