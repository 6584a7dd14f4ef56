"""The folder that `export c` writes."""

import os
import re
import zlib
from dataclasses import replace
from pathlib import Path

from edge_nsvm import __version__
from edge_nsvm.devices.microcontrollers.footprint import (
    USUAL_FORMAT,
    Footprint,
    FrameLayout,
    footprint,
    usual_size,
)
from edge_nsvm.export.c.data import data_source
from edge_nsvm.export.folder import write_folder
from edge_nsvm.export.sensor import SOURCES, Sensor, Zones
from edge_nsvm.models.model import Model

MAX_OBJECTS = 64
"""That are tracked in one frame, where there are lines or zones."""
_ENTRY_BYTES = 64
"""A zone, line or number in flash, without its name and corners."""

_ASSETS = Path(__file__).with_name("assets")
_HEADER = "src/edge_nsvm.h"
_TEMPLATES = (
    _HEADER,
    "examples/classify.c",
    "examples/SerialFrames/SerialFrames.ino",
    "examples/MeterMqtt/MeterMqtt.ino",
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
    zones: Zones = (),
    size: tuple[int, int] | None = None,
    format: str = USUAL_FORMAT,
) -> Footprint:
    """Write the library, with an arena for frames of this `size` (width, height) and `format`.

    `model` is not opened where every zone names its own.
    """
    sensor = Sensor.of(model, zones)
    plan, tracked = sensor.plan, sensor.tracked_model
    size = size or max(usual_size(own, zone) for own, zone in sensor.uses)
    needs = footprint(sensor.uses, FrameLayout(*size, format))
    objects = MAX_OBJECTS if tracked >= 0 and (plan.zones or plan.lines) else 0
    names = [*(zone.name for zone in plan.zones), *plan.names["line"], *plan.names["number"]]
    data_bytes = sum(_ENTRY_BYTES + len(name.encode()) for name in names)
    data_bytes += len(sensor.reference or b"") + 8 * sum(len(zone.corners) for zone in plan.zones)
    needs = replace(
        needs,
        data_bytes=needs.data_bytes + data_bytes,
        state_bytes=needs.state_bytes + sensor.readings_bytes(objects),
    )

    files = {name: (_ASSETS / Path(name).name).read_text("utf-8") for name in _TEMPLATES}
    files["src/edge_nsvm_data.c"] = data_source(sensor, objects)
    files = _engine_files() | _filled(files, sensor, needs)
    folder = Path(folder)
    # Every file under src/ is compiled, so none of another version's engine may stay.
    earlier = [f"src/{path.name}" for path in folder.glob("src/nsvm_*.[ch]")]
    write_folder(folder, {name: text.encode() for name, text in files.items()}, _HEADER, earlier)
    return needs


def _engine_files() -> dict[str, str]:
    """In one folder, and with a prefix: src/ joins an include path where `model.h` may be taken."""
    return {
        f"src/{_prefixed(path.name)}": re.sub(
            r'(?<=#include ")[^"]+', lambda name: _prefixed(name[0]), path.read_text("utf-8")
        )
        for path in SOURCES
    }


def _prefixed(name: str) -> str:
    return name if name.startswith("nsvm") else f"nsvm_{name}"


def _filled(templates: dict[str, str], sensor: Sensor, needs: Footprint) -> dict[str, str]:
    least_bytes = needs.state_bytes + needs.arena_bytes
    values = {
        "VERSION": __version__,
        "WIDTH": needs.frame.width,
        "HEIGHT": needs.frame.height,
        "FORMAT": f"NSVM_{needs.frame.format.upper()}",
        "FRAME_BYTES": needs.frame.size_bytes,
        "ARENA_BYTES": needs.arena_bytes,
        "SENSOR_BYTES": least_bytes + sensor.view_bytes,
        "LEAST_SENSOR_BYTES": least_bytes,
        "MODEL_COUNT": needs.model_count,
        "ZONE_COUNT": len(sensor.plan.zones),
        "LINE_COUNT": len(sensor.plan.lines),
        "NUMBER_COUNT": len(sensor.plan.numbers),
    }
    values["EDITION"] = zlib.crc32(repr((values, templates)).encode())
    return {
        name: re.sub(r"@([A-Z_]+)@", lambda key: str(values[key[1]]), text)
        for name, text in templates.items()
    }
