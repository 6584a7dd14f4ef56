"""The cells that training learns from: of each photo, of a moved copy, and of spoiled copies."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.heads.anomaly import Alignment
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.anomaly import scoring
from edge_nsvm.training.tasks.anomaly.alignment import find_alignment
from edge_nsvm.training.tasks.network.layers import Floats
from edge_nsvm.training.tasks.network.model import MIN_SIDE, CellReader, Survey

SIDE = 320
SHIFT = 0.025
LIGHT = (0.8, 1.15)
NOISE = 3
"""A moved copy is shifted by up to that share, lit between these, and has up to this noise."""
_PICTURE_BYTES = 48 << 20
_FRAMED_PHOTOS = 24


@dataclass(frozen=True, eq=False)
class Photo:
    path: Path
    own: Pixels
    moved: Pixels
    picture: Pixels | None
    """At the working size, to paint on. Of a large set, only some photos keep it."""

    @cached_property
    def values(self) -> list[Pixels]:
        return [scoring.pooled(self.own), scoring.pooled(self.moved)]


def pictures_of(photos: Sequence[Photo]) -> list[Pixels]:
    return [photo.picture for photo in photos if photo.picture is not None]


@dataclass(frozen=True)
class Framing:
    """How every photo is brought to the head."""

    side: int
    brightness: int
    alignment: Alignment | None

    @classmethod
    def of(cls, photos: Photos, surveyed: Survey, side: int | None) -> "Framing":
        def look(tool: None, index: int, pixels: Pixels) -> tuple[scoring.Integers, Pixels]:
            contrast, step = scoring.contrasts(pixels)
            return contrast, pixels[::step, ::step].copy()

        pixels = float(np.median(list(map(surveyed.pixels, surveyed.sizes))))
        brightness, alignment = surveyed.brightness, None
        if len(sizes := set(surveyed.sizes.values())) == 1:
            seen = photos.map("Looking", lambda: None, look, photos.sample(_FRAMED_PHOTOS, 0))
            (contrasts, small), longer = zip(*seen.values(), strict=True), max(sizes.pop())
            alignment = find_alignment(contrasts, longer / -(-longer // scoring.SAMPLES))
        if alignment:
            pixels = alignment.width * alignment.height * (longer / 4096) ** 2
            windows = np.array([scoring.aligned(each, alignment, SIDE**2) for each in small])
            brightness = round(np.median(windows.mean((1, 2)) @ (15, 75, 38) / 8))
        side = side or max(MIN_SIDE, min(SIDE, round(math.sqrt(pixels))))
        # Rounded, so that one more photo seldom changes how all the others are read.
        return cls(side, max(round(brightness / 64), 1) * 64, alignment)

    def reader(self) -> CellReader:
        return CellReader(self.side, self.brightness)

    def read(self, photos: Photos, seed: int) -> dict[int, Photo]:
        every = 3 * self.side**2 * len(photos.paths) // _PICTURE_BYTES + 1

        def read(reader: CellReader, index: int, pixels: Pixels) -> Photo:
            # Seeded by the photo, so that adding another changes nothing about it.
            random = np.random.default_rng([seed, zlib.crc32(pixels[::8, ::8].tobytes())])
            shown, copy = (
                scoring.aligned(each, self.alignment, self.side**2)
                for each in (pixels, _moved(pixels, random))
            )
            own, picture = reader.read(shown), None
            if index % every == 0:
                size = 4 * own.shape[1] + 6, 4 * own.shape[0] + 6
                picture = np.asarray(
                    cv2.resize(shown, size, interpolation=cv2.INTER_AREA), np.uint8
                )
            return Photo(photos.paths[index], own, reader.read(copy), picture)

        return photos.map("Reading", self.reader, read) if photos.paths else {}


class Spoiled:
    """A sample whose targets are where a defect covers a sixth of a patch."""

    def __init__(self, cells: Pixels, mask: Pixels | None = None) -> None:
        self.cells, self._targets = cells, np.zeros(cells.shape[:2], np.uint8)
        if mask is not None:
            covered = cv2.resize(mask[3:-3, 3:-3], cells.shape[1::-1], interpolation=cv2.INTER_AREA)
            patches = cv2.blur(covered, (2, 2), anchor=(0, 0))
            self._targets[:] = cv2.convertScaleAbs(patches, alpha=6)

    def targets(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        part = self._targets[rows[0] : rows[-1] + 1 : 2, columns[0] : columns[-1] + 1 : 2, None]
        return np.asarray(part / np.float32(255), np.float32)

    def spots(self) -> list[tuple[int, int, int]]:
        centres = cv2.connectedComponentsWithStats(self._targets >> 7)[3][1:]
        return [(0, int(row), int(column)) for column, row in centres]


def _moved(pixels: Pixels, random: np.random.Generator) -> Pixels:
    size = pixels.shape[1], pixels.shape[0]
    # By cutting off an edge and stretching the rest, since made-up margins would look like faults.
    left, top = np.rint(random.uniform(-SHIFT, SHIFT, 2) * size).astype(int)
    rest = pixels[max(top, 0) : size[1] + min(top, 0), max(left, 0) : size[0] + min(left, 0)]
    shifted = cv2.resize(rest, size, interpolation=cv2.INTER_NEAREST)
    # One small tile of noise, as a large photo's would take longer to draw than all the rest.
    tile = np.rint(random.normal(0, random.uniform(0, NOISE), (97, 101, 1))).astype(np.int8)
    noise = np.tile(tile, (size[1] // 97 + 1, size[0] // 101 + 1, 3))[: size[1], : size[0]]
    lit = cv2.addWeighted(shifted, random.uniform(*LIGHT), noise, 1, 0, dtype=cv2.CV_8U)
    return np.asarray(lit, np.uint8)
