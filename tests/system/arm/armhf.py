"""Build from source as on 32-bit Raspberry Pi OS, against Debian's NumPy and OpenCV, and run it.

pip, setuptools, Cython and the result run under QEMU as a Cortex-A7. Only the C compiler is this
machine's: Debian's cross build of the one that a Pi has.
"""

import shlex
import tempfile
from pathlib import Path

import click

from edge_nsvm.cli import run_command
from edge_nsvm.devices.emulation import create_environment
from edge_nsvm.devices.programs import run_program
from edge_nsvm.devices.releases import RELEASES
from edge_nsvm.devices.source import copy_source, find_source
from edge_nsvm.devices.sysroot import ARMHF, PYTHON_PACKAGES, build_sysroot
from edge_nsvm.devices.wheels import build_requirements, pip
from tests.system.arm.agreement import Reference

_PACKAGES = (*PYTHON_PACKAGES, "python3-click", "python3-numpy", "python3-opencv", "python3-pip")


@click.command()
@click.option("--os", "name", type=click.Choice(list(RELEASES)), default="bookworm")
def main(name: str) -> None:
    """Build edge-nsvm on emulated 32-bit Debian, and compare its results with this machine's."""
    release, source = RELEASES[name], find_source()
    sysroot = build_sysroot(release, ARMHF, _PACKAGES)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        python = create_environment(folder / "venv", sysroot, "cortex-a7")
        pip(
            *("install", "--only-binary=:all:", "--no-compile"),
            f"--target={folder}/venv/lib/python{release.python}/site-packages",
            f"--python-version={release.python}",
            *(f"--platform={tag}_armv7l" for tag in ("manylinux2014", "manylinux_2_31")),
            *("safetensors", *build_requirements(source)),
        )
        copy_source(source, folder / "clone")
        compiler = shlex.join(sysroot.compiler())
        install = ("-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-compile", ".")
        variables = {"CC": compiler, "LDSHARED": f"{compiler} -shared", "PYTHONPATH": ""}
        run_program(python, *install, folder=folder / "clone", variables=variables)
        click.echo(Reference(folder / "reference").compare(python, best_kernels="neon"))


if __name__ == "__main__":
    run_command(main)
