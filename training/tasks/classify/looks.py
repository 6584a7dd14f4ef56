"""Learning each class's looks from the layout block. edge_nsvm/models/looks.py has the model.

The vectors are k-means centres of each class's layouts. Their weights are those of a squared-hinge
SVM that is confined to these vectors, so a frame's cost does not grow with the photos.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.models.looks import Looks
from edge_nsvm.training.data.folds import Fold
from edge_nsvm.training.tasks.classify.examples import Example

LOOKS_PER_CLASS, LOOKS_PER_PHOTO = 32, 8
"""Or one a photo if that is more; and at most."""
MAX_LAYOUTS = 8000
WIDTH = 0.75
"""Gamma, times the layouts' mean squared distance from their centre."""
RIDGE = 0.05
ITERATIONS = 6
MERITS, WORD_SHARES = (0.65, 0.8, 1.15, 2.0), (0.85, 0.62, 0.5, 0.35)
"""The words' share, by the looks' `_merit`. They keep a say, since only they see colour. Below the
least merit, looks do more harm than good."""
HOPELESS_MERIT = 0.5

Scores = NDArray[np.float64]


def learn_looks(
    examples: Sequence[Example],
    folds: Sequence[Fold[Example]],
    first_folds: int,
    words: Scores,
    places: Sequence[int],
    most: int,
) -> tuple[Looks | None, Scores, Scores]:
    """The looks, if validation bears them out, and what they add to the held-out scores and to the
    held-out log novelties.

    `words` is [held-out photo][one of `places` in its plan][class]. Only the `first_folds` are
    tried where those show that layout tells little.
    """
    classes, without = words.shape[2], (None, np.zeros_like(words), np.zeros(words.shape[:2]))
    count = min(
        most, max(LOOKS_PER_CLASS * classes, len(examples)), LOOKS_PER_PHOTO * len(examples)
    )
    if count < 2 * classes or not examples[0].layouts.size:
        return without
    labels = np.array([example.label for fold in folds for example in fold.held_out])
    scores, nearest = words[:0], []
    for done, fold in enumerate(folds, 1):
        layouts = np.array([example.layouts for example in fold.held_out])[:, places]
        looks = _fit(fold.taught, count)
        distances = _distances(layouts, looks.vectors)
        near = _kernel(distances, looks.gamma)
        scores = np.vstack([scores, near @ looks.weights + looks.biases])
        nearest.append(distances.min(-1))
        merit = _merit(scores[:, 0], words[: len(scores), 0], labels[: len(scores)])
        if done >= first_folds and merit < (HOPELESS_MERIT if folds[done:] else MERITS[0]):
            return without
    share = round(float(np.interp(merit, MERITS, WORD_SHARES)), 2)
    looks, rest = _fit(examples, count), np.float32(1 - share)
    weights, biases = rest * looks.weights, rest * looks.biases
    looks = replace(looks, weights=weights, biases=biases, word_share=share)
    return looks, rest * scores, np.log(looks.novelty_factor(np.vstack(nearest)))


def _merit(looks: Scores, words: Scores, labels: NDArray[np.intp]) -> float:
    """The looks' d′ + 1 over the words', where d′ is the mean margin over its deviation.

    Photos of one sitting are often all right either way, and the margins still tell them apart.
    """

    def separation(scores: Scores) -> float:
        own = labels[:, None] == np.arange(scores.shape[1])
        margins = scores[own] - np.where(own, -np.inf, scores).max(1)
        return max(float(margins.mean() / max(margins.std(), 0.1)) + 1, 0.1)

    return separation(looks) / separation(words)


def _fit(examples: Sequence[Example], count: int) -> Looks:
    random, labels = np.random.default_rng(0), np.array([example.label for example in examples])
    sizes = np.bincount(labels)
    # A class with more photos has more looks, though not in proportion.
    shares = np.sqrt(sizes) / np.sqrt(sizes).sum()
    groups = []
    for label, share in enumerate(shares):
        own = np.vstack([e.layouts[:1] for e in examples if e.label == label])
        own = np.vstack([own, *(e.moved_layouts for e in examples if e.label == label)])
        groups.append(random.permutation(own)[: int(share * MAX_LAYOUTS) + 1])
    counts = 1 + (shares * (count - len(sizes))).astype(int)
    vectors = np.vstack([_centres(*pair) for pair in zip(groups, counts, strict=True)])
    layouts, sizes = np.vstack(groups), np.array([len(group) for group in groups])
    gamma = WIDTH / max(float(layouts.var(0, np.float32).sum()), 1e3)

    # Each class weighs the same.
    trust = np.repeat(sizes.mean() / sizes, sizes)
    near = _kernel(_distances(layouts, vectors), gamma)
    centre = trust @ near / len(near)
    near -= centre
    near *= np.sqrt(trust)[:, None]
    penalty = RIDGE * _kernel(_distances(vectors, vectors), gamma) + 1e-4 * np.eye(len(vectors))
    inverse = np.linalg.inv(near.T @ near + penalty)
    near /= np.sqrt(trust)[:, None]
    targets = signs = 2 * np.eye(len(sizes)).repeat(sizes, 0) - 1
    for _ in range(ITERATIONS):
        mean = trust @ targets / len(targets)
        weights = inverse @ (near.T @ (trust[:, None] * (targets - mean)))
        # A score past its margin is no error, so it becomes its own target.
        targets = signs * np.maximum(signs * (near @ weights + mean), 1)
    biases = mean - centre @ weights
    return Looks(vectors, weights.astype(np.float32), biases.astype(np.float32), gamma, 0.0)


def _centres(layouts: NDArray[np.uint8], count: int) -> NDArray[np.uint8]:
    """By k-means, from the first of these shuffled layouts."""
    centres = layouts[:count]
    for _ in range(ITERATIONS):
        members = np.eye(len(centres), dtype=np.float32)[_distances(layouts, centres).argmin(1)]
        members = members[:, members.any(0)]
        centres = np.rint(members.T @ layouts / members.sum(0)[:, None]).astype(np.uint8)
    return centres


def _distances(layouts: NDArray[np.uint8], vectors: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Squared. Each term is an integer under 2²⁴, so float32 is exact."""
    x, v = layouts.astype(np.float32), vectors.astype(np.float32)
    return np.asarray((x * x).sum(-1)[..., None] + (v * v).sum(1) - 2 * (x @ v.T))


def _kernel(distances: NDArray[np.float32], gamma: float) -> Scores:
    exponents = distances * np.float64(-gamma)
    return np.asarray(np.exp(exponents, out=exponents))
