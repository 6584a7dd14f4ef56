"""The folder that `export c` writes."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edge_nsvm import __version__
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.engine_model import engine_bytes
from edge_nsvm.devices.microcontrollers.footprint import (
    USUAL_FORMAT,
    Footprint,
    FrameLayout,
    footprint,
    usual_size,
)
from edge_nsvm.engine.sources import C_FILES, HEADERS
from edge_nsvm.export.c.data import ZONE_BYTES, data_source
from edge_nsvm.export.folder import write_folder
from edge_nsvm.models.file import load_model
from edge_nsvm.models.model import Model
from edge_nsvm.zones import Zone, check_zones

_ASSETS = Path(__file__).with_name("assets")
_HEADER = "src/edge_nsvm.h"
_TEMPLATES = (
    _HEADER,
    "examples/classify.c",
    "examples/SerialFrames/SerialFrames.ino",
    "CMakeLists.txt",
    "idf_component.yml",
    "library.json",
    "library.properties",
    "README.md",
)


def export_c(
    model: str | os.PathLike[str] | Model,
    folder: str | os.PathLike[str],
    *,
    zones: Sequence[Zone] = (),
    size: tuple[int, int] | None = None,
    format: str = USUAL_FORMAT,
) -> Footprint:
    """Write the library, with an arena for frames of this `size` (width, height) and `format`.

    `model` is not opened where every zone names its own.
    """
    check_zones(zones)
    default = model if isinstance(model, Model) else Path(model)
    regions: Sequence[Zone | None] = zones if zones else (None,)
    parts = [((zone and zone.model) or default, zone) for zone in regions]
    opened = {source: _open(source) for source in dict.fromkeys(source for source, _ in parts)}
    size = size or max(usual_size(opened[at][0], zone.share if zone else 1) for at, zone in parts)
    uses = [(opened[source][1], zone.corners if zone else None) for source, zone in parts]
    needs = footprint(uses, FrameLayout(*size, format))
    zone_bytes = sum(ZONE_BYTES + len(zone.name.encode()) + 1 for zone in zones)

    contents = list(dict.fromkeys(content for content, _ in uses))
    placed = [(zone, contents.index(opened[source][1])) for source, zone in parts if zone]
    files = _engine_files() | _filled_templates(needs, len(zones))
    files["src/edge_nsvm_data.c"] = data_source(contents, placed)
    folder = Path(folder)
    # Every file under src/ is compiled, so none of another version's engine may stay.
    earlier = [f"src/{path.name}" for path in folder.glob("src/nsvm_*.[ch]")]
    write_folder(folder, {name: text.encode() for name, text in files.items()}, _HEADER, earlier)
    return replace(needs, data_bytes=needs.data_bytes + zone_bytes)


def _open(source: Path | Model) -> tuple[Model, bytes]:
    if isinstance(source, Model):
        return source, engine_bytes(source)
    model = load_model(source)
    try:
        return model, engine_bytes(model)
    except EdgeNsvmError as error:
        raise EdgeNsvmError(f"{source}: {error}") from error


def _engine_files() -> dict[str, str]:
    """In one folder, and with a prefix: src/ joins an include path where `model.h` may be taken."""
    return {
        f"src/{_prefixed(path.name)}": re.sub(
            r'(?<=#include ")[^"]+', lambda name: _prefixed(name[0]), path.read_text("utf-8")
        )
        for path in (*HEADERS, *C_FILES)
    }


def _prefixed(name: str) -> str:
    return name if name == "nsvm.h" else f"nsvm_{name}"


def _filled_templates(needs: Footprint, zone_count: int) -> dict[str, str]:
    values = {
        "VERSION": __version__,
        "WIDTH": needs.frame.width,
        "HEIGHT": needs.frame.height,
        "FORMAT": f"NSVM_{needs.frame.format.upper()}",
        "FRAME_BYTES": needs.frame.size_bytes,
        "ARENA_BYTES": needs.arena_bytes,
        "MODEL_COUNT": needs.model_count,
        "ZONE_COUNT": zone_count,
    }
    return {
        name: re.sub(
            r"@([A-Z_]+)@",
            lambda key: str(values[key[1]]),
            (_ASSETS / Path(name).name).read_text("utf-8"),
        )
        for name in _TEMPLATES
    }
