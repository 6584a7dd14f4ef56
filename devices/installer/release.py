"""A release: one model and configuration with the runtime that they passed the self-test on."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from .layout import (
    CARRIED,
    CONFIG,
    DATA,
    DROP_IN,
    MANIFEST,
    MODEL,
    SYSTEM_FILES,
    Device,
    InstallError,
)
from .runtime import install_runtime
from .storage import content_name, make_folder, remove, verified_files, write_link

_SELF_TEST_SECONDS = 600
_PROGRAM = (MANIFEST, "install", "system/launcher.sh", *SYSTEM_FILES.values())
"""How the names of all but the user's files begin."""


def is_bundle(folder: Path) -> bool:
    return (folder / "wheels").is_dir()


def prepare_release(device: Device, source: Path, replacements: Mapping[str, Path]) -> Path:
    """Make a release of a bundle or of another release, without touching the one in use."""
    files = _own_files(source)
    if is_bundle(source):
        listed = verified_files(source)
        runtime = install_runtime(device, [path for path in listed if path.suffix == ".whl"])
        # Unpacked over an older bundle, it must not take over that one's zones.
        files = {name: path for name, path in files.items() if path in listed}
        if json.loads((source / MANIFEST).read_bytes()).get("program_only") and current_release(
            device
        ):
            kept = _own_files(device.current.resolve())
            files |= {n: path for n, path in kept.items() if not n.startswith(_PROGRAM)}
    else:
        runtime = (source / "runtime").resolve()
    files |= replacements
    folder = device.releases / f"{runtime.name}-{content_name(files.values(), files)}"
    return make_folder(folder, partial(_fill, device, files, runtime))


def current_release(device: Device) -> Path | None:
    return device.current.resolve() if (device.current / "runtime").exists() else None


def switch_to(device: Device, release: Path) -> None:
    write_link(device.current, f"releases/{release.name}")


def remove_unused(device: Device) -> None:
    used = (device.current.resolve(), (device.current / "runtime").resolve())
    for folder in [*device.releases.glob("*"), *device.runtimes.glob("*")]:
        if folder.resolve() not in used:
            remove(folder)


def _own_files(source: Path) -> dict[str, Path]:
    patterns = (
        MODEL,
        CONFIG,
        MANIFEST,
        "install.sh",
        "installer/*.py",
        "system/*",
        f"{CARRIED}/**/*",
    )
    paths = (path for pattern in patterns for path in sorted(source.glob(pattern)))
    return {str(path.relative_to(source)): path for path in paths if path.is_file()}


def _fill(device: Device, files: Mapping[str, Path], runtime: Path, folder: Path) -> None:
    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # The configuration may hold passwords.
        (folder / name).touch(0o640 if name == CONFIG else 0o755 if name.endswith(".sh") else 0o644)
        shutil.copyfile(path, folder / name)
    (folder / "runtime").symlink_to(f"../../runtimes/{runtime.name}")
    (folder / DROP_IN).write_text(_self_test(device, folder), "utf-8")


def _self_test(device: Device, folder: Path) -> str:
    """The service's settings for this model and configuration."""
    print("Testing the model and the configuration", flush=True)
    board = json.loads((folder / MANIFEST).read_bytes())["device"]
    python = [str(folder / "runtime/bin/python"), "-I", "-B"]
    command = [*python, "-m", "edge_nsvm.devices.self_test", MODEL, CONFIG, board]
    command += [f"--data={device.root / DATA}"]
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            timeout=_SELF_TEST_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise InstallError(f"the self-test did not end in {_SELF_TEST_SECONDS} s") from None
    if done.returncode:
        cause = done.stderr.decode("utf-8", "replace").strip().removeprefix("Error: ")
        raise InstallError(f"the self-test failed: {cause or f'status {done.returncode}'}")
    return str(json.loads(done.stdout)["drop_in"])
