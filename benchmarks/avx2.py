"""`--avx2`, which holds us and the peers alike to the instructions of an older x86 CPU."""

import os
import sys
from pathlib import Path

import click

from edge_nsvm.devices.cache import cached
from edge_nsvm.devices.programs import run_program

_SOURCE = Path(__file__).with_name("assets") / "avx2.c"


def _start_again(context: click.Context, option: click.Parameter, asked: bool) -> str:
    """Libraries ask the CPU as they load, so the program starts again. Returns a page's note."""
    if not asked:
        return "Each side uses the CPU's best instructions, unless a row names our kernels."

    def build(folder: Path) -> None:
        run_program("gcc", "-O2", "-shared", "-fPIC", _SOURCE, "-o", folder / "avx2.so")

    library = str(cached("avx2", _SOURCE.read_bytes(), build) / "avx2.so")
    if os.environ.get("LD_PRELOAD") != library:
        os.execve(sys.executable, sys.orig_argv, os.environ | {"LD_PRELOAD": library})
    return "With `--avx2`, every later extension of the CPU was hidden from both sides."


avx2_option = click.option(
    "--avx2", "cpu_note", is_flag=True, callback=_start_again, help="Hide AVX-512 and VNNI."
)
