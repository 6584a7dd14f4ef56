"""What is to run on which board, and the check that it can."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from edge_nsvm import devices
from edge_nsvm.common.boards import Board
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import check_writable, guarding_inputs, note_inputs

ASSETS = Path(devices.__file__).parent / "assets"
DEFAULT_CONFIG, TAUGHT_CONFIG = ASSETS / "default-config.toml", ASSETS / "taught-config.toml"
# Together 5 MB, so that a configuration edited later, offline, finds what it needs.
_ALWAYS = ("gpio", "mqtt", "web")
_NO_MODEL = ASSETS / "no model"


@dataclass(frozen=True)
class Deployment:
    model: Path | None
    """With None, the device is taught on its page, or keeps the model that it has."""
    board: Board
    config: Path = DEFAULT_CONFIG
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
    carried: Mapping[str, str] = field(default_factory=dict)
    """The files of several cameras, by their places in the data folder."""
    web: str | None = None
    """The page's address, if its token is kept on the boot partition."""


def check_deployment(deployment: Deployment) -> Needs:
    """Run the device's self-test here."""
    # In a process of its own, since it measures its own memory.
    arguments = (deployment.model or _NO_MODEL, deployment.config, deployment.board.name)
    options = ["--exporting", *([f"--zones={deployment.zones}"] if deployment.zones else [])]
    done = subprocess.run(
        [sys.executable, "-m", "edge_nsvm.devices.self_test", *options, "--", *arguments],
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
    )
    if done.returncode:
        cause = done.stderr.strip().removeprefix("Error: ")
        if str(_NO_MODEL) in cause:
            cause = f'{deployment.config}: with no model, it needs photos = "photos" and web'
        elif deployment.model and f"{deployment.model}:" in cause and not deployment.model.exists():
            cause += ". For a device that is taught from a phone, give --no-model"
        raise EdgeNsvmError(cause)
    sys.stderr.write(done.stderr)
    found = json.loads(done.stdout)
    extras = (*_ALWAYS, "tflite") if found["backbone"] else _ALWAYS
    mqtt_ca, zones = (found[key] and Path(found[key]) for key in ("mqtt_ca", "zones"))
    return Needs(extras, mqtt_ca, zones, found["carried"], found["web"])


def check_output(output: Path, *inputs: Path | None) -> None:
    with guarding_inputs():
        note_inputs(filter(None, inputs))
        check_writable(output)
