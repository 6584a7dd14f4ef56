"""Whether a model and a configuration will work as a board's service, and with which settings.

Export runs this, and so does the installer before it changes anything. It opens no camera or
output, so it passes with the camera unplugged and beside a running service.
"""

import importlib.util
import json
import math
import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from edge_nsvm.cli import run_command
from edge_nsvm.cli.options import DEFAULT_MODEL
from edge_nsvm.cli.run import check_config
from edge_nsvm.common.boards import BOARDS, Board
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import (
    FFMPEG_BYTES,
    MIB,
    camera_bytes,
    format_size,
    plan_memory,
    video_bytes,
)
from edge_nsvm.devices.data_folder import brought, zones_of
from edge_nsvm.devices.installer.layout import DATA, HOME, MQTT_CA, TOKEN_VARIABLES, ZONES
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.live.models import Models
from edge_nsvm.live.settings import Settings
from edge_nsvm.live.shared import memory_needs
from edge_nsvm.models.file import load_model
from edge_nsvm.zones import read_plan
from edge_nsvm.zones.readings import Plan
from edge_nsvm.zones.reference import reference_path

_EXTRA_MODULES = {"gpio": "gpiozero", "mqtt": "paho.mqtt.client", "web": "aiohttp.web"}
_WATCHDOG_S = 60


def spare_bytes(board: Board) -> int:
    """The other half is for the GPU, the camera's buffers and the system."""
    return board.memory_mib * MIB // 2


def _check_service(config: Path, settings: Settings, models: Models) -> None:
    if settings.inputs or settings.frames:
        raise EdgeNsvmError(f"{config}: the service watches a camera: remove `inputs` and `frames`")
    try:
        if models.is_checked and not settings.photos:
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


def _check_memory(cameras: Sequence[tuple[Settings, Models]], board: Board) -> None:
    sources = [(settings.camera or "", models.camera_area) for settings, models in cameras]
    # Streams share FFmpeg's code.
    shared_bytes = max(sum("://" in source for source, _ in sources) - 1, 0) * FFMPEG_BYTES
    camera = sum(_camera_bytes(*each) for each in sources) - shared_bytes
    needs = {**memory_needs(cameras), "camera": camera}
    if (planned_bytes := plan_memory(None, needs)) > spare_bytes(board):
        raise EdgeNsvmError(
            f"this model does not fit a {board.title}: running it takes "
            f"{format_size(planned_bytes)}, and that board can spare "
            f"{format_size(spare_bytes(board))}. Train a smaller one, or choose a larger board"
        )
    plan_memory(cameras[0][0].memory_budget_bytes, needs)


def _check_scores(model_path: Path, classifier: Classifier) -> None:
    frame = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    if not all(map(math.isfinite, classifier.classify(frame).scores.values())):
        raise EdgeNsvmError(f"{model_path}: its scores for a test frame are not finite")


def _drop_in(settings: Settings, board: Board, own_ca: bool, own_zones: bool) -> str:
    budget_bytes = settings.memory_budget_bytes or spare_bytes(board)
    options = [f"--memory-budget {budget_bytes}"]
    options += ["--camera"] if settings.each[0].camera is None else []
    options += [f"--mqtt-ca /{HOME}/current/{MQTT_CA}"] if own_ca else []
    lines = []
    if settings.cameras or settings.photos:
        python = f"/{HOME}/current/runtime/bin/python -I -m edge_nsvm"
        lines = [
            f"ExecStartPre={python}.devices.data_folder /{HOME}/current",
            "ExecStart=",
            f"ExecStart={python} run --config edge-nsvm.toml $RUN_OPTIONS",
            # A training that the kernel ends for want of memory must not end the service.
            "OOMPolicy=continue",
            *[f"EnvironmentFile=-/{TOKEN_VARIABLES}"] * bool(settings.web),
        ]
        # Named in full, so that training replaces it, whichever photos it came from.
        if not settings.cameras and settings.model_path == DEFAULT_MODEL:
            options += [f"--model /{DATA}/{DEFAULT_MODEL}"]
    elif own_zones:
        options += [f"--zones /{HOME}/current/{ZONES}"]
    # Only frames feed the watchdog, so it must outlast the gap between them.
    gap_s = max(1 / (each.fps or math.inf) for each in settings.each)
    lines += [f'Environment="RUN_OPTIONS={" ".join(options)}"', f"MemoryMax={budget_bytes}"]
    lines += [f"WatchdogSec={max(_WATCHDOG_S, math.ceil(3 * gap_s))}"]
    return "".join(f"{line}\n" for line in ["[Service]", *lines])


def _certificate(config: Path, settings: Settings, exporting: bool) -> Path | None:
    """A relative one travels with the bundle. An absolute one is the device's own."""
    is_own = settings.mqtt_ca is not None and not settings.mqtt_ca.is_absolute()
    certificate = Path(MQTT_CA) if is_own and not exporting else settings.mqtt_ca
    if certificate and (is_own or not exporting) and not certificate.is_file():
        raise EdgeNsvmError(
            f"{config}: mqtt-ca: there is no {settings.mqtt_ca}. "
            "For a file on the boot partition, write /boot/firmware/NAME"
        )
    return certificate if is_own else None


