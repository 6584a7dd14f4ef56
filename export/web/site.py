"""What the folder holds."""

import gzip
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.files import note_inputs
from edge_nsvm.devices.engine_model import engine_bytes
from edge_nsvm.export.folder import write_folder
from edge_nsvm.export.web.page import MANIFEST, page_files
from edge_nsvm.export.web.wasm import ASSETS, engine_files
from edge_nsvm.live.models import camera_area
from edge_nsvm.models.file import load_model, model_bytes
from edge_nsvm.models.model import Model
from edge_nsvm.zones import Zone, check_zones

DEFAULT_TITLE = "edge-nsvm"


def export_web(
    model: Path, folder: Path, *, zones: Sequence[Zone] = (), title: str = DEFAULT_TITLE
) -> dict[str, bytes]:
    """Write the folder, and return its files. `model` serves the zones that name none."""
    check_zones(zones)
    paths = [zone.model or model for zone in zones] or [model]
    # model.nsvm is `model`, unless no zone uses that.
    order = sorted(dict.fromkeys(paths), key=lambda path: path != model)
    names = {path: f"model-{i + 1}.nsvm" if i else "model.nsvm" for i, path in enumerate(order)}
    note_inputs(order)
    models = {path: _published(path) for path in order}
    areas = [camera_area(models[zone.model or model], [zone]) for zone in zones]
    entries = [
        json.dumps({"name": zone.name, "corners": zone.corners, "model": names[path]})
        for zone, path in zip(zones, paths, strict=False)
    ]
    files = {names[path]: model_bytes(each) for path, each in models.items()}
    files["zones.json"] = ("[" + ",\n ".join(entries) + "]\n").encode()
    files |= engine_files()
    settings = {
        "camera_area": max(areas or [camera_area(models[model])]),
        "levels": models[paths[0]].view.levels,
    }
    files |= page_files(title, files, settings)
    files |= {name: (ASSETS / name).read_bytes() for name in ("edge-nsvm.mjs", "edge-nsvm.d.mts")}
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


def _published(path: Path) -> Model:
    """Still a model that Python opens, but without its fingerprints of the training photos."""
    model = load_model(path)
    try:
        engine_bytes(model)
    except EdgeNsvmError as error:
        raise EdgeNsvmError(f"{path}: {error}") from error
    return replace(model, fingerprints=model.fingerprints[:0])
