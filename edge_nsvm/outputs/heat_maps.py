"""Pictures of where the evidence lay."""

import logging
import os
from pathlib import Path

from edge_nsvm.cameras import to_bgr
from edge_nsvm.common.files import write_atomically
from edge_nsvm.outputs.pictures import PictureLog, jpeg, make_folder, shrunk
from edge_nsvm.outputs.record import Output, Record
from edge_nsvm.pictures.folders import HEAT_MAP_SUFFIX, VIDEO_SUFFIXES, as_text
from edge_nsvm.pictures.frames import Image
from edge_nsvm.pictures.heatmap import overlay
from edge_nsvm.pictures.images import is_image

_MOST_PIXELS = 640 * 480

_log = logging.getLogger(__name__)


class HeatMaps(Output):
    """One for each photo and classified video frame. If `live`, one for each change of state."""

    def __init__(self, folder: Path, cap_bytes: int, *, live: bool) -> None:
        make_folder(folder)
        self._folder = folder
        # In `run --explain cats/ dogs/`, the first was meant as an input.
        if not live and any(map(_is_photo, folder.iterdir())):
            _log.warning(
                "%s is --explain's folder, and holds photos. Heat maps go among them, "
                "so take those out again before training on it.",
                as_text(str(folder)),
            )
        self._pictures = PictureLog(folder, "evidence", cap_bytes, live=True) if live else None
        self._stems: set[str] = set()
        self._stem = ""

    def write(self, image: Image, record: Record) -> None:
        classifier = record.classifier
        if classifier is None or record.gated or (self._pictures and not record.changed):
            return
        # Shrunk first, as OpenCV would copy a turned view at its full size.
        view = classifier.model.view
        whole = shrunk(to_bgr(image), round(_MOST_PIXELS / (view.crop[2] * view.crop[3])))
        picture = overlay(view.apply(whole), classifier.explain(image))
        if self._pictures:
            self._pictures.save(picture, record.time_s)
        else:
            write_atomically(self._folder / self._name(record), jpeg(picture))

    def close(self) -> None:
        if self._pictures:
            self._pictures.close()

    def _name(self, record: Record) -> str:
        source = Path(record.source)
        if record.frame == 0:
            # Class folders often hold photos of one name. A file name has at most 255 bytes.
            stem = source.stem.encode()[:200].decode(errors="ignore")
            self._stem, copy = stem, 1
            while self._stem in self._stems:
                copy += 1
                self._stem = f"{stem}-{copy}"
            self._stems.add(self._stem)
            if copy > 1:
                _log.info("%s: its heat map is named %s", record.source, self._stem)
        frame = f".{record.frame:06}" if source.suffix.lower() in VIDEO_SUFFIXES else ""
        return os.fsdecode(f"{self._stem}{frame}{HEAT_MAP_SUFFIX}".encode())


def _is_photo(path: Path) -> bool:
    heat_map = path.name.endswith(HEAT_MAP_SUFFIX) or path.name.startswith("evidence-")
    return path.is_file() and not heat_map and is_image(path)
