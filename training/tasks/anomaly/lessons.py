"""Teaching the network: first made-up defects, and then the faults of any bad photos."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count

import numpy as np

from edge_nsvm.common.progress import Progress
from edge_nsvm.models.heads.network import Network
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training.tasks.anomaly.defects import Fault, Random, spoil, transplant
from edge_nsvm.training.tasks.anomaly.samples import SIDE, Framing, Photo, Spoiled, pictures_of
from edge_nsvm.training.tasks.network.fitting import Augmentation, Fitted, fit
from edge_nsvm.training.tasks.network.quantising import quantise

DILATIONS = (1, 2, 4)
STEPS, SPOILED_COPIES = 1000, 300
_PIXELS_PER_DEFECT = 17_000
_EXAMPLES = 24


class Lessons:
    def __init__(
        self, good: Sequence[Photo], framing: Framing, seed: int, progress: Progress
    ) -> None:
        self._good, self._framing, self._seed, self._progress = good, framing, seed, progress
        self._random = np.random.default_rng(seed)
        self._made_up = self._painted(spoil, SPOILED_COPIES)
        self._fitted: Fitted | None = None

    def teach_defects(self) -> Network:
        return self._teach(self._made_up, STEPS)

    def teach_faults(self, faults: Sequence[Fault]) -> Network:
        """Some made-up defects stay among them, or the network would forget all other kinds."""
        copies = self._painted(partial(transplant, faults), SPOILED_COPIES // 2)
        return self._teach([*copies, *self._made_up[::3]], STEPS * 2 // 3)

    def _painted(
        self, paint: Callable[[Pixels, int, Random], tuple[Pixels, Pixels]], copies: int
    ) -> list[Spoiled]:
        reader, side, pictures = self._framing.reader(), self._framing.side, pictures_of(self._good)
        copies, samples = round(copies * min(1, SIDE / side) ** 2), []
        for n in range(copies):
            defects = max(1, side**2 // _PIXELS_PER_DEFECT)
            picture, mask = paint(pictures[n % len(pictures)], defects, self._random)
            samples.append(Spoiled(reader.read(picture), mask))
            self._progress("Painting defects", n + 1, copies)
        return samples

    def _teach(self, spoiled: Sequence[Spoiled], steps: int) -> Network:
        samples, done = [*(Spoiled(photo.own) for photo in self._good), *spoiled], count(1)

        def report() -> None:
            if (step := next(done)) % 20 == 0 or step == steps:
                self._progress("Training", step, steps)

        self._fitted = fit(
            samples, 1, DILATIONS, steps, self._seed, Augmentation(), report, self._fitted
        )
        shown = [each for each in spoiled if each.spots()] or samples
        return quantise(
            self._fitted, [each.cells for each in shown[:: len(shown) // _EXAMPLES + 1]]
        )
