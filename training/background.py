"""What a model must know of its photos' background, to tell when a camera shows something else."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine._engine import detail
from edge_nsvm.inference.view import is_frame, shared_reference
from edge_nsvm.models.model import Model
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image

SHARED_BACKGROUND = (
    "The photos share a background, so `run` gives no verdict where a camera shows another, "
    "unless it is given --view new or --view ignore."
)

_SAMPLE = 24
_AREA = 640 * 360
_LEAST_PHOTOS = 4
"""Fewer may share a background by chance."""
_NEARLY_BLANK, _MOSTLY_PLAIN = 25, 50
"""Percentages of a photo that have detail. Without its objects, a mostly plain one is blank."""
_GREY_MARGIN = 24
_NO_GREY = (1, 0)


def with_background(model: Model, paths: Sequence[Path]) -> Model:
    """With the reference that a sample of the photos share, and the greys of any blank ones."""
    greys: list[int] = []
    frames: list[bool] = []

    def photos() -> Iterator[Pixels]:
        for path in _sample(paths):
            with suppress(EdgeNsvmError):
                photo = read_image(path, levels=model.view.levels, area=_AREA)
                percent, grey = detail(photo)
                if percent < (_MOSTLY_PLAIN if model.counted else _NEARLY_BLANK):
                    greys.append(grey)
                frames.append(is_frame(photo))
                yield photo

    reference = shared_reference(photos())
    if not any(frames):
        return model
    # The more that the light varied among them, the more it may in use.
    margin = _GREY_MARGIN + max(greys) - min(greys) if greys else 0
    return replace(
        model,
        reference=reference if len(frames) >= _LEAST_PHOTOS and not greys else None,
        blank_greys=(min(greys) - margin, max(greys) + margin) if greys else _NO_GREY,
    )


def _sample(paths: Sequence[Path]) -> list[Path]:
    """Spread over all the photos, and with one of each folder, however few its class has."""
    by_folder = list({path.parent: path for path in paths}.values())
    spread = (some[:: -(-len(some) // _SAMPLE)] for some in (paths, by_folder) if some)
    return list(dict.fromkeys(path for some in spread for path in some))
