"""The source tree that this package came from, which cross-building needs."""

import hashlib
import json
import shutil
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

import edge_nsvm
from edge_nsvm.common.errors import EdgeNsvmError

_SIDE_PACKAGES = ("training", "export", "devices", "benchmarks")
_BUILD_FILES = ("setup.py", "pyproject.toml", "MANIFEST.in", "README.md", "LICENSE")


def find_source() -> Path:
    """The clone that this runs from, or the unchanged one that pip installed it from."""
    package = Path(edge_nsvm.__file__).parent
    if _is_source(package.parent):
        return package.parent
    origin = _installed_from()
    if origin and _is_source(origin):
        if _same_modules(origin, package):
            return origin
        raise EdgeNsvmError(
            f"{origin} has changed since edge-nsvm was installed from it, so a device would get "
            "other code than this. Install it again"
        )
    raise EdgeNsvmError(
        "this needs edge-nsvm's ARM wheels, and the clone to build them from is not here. In a "
        f"clone of version {edge_nsvm.__version__}, run `python -m edge_nsvm.devices.wheels -o "
        "FOLDER`, then pass --wheels FOLDER"
    )


def copy_source(source: Path, target: Path) -> None:
    """Copy what a build reads, so that it neither uses nor leaves products in the clone."""
    for name in _source_files(source):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)


def source_digest(source: Path) -> str:
    digest = hashlib.sha256()
    for name in _source_files(source):
        digest.update(bytes(name) + hashlib.sha256((source / name).read_bytes()).digest())
    return digest.hexdigest()


def _source_files(source: Path) -> list[Path]:
    found = [
        path.relative_to(source)
        for root in ("edge_nsvm", *_SIDE_PACKAGES)
        for path in (source / root).rglob("*")
        if path.is_file() and path.suffix not in (".so", ".pyc")
    ]
    linked = [("edge_nsvm", side) for side in _SIDE_PACKAGES]
    return sorted([*map(Path, _BUILD_FILES), *(n for n in found if n.parts[:2] not in linked)])


def _is_source(folder: Path) -> bool:
    return all((folder / name).exists() for name in (*_BUILD_FILES, "edge_nsvm", *_SIDE_PACKAGES))


def _installed_from() -> Path | None:
    with suppress(metadata.PackageNotFoundError):
        if record := metadata.distribution("edge-nsvm").read_text("direct_url.json"):
            address = urlsplit(json.loads(record)["url"])
            if address.scheme == "file":
                return Path(unquote(address.path))
    return None


def _same_modules(source: Path, package: Path) -> bool:
    for module in package.rglob("*.py"):
        name = module.relative_to(package)
        original = source / name if name.parts[0] in _SIDE_PACKAGES else source / "edge_nsvm" / name
        if not original.is_file() or original.read_bytes() != module.read_bytes():
            return False
    return True
