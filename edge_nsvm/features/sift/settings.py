"""What a model file says of its SIFT features, and the checks on it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from edge_nsvm.common.checks import require_array, require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine._engine import Workers
from edge_nsvm.features.settings import MAX_ASPECT, Channel, FeatureSettings, Vocabulary
from edge_nsvm.features.sift.descriptors import BYTE_MAX, PART, PATCH, STEP, DenseSift
from edge_nsvm.features.sift.words import KINDS, SiftWords

PARTS = {"grey": 1, "colour": 3}
"""The planes that each channel describes: luma, then the two opponent colours."""
MAX_WORDS = 4096
BATCH = 8


@dataclass(frozen=True)
class SiftSettings(FeatureSettings):
    """Only the channels that the blocks name are computed."""

    scales: tuple[int, ...] = (1000, 833, 694, 579, 482, 402, 335, 279)
    """Each level's side, in thousandths of the working size."""
    words: int = MAX_WORDS
    guides: int = 128
    """A descriptor is compared with every guide, then with its nearest guide's shortlist."""
    shortlist: int = 192
    least_norm: int = 32
    """A plane's descriptor is zero below this norm. An edge of one grey level gives about 25."""

    def __post_init__(self) -> None:
        require_range("the number of scales", len(self.scales), 1, 8)
        for scale in self.scales:
            require_range("a scale", scale, 50, min(self.scales[0], 1000))
        for name in ("words", "guides", "shortlist"):
            require_range(name, getattr(self, name), BATCH, MAX_WORDS)
            if getattr(self, name) % BATCH:
                raise EdgeNsvmError(f"{name} must be a multiple of {BATCH}")
        require_range("least_norm", self.least_norm, 0, 4096)
        super().__post_init__()

    @property
    def channels(self) -> Mapping[str, Channel]:
        named = {block.channel for block in self.blocks}
        return {name: Channel(self.words, len(self.scales)) for name in PARTS if name in named}

    @property
    def parts(self) -> int:
        return max(PARTS[name] for name in self.channels)

    def level_sizes(self, height: int, width: int) -> list[tuple[int, int]]:
        """Each level's height and width in pixels."""
        rows, columns = self.working_size(height, width)
        return [
            (max(PATCH, rows * scale // 1000), max(PATCH, columns * scale // 1000))
            for scale in self.scales
        ]

    def check_vocabulary(self, vocabulary: Vocabulary) -> None:
        for channel in self.channels:
            for kind in KINDS:
                if f"{channel}_{kind}" not in vocabulary:
                    raise EdgeNsvmError(f"the vocabulary has no {channel} {kind}")
            for kind, count in (("words", self.words), ("guides", self.guides)):
                name, centres = f"the {channel} {kind}", vocabulary[f"{channel}_{kind}"]
                require_array(name, centres, np.uint8, (count, PARTS[channel] * PART))
                parts = np.asarray(centres, np.uint8).reshape(-1, PART)
                squares = np.einsum("ij,ij->i", parts, parts, dtype=np.int32)
                if int(parts.max()) > BYTE_MAX or squares.max() >= 1 << 16:
                    raise EdgeNsvmError(f"{name} are larger than any descriptor")
            name, lists = f"the {channel} shortlists", vocabulary[f"{channel}_shortlists"]
            require_array(name, lists, np.uint16, (self.guides, self.shortlist))
            require_range(f"a word on {name}", int(lists.max()), 0, self.words - 1)

    def dense_sift(self, workers: Workers) -> DenseSift:
        return DenseSift(self.level_sizes, self.parts, self.least_norm, workers)

    def word_finder(self, vocabulary: Vocabulary, workers: Workers) -> SiftWords:
        self.check_vocabulary(vocabulary)
        sift, buffer_bytes = self.dense_sift(workers), self.buffer_bytes(workers.threads)
        return SiftWords(sift, list(self.channels), vocabulary, buffer_bytes)

    def buffer_bytes(self, threads: int) -> int:
        # A thin level is widened to one patch.
        longest = self.level_sizes(1, MAX_ASPECT)[0][1]
        pixels = sum(
            max(self.area * scale**2 // 1000**2, PATCH * max(PATCH, longest * scale // 1000))
            for scale in self.scales
        )
        descriptors = pixels // STEP**2 * (self.parts * PART + 8)
        planes = (self.parts + 1) * pixels + 4 * self.area
        # A resizer's strip takes 256 bytes a source column and 128 a target column.
        strips = 2 * 256 * 8500 + 384 * (len(self.scales) + 1) * (longest + 64) + pixels + self.area
        histogram = 8 * self.bins + 4 * threads * max(len(p.bins) for p in self.placements())
        return (
            descriptors
            + planes
            + strips
            + histogram
            + 4 * self.area // STEP**2
            + threads * 336 * longest
        )
