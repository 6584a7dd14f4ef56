"""Algorithm 1 of Sharma, Jurie and Pérez (2014): shuffled stochastic descent on the nSVM."""

from collections.abc import Iterator

import numpy as np

from edge_nsvm.training.estimators import _loops, lanes
from edge_nsvm.training.estimators.lanes import Array, Rows
from edge_nsvm.training.estimators.primal import Primal


def default_rate(primal: Primal, rows: Rows) -> float:
    """The paper gives none. This one moves a weight by a small part of a typical value of x."""
    rate = 0.1 * rows.shape[0] / max(rows.nnz, 1) if primal.spec.histogram else 0.03
    return float(rate * (primal.gamma if primal.spec.radial else 1))


def descend(
    primal: Primal,
    rows: Rows,
    signs: Array,
    rate: float,
    epochs: int,
    random: np.random.RandomState,
) -> Iterator[tuple[Array, Array]]:
    """Yield the weights and biases after each epoch. The rate falls tenfold half way."""
    spec, classes = primal.spec, signs.shape[1]
    weights, biases = lanes.zeros(rows.shape[1], classes), lanes.zeros(1, classes)
    biases -= spec.radial  # k(0, x) is 1 for an RBF kernel, so every score starts at 0.
    blocks = list(zip(lanes.pack(signs), weights, biases, strict=True))
    gamma = primal.gamma if spec.radial else 0
    for epoch in range(epochs):
        order = random.permutation(len(signs)).astype(np.int32)
        step = rate if epoch < epochs / 2 else rate / 10
        settings = spec.term, gamma, step, primal.regularisation, primal.margin
        violations = sum(_loops.descend_epoch(*settings, rows, order, *block) for block in blocks)
        yield lanes.unpack(weights, classes), lanes.unpack(biases, classes)[0]
        if not violations and not primal.regularisation:
            return  # No later epoch could change anything.
