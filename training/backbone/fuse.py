"""Adding a network's channel to a trained model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.backbone.embedder import Embedder
from edge_nsvm.backbone.settings import Backbone, Network
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.pictures.folders import composed
from edge_nsvm.pictures.frames import Pixels, View
from edge_nsvm.training.backbone.cascade import choose_threshold
from edge_nsvm.training.backbone.head import Rows, fit_heads, validate_head
from edge_nsvm.training.backbone.networks import read_networks
from edge_nsvm.training.calibration import choose_share, fit_temperature, log_probabilities
from edge_nsvm.training.memory import explaining_exhaustion
from edge_nsvm.training.photos import Photos
from edge_nsvm.training.tasks.classify.augmentations import Augmentation, augmented
from edge_nsvm.training.tasks.classify.examples import Example
from edge_nsvm.training.tasks.classify.trainer import TrainedWords

WORD_SHARES = tuple(tenths / 10 for tenths in range(11))
USUAL_SHARE = 0.4
"""On photos of one sitting the words validate better than they will do later, and a pretrained
network does not. So the share leaves this only as far as held-out photos insist."""
SCORE_WEIGHT, UNKNOWN_SPENT = 1.0, 1 / 6
"""A network is mostly right on the photos that the words find odd. So the fused score counts more
towards a frame's being known, and a third as many are called unknown."""
PHOTOS_TO_CHOOSE_RANGE_BY = 160

_log = logging.getLogger(__name__)


def check_backbone(path: Path) -> None:
    """Raise EdgeNsvmError, with the cause, unless `add_backbone` can use this file."""
    read_networks(path)


@explaining_exhaustion()
def add_backbone(
    trained: TrainedWords,
    backbone: Path | Backbone,
    *,
    cascade: bool = False,
    progress: Progress = silent,
) -> TrainedWords:
    """The model's accuracy and held-out scores become those of the cascade, or of the fusion."""
    examples = trained.examples
    networks = read_networks(backbone) if isinstance(backbone, Path) else [backbone.network]
    network = _choose_network(networks, trained, progress)
    embeddings = _embed(network, trained, examples, "Running the backbone", progress)
    if not np.ptp(embeddings, axis=0).any():
        raise EdgeNsvmError(f"{backbone.name}: it gives the same features for every photo")

    progress("Fusing", 0, 1)
    labels, rows = _labels(examples), {e.index: row for row, e in enumerate(examples)}
    # Row r + k × the number of photos is photo r, turned for the k-th time.
    embeddings = np.vstack([embeddings, *_embed_turned(network, trained, progress)])
    starts = np.arange(0, len(embeddings), len(examples))
    labels = np.tile(labels, len(starts))
    folds = [
        Rows(
            np.add.outer(starts, [rows[e.index] for e in fold.taught]).ravel(),
            np.array([rows[e.index] for e in fold.held_out]),
        )
        for fold in trained.folds
    ]
    truth, probed = trained.held_out.labels, trained.held_out.scores
    validated, words = validate_head(embeddings, labels, folds), probed[:, 0]
    (head,) = fit_heads(embeddings, labels, [validated.penalty])

    # On the words' scale, so that a cascade's scores compare from frame to frame.
    scale = float(words.std(1).mean() / max(validated.scores.std(1).mean(), 1e-9))
    offset = float(words.mean())
    alone = scale * validated.scores + offset
    share = choose_share(words, alone, truth, WORD_SHARES, USUAL_SHARE)
    if share == 1:
        _log.warning("The backbone is left out, as it helped on no held-out photo.")
        progress("Fusing", 1, 1)
        return trained
    # The network is taken to score a photo alike in any light.
    fused_probes = share * probed + (1 - share) * alone[:, None]
    fused = fused_probes[:, 0]
    temperature = fit_temperature(fused, truth)
    word_probabilities = np.exp(log_probabilities(words, 1 / trained.head.inverse_temperature))
    threshold = choose_threshold(
        word_probabilities,
        np.exp(log_probabilities(fused, temperature)),
        validated.scores.argmax(1),
        truth,
    )
    unsure = word_probabilities.max(1) < threshold
    scores = np.where(unsure[:, None, None], fused_probes, probed) if cascade else fused_probes
    added = Backbone(
        name=composed(backbone.name),
        network=network,
        weights=((1 - share) * scale * head.weights).astype(np.float32),
        biases=((1 - share) * (scale * head.biases + offset)).astype(np.float32),
        word_share=share,
        inverse_temperature=1 / temperature,
        cascade=cascade,
        threshold=threshold,
        unsure_share=float(unsure.mean()),
        judges_unknown=True,
    )
    progress("Fusing", 1, 1)
    known = trained.head.known
    known = replace(known, score_weight=SCORE_WEIGHT if known.score_weight else 0.0)
    trained = replace(trained, allowance=replace(trained.allowance, spent=UNKNOWN_SPENT))
    return trained.with_head(replace(trained.head, known=known, backbone=added), scores)


