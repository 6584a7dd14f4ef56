"""Whether a model and a configuration will work as a board's service, and with which settings.

Export runs this, and so does the installer before it changes anything. It opens no camera or
output, so it passes with the camera unplugged and beside a running service.
"""

import importlib.util
import json
import math
import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from edge_nsvm.cli import run_command
from edge_nsvm.cli.run import check_config
from edge_nsvm.common.boards import BOARDS, Board
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import MIB, camera_bytes, format_size, plan_memory, video_bytes
from edge_nsvm.devices.installer.layout import HOME, MQTT_CA, ZONES
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.live.models import Models
from edge_nsvm.live.settings import Settings
from edge_nsvm.live.shared import memory_needs
from edge_nsvm.models.file import load_model

_EXTRA_MODULES = {"gpio": "gpiozero", "mqtt": "paho.mqtt.client", "web": "aiohttp.web"}
_WATCHDOG_S = 60


def spare_bytes(board: Board) -> int:
    """The other half is for the GPU, the camera's buffers and the system."""
    return board.memory_mib * MIB // 2


def _check_service(config: Path, settings: Settings, models: Models) -> None:
    if settings.inputs or settings.frames:
        raise EdgeNsvmError(f"{config}: the service watches a camera: remove `inputs` and `frames`")
    try:
        models.check_names(settings)
    except EdgeNsvmError as error:
        raise EdgeNsvmError(f"{config}: {error}") from error


def _zones(
    config: Path, named: Path | None, given: Path | None, exporting: bool
) -> tuple[Path | None, bool]:
    """The zones file to test with, and whether it travels with the bundle.

    As with a certificate, an absolute path in the configuration is the device's own file.
    """
    if named and named.is_absolute():
        if given:
            raise EdgeNsvmError(f"{config}: names zones on the device. Remove those or --zones")
        return None if exporting and not named.exists() else named, False
    if exporting:
        return given or named, bool(given or named)
    if named and not Path(ZONES).exists():
        raise EdgeNsvmError(
            f"{config}: zones: there are none. Copy zones.toml to the boot partition"
        )
    return (Path(ZONES), True) if Path(ZONES).exists() else (None, False)


def _camera_bytes(source: str, area: int) -> int:
    """With the library behind the camera. A stream's size is only known once it is opened."""
    size = (640, 480) if area <= 640 * 480 else (1280, 960)
    if "://" in source:
        return video_bytes(*size, frames=3)
    if source.startswith("rpicam"):
        return 6 * size[0] * size[1]
    # The first camera found may be a USB one. Picamera2 is taken to be as large as OpenCV, and
    # many of its versions load PyAV too.
    importlib.import_module("cv2")
    return camera_bytes(*size) + (video_bytes(0, 0) if source.startswith("picamera2") else 0)


def _check_memory(settings: Settings, models: Models, board: Board) -> None:
    area = models.camera_area
    needs = {
        **memory_needs([(settings, models)]),
        "camera": _camera_bytes(settings.camera or "", area),
    }
    if (planned_bytes := plan_memory(None, needs)) > spare_bytes(board):
        raise EdgeNsvmError(
            f"this model does not fit a {board.title}: running it takes "
            f"{format_size(planned_bytes)}, and that board can spare "
            f"{format_size(spare_bytes(board))}. Train a smaller one, or choose a larger board"
        )
    plan_memory(settings.memory_budget_bytes, needs)


def _check_scores(model_path: Path, classifier: Classifier) -> None:
    frame = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    if not all(map(math.isfinite, classifier.classify(frame).scores.values())):
        raise EdgeNsvmError(f"{model_path}: its scores for a test frame are not finite")


def _drop_in(settings: Settings, board: Board, own_ca: bool, own_zones: bool) -> str:
    budget_bytes = settings.memory_budget_bytes or spare_bytes(board)
    options = [f"--memory-budget {budget_bytes}"]
    options += ["--camera"] if settings.camera is None else []
    options += [f"--mqtt-ca /{HOME}/current/{MQTT_CA}"] if own_ca else []
    options += [f"--zones /{HOME}/current/{ZONES}"] if own_zones else []
    # Only frames feed the watchdog, so it must outlast the gap between them.
    watchdog_s = max(_WATCHDOG_S, math.ceil(3 / (settings.fps or math.inf)))
    return (
        f'[Service]\nEnvironment="RUN_OPTIONS={" ".join(options)}"\n'
        f"MemoryMax={budget_bytes}\nWatchdogSec={watchdog_s}\n"
    )


@click.command()
@click.argument("model_path", type=Path)
@click.argument("config", type=Path)
@click.argument("device", type=click.Choice(list(BOARDS)))
@click.option("--exporting", is_flag=True, help="Leave out what only the device can tell.")
@click.option("--zones", type=Path, help="When exporting: instead of the configuration's.")
def main(
    model_path: Path, config: Path, device: str, exporting: bool, zones: Path | None = None
) -> None:
    """Print the service's settings and needs as JSON, or fail with the cause."""
    # From a relative name, the file's relative paths stay relative.
    settings, board = check_config(Path(os.path.relpath(config))), BOARDS[device]
    elsewhere = exporting and settings.zones and settings.zones.is_absolute()
    zones, own_zones = _zones(config, settings.zones, zones, exporting)

    # A relative certificate travels with the bundle. An absolute one is the device's own.
    own_ca = settings.mqtt_ca is not None and not settings.mqtt_ca.is_absolute()
    certificate = Path(MQTT_CA) if own_ca and not exporting else settings.mqtt_ca
    if certificate and (own_ca or not exporting) and not certificate.is_file():
        raise EdgeNsvmError(
            f"{config}: mqtt-ca: there is no {settings.mqtt_ca}. "
            "For a file on the boot partition, write /boot/firmware/NAME"
        )
    if not exporting:
        if (
            importlib.util.find_spec("ai_edge_litert") is None
            and load_model(model_path).head.backbone
        ):
            raise EdgeNsvmError("a model with a backbone needs LiteRT. Export a bundle with it")
        for extra, module in _EXTRA_MODULES.items():
            if getattr(settings, extra):
                importlib.import_module(module)

    kernels = None if exporting else settings.kernels
    tested = replace(
        settings, model_path=model_path, zones=zones, kernels=kernels, gpio=(), thresholds=()
    )
    with closing(Models(tested)) as models:
        # Pins and thresholds may name zones and classes that only the device has.
        _check_service(config, tested if elsewhere else settings, models)
        _check_memory(tested, models, board)
        for path, classifier in models.by_path.items():
            _check_scores(path, classifier)
    found = {
        "drop_in": _drop_in(settings, board, own_ca, own_zones),
        "backbone": any(each.model.head.backbone for each in models.classifiers),
        "mqtt_ca": str(certificate) if own_ca else None,
        "zones": str(zones) if own_zones else None,
    }
    click.echo(json.dumps(found))


if __name__ == "__main__":
    run_command(main)
