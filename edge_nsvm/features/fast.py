"""The fast features: dense SIFT read in place from a grid of cells, with contrast and colour."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_array, require_range
from edge_nsvm.engine.tables import Tables, named
from edge_nsvm.features.settings import Channel, FeatureSettings, Vocabulary

BRANCHES = 16
COMPONENTS = 8
"""The bytes that each 2 × 2 cells are projected to."""
PROJECTION_BITS = 5
BYTE_MAX = 127
WIDE_CENTROID_MAX = 63
COLOURS = 3 * 7 * 7
TRIANGLE = (1, 3, 5, 7, 7, 5, 3, 1)
GAINS = (32, 45) * 4
LUMA_WEIGHTS = (15, 75, 38)
CONTRAST_LIMITS = (56, 79, 113, 157, 210, 278, 354)
COARSE_CONTRAST_LIMITS = (93, 160, 236)
LBP = "grain"
"""The stored name of the channel of local binary patterns."""
LBP_MARGIN = 2
LAYOUT_SIDE = 8
"""In cells. engine/c/stages/layout.c describes the layout block."""
LAYOUT_PIXELS, LAYOUT_BINS, LAYOUT_FAINT = 4 * LAYOUT_SIDE + 8, 4 * LAYOUT_SIDE**2, 256
LAYOUT_SMOOTHING = np.outer((1, 2, 1), (1, 2, 1))


@dataclass(frozen=True)
class FastSettings(FeatureSettings):
    scales: tuple[int, ...] = (1000, 707, 500, 354)
    """Each level's side, in thousandths of the working size."""
    depth: int = 3
    """The vocabulary tree has 16 ** depth words."""
    floor: int = 4
    """Added under each cell's square root, so that faint noise makes no shape."""
    lbp_step: int = 4
    """Rows between LBP words. 0 leaves only the shape channel."""
    cast_limit: int = 0
    """The most of a picture's mean tint, in 128ths, that is taken as the light's and removed."""

    def __post_init__(self) -> None:
        require_range("the number of scales", len(self.scales), 1, 8)
        for scale in self.scales:
            require_range("a scale", scale, 50, min(self.scales[0], 1000))
        require_range("depth", self.depth, 2, 3)
        require_range("floor", self.floor, 0, 1024)
        require_range("lbp_step", self.lbp_step, 0, 16)
        require_range("cast_limit", self.cast_limit, 0, 64)
        super().__post_init__()

    @property
    def channels(self) -> Mapping[str, Channel]:
        shape = {"shape": Channel(BRANCHES**self.depth, len(self.scales))}
        appearance = {
            "contrast": Channel(256 * 4, len(self.scales)),
            "colour_shape": Channel(BRANCHES * COLOURS, 1),
            "colour_contrast": Channel(8 * COLOURS, 1),
            "tone": Channel(7 * 7 * 7, 1),
            LBP: Channel(256, 1),
        }
        return shape | appearance if self.lbp_step else shape

    @property
    def nodes(self) -> int:
        return int(BRANCHES**self.depth - 1) // (BRANCHES - 1)

    def level_cells(self, height: int, width: int) -> list[tuple[int, int]]:
        """Rows and columns of cells. A level has 4 * cells + 6 pixels each way."""
        rows, columns = self.working_size(height, width)
        return [
            (max(4, rows * scale // 4000 - 1), max(4, columns * scale // 4000 - 1))
            for scale in self.scales
        ]

    def check_vocabulary(self, vocabulary: Vocabulary) -> None:
        """Weights are [group of 4 bytes][output][4]. Formats 1 and 2 have no projection."""
        arrays: dict[str, tuple[type[np.generic], tuple[int, ...]]] = {
            "projection": (np.int8, (8, COMPONENTS, 4)),
            "projection_biases": (np.int16, (COMPONENTS,)),
            "tree": (np.int8, (self.nodes, 8, BRANCHES, 4)),
            "tree_biases": (np.int16, (self.nodes, BRANCHES)),
        }
        if wide := "projection" not in vocabulary:
            arrays = {"tree": (np.int8, (self.nodes, 32, BRANCHES, 4))}
        for name, (dtype, shape) in arrays.items():
            require_array(
                f"the vocabulary's {name}", vocabulary.get(name, np.zeros(0)), dtype, shape
            )
        if not wide:
            for name in ("projection", "tree"):
                _require_short_sums(vocabulary[name], vocabulary[f"{name}_biases"])
        else:
            for value in (vocabulary["tree"].min(), vocabulary["tree"].max()):
                require_range(
                    "a centroid's value", int(value), -WIDE_CENTROID_MAX, WIDE_CENTROID_MAX
                )

    def tables(self, vocabulary: Vocabulary) -> Tables:
        cells = named(
            "features",
            area=int(self.area),
            scales=np.array(self.scales, np.int32),
            depth=self.depth,
            floor=self.floor,
            lbp_step=self.lbp_step,
            cast_limit=self.cast_limit,
        )
        return (
            cells | named("vocabulary", **vocabulary) | (self.block_tables() if vocabulary else {})
        )


def _require_short_sums(weights: NDArray[np.generic], biases: NDArray[np.generic]) -> None:
    """Kernels add in 16 bits, and plain C keeps two such sums in one register."""
    products = BYTE_MAX * by_output(weights)
    for end in (products.clip(max=0), products.clip(min=0)):
        sums = end.sum(-1) + biases.astype(np.int64)
        require_range("the vocabulary's furthest sum", int(abs(sums).max()), 0, 2**15 - 1)


def by_output(weights: NDArray[np.generic]) -> NDArray[np.int64]:
    """From the stored [group of 4 values][output][4] to [output][value]."""
    return (
        weights.swapaxes(-3, -2)
        .reshape(*weights.shape[:-3], weights.shape[-2], -1)
        .astype(np.int64)
    )
