"""The manifest without which Raspberry Pi Imager 2 offers no settings for a local image."""

import datetime
import json
from pathlib import Path

from edge_nsvm.common.boards import Board
from edge_nsvm.common.files import write_atomically
from edge_nsvm.devices.installer.storage import checksum


def manifest_path(image: Path) -> Path:
    return image.with_name(f"{image.name}.rpi-imager-manifest")


def write_manifest(image: Path, board: Board, has_cloud_init: bool) -> None:
    size_bytes = image.stat().st_size
    system = {
        "name": image.name,
        "description": "Raspberry Pi OS with edge-nsvm",
        "icon": "",
        "url": image.absolute().as_uri(),
        "extract_size": size_bytes,
        "extract_sha256": checksum(image),
        "image_download_size": size_bytes,
        "release_date": datetime.date.today().isoformat(),
        "init_format": "cloudinit-rpi" if has_cloud_init else "systemd",
        "devices": [board.name],
    }
    device = {"name": board.title, "description": "", "tags": [board.name]}
    manifest = {"imager": {"devices": [device]}, "os_list": [system]}
    write_atomically(manifest_path(image), json.dumps(manifest, indent=2).encode())
