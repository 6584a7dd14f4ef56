"""A benchmark's Markdown page, headed by the command and the machine that made it."""

import os
import platform
from pathlib import Path

import click
import cv2

from edge_nsvm.common.files import write_atomically
from edge_nsvm.features.kernels import available_kernels


def write_report(path: Path, title: str, command: str, body: str) -> None:
    text = (
        f"# {title}\n\nWritten by `python -m edge_nsvm.benchmarks.{command}`. Measured on "
        f"{os.cpu_count()} {platform.machine()} cores with the `{available_kernels()[0]}` kernels, "
        f"Python {platform.python_version()} and OpenCV {cv2.__version__}.\n\n{body}"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode())
    click.echo(text)