def _open(settings: Settings, exporting: bool) -> Models:
    """One that is taught may have no files yet, and an export cannot see the device's own."""
    model, zones = settings.model_path, settings.zones
    lacks_litert = not exporting and importlib.util.find_spec("ai_edge_litert") is None
    if lacks_litert and model.exists() and load_model(model).head.backbone:
        raise EdgeNsvmError("a model with a backbone needs LiteRT. Export a bundle with it")
    is_unseen = exporting and any(p and p.is_absolute() and not p.exists() for p in (model, zones))
    tested = replace(
        settings, gpio=(), thresholds=(), kernels=None if exporting else settings.kernels
    )
    if not (settings.photos or (settings.key and is_unseen)):
        return Models(tested)
    return Models(tested, taught=lambda: read_plan(zones) if zones and zones.exists() else Plan())


def _carried(
    config: Path, default: Path, cameras: Sequence[tuple[Settings, Models]]
) -> dict[str, str]:
    """The files that the cameras' tables name, by their paths from the configuration."""
    folder, carried = Path(os.path.relpath(config)).parent, {}
    for settings, models in cameras:
        zones, teacher = settings.zones, Path(settings.teacher) if settings.teacher else None
        others = settings.mqtt_ca, zones and reference_path(zones), teacher
        for path in (*models.files, *filter(None, others)):
            if path.is_file() and not path.is_absolute() and path != default:
                place = Path(os.path.relpath(path, folder))
                if ".." in place.parts:
                    raise EdgeNsvmError(f"{config}: {path} must lie in its folder, to go along")
                carried[str(place)] = str(path)
    return carried


@click.command()
@click.argument("model_path", type=Path)
@click.argument("config", type=Path)
@click.argument("device", type=click.Choice(list(BOARDS)))
@click.option("--exporting", is_flag=True, help="Leave out what only the device can tell.")
@click.option("--zones", type=Path, help="When exporting: instead of the configuration's.")
@click.option("--data", type=Path, default=f"/{DATA}", help="The service's data folder.")
def main(
    model_path: Path,
    config: Path,
    device: str,
    exporting: bool,
    zones: Path | None = None,
    data: Path = Path(),
) -> None:
    """Print the service's settings and needs as JSON, or fail with the cause."""
    # From a relative name, the file's relative paths stay relative.
    settings, board = check_config(Path(os.path.relpath(config))), BOARDS[device]
    if settings.cameras and zones:
        raise EdgeNsvmError(f"{config}: has several cameras. Name each one's zones in its section")
    certificate = None if settings.cameras else _certificate(config, settings, exporting)
    own_zones, files = False, brought(settings, Path())

    def as_tested(camera: Settings) -> Settings:
        nonlocal own_zones
        if not exporting and (camera.key or camera.photos):
            model, named = camera.model_path, zones_of(camera)
            named = named and files.get(named, data / named)
            return replace(camera, model_path=files.get(model, data / model), zones=named)
        if camera.key:
            is_default = camera.model_path == DEFAULT_MODEL
            return replace(camera, model_path=model_path) if is_default else camera
        named, own_zones = _zones(config, camera.zones, zones, exporting)
        own_zones &= bool(zones or not camera.photos or (named and named.exists()))
        return replace(camera, model_path=model_path, zones=named)

    for extra, module in _EXTRA_MODULES.items():
        if not exporting and any(getattr(each, extra) for each in settings.each):
            importlib.import_module(module)
    with ExitStack() as opened:
        cameras = [
            (each, opened.enter_context(closing(_open(each, exporting))))
            for each in map(as_tested, settings.each)
        ]
        for camera, models in cameras:
            # Pins and thresholds may name zones and classes that only the device has.
            elsewhere = exporting and settings.zones and settings.zones.is_absolute()
            tested = replace(camera, gpio=(), thresholds=()) if elsewhere else camera
            _check_service(config, tested, models)
        _check_memory(cameras, board)
        classifiers = {path: c for _, models in cameras for path, c in models.by_path.items()}
        for path, classifier in classifiers.items():
            _check_scores(path, classifier)
    drop_in = _drop_in(settings, board, bool(certificate), own_zones)
    found = {
        "drop_in": drop_in,
        "backbone": any(each.model.head.backbone for each in classifiers.values())
        or any(each.teacher for each in settings.each),
        "mqtt_ca": certificate and str(certificate),
        "zones": str(cameras[0][0].zones) if own_zones else None,
        "carried": _carried(config, model_path, cameras) if exporting and settings.cameras else {},
        "web": settings.web if TOKEN_VARIABLES in drop_in else None,
    }
    click.echo(json.dumps(found))


if __name__ == "__main__":
    run_command(main)
