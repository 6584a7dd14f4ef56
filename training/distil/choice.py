"""Which unlabelled pictures to ask a person about: the doubtful ones, or groups that look alike."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_range
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.model import Model
from edge_nsvm.models.novelty import leads_of
from edge_nsvm.models.result import Result
from edge_nsvm.pictures.frames import View
from edge_nsvm.training.calibration import log_probabilities
from edge_nsvm.training.data.folders import Dataset
from edge_nsvm.training.distil.embedding import embed
from edge_nsvm.training.distil.labelling import Labeller, leading_axes, unit
from edge_nsvm.training.distil.networks import Embeddings, Teacher
from edge_nsvm.training.photos import Photos

MAX_PICTURES = 5_000
MAX_GROUPS = 200
_RESTARTS, _ITERATIONS = 5, 25
_AXES = 32
_TEMPERATURE = 0.15
_GROUP, _STRANGE_SHARE = 3, 0.6
_STRANGE = 1.5
"""In standard deviations over the pictures, summed over the signs of a new kind."""
_WHOLE = View()


@dataclass(frozen=True)
class Suggestion:
    path: Path
    label: str
    """The likely class."""
    confidence: float
    """From 0 to 1. It ranks the suggestions, and is not calibrated."""
    verdict: str | None = None
    """The model's, if there is one and it knows the picture."""
    is_new: bool = False
    """It is one of the few that look least like anything that was taught."""


def worth_labelling(
    labelled: Dataset,
    pictures: Sequence[Path],
    count: int = 24,
    *,
    teacher: Teacher | None = None,
    view: View = _WHOLE,
    progress: Progress = silent,
    model: Model | None = None,
    flickering: Collection[Path] = (),
) -> list[Suggestion]:
    """The `count` pictures whose labels would teach most, best first.

    With the `model` in use, they are those that it is likely to have wrong: it doubts them or calls
    them unknown, they are among the `flickering`, or the labels spread by the `teacher` dispute it.
    """
    require_range("the number of pictures", len(pictures), 0, MAX_PICTURES)
    if not pictures:
        return []
    photos, first = Photos([*labelled.paths, *pictures], view, progress), len(labelled.paths)
    found = embed(photos, teacher)
    own, pool = [i for i in found if i < first], [i for i in found if i >= first]
    classes, labels = np.unique([labelled.labels[i] for i in own], return_inverse=True)
    if len(classes) < 2:
        raise EdgeNsvmError("suggesting labels needs a readable photo in each of two classes")
    if not pool:
        return []
    names = [labelled.classes[label] for label in classes]
    taught, seen = (np.array([found[i] for i in side]) for side in (own, pool))
    labeller = Labeller(taught, seen)
    scores = labeller.scores(np.arange(len(own)), labels)[1]
    probabilities = np.exp(log_probabilities(scores, _TEMPERATURE))
    doubt, strange = 1.05 - leads_of(probabilities), list[int]()
    results: dict[int, Result] = {}
    if model:
        whole = replace(model, view=View())  # The photos are read through the view.
        results = photos.map(
            "Classifying", lambda: Classifier(whole), lambda c, _, pixels: c.classify(pixels), pool
        )
        said = [results.get(i) or next(iter(results.values())) for i in pool]  # One may be gone.
        its = np.array([[result.probabilities.get(name, 0) for name in names] for result in said])
        unknown = np.array([result.unknown for result in said])
        disputed = its.argmax(1) != probabilities.argmax(1)
        flickers = np.array([photos.paths[i] in flickering for i in pool])
        doubt = 1.02 - leads_of(its) + unknown + disputed + flickers
        probabilities = np.where(unknown[:, None], probabilities, (its + probabilities) / 2)
        best = np.array([max(result.scores.values()) for result in said])
        strange = strangers(taught, seen, best)[: round(_STRANGE_SHARE * count)]
    rows = most_informative(labeller.own, labeller.pool, probabilities, count, doubt, strange)
    return [
        Suggestion(
            photos.paths[pool[row]],
            names[probabilities[row].argmax()],
            float(probabilities[row].max()),
            results[pool[row]].label if pool[row] in results else None,
            len(strange) > 1 and row in strange[:_GROUP],
        )
        for row in rows
    ]