def _choose_network(networks: list[Network], trained: TrainedWords, progress: Progress) -> Network:
    """The input range under which a sample of the photos is told apart best."""
    if len(networks) == 1:
        return networks[0]
    labels, random = _labels(trained.examples), np.random.default_rng(0)
    each = max(2, PHOTOS_TO_CHOOSE_RANGE_BY // len(trained.model.classes))
    chosen = [random.permutation(np.flatnonzero(labels == c))[:each] for c in np.unique(labels)]
    sample = [trained.examples[row] for row in np.concatenate(chosen)]
    places = np.concatenate([np.arange(len(rows)) % 4 for rows in chosen])
    folds = [Rows(np.flatnonzero(places != p), np.flatnonzero(places == p)) for p in set(places)]

    def loss(network: Network) -> float:
        embeddings = _embed(network, trained, sample, "Trying an input range", progress)
        return validate_head(embeddings, _labels(sample), folds).loss

    return min(networks, key=loss)


def _embed(
    network: Network,
    trained: TrainedWords,
    examples: Sequence[Example],
    step: str,
    progress: Progress,
) -> NDArray[np.float32]:
    # The photos come whole, since the embedder applies the view, as it does on the device.
    view = trained.model.view
    photos = Photos(trained.dataset.paths, View(levels=view.levels), progress)
    found = photos.map(
        step,
        lambda: Embedder(network, view),
        lambda embedder, _, pixels: embedder.embed(pixels).copy(),
        [example.index for example in examples],
    )
    return _complete(photos, found)


def _embed_turned(
    network: Network, trained: TrainedWords, progress: Progress
) -> list[NDArray[np.float32]]:
    """Where the words learned from turned photos, the head must too. It needs half as many."""
    turns = -(-trained.examples[0].plan.count(Augmentation.TURNED) // 2)
    if not turns:
        return []

    def embed(embedder: Embedder, index: int, pixels: Pixels) -> NDArray[np.float32]:
        plan, random = (Augmentation.TURNED,) * turns, np.random.default_rng(index)
        return np.array([embedder.embed(p).copy() for p in augmented(pixels, plan, 224**2, random)])

    photos = Photos(trained.dataset.paths, trained.model.view, progress)
    indices = [example.index for example in trained.examples]
    found = photos.map("Turning photos", lambda: Embedder(network, View()), embed, indices)
    return list(_complete(photos, found).swapaxes(0, 1))


def _complete(photos: Photos, found: dict[int, NDArray[np.float32]]) -> NDArray[np.float32]:
    if photos.unreadable:
        raise EdgeNsvmError(f"{photos.paths[min(photos.unreadable)]}: it changed during training")
    return np.array(list(found.values()))


def _labels(examples: Sequence[Example]) -> NDArray[np.intp]:
    return np.array([example.label for example in examples])
