"""The named feature settings, each with its way to learn a vocabulary."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.features.fast import LBP, FastSettings
from edge_nsvm.features.settings import Block, FeatureSettings, Vocabulary
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.classify.vocabulary import learn_vocabulary


@dataclass(frozen=True)
class Profile:
    name: str
    features: FeatureSettings
    learn_vocabulary: Callable[[Any, Photos, int], Vocabulary]
    """Called with `features`, the photos and the seed."""
    augment: bool = True
    """Whether training also learns from mirrored and degraded augmentations."""
    most_fingerprints: int | None = None
    """Of the training photos, where those of all would be much of the model's size."""
    most_looks: int = 1024
    """Of the further vectors over the layout block, each of 256 bytes."""


BLOCKS = (
    Block("shape", 0.35, level_limit=1),
    Block("shape", 0.3, first_level=1),
    Block("shape", 0.3, rows=3),
    Block("shape", 0.3, rows=3, columns=3, shift=4),
    Block("contrast", 0.3),
    Block("colour_shape", 0.2),
    Block("colour_contrast", 0.25),
    Block("tone", 0.2, rows=3),
    Block(LBP, 1.6, rows=3, columns=3),
)
FLOOR = 40
CAST_LIMIT = 26
"""A fifth. Any more tint is taken to be the subject's own colour."""


def fast_profile(name: str, side: int, scales: tuple[int, ...]) -> Profile:
    """The fast features at the area of `side` × `side` pixels."""
    lbp_step = 4 if side > 160 else 2
    features = FastSettings(
        side * side, BLOCKS, scales, floor=FLOOR, lbp_step=lbp_step, cast_limit=CAST_LIMIT
    )
    return Profile(name, features, learn_vocabulary)


BALANCED = fast_profile("balanced", 256, (1000, 707, 500, 354))
FAST = fast_profile("fast", 184, (1000, 500))
TINY_BLOCKS = (
    Block("shape", 0.3),
    Block("shape", 0.3, rows=3),
    Block("shape", 0.2, rows=3, columns=3, shift=4),
    Block("contrast", 0.3),
    Block("colour_contrast", 0.35),
    Block("tone", 0.15),
    Block("tone", 0.15, rows=4, columns=3, shift=4),
    Block(LBP, 1.0),
    Block(LBP, 2.2, rows=3, columns=3),
)
TINY = Profile(
    "tiny",
    FastSettings(92 * 92, TINY_BLOCKS, (1000, 750), 2, floor=12, lbp_step=2, cast_limit=CAST_LIMIT),
    learn_vocabulary,
    most_fingerprints=160,
    most_looks=64,
)
"""Its finest level has 94 × 94 pixels, so a 96 × 96 frame is not enlarged."""

_PROFILES = {
    "tiny": f"{__name__}:TINY",
    "fast": f"{__name__}:FAST",
    "balanced": f"{__name__}:BALANCED",
    "paper": "edge_nsvm.training.paper:PAPER",
}
PROFILE_NAMES = tuple(_PROFILES)


def find_profile(name: str) -> Profile:
    if name not in _PROFILES:
        raise EdgeNsvmError(f"the profile must be one of {', '.join(_PROFILES)}, not '{name}'")
    profile: Profile = pkgutil.resolve_name(_PROFILES[name])
    return profile
