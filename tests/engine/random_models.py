"""Models of random numbers, which reach values that training never would."""

import numpy as np

from edge_nsvm import View
from edge_nsvm.models.heads.classify import Nsvm
from edge_nsvm.models.looks import Looks
from edge_nsvm.models.machine import Machine
from edge_nsvm.models.model import Model
from edge_nsvm.models.novelty import SHARES, Known

ANY_WEIGHT = range(-128, 128)


def random_vocabulary(settings, weights=ANY_WEIGHT, wide=False):
    """Small projection weights leave bytes of all sizes, and large ones reach both ends."""
    random, weights = np.random.default_rng(0), np.array(weights, np.int8)
    if wide:
        return {"tree": random.choice(weights.clip(-63, 63), (settings.nodes, 32, 16, 4))}

    def fitted(name, shifts, biases):
        """Weights are dropped, in a random order, until the sums only just fit in 16 bits."""
        drawn = random.choice(weights, (*biases.shape, 32)).astype(int) >> shifts
        kept = (drawn * (abs(drawn).cumsum(-1) <= 2 * 32767 // 127))[..., random.permutation(32)]
        low, high = 127 * kept.clip(max=0).sum(-1), 127 * kept.clip(min=0).sum(-1)
        return {
            name: kept.reshape(*biases.shape, 8, 4).swapaxes(-3, -2).astype(np.int8, order="C"),
            f"{name}_biases": biases.clip(-32767 - low, 32767 - high).astype(np.int16),
        }

    shifts = (np.arange(settings.nodes)[:, None, None] + 3) % 4
    tree = fitted("tree", shifts, random.choice(weights, (settings.nodes, 16)).astype(int))
    return tree | fitted("projection", np.arange(8)[:, None] % 5, random.integers(0, 4096, 8))


def random_looks(classes):
    random = np.random.default_rng(classes)
    weights = random.normal(size=(2 * classes + 1, classes)).astype(np.float32)
    return Looks(
        random.integers(0, 70, (len(weights), 256), np.uint8), weights, weights[0], 4e-6, 0.6
    )


def random_model(settings, classes, kernel="rbf-chi2", view=None, axes=48, **vocabulary):
    random = np.random.default_rng(classes)

    def floats(*shape):
        return random.uniform(0.01, 0.1, shape).astype(np.float32)

    # From float16's subnormals to near its largest value, with zeros and both signs.
    shape, slots, prototypes = (settings.bins, classes), 30 + classes, 2 * classes + 1
    weights = random.integers(-1, 2, shape) * 2 ** random.uniform(-24, 15, shape)
    machine = Machine(
        kernel, weights.astype(np.float16), floats(classes) / 1e5, random.normal(size=classes), 0.5
    )
    known = Known(
        random.integers(0, slots + 1, settings.bins, np.uint16),
        *(20 * floats(slots), floats(slots), floats(slots, axes) / 4),
        *(floats(axes), floats(axes, prototypes), floats(prototypes), floats(prototypes)),
        np.geomspace(24, 2, len(SHARES), dtype=np.float32),
        *(1000, floats(slots), 0.3, np.geomspace(0.02, 1, len(SHARES), dtype=np.float32)),
    )
    looks = random_looks(classes) if classes % 2 else None
    return Model(
        *(tuple(f"class {i}" for i in range(classes)), "random", view or View(), settings),
        Nsvm(random_vocabulary(settings, **vocabulary), machine, 2.0, known, looks=looks),
        *((0,) * classes, np.zeros((0, 64), np.uint8), 0.5),
    )
