"""Cross-build the wheels, install them beside a bundle's other wheels, and test them in QEMU."""

import shutil
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from email import message_from_bytes
from functools import partial
from pathlib import Path

import click

from edge_nsvm.cli import run_command
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.emulation import create_environment
from edge_nsvm.devices.programs import run_program
from edge_nsvm.devices.releases import RELEASES, Release
from edge_nsvm.devices.source import find_source
from edge_nsvm.devices.sysroot import build_sysroot
from edge_nsvm.devices.wheels import build_wheel, download_wheels
from tests.system.arm.agreement import Reference

# Two runs cover both Pythons, both NumPy series, the ARMv8.0 baseline and the dot product.
_RUNS = (("bookworm", "cortex-a53", "neon"), ("trixie", "cortex-a76", "neondot"))
_EXTRAS = ("gpio", "mqtt", "tflite", "web")
_TEST_TOOLS = (
    *("hypothesis", "iniconfig", "packaging", "pillow", "pluggy", "pygments", "pytest"),
    *("pytest-timeout", "sortedcontainers"),
)
# Training the tests' model under emulation would take longer than all the tests.
_TRAIN = """
from pathlib import Path
from edge_nsvm.models.file import save_model
from edge_nsvm.training import train
from tests.support import write_photos
save_model(train(write_photos(Path("photos"))).model, Path("model.nsvm"))
"""
_TRAINED_FIXTURE = """
@pytest.fixture(scope="session")
def model_path(request):
    return request.config.rootpath / "model.nsvm"
"""


def _copy_tests(source: Path, folder: Path) -> None:
    """Away from the clone, where only the wheel can be imported."""
    shutil.copytree(source / "tests", folder / "tests")
    shutil.copyfile(source / "pyproject.toml", folder / "pyproject.toml")
    run_program(sys.executable, "-c", _TRAIN, folder=folder)
    with (folder / "tests/conftest.py").open("a", encoding="utf-8") as conftest:
        conftest.write(_TRAINED_FIXTURE)


def _check_pins(release: Release, wheels: list[Path]) -> None:
    """Bundles are installed without a resolver, so their wheels must satisfy one another."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name, parse_wheel_filename

    versions = dict(parse_wheel_filename(wheel.name)[:2] for wheel in wheels)
    device = {"python_version": release.python, "python_full_version": f"{release.python}.2"}
    device["platform_machine"] = "aarch64"
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            name = next(n for n in archive.namelist() if n.endswith(".dist-info/METADATA"))
            declared = message_from_bytes(archive.read(name)).get_all("Requires-Dist", [])
        extras = ("", *_EXTRAS) if wheel.name.startswith("edge_nsvm") else ("",)
        for need in map(Requirement, declared):
            applies = not need.marker or any(
                need.marker.evaluate({**device, "extra": extra}) for extra in extras
            )
            version = versions.get(canonicalize_name(need.name))
            if (
                applies
                and need.name != "setuptools"
                and not (version and version in need.specifier)
            ):
                raise EdgeNsvmError(f"releases.toml: on {release.name}, {wheel.name} needs {need}")


def _check(reference: Reference, tests: tuple[str, ...], run: tuple[str, str, str]) -> str:
    release, cpu, best_kernels = RELEASES[run[0]], run[1], run[2]
    wheels = [build_wheel(release), *download_wheels(release, release.requirements(_EXTRAS))]
    _check_pins(release, wheels)
    with tempfile.TemporaryDirectory() as scratch:
        folder, source = Path(scratch), find_source()
        wheels += download_wheels(release, _TEST_TOOLS)
        python = create_environment(folder / "venv", build_sysroot(release), cpu, wheels)
        lines = [f"{release.name} on {cpu}:", reference.compare(python, best_kernels)]
        if tests:
            _copy_tests(source, folder)
            variables = {"PYTHONPATH": "", "OPENBLAS_NUM_THREADS": "1"}
            pytest = ("-m", "pytest", "--all", "-q", "--assert=plain", "--tb=short", *tests)
            printed = run_program(python, *pytest, folder=folder, variables=variables)
            lines.append(printed.decode().strip())
    return "\n".join(lines)


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--release", type=click.Choice([run[0] for run in _RUNS]), help="[default: both]")
@click.argument("pytest_arguments", nargs=-1)
def main(release: str | None, pytest_arguments: tuple[str, ...]) -> None:
    """Compare the ARM wheels' results with this machine's, and run the tests given on them."""
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        check = partial(_check, Reference(Path(scratch, "reference")), pytest_arguments)
        for report in pool.map(check, [run for run in _RUNS if release in (None, run[0])]):
            click.echo(report)


if __name__ == "__main__":
    run_command(main)
