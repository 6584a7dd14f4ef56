"""A car park of the PKLot set: its frames' bays as zones, and their pictures by day."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias
from xml.etree import ElementTree

import numpy as np

from edge_nsvm.pictures.images import image_size
from edge_nsvm.training.data.folders import Dataset
from edge_nsvm.zones import Zone
from edge_nsvm.zones.cut import cut

CLASSES = ("free", "occupied")
LEAST_BAYS = 30

Day: TypeAlias = tuple[list[Path], list[Path]]
"""The pictures of each class."""


@dataclass(frozen=True)
class Bay:
    zone: Zone
    label: int | None


def read_bays(frame: Path) -> list[Bay]:
    """From the XML file beside the frame. The camera shifts a little, so each frame has its own."""
    bays, size = [], image_size(frame)
    for space in ElementTree.parse(frame.with_suffix(".xml")).getroot():
        points = np.array(
            [(p.attrib["x"], p.attrib["y"]) for p in space.iterfind("contour/*")], int
        )
        across, down = (points - points.mean(0)).T
        clockwise = points[np.argsort(np.arctan2(down, across))]
        corners = np.roll(clockwise, -clockwise.sum(1).argmin(), 0) / size
        state = space.get("occupied")
        zone = Zone(f"bay {space.attrib['id']}", corners.clip(0, 1).tolist())
        bays.append(Bay(zone, int(state) if state else None))
    return bays


def cut_days(frames: Sequence[Path], folder: Path) -> dict[str, Day]:
    """The days with `LEAST_BAYS` of each class, cut by `cut`. A name starts with its day."""
    days: dict[str, Day] = defaultdict(lambda: ([], []))
    for frame in frames:
        bays = read_bays(frame)
        cut([frame], [bay.zone for bay in bays], folder)
        for bay in bays:
            if bay.label is not None:
                path = folder / bay.zone.file_name / f"{frame.stem}.png"
                days[frame.name[:10]][bay.label].append(path)
    return {name: day for name, day in days.items() if min(map(len, day)) >= LEAST_BAYS}


def draw(day: Day, most: int, seed: int) -> Dataset:
    random = np.random.default_rng(seed)
    rows = [
        (paths[row], label)
        for label, paths in enumerate(day)
        for row in sorted(random.permutation(len(paths))[:most])
    ]
    return Dataset(CLASSES, *zip(*rows, strict=True))
