"""Saving the frames that the model is unsure of, to be labelled and taught."""

import math
from collections import defaultdict
from pathlib import Path

from edge_nsvm.inference.gate import MotionGate
from edge_nsvm.outputs import Output, Record
from edge_nsvm.outputs.pictures import PictureLog, jpeg, saved_pictures, seen
from edge_nsvm.pictures.frames import Image, View

_KIND = "doubtful"
_MOST_PIXELS = 1280 * 960


def doubtful_frames(folder: Path) -> list[Path]:
    """The frames saved in `folder`, oldest first. They may be moved or deleted at any time."""
    return saved_pictures(folder, _KIND)


class DoubtfulFrames(Output):
    """Saves frames that are unknown, or whose confidence is `below`, whole and unturned.

    A frame like the last one saved is left out, so that one odd night does not fill the folder.
    If `live`, so is any within `interval_s` of it. Each zone is judged, and saved, on its own.
    """

    def __init__(
        self, folder: Path, cap_bytes: int, below: float, *, live: bool, interval_s: float = 2.0
    ) -> None:
        self._pictures = PictureLog(folder, _KIND, cap_bytes, live=live)
        self._below, self._interval_s = below, interval_s if live else 0.0
        self._novelty: dict[object, MotionGate] = defaultdict(
            lambda: MotionGate(threshold=24, recheck_s=math.inf)
        )
        self._saved_s: dict[object, float] = {}

    def write(self, image: Image, record: Record) -> None:
        result = record.result
        if not result or record.gated or record.withheld:
            return
        if not (result.unknown or result.confidence < self._below):
            return
        view = record.classifier.model.view if record.classifier else View()
        name, corners = record.subject, record.corners
        # abs, as a Pi has no clock of its own and its time may be set back.
        due = abs(record.time_s - self._saved_s.get(name, -math.inf)) >= self._interval_s
        if due and self._novelty[name].passes(image, 0.0, view, corners=corners):
            self._saved_s[name] = record.time_s
            self._pictures.save(jpeg(seen(image, record, _MOST_PIXELS)), record)

    def close(self) -> None:
        self._pictures.close()
