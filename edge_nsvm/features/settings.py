"""What any kind of features declares: its maps of words, and how they are counted."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import isqrt
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine._engine import Workers
from edge_nsvm.engine.tables import Tables, named
from edge_nsvm.pictures.frames import Image

MAX_ASPECT = 8
MAX_BINS = 1 << 20
MAX_BLOCKS = 64

Vocabulary: TypeAlias = Mapping[str, NDArray[np.generic]]


@dataclass(frozen=True)
class Channel:
    """One kind of word: how many there are, and on how many levels of the pyramid."""

    words: int
    levels: int


@dataclass(frozen=True)
class Block:
    """One part of the histogram: a channel's words, counted in each region of a grid."""

    channel: str
    weight: float = 1.0
    rows: int = 1
    columns: int = 1
    shift: int = 0
    """Low bits dropped from a word. Each 4 go one level up the tree."""
    first_level: int = 0
    level_limit: int = 8


@dataclass(frozen=True)
class Placement:
    """Where a block reads among the maps, and writes among the bins."""

    block: Block
    maps: range
    words: int
    bins: range
    weight: float
    """The block's share of a histogram, which adds up to 1."""

    def bins_of(self, words: NDArray[np.integer]) -> NDArray[np.int64]:
        """The bin that each position of a map counts towards: its centre's region, its word."""
        row, column = (
            (2 * np.arange(size) + 1) * regions // (2 * size)
            for size, regions in zip(
                words.shape, (self.block.rows, self.block.columns), strict=True
            )
        )
        region = row[:, None] * self.block.columns + column
        bins = self.bins.start + region * self.words + (words >> self.block.shift)
        return np.asarray(bins, np.int64)


class WordFinder(Protocol):
    """Finds words that the engine does not."""

    @property
    def buffer_bytes(self) -> int:
        """The most that it and the engine allocate for pictures up to 8,192 pixels wide."""

    def find(
        self, image: Image, lap: Callable[[str], None] = ...
    ) -> tuple[NDArray[np.uint16], ...]:
        """The maps of a checked image, valid until the next call. `lap` ends each stage."""

    def detail(self) -> int:
        """How much structure the last image had, at a scale where noise has averaged out."""


@dataclass(frozen=True)
class FeatureSettings(ABC):
    """Subclasses hold only integers, floats and tuples, and check their ranges."""

    area: int
    """Every image is scaled to about this many pixels."""
    blocks: tuple[Block, ...]

    def __post_init__(self) -> None:
        require_range("area", self.area, 32 * 32, 1024 * 1024)
        require_range("the number of blocks", len(self.blocks), 0, MAX_BLOCKS)
        for block in self.blocks:
            if block.channel not in self.channels:
                raise EdgeNsvmError(f"there is no '{block.channel}' channel")
            levels = self.channels[block.channel].levels
            require_range("a block's first level", block.first_level, 0, levels - 1)
            require_range("a block's level limit", block.level_limit, block.first_level + 1, 8)
            require_range("a block's weight", block.weight, 1e-4, 1e4)
            require_range("a block's rows", block.rows, 1, 8)
            require_range("a block's columns", block.columns, 1, 8)
            require_range("a block's shift", block.shift, 0, 12)
        require_range("the number of bins", self.bins, 0, MAX_BINS)

    @property
    @abstractmethod
    def channels(self) -> Mapping[str, Channel]:
        """In the order of the maps, each channel's levels together."""

    @abstractmethod
    def check_vocabulary(self, vocabulary: Vocabulary) -> None:
        """Raise EdgeNsvmError unless the compiled code can safely use it."""

    def word_finder(self, vocabulary: Vocabulary, workers: Workers) -> WordFinder | None:
        return None

    def tables(self, vocabulary: Vocabulary) -> Tables:
        """What the engine needs, up to the histogram."""
        return self.block_tables()

    def block_tables(self) -> Tables:
        placements = list(self.placements())
        layout = [
            (p.maps.start, len(p.maps), p.block.shift, p.words, p.block.rows, p.block.columns)
            for p in placements
        ]
        shares = np.array([placement.weight for placement in placements], np.float32)
        return named("blocks", layout=np.array(layout, np.int32), shares=shares)

    @property
    def bins(self) -> int:
        return sum(len(placement.bins) for placement in self.placements())

    def placements(self) -> Iterator[Placement]:
        names, total, start = list(self.channels), sum(b.weight for b in self.blocks), 0
        for block in self.blocks:
            channel = self.channels[block.channel]
            first = sum(self.channels[name].levels for name in names[: names.index(block.channel)])
            maps = range(first, first + channel.levels)[block.first_level : block.level_limit]
            words = ((channel.words - 1) >> block.shift) + 1
            bins = range(start, start + words * block.rows * block.columns)
            yield Placement(block, maps, words, bins, block.weight / total)
            start = bins.stop

    def working_size(self, height: int, width: int) -> tuple[int, int]:
        """Height and width at `area`. A picture thinner than 1:8 is stretched to that."""
        height, width = min(height, MAX_ASPECT * width), min(width, MAX_ASPECT * height)
        return isqrt(self.area * height // width), isqrt(self.area * width // height)
