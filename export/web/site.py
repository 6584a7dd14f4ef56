"""What the folder holds."""

import base64
import gzip
import json
import re
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge_nsvm.devices.microcontrollers.footprint import sensor_bytes
from edge_nsvm.export.folder import write_folder
from edge_nsvm.export.sensor import Sensor, Zones
from edge_nsvm.export.web.page import MANIFEST, module_text, page_files
from edge_nsvm.export.web.wasm import ASSETS, engine_files
from edge_nsvm.live.models import camera_area
from edge_nsvm.models.file import model_bytes

DEFAULT_TITLE = "edge-nsvm"
_MAX_OBJECTS = 1024
"""That are tracked in one frame, as in `run`."""


def export_web(
    model: Path, folder: Path, *, zones: Zones = (), title: str = DEFAULT_TITLE
) -> dict[str, bytes]:
    """Write the folder, and return its files. `model` serves the zones that name none."""
    sensor = Sensor.of(model, zones)
    names = [f"model-{i + 1}.nsvm" if i else "model.nsvm" for i in range(len(sensor.models))]
    # Python still opens them, but they lack the fingerprints of the training photos.
    files = {
        name: model_bytes(replace(each, fingerprints=each.fingerprints[:0]))
        for name, each in zip(names, sensor.models, strict=True)
    }
    entries = [
        json.dumps({"name": zone.name, "corners": zone.corners, "model": names[index]})
        for zone, index in zip(sensor.plan.zones, sensor.zone_models, strict=True)
    ]
    files["zones.json"] = ("[" + ",\n ".join(entries) + "]\n").encode()
    files["sensor.json"] = json.dumps(_described(sensor) | {"models": names}).encode()
    files |= engine_files()
    settings = {
        "camera_area": max(camera_area(own, [zone] if zone else []) for own, zone in sensor.uses),
        "levels": sensor.uses[0][0].view.levels,
        "placed": sensor.placed,
        "daily": [line.name for line in sensor.plan.lines if line.daily],
    }
    files |= page_files(title, files, settings)
    files["edge-nsvm.mjs"] = module_text().encode()
    files["edge-nsvm.d.mts"] = (ASSETS / "edge-nsvm.d.mts").read_bytes()
    write_folder(folder, files, MANIFEST, _earlier_models(folder))
    return files


def download_bytes(content: bytes) -> int:
    """Its size under gzip, at the level that hosts use."""
    return len(gzip.compress(content, 6))


def _earlier_models(folder: Path) -> list[str]:
    """Those that the export in `folder` wrote. Any other file there is the user's own."""
    with suppress(OSError):
        return re.findall(
            r'"model": "(model-\d+\.nsvm)"', (folder / "zones.json").read_text("latin-1")
        )
    return []


def _described(sensor: Sensor) -> dict[str, object]:
    """What sensor.js makes an `nsvm_plan` of."""
    plan, own = sensor.plan, sensor.models[0].reference
    zones = [
        {"name": zone.name, "corners": zone.corners, "quad": zone.quad, "model": index,
         "counts": bool(sensor.models[index].counted)}
        for zone, index in zip(plan.zones, sensor.zone_models, strict=True)
    ]  # fmt: skip
    numbers = [
        {key: getattr(number, key) for key in ("name", "unit", "decimals", "increasing")}
        | dict(zip(("start", "rate", "zones"), sensor.number_rules(number), strict=True))
        for number in plan.numbers
    ]
    lines = [{"name": line.name, "from": line.start, "to": line.end} for line in plan.lines]
    # A view that a phone accepted holds for as long as these stay.
    drawn = [zone.corners for zone in plan.zones], [(it.start, it.end) for it in plan.lines]
    scene = drawn if any(drawn) else (sensor.models[0].view, own is not None and own.tobytes())
    return {
        "classes": [model.classes for model in sensor.models],
        "zones": zones,
        "lines": lines,
        "numbers": numbers,
        "reference": sensor.reference and base64.b64encode(sensor.reference).decode(),
        "scene": zlib.crc32(repr((scene, sensor.reference)).encode()),
        "whole_model": sensor.whole_model,
        "tracked_model": sensor.tracked_model,
        "max_objects": _MAX_OBJECTS,
        "placed": sensor.placed,
        "state_bytes": sensor_bytes(len(sensor.models))
        + sensor.readings_bytes(_MAX_OBJECTS)
        + sensor.view_bytes,
    }
