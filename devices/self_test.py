"""Whether a model and a configuration will work as a board's service, and with which settings.

Export runs this, and so does the installer before it changes anything. It opens no camera or
output, so it passes with the camera unplugged and beside a running service.
"""

import importlib.util
import json
import math
import os
from pathlib import Path

import click
import numpy as np

from edge_nsvm.cameras import adequate_area
from edge_nsvm.cli import run_command
from edge_nsvm.cli.run import check_config
from edge_nsvm.common.boards import BOARDS, Board
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import MIB, camera_bytes, format_size, plan_memory
from edge_nsvm.devices.installer.layout import HOME, MQTT_CA
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.live.job import output_needs
from edge_nsvm.live.settings import Settings
from edge_nsvm.models.file import load_model
from edge_nsvm.outputs.addresses import pin_assignments

_EXTRA_MODULES = {"gpio": "gpiozero", "mqtt": "paho.mqtt.client", "web": "aiohttp.web"}
_WATCHDOG_S = 60


def spare_bytes(board: Board) -> int:
    """The other half is for the GPU, the camera's buffers and the system."""
    return board.memory_mib * MIB // 2


def _check_service(config: Path, settings: Settings, classes: tuple[str, ...]) -> None:
    if settings.inputs or settings.frames:
        raise EdgeNsvmError(f"{config}: the service watches a camera: remove `inputs` and `frames`")
    if strangers := set().union(*pin_assignments(settings.gpio).values()) - set(classes):
        raise EdgeNsvmError(f"{config}: gpio names '{min(strangers)}', which the model lacks")


def _check_memory(settings: Settings, classifier: Classifier, board: Board) -> None:
    area = adequate_area(classifier.model.features.area, classifier.model.view)
    needs = {
        "classifier": classifier.buffer_bytes,
        **output_needs(settings),
        "camera": camera_bytes(*((640, 480) if area <= 640 * 480 else (1280, 960))),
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


def _drop_in(settings: Settings, board: Board, own_ca: bool) -> str:
    budget_bytes = settings.memory_budget_bytes or spare_bytes(board)
    options = [f"--memory-budget {budget_bytes}"]
    options += ["--camera"] if settings.camera is None else []
    options += [f"--mqtt-ca /{HOME}/current/{MQTT_CA}"] if own_ca else []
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
def main(model_path: Path, config: Path, device: str, exporting: bool) -> None:
    """Print the service's settings and needs as JSON, or fail with the cause."""
    # From a relative name, the file's relative paths stay relative.
    settings, board = check_config(Path(os.path.relpath(config))), BOARDS[device]
    model = load_model(model_path)
    _check_service(config, settings, model.classes)

    # A relative certificate travels with the bundle. An absolute one is the device's own.
    own_ca = settings.mqtt_ca is not None and not settings.mqtt_ca.is_absolute()
    certificate = Path(MQTT_CA) if own_ca and not exporting else settings.mqtt_ca
    if certificate and (own_ca or not exporting) and not certificate.is_file():
        raise EdgeNsvmError(
            f"{config}: mqtt-ca: there is no {settings.mqtt_ca}. "
            "For a file on the boot partition, write /boot/firmware/NAME"
        )
    has_backbone = model.backbone is not None
    if not exporting:
        if has_backbone and importlib.util.find_spec("ai_edge_litert") is None:
            raise EdgeNsvmError("a model with a backbone needs LiteRT. Export a bundle with it")
        for extra, module in _EXTRA_MODULES.items():
            if getattr(settings, extra):
                importlib.import_module(module)

    kernels = None if exporting else settings.kernels
    with Classifier(model, settings.threads, kernels=kernels, cascade=settings.cascade) as tested:
        _check_memory(settings, tested, board)
        _check_scores(model_path, tested)
    found = {
        "drop_in": _drop_in(settings, board, own_ca),
        "backbone": has_backbone,
        "mqtt_ca": str(certificate) if own_ca else None,
    }
    click.echo(json.dumps(found))


if __name__ == "__main__":
    run_command(main)
