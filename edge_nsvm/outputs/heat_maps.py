"""Pictures of where the evidence lay."""

import logging
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edge_nsvm.cameras.names import FrameNames
from edge_nsvm.common.files import write_atomically
from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.pictures import PictureLog, jpeg, make_folder, seen
from edge_nsvm.pictures.folders import HEAT_MAP_SUFFIX
from edge_nsvm.pictures.frames import Image, place_in_view
from edge_nsvm.pictures.heatmap import draw_ring, overlay
from edge_nsvm.pictures.images import is_image
from edge_nsvm.pictures.zones import quad_around, unmoved

_MOST_PIXELS = 640 * 480
_WHOLE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)

_log = logging.getLogger(__name__)


class HeatMaps(Output):
    """One for each photo and classified video frame. If `live`, one for each change of state.

    Each zone has its own, and unless `live` a folder for them.
    """

    def __init__(self, folder: Path, cap_bytes: int, *, live: bool) -> None:
        make_folder(folder)
        self._folder = folder
        # In `run --explain cats/ dogs/`, the first was meant as an input.
        if not live and any(map(_is_photo, folder.iterdir())):
            _log.warning(
                "%s is --explain's folder, and holds photos. Heat maps go among them, "
                "so take those out again before training on it.",
                folder,
            )
        self._pictures = PictureLog(folder, "evidence", cap_bytes, live=True) if live else None
        self._names = FrameNames("heat map", "-{}", ".{:06}")

    def write_frame(self, image: Image, records: Sequence[Record]) -> None:
        name = "" if self._pictures else self._names.name(records[0].source, records[0].frame)
        for record in records:
            classifier, zone = record.classifier, record.zone
            if classifier is None or record.gated or (self._pictures and not record.changed):
                continue
            # Shrunk first, as OpenCV would copy a turned view at its full size.
            view = classifier.model.view
            whole = seen(image, record, round(_MOST_PIXELS / (view.crop[2] * view.crop[3])))
            evidence = classifier.explain(image, corners=record.corners, pose=record.pose)
            picture = overlay(view.apply(whole), evidence)
            for x, y in unmoved(_centres(record), record.pose):
                draw_ring(picture, *place_in_view(x, y, view))
            content = jpeg(picture)
            if self._pictures:
                self._pictures.save(content, record)
            else:
                folder = self._folder / zone.file_name if zone else self._folder
                folder.mkdir(exist_ok=True)
                write_atomically(folder / f"{name}{HEAT_MAP_SUFFIX}", content)

    def close(self) -> None:
        if self._pictures:
            self._pictures.close()


def _centres(record: Record) -> list[tuple[float, float]]:
    """Of the objects found, in shares of the straightened zone or of the whole frame."""
    centres = [(found.x, found.y) for found in record.result.objects] if record.result else []
    if not (centres and record.corners):
        return centres
    warp = cv2.getPerspectiveTransform(np.array(quad_around(record.corners), np.float32), _WHOLE)
    return [(x, y) for x, y in cv2.perspectiveTransform(np.array([centres]), warp)[0].tolist()]


def _is_photo(path: Path) -> bool:
    heat_map = path.name.endswith(HEAT_MAP_SUFFIX) or path.name.startswith("evidence-")
    return path.is_file() and not heat_map and is_image(path)
