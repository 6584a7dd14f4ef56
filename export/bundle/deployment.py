"""What is to run on which board, and the check that it can."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from edge_nsvm import devices
from edge_nsvm.common.boards import Board
from edge_nsvm.common.errors import EdgeNsvmError

ASSETS = Path(devices.__file__).parent / "assets"
# Together 5 MB, so that a configuration edited later, offline, finds what it needs.
_ALWAYS = ("gpio", "mqtt", "web")


@dataclass(frozen=True)
class Deployment:
    model: Path
    board: Board
    config: Path = ASSETS / "default-config.toml"
    wheels: Path | None = None
    """A folder with edge-nsvm's aarch64 wheels. Without it, they are cross-built."""
    zones: Path | None = None
    """A zones file, in place of any that `config` names."""


@dataclass(frozen=True)
class Needs:
    extras: tuple[str, ...]
    mqtt_ca: Path | None
    """A certificate that the configuration names, to be sent along."""
    zones: Path | None = None
    """A zones file to be sent along, with the models that it names."""


def check_deployment(deployment: Deployment) -> Needs:
    """Run the device's self-test here."""
    # In a process of its own, since it measures its own memory.
    arguments = (deployment.model, deployment.config, deployment.board.name)
    options = ["--exporting", *([f"--zones={deployment.zones}"] if deployment.zones else [])]
    done = subprocess.run(
        [sys.executable, "-m", "edge_nsvm.devices.self_test", *options, "--", *arguments],
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
    )
    if done.returncode:
        raise EdgeNsvmError(done.stderr.strip().removeprefix("Error: "))
    sys.stderr.write(done.stderr)
    found = json.loads(done.stdout)
    extras = (*_ALWAYS, "tflite") if found["backbone"] else _ALWAYS
    return Needs(extras, *(found[key] and Path(found[key]) for key in ("mqtt_ca", "zones")))


def check_output(output: Path, *inputs: Path) -> None:
    if output.exists() and not output.is_file():
        raise EdgeNsvmError(
            f"{output}: the output must be an ordinary file, not a folder or device"
        )
    if any(output.exists() and path.exists() and output.samefile(path) for path in inputs):
        raise EdgeNsvmError(f"{output}: the output would replace an input. Give it another name")
