"""Wheels for 64-bit Raspberry Pi OS: ours cross-built, the others downloaded.

`python -m edge_nsvm.devices.wheels` writes ours to dist/.
"""

import shlex
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import click

from edge_nsvm.cli import run_command
from edge_nsvm.common.files import replacing
from edge_nsvm.devices.cache import cached
from edge_nsvm.devices.programs import find_program, run_program
from edge_nsvm.devices.releases import RELEASES, Release
from edge_nsvm.devices.source import copy_source, find_source, source_digest
from edge_nsvm.devices.sysroot import ARM64, build_sysroot

# ARMv8.0, whatever the compiler's default: only the Pi 5 has more.
_BASELINE_FLAGS = ("-march=armv8-a", "-DNDEBUG", "-fwrapv")
_BUILD = "import sys; from setuptools import build_meta; build_meta.build_wheel(sys.argv[1])"

pip = partial(run_program, sys.executable, "-m", "pip", "--quiet")

releases_option = click.option(
    "--os",
    "release_names",
    type=click.Choice(list(RELEASES)),
    multiple=True,
    default=list(RELEASES),
    show_default=True,
    help="A release of Raspberry Pi OS.",
)


def build_wheel(release: Release, source: Path | None = None, flags: Sequence[str] = ()) -> Path:
    """Our wheel, in the cache. The C compiler gets `flags` as well as those of setup.py."""
    source = source or find_source()
    build = partial(_build, release, source, flags)
    return next(cached(f"wheel-{release.name}", (source_digest(source), flags), build).iterdir())


def download_wheels(release: Release, requirements: Iterable[str]) -> list[Path]:
    """The aarch64 wheel of each requirement, without its dependencies, in the cache."""
    names = sorted(requirements)
    tags = ["manylinux2014", *(f"manylinux_2_{n}" for n in range(17, release.glibc_minor + 1))]
    options = [
        "--no-deps",
        "--only-binary=:all:",
        "--implementation=cp",
        f"--python-version={release.python}",
        *(f"--platform={tag}_aarch64" for tag in tags),
    ]
    download = partial(pip, "download", *options, *names, "--dest")
    return sorted(cached(f"wheels-{release.name}", names, download).iterdir())


def build_requirements(source: Path) -> list[str]:
    project = tomllib.loads((source / "pyproject.toml").read_text("utf-8"))
    return list(project["build-system"]["requires"])


def _build(release: Release, source: Path, flags: Sequence[str], output: Path) -> None:
    find_program(f"{ARM64.triplet}-gcc")  # Before any download.
    compiler = shlex.join(build_sysroot(release).compiler())
    requirements = [*build_requirements(source), "wheel>=0.40"]
    install = partial(pip, "install", *requirements, "--target")
    variables = {
        "PYTHONPATH": str(cached("build-tools", (requirements, sys.version), install)),
        "CC": compiler,
        "LDSHARED": f"{compiler} -shared -s",
        "CFLAGS": shlex.join([*_BASELINE_FLAGS, *flags]),
        "CPPFLAGS": "",
        "LDFLAGS": "",
        "SETUPTOOLS_EXT_SUFFIX": f".{release.abi}.so",
    }
    python = partial(run_program, sys.executable, "-S", "-P", variables=variables)
    with tempfile.TemporaryDirectory(dir=output.parent) as copy:
        copy_source(source, Path(copy))
        python("-c", _BUILD, output, folder=Path(copy))
    tags = [f"--python-tag={release.python_tag}", f"--abi-tag={release.python_tag}"]
    python(
        "-m", "wheel", "tags", "--remove", *tags, "--platform-tag=linux_aarch64", *output.iterdir()
    )


@click.command()
@releases_option
@click.option("-o", "--output", type=click.Path(path_type=Path), default="dist", show_default=True)
def main(release_names: tuple[str, ...], output: Path) -> None:
    """Cross-build edge-nsvm's wheels for 64-bit Raspberry Pi OS."""
    output.mkdir(parents=True, exist_ok=True)
    for name in release_names:
        wheel = build_wheel(RELEASES[name])
        with replacing(output / wheel.name) as draft:
            shutil.copyfile(wheel, draft)
        click.echo(output / wheel.name)


if __name__ == "__main__":
    run_command(main)
