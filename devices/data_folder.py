"""The models and zones of a service that is taught, or has several cameras.

They lie in its data folder, which no update touches. Run there before each start, this module
copies in those that the release has brought.
"""

import json
import sys
import time
from pathlib import Path

from edge_nsvm.cli.options import DEFAULT_MODEL
from edge_nsvm.cli.run import check_config
from edge_nsvm.common.files import write_atomically
from edge_nsvm.devices.installer.layout import CARRIED, CONFIG, MODEL, ZONES
from edge_nsvm.devices.installer.storage import checksum
from edge_nsvm.live.settings import Settings
from edge_nsvm.zones.reference import reference_path

_TAKEN = Path(".files-taken.json")


def zones_of(camera: Settings) -> Path | None:
    return camera.zones or (camera.photos and camera.photos / "zones.toml")


def brought(settings: Settings, release: Path) -> dict[Path, Path]:
    """The release's files, by their places in the data folder."""
    files = {DEFAULT_MODEL if settings.cameras else settings.model_path: release / MODEL}
    if not settings.cameras and (zones := zones_of(settings)):
        packed = release / ZONES
        files |= {zones.with_name(path.name): path for path in packed.parent.glob("*.nsvm")}
        files |= {zones: packed, reference_path(zones): reference_path(packed)}
    files |= {path.relative_to(release / CARRIED): path for path in (release / CARRIED).rglob("*")}
    return {place: path for place, path in files.items() if path.is_file()}


def take_files(release: Path) -> None:
    """Each is taken once, so it never undoes later teaching. What it replaces is kept beside it."""
    taken = json.loads(_TAKEN.read_bytes()) if _TAKEN.exists() else {}
    for place, path in brought(check_config(Path(CONFIG)), release).items():
        new, old = checksum(path), place.exists() and checksum(place)
        # The page deletes a zones file with its last zone, but never a model.
        if new == taken.get(str(place)) and (old or place.suffix != ".nsvm"):
            continue
        if old and old not in (new, taken.get(str(place))):
            aside = f"{place.stem}-before-{time.strftime('%Y%m%d-%H%M%S')}{place.suffix}"
            write_atomically(place.with_name(aside), place.read_bytes())
        place.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(place, path.read_bytes())
        taken[str(place)] = new
        write_atomically(_TAKEN, json.dumps(taken).encode())


if __name__ == "__main__":
    take_files(Path(sys.argv[1]))