def strangers(own: Embeddings, pool: Embeddings, scores: NDArray[np.floating]) -> list[int]:
    """Rows of `pool` that may show a kind that was never taught: the strangest few, and then one
    of each other strange look.

    The model gives even their best class low `scores`, and no labelled photo is near.
    """
    centre = np.vstack([own, pool]).mean(0)
    own, pool = unit(own - centre), unit(pool - centre)
    taught = (pool @ own.T).max(1)
    strange = -_standard(scores) - _standard(taught) / 2
    free, rows = strange > _STRANGE, list[int]()
    for row in map(int, np.argsort(-strange)[: free.sum()]):
        if free[row] or len(rows) < _GROUP:
            rows.append(row)
            free &= pool @ pool[row] <= np.maximum(taught, taught[row])
    return rows


def _standard(values: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.asarray((values - values.mean()) / (values.std() + 1e-6))


def most_informative(
    own: Embeddings,
    pool: Embeddings,
    probabilities: NDArray[np.floating],
    count: int,
    doubt: NDArray[np.floating],
    first: Sequence[int] = (),
) -> list[int]:
    """Rows of `pool`: the `first`, and then from each likely class in turn.

    A picture is worth the doubt that its label would settle among its like: the sum, over the
    pictures that it would be the nearest labelled one to, of their doubt times how much nearer it
    is. That is greedy facility location, which passes over both outliers and repeats.
    """
    doubt, likely, chosen = doubt.astype(np.float32), probabilities.argmax(1), list(first)
    covered = (pool @ np.vstack([own, pool[chosen]]).T).max(1)
    free = ~np.isin(np.arange(len(pool)), chosen)
    members = {int(c): np.flatnonzero(likely == c) for c in np.unique(likely)}
    alike = {c: pool[rows] @ pool[rows].T for c, rows in members.items()}
    while free.any() and len(chosen) < count:
        turn = []
        for c, rows in members.items():
            if free[rows].any():
                worth = (alike[c] - covered[rows]).clip(0) @ doubt[rows]
                place = np.where(free[rows], worth, -1).argmax()
                turn.append((float(worth[place]), int(rows[place])))
                covered[rows], free[rows[place]] = np.maximum(covered[rows], alike[c][place]), False
        chosen += [row for _, row in sorted(turn, reverse=True)]
    return chosen[:count]


def group_by_look(
    pictures: Sequence[Path],
    groups: int = 8,
    *,
    teacher: Teacher | None = None,
    view: View = _WHOLE,
    progress: Progress = silent,
) -> list[list[Path]]:
    """At most `groups` groups, the largest first, each with its most typical picture first."""
    require_range("the number of pictures", len(pictures), 0, MAX_PICTURES)
    require_range("the number of groups", groups, 1, MAX_GROUPS)
    if not pictures:
        return []
    found = embed(Photos(pictures, view, progress), teacher)
    paths = [pictures[index] for index in found]
    return [[paths[row] for row in rows] for rows in cluster(np.array([*found.values()]), groups)]


def cluster(embeddings: Embeddings, groups: int) -> list[NDArray[np.intp]]:
    """Spherical k-means on the leading principal axes, the best of a few k-means++ starts."""
    points = unit(leading_axes(embeddings - embeddings.mean(0), max(_AXES, groups)))
    random = np.random.default_rng(0)

    def attempt() -> Embeddings:
        centres = points[random.integers(len(points), size=1)]
        while len(centres) < groups:
            gaps = ((points**2).sum(1) - (points @ centres.T).max(1)).clip(0).astype(np.float64)
            if gaps.max() < 1e-4:
                break
            centres = np.vstack([centres, points[random.choice(len(points), p=gaps / gaps.sum())]])
        for _ in range(_ITERATIONS):
            members = np.eye(len(centres), dtype=np.float32)[(points @ centres.T).argmax(1)]
            centres = unit(members.T @ points)
        return np.asarray(points @ centres.T)

    alike = max((attempt() for _ in range(_RESTARTS)), key=lambda each: each.max(1).sum())
    order = np.argsort(-alike.max(1), kind="stable")
    places = alike.argmax(1)[order]
    return sorted((order[places == place] for place in np.unique(places)), key=len, reverse=True)
